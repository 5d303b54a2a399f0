use gce_tests::*;

fn spot() -> Program {
    tpu().with("schedulingConfig.spot", true)
}

async fn preempted(program: Program) -> Resource {
    let cloud = Cloud::start().await;
    cloud
        .add(
            &format!("zones/{TPU_ZONE}/disks"),
            json!({ "name": "data", "sizeGb": "20" }),
        )
        .await;
    let node = cloud
        .create(program.with("dataDisks", json!([{ "sourceDisk": "data" }])))
        .await;
    cloud.preempt(node.id()).await;
    node
}

#[tokio::test(start_paused = true)]
async fn a_plain_up_makes_a_preempted_tpu_again_inside_one_update() {
    let mut node = preempted(spot()).await;
    let id = node.id().to_owned();
    let preview = node.set("labels.run", "2").up().await.unwrap();
    assert_eq!(preview.op, Op::Update);
    assert_says!(preview.log, "is PREEMPTED", "data disks are kept");
    assert!(preview.outputs["networkEndpoints"].is_unknown());
    assert_eq!(node.cloud.writes().await, ["nodes.delete", "nodes.create"]);
    assert_eq!(node.id(), id);
    assert_says!(
        node.actual().await,
        "\"READY\"",
        "/disks/data",
        "\"run\":\"2\""
    );
    assert_eq!(node.cloud.journal().len(), 0);
    node.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn leave_on_the_tpu_or_the_provider_only_warns() {
    for is_on_provider in [false, true] {
        let mut node =
            preempted(spot().with("onPreemption", (!is_on_provider).then_some("leave"))).await;
        node.cloud
            .configure("onPreemption", is_on_provider.then_some("leave"));
        node.assert_settled().await;
        assert!(!node.stored.refreshes_first);
        assert_says!(
            node.preview().await.unwrap().log,
            "still holds quota",
            "onPreemption is leave"
        );
        assert_says!(
            node.set("description", "new").preview().await.unwrap_err(),
            "description cannot be changed while",
            "PREEMPTED"
        );
        assert_eq!(
            node.change("onPreemption", "recreate").await,
            ["nodes.delete", "nodes.create"]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_tpu_that_is_wanted_stopped_is_not_bought_again() {
    let mut node = preempted(spot()).await;
    assert_eq!(node.change("desiredStatus", "STOPPED").await, [""; 0]);
    assert_eq!(
        node.change("desiredStatus", "RUNNING").await,
        ["nodes.delete", "nodes.create"]
    );
}

#[tokio::test(start_paused = true)]
async fn only_what_can_be_preempted_is_read_first_and_never_with_an_access_token() {
    let cloud = Cloud::start().await;
    assert!(!cloud.create(tpu()).await.stored.refreshes_first);
    assert!(!cloud.create(instance()).await.stored.refreshes_first);
    assert!(cloud.create(queued_resource()).await.stored.refreshes_first);
    assert!(
        cloud
            .create(tpu().with("schedulingConfig.preemptible", true))
            .await
            .stored
            .refreshes_first
    );
    cloud.configure("accessToken", "short-lived");
    let mut node = cloud.create(spot()).await;
    assert!(!node.stored.refreshes_first);
    cloud.preempt(node.id()).await;
    assert_says!(
        node.set("description", "new").up().await.unwrap_err(),
        "pulumi up --refresh"
    );
    assert_eq!(cloud.writes().await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn after_a_stockout_the_id_stays_and_a_later_up_fills_it() {
    let mut node = preempted(spot()).await;
    let id = node.id().to_owned();
    node.cloud.exhaust(TPU_ZONE).await;
    for _ in 0..2 {
        assert_says!(
            node.up().await.unwrap_err(),
            "lacks capacity",
            "The stack keeps it"
        );
        node.refresh().await.unwrap();
        assert_eq!((node.id(), node.actual().await), (&*id, Json::Null));
    }
    node.cloud.clear_faults().await;
    assert_eq!(node.up().await.unwrap().op, Op::Update);
    assert_eq!((node.id(), node.output("state")), (&*id, json!("READY")));
    node.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn the_new_tpu_keeps_what_the_program_leaves_open() {
    let details = json!({ "name": "old", "acceleratorType": "v3-8", "serviceAccount.email": "tpu@p.iam.gserviceaccount.com", "labels.owner": "ops" });
    let cloud = Cloud::start().await;
    let made = cloud.create(spot().with_all(&details)).await;
    let mut node = Resource::new(cloud.clone(), "imported", spot().with("name", "old"));
    node.import(made.id()).await.unwrap();
    node.up().await.unwrap();
    cloud.preempt(node.id()).await;
    node.up().await.unwrap();
    assert_says!(
        node.actual().await,
        "\"READY\"",
        "v3-8",
        "tpu@p.iam",
        "\"owner\":\"ops\""
    );
}

#[tokio::test(start_paused = true)]
async fn read_only_deletes_nothing_and_owes_nothing() {
    let mut node = preempted(spot()).await;
    node.cloud.configure("readOnly", true);
    let refusal = node.up().await.unwrap_err();
    assert_says!(refusal, "readOnly");
    assert!(refusal.partial.is_none() && node.cloud.journal().is_empty());
}
