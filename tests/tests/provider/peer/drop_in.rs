//! As `gcp`, nothing is spent or deleted that pulumi-gcp would not.

use gce_tests::*;

async fn cloud() -> Cloud {
    let cloud = Cloud::start().await;
    cloud.drop_in();
    cloud
}

#[tokio::test(start_paused = true)]
async fn a_preempted_tpu_is_left_until_the_stack_asks() {
    let cloud = cloud().await;
    let mut node = cloud
        .create(tpu().with("schedulingConfig.spot", true))
        .await;
    assert!(!node.stored.refreshes_first);
    cloud.preempt(node.id()).await;
    node.assert_settled().await;
    // An explicit provider cannot carry the key, and gets it from the stack.
    cloud.export(
        "PULUMI_CONFIG",
        r#"{"onPreemption": "recreate", "zone": "ignored"}"#,
    );
    node.up().await.unwrap();
    assert_eq!(cloud.writes().await, ["nodes.delete", "nodes.create"]);
}

#[tokio::test(start_paused = true)]
async fn a_vm_is_not_deleted_first_for_its_disk_until_the_stack_asks() {
    let cloud = cloud().await;
    cloud.add_disk("data", json!({})).await;
    let mut vm = cloud
        .create(instance().with("attachedDisks", json!([{ "source": "data" }])))
        .await;
    let preview = vm.set("hostname", "a.example.com").preview().await.unwrap();
    assert!(!preview.delete_first);
    assert_says!(
        preview.log,
        "holds the disk data",
        "set gcp:releaseHeldResources to true"
    );
    cloud.configure("releaseHeldResources", "true");
    assert!(vm.up().await.unwrap().delete_first);
}

#[tokio::test(start_paused = true)]
async fn an_address_stays_on_its_vm_and_a_request_keeps_its_tpus() {
    let cloud = cloud().await;
    let mut address = cloud.create(example("compute/address:Address")).await;
    let access = json!([{ "natIp": address.output("address") }]);
    let vm = cloud
        .create(instance().with("networkInterfaces[0].accessConfigs", access))
        .await;
    address.is_used_by(&vm, "networkInterfaces");
    let mut request = cloud
        .create(queued_resource().with("waitFor", "ACTIVE"))
        .await;
    for held in [&mut address, &mut request] {
        cloud.configure("releaseHeldResources", Json::Null);
        assert_says!(
            held.destroy().await.unwrap_err(),
            "set gcp:releaseHeldResources to true"
        );
        assert!(held.actual().await.is_object());
        cloud.configure("releaseHeldResources", true);
        held.destroy().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_that_the_peer_ignores_does_not_replace_the_vm() {
    let mut vm = cloud()
        .await
        .create(instance().with("scratchDisks", json!([{ "interface": "NVME" }])))
        .await;
    let preview = vm
        .set("scratchDisks[0].interface", "SCSI")
        .up()
        .await
        .unwrap();
    assert_eq!(preview.op, Op::Same);
    assert_says!(preview.log, "only a replacement could change it");
}

#[tokio::test(start_paused = true)]
async fn an_import_leaves_out_what_the_peers_sdk_cannot_say() {
    let cloud = cloud().await;
    let mut request = cloud
        .create(
            queued_resource()
                .with("spot", true)
                .with("tpu.nodeSpecs[0].node.tags", json!(["a"])),
        )
        .await;
    let id = request.id().to_owned();
    request.import(&id).await.unwrap();
    request.use_imported_inputs();
    assert!(
        request.program.inputs["spot"].is_null()
            && request
                .program
                .inputs
                .at("tpu.nodeSpecs[0].node.tags")
                .is_null()
    );
    assert_eq!(request.preview().await.unwrap().op, Op::Same);
}

#[tokio::test(start_paused = true)]
async fn an_input_of_a_newer_sdk_fails_and_names_the_way_out() {
    let program = Program {
        token: "gcp:compute/instance:Instance",
        ..instance()
    };
    let refusal = cloud()
        .await
        .declare(program.with("scheduling.nextYear", true))
        .preview()
        .await
        .unwrap_err();
    assert_says!(
        refusal,
        "scheduling.nextYear is not a known property",
        "add gcp:compute/instance:Instance to the list gcp:passThrough"
    );
}

#[tokio::test(start_paused = true)]
async fn the_peers_config_keys_are_all_taken_and_its_environment_is_recorded() {
    let provider =
        std::fs::read_to_string(root().join(".tools/peer/package/config/vars.d.ts")).unwrap();
    let cloud = cloud().await;
    cloud.export("GOOGLE_ZONE", ZONE);
    let run = Run::unconfigured(&cloud).await;
    let keys: Vec<&str> = provider
        .lines()
        .filter_map(|line| {
            line.strip_prefix("export declare const ")?
                .split(':')
                .next()
        })
        .collect();
    assert!(keys.len() > 150);
    let config = keys
        .iter()
        .map(|key| (*key, unknown()))
        .collect::<pulumi_provider::Value>();
    run.check_config(&config).await.unwrap();
    let given = json!({ "batching": r#"{"enable_batching":false}"#, "skipRegionValidation": "true", "pollInterval": "10s" });
    let stored = run.check_config(&(&given).into()).await.unwrap();
    assert_eq!(
        stored.to_json(),
        crate::plain::joined(given, json!({ "zone": ZONE }))
    );
    assert_says!(
        run.check_config(&json!({ "projekt": "p" }).into())
            .await
            .unwrap_err(),
        "did you mean project?"
    );
}
