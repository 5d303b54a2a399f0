//! State and configuration that come from pulumi-gcp.

use gce_tests::*;
use pulumi_provider::protobuf::encode;
use pulumi_provider::rpc;

const META: &str = r#"{"schema_version":"6"}"#;

/// Returns the log, or the refusal.
async fn moved(cloud: &Cloud, old: Json, new: Json) -> Result<String, Refusal> {
    let mut run = Run::unconfigured(cloud).await;
    let request = rpc::DiffRequest {
        old_inputs: Some(encode(&old.into())),
        news: Some(encode(&run.check_config(&new.into()).await?)),
        ..Default::default()
    };
    for _ in 0..2 {
        assert_eq!(
            run.client
                .diff_config(request.clone())
                .await?
                .get_ref()
                .replaces
                .len(),
            0
        );
    }
    Ok(cloud.take_log())
}

#[tokio::test(start_paused = true)]
async fn a_move_that_would_drop_a_vital_setting_fails_and_names_it() {
    let cloud = Cloud::start().await;
    let vital = json!({
        "deletionPolicy": "PREVENT",
        "impersonateServiceAccount": "deploy@p.iam.gserviceaccount.com",
        "defaultLabels": r#"{"team":"ml"}"#,
        "billingProject": "bills",
    });
    for (key, value) in vital.as_object().unwrap() {
        for version in [json!("10.1.0"), Json::Null] {
            let old = json!({ "version": version, key: value });
            assert_says!(
                moved(&cloud, old.clone(), json!({})).await.unwrap_err(),
                format!("Copy gcp:{key} to gce:{key}")
            );
            for kept in [value, &json!("")] {
                assert_eq!(
                    moved(&cloud, old.clone(), json!({ key: kept }))
                        .await
                        .unwrap(),
                    ""
                );
            }
        }
        // Between two of our own configurations, removing a key is meant.
        let ours = Run::unconfigured(&cloud)
            .await
            .check_config(&json!({ key: value }).into())
            .await
            .unwrap();
        moved(&cloud, ours.to_json(), json!({})).await.unwrap();
        moved(&cloud, json!({ "version": "0.1.0", key: value }), json!({}))
            .await
            .unwrap();
    }
    cloud.export("GOOGLE_BILLING_PROJECT", "bills");
    moved(
        &cloud,
        json!({ "billingProject": "bills", "defaultLabels": "{}" }),
        json!({}),
    )
    .await
    .unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_missing_or_different_place_warns_once_with_the_keys_to_copy() {
    let cloud = Cloud::start().await;
    let old = json!({ "version": "8.0.0", "project": "a", "region": REGION, "zone": ZONE, "credentials": "key.json" });
    let log = moved(&cloud, old.clone(), json!({ "project": "b", "zone": ZONE }))
        .await
        .unwrap();
    assert_eq!(log.lines().count(), 1);
    assert_says!(
        log,
        "Copy gcp:project to gce:project, gcp:credentials to gce:credentials in"
    );
    assert_eq!(moved(&cloud, old.clone(), old).await.unwrap(), "");
}

/// Gives the stored state the marks of an old pulumi-gcp's.
fn as_the_peers(resource: &mut Resource) {
    let Stored {
        id, inputs, state, ..
    } = &mut resource.stored;
    let later = [
        "__gce",
        "effectiveLabels",
        "pulumiLabels",
        "deletionPolicy",
        "desiredStatus",
        "creationTimestamp",
        "nodes",
        "endReason",
    ];
    later.iter().for_each(|name| drop(state.remove(name)));
    state.insert("id", id.as_str());
    state.insert("__meta", META);
    state.insert("__pulumi_raw_state_delta", json!({ "obj": {} }));
    for block in ["labels", "bootDisk", "networkInterfaces[0]", "tpu"] {
        inputs
            .at_mut(block)
            .into_iter()
            .for_each(|block| block.insert("__defaults", json!([])));
    }
}

#[tokio::test(start_paused = true)]
async fn the_peers_state_plans_nothing_wherever_the_new_provider_points() {
    let cloud = Cloud::start().await;
    cloud.configure("addPulumiAttributionLabel", false);
    let mut resources = create_examples(&cloud).await;
    cloud.configure("addPulumiAttributionLabel", Json::Null);
    for project in [Json::Null, json!("elsewhere")] {
        cloud.configure("project", project);
        for resource in &mut resources {
            as_the_peers(resource);
            let preview = resource.preview().await.unwrap();
            assert_eq!(
                preview.op,
                Op::Same,
                "{}: {:?}",
                resource.program.token,
                preview.changes
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn what_we_write_keeps_the_peers_bookkeeping_and_drops_its_delta() {
    let cloud = Cloud::start().await;
    for edit in [
        Json::Null,
        json!({ "labels.b": "2" }),
        json!({ "allowStoppingForUpdate": true }),
    ] {
        let mut vm = cloud.create(instance().with("labels.a", "1")).await;
        as_the_peers(&mut vm);
        let id = vm.id().to_owned();
        if edit.is_null() {
            assert_eq!(vm.refresh().await.unwrap(), [""; 0]);
        } else {
            vm.program = vm.program.clone().with_all(&edit);
            vm.up_without_preview().await.unwrap();
        }
        assert_eq!(
            [
                vm.stored.state["id"].to_json(),
                vm.output("__meta"),
                vm.output("__pulumi_raw_state_delta")
            ],
            [json!(id), json!(META), Json::Null],
            "{edit}"
        );
        vm.assert_settled().await;
    }
}
