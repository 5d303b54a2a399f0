//! Check: bad input, untidy input, and names.

use gce_tests::*;
use pulumi_provider::model::Shape;
use pulumi_provider::rpc::check_request::AutonamingOptions;
use pulumi_provider::rpc::check_request::autonaming_options::Mode;

#[tokio::test(start_paused = true)]
async fn all_failures_come_at_once_and_name_property_cause_and_cure() {
    let asset = json!({ "4dabf18193072939515e22adb298388d": "c44067f5952c0a294b673a41bacd8c17", "path": "boot.sh" });
    let inputs = json!({
        "machineType": null,
        "machine_type": "e2-small",
        "bootDisk.initializeParams.sise": 10,
        "bootDisk.initializeParams.size": 10.5,
        "tags": "web",
        "canIpForward": "yes",
        "selfLink": "x",
        "metadataStartupScript": asset,
        "scratchDisks": [{}],
    });
    let refusal = Cloud::start()
        .await
        .declare(instance().with_all(&inputs))
        .preview()
        .await
        .unwrap_err();
    assert_says!(
        refusal,
        "machineType is required",
        "machine_type is not a known property; did you mean machineType?",
        "bootDisk.initializeParams.sise is not a known property; did you mean size?",
        "bootDisk.initializeParams.size must be a whole number",
        "tags must be a list, not \"web\"",
        "canIpForward must be true or false, not \"yes\"",
        "selfLink is an output",
        "metadataStartupScript must be a string, not an asset",
        "scratchDisks[0].interface is required",
    );
    assert_eq!(refusal.message.lines().count(), 9, "{refusal}");
}

#[tokio::test(start_paused = true)]
async fn a_missing_project_or_zone_says_how_to_set_it() {
    let cloud = Cloud::start().await;
    *cloud.config.borrow_mut() = json!({}).into();
    let mut vm = cloud.declare(instance().without("zone"));
    assert_says!(
        vm.preview().await.unwrap_err(),
        "pulumi config set gce:project",
        "GOOGLE_ZONE"
    );
    cloud.export("CLOUDSDK_CORE_PROJECT", "second-choice");
    cloud.export("GOOGLE_CLOUD_PROJECT", "first-choice");
    cloud.export("GOOGLE_PROJECT", "");
    cloud.export("GOOGLE_ZONE", "europe-west4-a");
    cloud.configure("zone", ZONE);
    vm.up().await.unwrap();
    assert_says!(vm.id(), format!("projects/first-choice/zones/{ZONE}/"));
    assert!(vm.stored.inputs["project"].is_null());
}

#[tokio::test(start_paused = true)]
async fn what_people_ordinarily_type_works_like_the_clean_form() {
    let untidy = json!({
        "bootDisk.initializeParams.size": " 30",
        "bootDisk.interface": "scsi",
        "machineType": " e2-small\n",
        "description": "",
        "canIpForward": "True",
        "labels": { "tier": 1, "public": false },
        "tags": ["web", "", null],
        "serviceAccount": { "email": "serviceAccount:vm@p.iam.gserviceaccount.com", "scopes": [] },
    });
    let mut vm = Cloud::start()
        .await
        .create(instance().with_all(&untidy))
        .await;
    let clean = json!({
        "bootDisk.initializeParams.size": 30,
        "bootDisk.interface": "SCSI",
        "machineType": "e2-small",
        "canIpForward": true,
        "labels": { "tier": "1", "public": "false" },
        "tags": ["web"],
        "serviceAccount": { "email": "vm@p.iam.gserviceaccount.com", "scopes": [] },
    });
    for (path, value) in clean.as_object().unwrap() {
        assert_eq!(vm.output(path), *value, "{path}");
    }
    vm.program = instance().with_all(&clean);
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn text_reaches_google_as_it_was_written() {
    let script = "#!/bin/sh\r\n  echo \"${HOME}\" 'é' \\ %2F\n\n";
    let vm = Cloud::start()
        .await
        .create(instance().with("metadataStartupScript", script))
        .await;
    assert_eq!(vm.actual().await["metadata"]["items"][0]["value"], script);
}

#[tokio::test(start_paused = true)]
async fn an_enum_value_that_we_do_not_know_is_passed_on_with_a_warning() {
    let program = instance().with("networkInterfaces[0].nicType", "FUTURE");
    let preview = Cloud::start()
        .await
        .declare(program)
        .preview()
        .await
        .unwrap();
    assert_says!(preview.log, "nicType is \"FUTURE\"", "passed on");
    assert_eq!(
        preview.outputs.at("networkInterfaces[0].nicType").str(),
        "FUTURE"
    );
}

#[tokio::test(start_paused = true)]
async fn a_value_of_the_wrong_type_is_refused_by_name_in_any_input() {
    let cloud = Cloud::start().await;
    for kind in pulumi_gce::resources::kinds() {
        let token = format!("gce:{}", kind.spec().token).leak();
        for field in kind
            .spec()
            .model
            .fields
            .iter()
            .filter(|field| field.is_input())
        {
            let wrong = match field.shape {
                Shape::List(_) => json!({ "a": [null] }),
                _ => json!([[1], {}]),
            };
            let inputs = json!({ &field.name: wrong }).into();
            let refusal = cloud
                .declare(Program { token, inputs })
                .preview()
                .await
                .unwrap_err();
            assert_says!(refusal, format!("{} must be", field.name));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_overlong_list_is_refused_at_the_limit() {
    let disks: Json = (0..5001)
        .map(|n| json!({ "source": format!("d{n}") }))
        .collect();
    let vm = Cloud::start()
        .await
        .declare(instance().with("attachedDisks", disks));
    assert_says!(
        vm.preview().await.unwrap_err(),
        "attachedDisks has 5001 items; the limit is 5000"
    );
}

#[tokio::test(start_paused = true)]
async fn a_generated_name_is_valid_whatever_the_logical_name() {
    let cloud = Cloud::start().await;
    let long = "Long".repeat(30);
    let cases = [
        ("myVM", "myvm-"),
        ("1st_web server", "r-1st-web-server-"),
        ("日本", "r-"),
        ("a::b-", "a-b-"),
        (&long, "longlong"),
    ];
    for (logical_name, prefix) in cases {
        let mut vm = Resource::new(cloud.clone(), logical_name, instance());
        vm.up().await.unwrap();
        let name = vm.actual().await["name"].as_str().unwrap().to_owned();
        assert!(name.starts_with(prefix) && name.len() <= 63, "{name}");
        assert_eq!(name.rsplit('-').next().unwrap().len(), 7);
        vm.assert_settled().await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_stacks_autonaming_setting_is_honoured() {
    let mut vm = Cloud::start().await.declare(instance());
    let cases = [
        (Mode::Propose, "Dev_Web", Ok("dev-web")),
        (Mode::Enforce, "dev-web", Ok("dev-web")),
        (
            Mode::Enforce,
            "Dev_Web",
            Err("which pulumi:autonaming enforces"),
        ),
        (Mode::Disable, "", Err("name is required")),
    ];
    for (mode, proposal, expected) in cases {
        vm.autonaming = Some(AutonamingOptions {
            mode: mode.into(),
            proposed_name: proposal.into(),
        });
        match expected {
            Ok(name) => assert_eq!(vm.preview().await.unwrap().outputs["name"].str(), name),
            Err(reason) => assert_says!(vm.preview().await.unwrap_err(), reason),
        }
    }
}
