use gce_tests::*;
use pulumi_provider::Value;
use pulumi_provider::protobuf::encode;
use pulumi_provider::rpc::ListRequest;
use pulumi_provider::rpc::list_response::Response;

use super::add_vm;

/// The names on one page, and its continuation.
async fn page(
    cloud: &Cloud,
    query: impl Into<Value>,
    request: ListRequest,
) -> Result<(Vec<String>, String), Refusal> {
    let request = ListRequest {
        token: "gce:compute/instance:Instance".into(),
        query: Some(encode(&query.into())),
        ..request
    };
    let run = Run::start(cloud).await?;
    let mut stream = run.client.clone().list(request).await?.into_inner();
    let (mut names, mut next) = (Vec::new(), String::new());
    while let Some(message) = stream.message().await? {
        match message.response.unwrap() {
            Response::Result(it) => names.push(it.name),
            Response::Continuation(it) => next = it.continuation_token,
            Response::Computed(_) => next = "computed".into(),
        }
    }
    Ok((names, next))
}

#[tokio::test(start_paused = true)]
async fn a_list_is_narrowed_limited_and_continued_by_another_process() {
    let cloud = Cloud::start().await;
    for (zone, name, team) in [
        (ZONE, "a", "web"),
        (ZONE, "b", "ml"),
        ("us-east1-b", "c", "web"),
    ] {
        add_vm(&cloud, zone, name, json!({ "labels": { "team": team } })).await;
    }
    let whole = async |query: Json| page(&cloud, query, ListRequest::default()).await.unwrap().0;
    assert_eq!(whole(json!({ "zone": ZONE })).await, ["a", "b"]);
    assert_eq!(
        whole(json!({ "labels": { "team": "web" } })).await,
        ["a", "c"]
    );

    let paged = |page_size, limit, continuation_token| ListRequest {
        page_size,
        limit,
        continuation_token,
        ..Default::default()
    };
    let (first, next) = page(&cloud, json!({}), paged(2, 0, String::new()))
        .await
        .unwrap();
    assert_eq!(first, ["a", "b"]);
    assert_eq!(
        page(&cloud, json!({}), paged(2, 0, next)).await.unwrap(),
        (vec!["c".into()], String::new())
    );
    assert_eq!(
        page(&cloud, json!({}), paged(0, 1, String::new()))
            .await
            .unwrap(),
        (vec!["a".into()], String::new())
    );
}

#[tokio::test(start_paused = true)]
async fn a_list_is_never_silently_short() {
    let cloud = Cloud::start().await;
    let list = async |query: Value| page(&cloud, query, ListRequest::default()).await;
    assert_eq!(
        list(Value::from_iter([("zone", unknown())]))
            .await
            .unwrap()
            .1,
        "computed"
    );
    assert_says!(
        list(json!({ "zome": ZONE }).into()).await.unwrap_err(),
        "zome",
        "zone"
    );
    assert_says!(
        list(json!({ "zone": "" }).into()).await.unwrap_err(),
        "zone"
    );
    assert_eq!(cloud.requests().await.len(), 0);

    add_vm(&cloud, ZONE, "a", json!({})).await;
    cloud
        .fault(json!({ "kind": "unreachable", "place": ZONE }))
        .await;
    assert_says!(
        list(json!({}).into()).await.unwrap_err(),
        "us-central1-a is unreachable"
    );
}
