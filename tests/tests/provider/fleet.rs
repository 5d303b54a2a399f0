//! How many calls many VMs cost.

use std::time::Duration;

use futures_util::future::join_all;
use gce_tests::*;

fn declared(cloud: &Cloud, count: usize, program: Program) -> Vec<Resource> {
    let names = (0..count).map(|index| format!("vm-{index:04}"));
    names
        .map(|name| Resource::new(cloud.clone(), &name, program.clone().with("name", &*name)))
        .collect()
}

async fn up_together(vms: &mut [Resource], run: &Run) {
    join_all(vms.iter_mut().map(|vm| vm.up_in(run)))
        .await
        .into_iter()
        .for_each(Result::unwrap);
}

async fn fleet(count: usize) -> (Cloud, Vec<Resource>) {
    let cloud = Cloud::with_operation_time(Duration::from_secs(3)).await;
    let mut vms = declared(&cloud, count, instance());
    let run = Run::start(&cloud).await.unwrap();
    up_together(&mut vms, &run).await;
    run.close(&cloud).await;
    (cloud, vms)
}

/// Returns how many calls it took.
async fn refresh(cloud: &Cloud, vms: &mut [Resource], run: &Run) -> usize {
    cloud.forget_requests().await;
    join_all(vms.iter_mut().map(|vm| vm.refresh_in(run)))
        .await
        .into_iter()
        .for_each(Result::unwrap);
    cloud.requests().await.len()
}

#[tokio::test(start_paused = true)]
async fn a_create_costs_five_calls_or_fewer_and_a_refresh_of_the_fleet_a_few_in_all() {
    for (count, most) in [(1, 8), (8, 43), (600, 1800)] {
        let (cloud, mut vms) = fleet(count).await;
        let calls = cloud.requests().await.len();
        assert!(calls <= most, "{calls} calls for {count}");
        // The create read the fingerprint while the VM had its mark.
        let lasting = |vm: &Resource| {
            let mut state = vm.stored.state.clone();
            state.remove("labelFingerprint");
            state.set("__gce.staleFingerprint", false);
            state
        };
        let before: Vec<_> = vms.iter().map(lasting).collect();
        vms.reverse();
        let calls = refresh(&cloud, &mut vms, &Run::start(&cloud).await.unwrap()).await;
        assert!(
            calls <= (2 * count + 1).min(30 + count / 100),
            "{calls} calls for {count}"
        );
        assert!(vms.iter().rev().map(lasting).eq(before));
    }
}

#[tokio::test(start_paused = true)]
async fn an_update_reads_the_boot_disk_again_only_after_writing_to_it() {
    let cloud = Cloud::with_operation_time(Duration::from_secs(3)).await;
    let mut vm = cloud.create(instance().stoppable()).await;
    let changes = [
        ("labels.a", json!("b"), 5, 1),
        ("machineType", json!("e2-highmem-2"), 16, 1),
        ("bootDisk.initializeParams.size", json!(77), 6, 2),
    ];
    for (path, value, calls, disk_reads) in changes {
        cloud.forget_requests().await;
        vm.set(path, value.clone()).up().await.unwrap();
        assert_eq!(cloud.requests().await.len(), calls, "{path}");
        assert_eq!(
            cloud.requests_for("disks.get").await.len(),
            disk_reads,
            "{path}"
        );
        assert_eq!(vm.output(path), value);
    }
}

#[tokio::test(start_paused = true)]
async fn a_listing_ends_after_30_seconds_or_a_write_and_serves_only_refreshes() {
    let (cloud, mut vms) = fleet(12).await;
    let run = Run::start(&cloud).await.unwrap();
    refresh(&cloud, &mut vms, &run).await;
    assert_eq!(refresh(&cloud, &mut vms, &run).await, 0);

    vms[0].by_hand("stop", Json::Null).await;
    vms[0].set("labels.a", "b").up_in(&run).await.unwrap();
    assert_eq!(vms[0].output("currentStatus"), "TERMINATED");
    assert_eq!(refresh(&cloud, &mut vms, &run).await, 2);
    assert_eq!(vms[0].output("labels.a"), "b");

    vms[1].by_hand("stop", Json::Null).await;
    tokio::time::sleep(Duration::from_secs(30)).await;
    assert_eq!(refresh(&cloud, &mut vms, &run).await, 2);
    assert_eq!(vms[1].output("currentStatus"), "TERMINATED");
}

#[tokio::test(start_paused = true)]
async fn a_vm_that_a_listing_lacks_is_read_singly() {
    let (cloud, mut vms) = fleet(12).await;
    cloud.by_hand("DELETE", vms[11].id(), Json::Null).await;
    let run = Run::start(&cloud).await.unwrap();
    refresh(&cloud, &mut vms[..10], &run).await;
    let mut late = cloud.create(instance()).await;
    late.refresh_in(&run).await.unwrap();
    assert!(late.exists());
    assert_eq!(refresh(&cloud, &mut vms[11..], &run).await, 1);
    assert!(!vms[11].exists());
}

#[tokio::test(start_paused = true)]
async fn without_permission_to_list_every_read_is_single() {
    let (cloud, mut vms) = fleet(20).await;
    for method in ["compute.instances.list", "compute.disks.list"] {
        cloud
            .fault(json!({ "kind": "permission", "method": method, "count": 100 }))
            .await;
    }
    assert_eq!(
        refresh(&cloud, &mut vms, &Run::start(&cloud).await.unwrap()).await,
        2 * 20 + 3
    );
    assert!(vms.iter().all(Resource::exists));
}

#[tokio::test(start_paused = true)]
async fn pages_never_outnumber_the_reads_that_they_serve() {
    let cloud = Cloud::with_operation_time(Duration::ZERO).await;
    for index in 0..1001 {
        let disk = json!({ "name": format!("other-{index}"), "sizeGb": "10" });
        cloud.add(&format!("zones/{ZONE}/disks"), disk).await;
    }
    let mut vms = declared(&cloud, 10, instance());
    let run = Run::start(&cloud).await.unwrap();
    up_together(&mut vms, &run).await;
    refresh(&cloud, &mut vms, &run).await;
    let pages = cloud.requests_for("disks.list").await.len();
    assert!((1..10).contains(&pages), "{pages} pages");
}

#[tokio::test(start_paused = true)]
async fn a_thousand_waits_hold_up_no_other_call() {
    let cloud = Cloud::start().await;
    // Or the waits would be shared.
    cloud.fault(json!({ "kind": "permission", "method": "compute.zoneOperations.list", "count": 10_000 })).await;
    cloud
        .fault(
            json!({ "kind": "hangBefore", "method": "compute.zoneOperations.wait", "count": 1000 }),
        )
        .await;
    let mut disks = declared(&cloud, 1000, example("compute/disk:Disk"));
    let run = Run::start(&cloud).await.unwrap();
    let other = async {
        while cloud.control("GET", "faults", Json::Null).await["faults"][1]["fired"] != 1000 {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
        cloud.declare(instance()).up_in(&run).await.unwrap();
    };
    tokio::select! {
        () = up_together(&mut disks, &run) => panic!("the waits ended first"),
        () = other => {}
    }
}

async fn change_all(
    cloud: &Cloud,
    vms: &mut [Resource],
    path: &str,
    value: &str,
) -> Vec<Result<(), Refusal>> {
    cloud.forget_requests().await;
    let run = Run::start(cloud).await.unwrap();
    let results = join_all(vms.iter_mut().map(|vm| {
        vm.set("allowStoppingForUpdate", true)
            .set(path, value)
            .up_in(&run)
    }))
    .await;
    run.close(cloud).await;
    results
}

#[tokio::test(start_paused = true)]
async fn a_fleet_shares_its_reads_and_waits() {
    let (cloud, mut vms) = fleet(100).await;
    for (path, value, most) in [
        ("labels.a", "b", 350),
        ("machineType", "n2-standard-4", 1000),
    ] {
        change_all(&cloud, &mut vms, path, value)
            .await
            .into_iter()
            .for_each(Result::unwrap);
        let calls = cloud.requests().await.len();
        assert!(calls <= most, "{calls} calls for {path}");
        for vm in &vms {
            assert_eq!(
                [vm.output(path), vm.output("currentStatus")],
                [value, "RUNNING"]
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn each_of_a_crowd_gets_its_own_outcome_whatever_the_lists_say() {
    let (cloud, mut vms) = fleet(30).await;
    let lists = [
        json!({ "kind": "latency", "seconds": 0 }),
        json!({ "kind": "error", "status": 400 }),
        json!({ "kind": "lag" }),
        json!({ "kind": "emptyPage" }),
        json!({ "kind": "hangBefore" }),
    ];
    for (round, mut fault) in lists.into_iter().enumerate() {
        cloud.clear_faults().await;
        for collection in ["instances", "zoneOperations"] {
            (fault["method"], fault["count"]) =
                (format!("compute.{collection}.list").into(), 2.into());
            cloud.fault(fault.clone()).await;
        }
        cloud.fault(json!({ "kind": "failOperation", "method": "compute.instances.setLabels", "skip": 20, "message": "not this one" })).await;
        let value = format!("round-{round}");
        let results = change_all(&cloud, &mut vms, "labels.a", &value).await;
        assert_eq!(
            results.iter().filter(|it| it.is_err()).count(),
            1,
            "{fault}"
        );
        for (vm, result) in vms.iter().zip(results) {
            assert_eq!(vm.actual().await["labels"]["a"] == value, result.is_ok());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_mixed_stack_is_refreshed_from_a_few_lists() {
    let cloud = Cloud::with_operation_time(Duration::ZERO).await;
    let mut stack = Vec::new();
    for index in 0..30 {
        let zone = ["us-central1-a", "us-central1-b", "us-central1-c"][index % 3];
        let programs = [
            instance().with("zone", zone),
            example("compute/disk:Disk").with("zone", zone),
            example("compute/address:Address"),
            example("compute/firewall:Firewall"),
            example("compute/instanceTemplate:InstanceTemplate"),
            example("serviceaccount/account:Account").with("accountId", format!("account-{index}")),
            example("projects/iAMMember:IAMMember")
                .with("member", format!("user:u{index}@example.com")),
            example("compute/projectMetadataItem:ProjectMetadataItem")
                .with("key", format!("key-{index}")),
            tpu(),
        ];
        stack.extend(
            programs
                .into_iter()
                .enumerate()
                .map(|(at, it)| Resource::new(cloud.clone(), &format!("r{index}-{at}"), it)),
        );
    }
    let run = Run::start(&cloud).await.unwrap();
    up_together(&mut stack, &run).await;
    run.close(&cloud).await;
    let calls = refresh(&cloud, &mut stack, &Run::start(&cloud).await.unwrap()).await;
    assert!(calls <= 45, "{calls} calls");
    for resource in &mut stack[261..] {
        let listed = resource.stored.state.clone();
        resource.refresh().await.unwrap();
        assert_eq!(resource.stored.state, listed);
    }
}

#[tokio::test(start_paused = true)]
async fn a_fleet_keeps_to_the_rate_quotas_and_uses_each_minute() {
    let cloud = Cloud::with_operation_time(Duration::from_secs(3)).await;
    cloud
        .control(
            "PUT",
            "rate-quotas",
            json!({ "limits": { "default": 150 }, "concurrentOperations": 60 }),
        )
        .await;
    let mut disks = declared(&cloud, 200, example("compute/disk:Disk"));
    let (run, started) = (
        Run::start(&cloud).await.unwrap(),
        tokio::time::Instant::now(),
    );
    let meanwhile = async {
        tokio::time::sleep(Duration::from_secs(40)).await;
        let mut network = cloud.declare(example("compute/network:Network"));
        network.up_in(&run).await.unwrap();
        network.refresh_in(&run).await.unwrap();
        assert!(
            started.elapsed() < Duration::from_secs(55),
            "another quota held it up"
        );
    };
    tokio::join!(up_together(&mut disks, &run), meanwhile);
    // The marks that come off share the quota.
    assert!(
        (60..135).contains(&started.elapsed().as_secs()),
        "{:?}",
        started.elapsed()
    );
    let refused = cloud
        .requests()
        .await
        .into_iter()
        .filter(|it| it["status"] == 403 && it["arrived"].as_f64() > Some(10.0));
    let times = Vec::from_iter(refused.map(|it| it["arrived"].as_f64().unwrap() as u32));
    assert!((1..100).contains(&times.len()), "{times:?}");
}

#[tokio::test(start_paused = true)]
async fn a_write_that_queued_for_quota_is_built_from_a_new_read() {
    let cloud = Cloud::start().await;
    let mut vm = cloud.create(instance()).await;
    let method = "compute.instances.setDeletionProtection";
    cloud
        .fault(json!({ "kind": "rateLimit", "method": method, "retryAfter": 30 }))
        .await;
    let link = format!("{}/setDeletionProtection?deletionProtection=true", vm.id());
    let other_writer = async {
        tokio::time::sleep(Duration::from_secs(15)).await;
        cloud.by_hand("POST", &link, Json::Null).await;
    };
    tokio::join!(vm.set("deletionProtection", true).up(), other_writer)
        .0
        .unwrap();
    assert_eq!(cloud.writes().await, [""; 0]);
}
