//! Input as editors, YAML and Windows leave it.

use gce_tests::*;

#[tokio::test(start_paused = true)]
async fn line_ends_alone_replace_nothing_and_windows_ones_are_named() {
    let (unix, windows) = ("#!/bin/sh\necho up\n", "#!/bin/sh\r\necho up\r\n");
    let cloud = Cloud::start().await;
    for program in [instance(), crate::templates::template()] {
        let mut made = cloud
            .create(program.with("metadataStartupScript", unix))
            .await;
        let preview = made
            .set("metadataStartupScript", windows)
            .preview()
            .await
            .unwrap();
        assert_ne!(preview.op, Op::Replace);
        assert_says!(preview.log, "metadataStartupScript", "Windows line ends");
        let edited = made.set("metadataStartupScript", windows.replace("up", "down"));
        assert_eq!(edited.preview().await.unwrap().op, Op::Replace);
    }
    for program in [instance(), tpu()] {
        let made = cloud.declare(program.with("metadata", json!({ "startup-script": windows })));
        assert_says!(
            made.preview().await.unwrap().log,
            "startup-script",
            "Windows line ends"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_script_that_is_mended_to_unix_line_ends_reaches_the_vm_in_place() {
    let program = instance().with("metadataStartupScript", "a\r\nb\r\n");
    let mut vm = Cloud::start().await.create(program).await;
    assert_eq!(
        vm.change("metadataStartupScript", "a\nb\n").await,
        ["instances.setMetadata"]
    );
    assert_eq!(vm.actual().await["metadata"]["items"][0]["value"], "a\nb\n");
}

#[tokio::test(start_paused = true)]
async fn a_number_that_may_have_lost_digits_is_no_text() {
    let cloud = Cloud::start().await;
    for number in [json!(535.10), json!(12_345_678_901_234_567_890_u64)] {
        let vm = cloud.declare(instance().with("metadata.driver", number));
        assert_says!(
            vm.preview().await.unwrap_err(),
            "metadata.driver",
            "put it in quotes"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_flag_stands_for_the_text_that_yaml_read_it_from() {
    let (cloud, key) = (Cloud::start().await, "metadata.enable-oslogin");
    let mut vm = cloud.create(instance().with(key, "TRUE")).await;
    assert_eq!(vm.set(key, true).preview().await.unwrap().op, Op::Same);
    assert_eq!(vm.change(key, false).await, ["instances.setMetadata"]);
    assert_eq!(vm.output(key), "false");
}

#[tokio::test(start_paused = true)]
async fn a_repeated_item_of_a_set_counts_once() {
    let program = instance().with("tags", json!(["web", "db", "web"]));
    let mut vm = Cloud::start().await.create(program).await;
    assert_eq!(
        vm.actual().await["tags"]["items"].as_array().unwrap().len(),
        2
    );
    vm.set("tags", json!(["db", "web"])).assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_blank_image_makes_no_blank_boot_disk() {
    const IMAGE: &str = "bootDisk.initializeParams.image";
    let vm = Cloud::start().await.declare(instance().with(IMAGE, ""));
    assert_says!(vm.preview().await.unwrap_err(), IMAGE, "is blank");
}

#[tokio::test(start_paused = true)]
async fn a_default_zone_is_checked_only_where_it_is_used() {
    let cloud = Cloud::start().await;
    cloud.configure("zone", "us-central1");
    cloud.create(instance()).await;
    let vm = cloud.declare(instance().without("zone"));
    assert_says!(
        vm.preview().await.unwrap_err(),
        "the provider's zone",
        "us-central1"
    );
}

#[tokio::test(start_paused = true)]
async fn a_key_needs_no_padding() {
    const KEY: &str = "diskEncryptionKey.rawKey";
    let program = example("compute/disk:Disk").with(KEY, RAW_KEY.trim_end_matches('='));
    let mut disk = Cloud::start().await.create(program).await;
    disk.set(KEY, RAW_KEY).assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn an_import_warns_of_text_that_yaml_would_retype() {
    let cloud = Cloud::start().await;
    for (text, is_retyped) in [("TRUE", true), ("null", true), ("true", false)] {
        let made = cloud.create(instance().with("metadata.flag", text)).await;
        cloud.take_log();
        cloud.declare(instance()).import(made.id()).await.unwrap();
        assert_eq!(
            cloud.take_log().contains("without quotes in YAML"),
            is_retyped,
            "{text}"
        );
    }
}
