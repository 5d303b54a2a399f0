//! HTTP/2 over TLS, with 100 streams on a connection, as Google speaks it.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;

use super::*;

async fn over_tls(operation_time: Duration) -> Cloud {
    let cloud = Cloud::with_operation_time(operation_time).await;
    cloud.use_real_transport();
    cloud
}

/// The most calls that any connection had under way at once.
fn most_streams(requests: &[Json]) -> i32 {
    let moments = requests.iter().flat_map(|it| {
        [("arrived", 1), ("answered", -1)]
            .map(|(key, step)| (it[key].as_f64().unwrap(), step, it["connection"].as_u64()))
    });
    let mut moments: Vec<_> = moments.collect();
    moments.sort_by(|a, b| a.partial_cmp(b).unwrap());
    let mut open = BTreeMap::new();
    let counts = moments.into_iter().map(|(_, step, connection)| {
        *open
            .entry(connection)
            .and_modify(|count| *count += step)
            .or_insert(step)
    });
    counts.max().unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_create_and_a_long_wait_go_over_http_2_and_ask_for_gzip() {
    let cloud = over_tls(Duration::from_secs(300)).await;
    let mut vm = cloud.declare(instance());
    vm.up().await.unwrap();
    assert_eq!(cloud.requests_for("zoneOperations.wait").await.len(), 3);
    for request in cloud.requests().await {
        assert_eq!(request["protocol"], "HTTP/2.0");
        assert_says!(request["headers"]["accept-encoding"], "gzip");
        assert_says!(request["headers"]["user-agent"], "gzip");
    }
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_certificate_that_nobody_vouches_for_gets_no_token() {
    let cloud = over_tls(Duration::ZERO).await;
    let another = cloud.home.path().join("another.pem");
    gce_emulator::Tls::writing_certificate_to(&another).unwrap();
    cloud.export("SSL_CERT_FILE", another.to_str().unwrap());
    assert_says!(
        cloud.declare(instance()).up().await.unwrap_err(),
        "certificate"
    );
    assert_eq!(cloud.requests().await.len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_goaway_at_any_call_of_a_create_costs_nothing() {
    for (skip, cut) in (0..7).flat_map(|skip| [(skip, false), (skip, true)]) {
        let cloud = over_tls(Duration::from_secs(3)).await;
        cloud
            .fault(json!({ "kind": "goAway", "skip": skip, "cut": cut }))
            .await;
        cloud.declare(instance()).up().await.unwrap();
        assert!(cloud.has_fault_fired().await);
        assert_eq!(
            cloud.names(&format!("zones/{ZONE}/instances")).await.len(),
            1
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_thousand_vms_are_made_at_once_through_goaways() {
    let cloud = over_tls(Duration::from_secs(60)).await;
    // Or the waits would be shared.
    cloud
        .fault(
            json!({ "kind": "permission", "method": "compute.zoneOperations.list", "count": 1000 }),
        )
        .await;
    for (skip, cut) in [(500, false), (900, true), (1900, true), (2900, false)] {
        cloud
            .fault(json!({ "kind": "goAway", "skip": skip, "cut": cut }))
            .await;
    }
    let mut vms: Vec<_> = (0..1000)
        .map(|index| Resource::new(cloud.clone(), &format!("vm{index}"), instance()))
        .collect();
    let run = Run::start(&cloud).await.unwrap();
    join_all(vms.iter_mut().map(|vm| vm.up_in(&run)))
        .await
        .into_iter()
        .for_each(Result::unwrap);
    assert!(cloud.has_fault_fired().await);
    let mut requests = cloud.requests().await;
    requests.retain(|it| it["status"] == 200);
    assert!((90..=100).contains(&most_streams(&requests)));
    let time = |it: &Json| it["arrived"].as_f64().unwrap() as u64;
    let last_wait = cloud
        .requests_for("zoneOperations.wait")
        .await
        .iter()
        .map(time)
        .max();
    assert!(
        last_wait < Some(50),
        "some waits queued behind others: {last_wait:?}"
    );

    let page = cloud.get(&format!("zones/{ZONE}/instances")).await;
    let rest = cloud
        .get(&format!(
            "zones/{ZONE}/instances?pageToken={}",
            page["nextPageToken"].as_str().unwrap()
        ))
        .await;
    assert_eq!(
        (
            rest["items"].as_array().unwrap().len(),
            &rest["nextPageToken"]
        ),
        (500, &Json::Null)
    );
}
