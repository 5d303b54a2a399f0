use super::*;

/// A VM that another stack made, and this stack's view of it after an import.
async fn imported(cloud: &Cloud, program: Program) -> Resource {
    let made = cloud.create(program.clone().with("name", "old")).await;
    let mut vm = Resource::new(cloud.clone(), "imported", program);
    vm.import(made.id()).await.unwrap();
    vm
}

#[tokio::test(start_paused = true)]
async fn every_id_form_gives_the_full_id() {
    let cloud = Cloud::start().await;
    cloud.configure("zone", ZONE);
    let mut vm = imported(&cloud, instance()).await;
    let full = format!("projects/{PROJECT}/zones/{ZONE}/instances/old");
    for id in [
        full.clone(),
        format!("{PROJECT}/{ZONE}/old"),
        "old".into(),
        format!("https://www.googleapis.com/compute/v1/{full}"),
    ] {
        vm.import(&id).await.unwrap();
        assert_eq!(vm.id(), full);
    }
    vm.import("missing").await.unwrap();
    assert_eq!(vm.id(), "");
}

#[tokio::test(start_paused = true)]
async fn a_malformed_id_is_refused_with_the_forms_and_without_a_call() {
    let cloud = Cloud::start().await;
    let mut vm = cloud.declare(instance());
    for id in [
        "",
        "a/b",
        "projects/p/zones/us-central1-a/disks/d",
        "p/us-central1-a/..",
        "p/us-central1-a/a?b",
    ] {
        assert_says!(
            vm.import(id).await.unwrap_err(),
            "is not the id of a VM",
            "{project}/{zone}/{name}"
        );
    }
    assert_says!(
        vm.import("web").await.unwrap_err(),
        "no zone is known",
        "gce:zone"
    );
    assert_eq!(cloud.requests().await.len(), 0);
}

#[tokio::test(start_paused = true)]
async fn imported_inputs_are_minimal_and_plan_nothing() {
    let program = instance()
        .with("labels.team", "ml")
        .with("networkInterfaces[0].accessConfigs", json!([{}]));
    let mut vm = imported(&Cloud::start().await, program).await;
    vm.use_imported_inputs();
    let nic = json!({
        "network": vm.output("networkInterfaces[0].network"),
        "subnetwork": vm.output("networkInterfaces[0].subnetwork"),
        "accessConfigs": [{}],
    });
    let expected = json!({
        "name": "old",
        "project": PROJECT,
        "zone": ZONE,
        "machineType": "n2-standard-2",
        "labels": { "team": "ml" },
        "bootDisk": { "initializeParams": { "image": vm.output(IMAGE), "size": 10, "type": "pd-standard" } },
        "networkInterfaces": [nic],
    });
    assert_eq!(vm.program.inputs.to_json(), expected);
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn the_program_that_made_a_vm_imports_it_with_no_write() {
    let cloud = Cloud::start().await;
    add_image(&cloud, "build-4711", json!({ "family": "golden" })).await;
    let program = with_gpu()
        .stoppable()
        .with(IMAGE, "family/golden")
        .with("metadataStartupScript", "echo one")
        .with("bootDisk.diskEncryptionKeyRaw", RAW_KEY)
        .with(
            "params.resourceManagerTags",
            json!({ "tagKeys/1": "tagValues/2" }),
        );
    let mut vm = imported(&cloud, program).await;
    vm.up().await.unwrap();
    assert_eq!(cloud.writes().await, [""; 0]);
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_wrong_disk_key_is_not_taken_on_trust() {
    let mut vm = imported(
        &Cloud::start().await,
        instance().with("bootDisk.diskEncryptionKeyRaw", RAW_KEY),
    )
    .await;
    assert_eq!(
        vm.set("bootDisk.diskEncryptionKeyRaw", OTHER_RAW_KEY)
            .preview()
            .await
            .unwrap()
            .op,
        Op::Replace
    );
}

#[tokio::test(start_paused = true)]
async fn data_disks_and_labels_that_the_program_does_not_mention_stay_after_an_import() {
    for ignored in [
        vec![],
        vec!["attachedDisks".to_owned(), "bootDisk".to_owned()],
    ] {
        let cloud = Cloud::start().await;
        cloud.add_disk("data", json!({})).await;
        let program = instance()
            .with("attachedDisks", json!([{ "source": "data" }]))
            .with("labels.team", "ml");
        let mut vm = imported(&cloud, program).await;
        vm.ignore_changes = ignored;
        assert_eq!(
            vm.unset("labels").change("attachedDisks", json!([])).await,
            [""; 0]
        );
        vm.assert_settled().await;
        assert_eq!(
            vm.change("labels.env", "dev").await,
            ["instances.setLabels"]
        );
        assert_eq!(vm.actual().await["labels"]["team"], "ml");
    }
}

#[tokio::test(start_paused = true)]
async fn text_that_pulumi_may_misprint_gets_a_warning() {
    let cloud = Cloud::start().await;
    for (script, warns) in [
        ("a\n$1\n", true),
        ("kill $$", true),
        ("a\n${HOME}\n", false),
    ] {
        let mut vm = cloud
            .create(instance().with("metadata.startup-script", script))
            .await;
        let id = vm.id().to_owned();
        vm.import(&id).await.unwrap();
        assert_eq!(
            cloud.take_log().contains("metadata holds a $"),
            warns,
            "{script}"
        );
    }
}
