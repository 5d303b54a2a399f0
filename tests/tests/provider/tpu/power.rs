use gce_tests::*;

#[tokio::test(start_paused = true)]
async fn desired_status_stops_and_starts_a_tpu_of_one_host() {
    let cloud = Cloud::start().await;
    let mut node = cloud
        .create(tpu().with("networkConfig.enableExternalIps", true))
        .await;
    let steps = [
        ("STOPPED", vec!["nodes.stop"], "STOPPED"),
        ("TERMINATED", vec![], "STOPPED"),
        ("running", vec!["nodes.start"], "READY"),
        ("READY", vec![], "READY"),
    ];
    for (wanted, writes, state) in steps {
        assert_eq!(node.change("desiredStatus", wanted).await, writes);
        assert_eq!(node.actual().await["state"], state);
        node.assert_settled().await;
    }
    assert_says!(
        node.set("desiredStatus", "STOPPED")
            .preview()
            .await
            .unwrap()
            .log,
        "gives up its chips"
    );
}

#[tokio::test(start_paused = true)]
async fn a_tpu_can_be_made_stopped() {
    let mut node = Cloud::start()
        .await
        .create(tpu().with("desiredStatus", "STOPPED"))
        .await;
    assert_eq!(node.actual().await["state"], "STOPPED");
    node.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_stop_by_someone_else_is_drift_only_with_desired_status() {
    let cloud = Cloud::start().await;
    let mut node = cloud.create(tpu()).await;
    cloud
        .by_hand("POST", &format!("{}:stop", node.id()), json!({}))
        .await;
    node.assert_settled().await;
    assert_eq!(
        node.change("desiredStatus", "RUNNING").await,
        ["nodes.start"]
    );
    cloud
        .by_hand("POST", &format!("{}:stop", node.id()), json!({}))
        .await;
    assert_eq!(node.refresh().await.unwrap(), ["desiredStatus"]);
    node.up().await.unwrap();
    assert_eq!(node.actual().await["state"], "READY");
}

#[tokio::test(start_paused = true)]
async fn a_stop_whose_reply_is_lost_still_succeeds() {
    let cloud = Cloud::start().await;
    let mut node = cloud.create(tpu()).await;
    cloud
        .fault(json!({ "kind": "dropAfter", "method": "tpu.projects.locations.nodes.stop" }))
        .await;
    node.change("desiredStatus", "STOPPED").await;
    assert_eq!(node.output("state"), "STOPPED");
}

#[tokio::test(start_paused = true)]
async fn an_update_waits_for_a_busy_node() {
    let cloud = Cloud::with_operation_time(std::time::Duration::from_secs(60)).await;
    let mut node = cloud.create(tpu()).await;
    let stop = format!("{}:stop", node.id());
    let stopping = cloud.by_hand("POST", &stop, json!({}));
    let labelling = async {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        node.set("labels.team", "ml").up_without_preview().await
    };
    tokio::join!(stopping, labelling).1.unwrap();
    assert_eq!(node.actual().await["labels"]["team"], "ml");
    assert_eq!(node.output("state"), "STOPPED");
}
