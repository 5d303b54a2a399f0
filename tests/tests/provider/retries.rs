//! Which errors are tried again, and what the others say.

use std::time::Duration;

use futures_util::future::join_all;
use gce_tests::*;
use tokio::time::Instant;

const INSERT: &str = "compute.instances.insert";

#[tokio::test(start_paused = true)]
async fn a_retried_mutation_keeps_its_request_id_and_acts_once() {
    let cloud = Cloud::start().await;
    cloud
        .fault(json!({ "method": INSERT, "kind": "error", "status": 503, "count": 2 }))
        .await;
    cloud
        .fault(json!({ "method": INSERT, "kind": "dropAfter", "skip": 2 }))
        .await;
    cloud.declare(instance()).up().await.unwrap();
    let inserts = cloud.requests_for("instances.insert").await;
    assert!(inserts.len() >= 4);
    assert!(
        inserts
            .iter()
            .all(|insert| insert["query"]["requestId"].as_str()
                == Some(inserts[0]["query"]["requestId"].as_str().unwrap()))
    );
    assert_eq!(
        cloud.names(&format!("zones/{ZONE}/instances")).await.len(),
        1
    );
    assert_says!(cloud.take_log(), "trying again in");
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_is_waited_out_for_as_long_as_google_asks() {
    let cloud = Cloud::start().await;
    cloud
        .fault(json!({ "method": INSERT, "kind": "rateLimit", "retryAfter": 45 }))
        .await;
    let started = Instant::now();
    cloud.declare(instance()).up().await.unwrap();
    assert!(started.elapsed() > Duration::from_secs(45));
    assert_eq!(cloud.requests_for("instances.insert").await.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn resources_that_are_throttled_together_slow_down_together() {
    let cloud = Cloud::start().await;
    cloud
        .fault(json!({ "method": INSERT, "kind": "rateLimit", "count": 100_000 }))
        .await;
    let run = Run::start(&cloud).await.unwrap();
    let mut fleet: Vec<Resource> = (0..40)
        .map(|n| Resource::new(cloud.clone(), &format!("vm{n}"), instance()))
        .collect();
    let next_minute = async {
        tokio::time::sleep(Duration::from_secs(60)).await;
        let attempts = cloud.requests_for("instances.insert").await.len();
        cloud.clear_faults().await;
        attempts
    };
    let (results, attempts) = tokio::join!(
        join_all(fleet.iter_mut().map(|vm| vm.up_in(&run))),
        next_minute
    );
    assert!(results.iter().all(Result::is_ok));
    // Each backing off by itself, they would make about 400.
    assert!(attempts <= 40 + 60, "{attempts} attempts in a minute");
}

#[tokio::test(start_paused = true)]
async fn errors_that_waiting_cannot_cure_fail_at_once_with_what_the_user_needs() {
    let cases = [
        (
            instance(),
            json!({ "method": INSERT, "kind": "permission" }),
            vec!["compute.instances.create", "has the permission"],
        ),
        (
            instance(),
            json!({ "method": INSERT, "kind": "quota" }),
            vec!["Quota", "raise it"],
        ),
        (
            instance(),
            json!({ "method": INSERT, "kind": "quota", "inOperation": true }),
            vec!["metric: compute.googleapis.com/", "limit: "],
        ),
        (
            instance(),
            json!({ "kind": "stockout", "zonesAvailable": ["us-central1-f"] }),
            vec!["this is not quota", "zones with capacity: us-central1-f"],
        ),
        (
            instance(),
            json!({ "method": INSERT, "kind": "error", "status": 400, "message": "Invalid value for field 'x'" }),
            vec!["Invalid value for field 'x'"],
        ),
        (
            tpu(),
            json!({ "kind": "stockout" }),
            vec!["creating the TPU web-", "this is not quota"],
        ),
    ];
    for (program, fault, expected) in cases {
        let cloud = Cloud::start().await;
        cloud.fault(fault).await;
        let refusal = cloud.declare(program).up().await.unwrap_err();
        for part in expected {
            assert_says!(refusal, part);
        }
        assert!(refusal.partial.is_none(), "{refusal}");
        assert_eq!(cloud.writes().await.len(), 1);
        assert_eq!(cloud.journal().len(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn the_reason_decides_and_not_the_status() {
    let mut vm = Cloud::start().await.create(instance()).await;
    let passing = [
        json!({ "kind": "error", "status": 400, "reason": "resourceNotReady" }),
        json!({ "kind": "error", "status": 409, "reason": "operationInProgress" }),
        json!({ "kind": "error", "status": 403, "reason": "quotaExceeded", "message": "Quota exceeded for 'Queries per minute'" }),
        json!({ "kind": "failOperation", "code": "RESOURCE_NOT_READY" }),
    ];
    for (round, mut fault) in passing.into_iter().enumerate() {
        fault["method"] = "compute.instances.setTags".into();
        vm.cloud.fault(fault).await;
        assert_eq!(
            vm.change("tags", json!([format!("t{round}")])).await,
            ["instances.setTags"; 2]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_outlasts_an_outage_and_googles_two_minutes() {
    let cloud = Cloud::with_operation_time(Duration::from_secs(400)).await;
    cloud.fault(json!({ "method": "compute.zoneOperations.wait", "kind": "error", "status": 503, "count": 15 })).await;
    cloud.declare(instance()).up().await.unwrap();
    assert_eq!(cloud.writes().await, ["instances.insert"]);
    assert!(cloud.requests_for("zoneOperations.wait").await.len() <= 15 + 3);
}

#[tokio::test(start_paused = true)]
async fn only_a_real_not_found_means_that_a_resource_is_gone() {
    let mut vm = Cloud::start().await.create(instance()).await;
    let faults = [
        json!({ "kind": "error", "status": 404, "reason": "notFound", "message": format!("The resource 'projects/{PROJECT}' was not found") }),
        json!({ "kind": "permission" }),
        json!({ "kind": "garbage", "count": 99 }),
    ];
    for fault in faults {
        vm.cloud.fault(fault).await;
        assert_says!(vm.refresh().await.unwrap_err(), "reading the VM web-");
        vm.cloud.clear_faults().await;
    }
    let lost_operation = json!({ "method": "compute.zoneOperations.wait", "kind": "error", "status": 404, "reason": "notFound", "count": 100 });
    vm.cloud.fault(lost_operation).await;
    assert_says!(vm.destroy().await.unwrap_err(), "waiting for the operation");
}

#[tokio::test(start_paused = true)]
async fn an_emulator_that_is_not_running_is_named() {
    let cloud = Cloud::start().await;
    // Bound, so that nothing else can have the port, but not listening.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = closed.local_addr().unwrap().to_string();
    cloud.export("GCE_EMULATOR_HOST", &address);
    let refusal = cloud.declare(tpu()).up().await.unwrap_err();
    assert_says!(refusal, format!("cannot connect to http://{address}"));
    assert!(refusal.partial.is_none());
}
