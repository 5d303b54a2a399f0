use gce_tests::*;

use super::{add_vm, command, discover, each, save};

async fn full_project() -> Cloud {
    let cloud = Cloud::start().await;
    cloud.make_everything_by_hand().await;
    cloud
}

#[tokio::test(start_paused = true)]
async fn what_something_else_owns_is_left_out_and_counted() {
    let cloud = full_project().await;
    add_vm(
        &cloud,
        ZONE,
        "node",
        json!({ "labels": { "goog-gke-node": "" } }),
    )
    .await;
    add_vm(&cloud, ZONE, "gke-of-my-own", json!({})).await;
    let report = discover(&cloud, "").await;
    let named = |start: &str| {
        Vec::from_iter(
            each(&report, "name")
                .into_iter()
                .filter(|it| it.starts_with(start)),
        )
    };
    assert_eq!(report.status, 0, "{}", report.remarks);
    assert_eq!(named("instance_web"), ["instance_web_1"]);
    assert_eq!(
        each(&report, "id")
            .iter()
            .filter(|it| it.contains("/instances/") && !it.contains("roles/"))
            .count(),
        2
    );
    assert_eq!(named("instance_gke"), ["instance_gke_of_my_own"]);
    assert_eq!(
        named("disk_"),
        [
            "disk_data",
            "disk_golden",
            "disk_resource_policy_attachment_data_daily"
        ]
    );
    assert_eq!(named("subnetwork"), ["subnetwork_office"]);
    assert_eq!(
        named("tpu"),
        ["tpu_v2_queued_resource_queue", "tpu_v2_vm_alone"]
    );
    assert_says!(
        report.remarks,
        "a managed group owns them",
        "GKE owns them: 1 compute:Disk, 1 compute:Instance",
        "a queued resource owns them: 1 tpu:V2Vm",
        "belong to their VM: 10 compute:Disk",
        "automatically with a network"
    );
    assert_eq!(cloud.write_requests().await.len(), 0);
    assert_eq!(discover(&cloud, "").await.result, report.result);
}

#[tokio::test(start_paused = true)]
async fn a_vm_that_its_group_abandoned_is_the_users() {
    let cloud = full_project().await;
    let vms = format!("zones/{ZONE}/instances");
    let name = cloud
        .names(&vms)
        .await
        .into_iter()
        .find(|it| it.starts_with("scaled-"))
        .unwrap();
    let creator = cloud.get(&format!("{vms}/{name}")).await["metadata"].take();
    add_vm(
        &cloud,
        ZONE,
        "former",
        json!({ "metadata": { "items": creator["items"] } }),
    )
    .await;
    assert_says!(creator, "created-by");
    let names = each(&discover(&cloud, "--type Instance").await, "name");
    assert!(
        names.contains(&"instance_former".into()) && !names.join(" ").contains("scaled"),
        "{names:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_narrow_choice_brings_what_it_stands_on() {
    let cloud = full_project().await;
    add_vm(
        &cloud,
        "europe-west4-a",
        "far",
        json!({ "labels": { "team": "ml" } }),
    )
    .await;
    let of_web = [
        "address_front",
        "disk_data",
        "instance_web_1",
        "network_office",
        "resource_policy_daily",
        "service_account_builder",
        "subnetwork_office",
    ];
    for flags in [
        "--type Instance --label team=web",
        "--type gce:compute/instance:Instance --zone us-central1-a",
        "--type google_compute_instance --region us-central1 --label team",
    ] {
        assert_eq!(
            each(&discover(&cloud, flags).await, "name"),
            of_web,
            "{flags}"
        );
    }
    let far = discover(&cloud, "--zone europe-west4-a").await;
    assert_eq!(each(&far, "name"), ["instance_far", "network_default"]);
    assert_says!(far.remarks, "1 of them came along");
    assert_says!(
        discover(&cloud, "--label team=none").await.remarks,
        "nothing to import"
    );
}

#[tokio::test(start_paused = true)]
async fn namesakes_get_longer_names_whatever_was_asked_for() {
    let cloud = Cloud::start().await;
    for (zone, name) in [
        (ZONE, "web"),
        ("us-central1-b", "web"),
        (ZONE, "db-1"),
        (ZONE, "db1"),
        (ZONE, "class"),
    ] {
        add_vm(&cloud, zone, name, json!({})).await;
    }
    let names = each(&discover(&cloud, "--type Instance").await, "name");
    assert_eq!(names[0], "instance_class");
    assert!(
        names[1].starts_with("instance_db1_us_central1_a_")
            && names[2].starts_with("instance_db_1_us_central1_a_"),
        "{names:?}"
    );
    assert_eq!(
        names[3..],
        [
            "instance_web_us_central1_a",
            "instance_web_us_central1_b",
            "network_default"
        ]
    );
    let one = discover(&cloud, "--zone us-central1-b").await;
    assert_eq!(each(&one, "name")[0], "instance_web_us_central1_b");
}

#[tokio::test(start_paused = true)]
async fn what_a_stack_holds_is_left_out_and_its_names_stay_its_own() {
    let cloud = Cloud::start().await;
    for name in ["held", "viewed", "free"] {
        add_vm(&cloud, ZONE, name, json!({})).await;
    }
    let entry = |name: &str, vm: &str, is_external: bool| {
        let token = "gcp:compute/instance:Instance";
        json!({ "urn": format!("urn:pulumi:dev::p::{token}::{name}"), "type": token, "id": format!("projects/{PROJECT}/zones/{ZONE}/instances/{vm}"), "external": is_external })
    };
    let export = json!({ "version": 3, "deployment": { "resources": [entry("instance_free", "held", false), entry("look", "viewed", true)] } });
    // As PowerShell saves it.
    let text = format!("\u{feff}{export}");
    let file = save(
        &cloud,
        Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)),
    );
    let report = discover(&cloud, &format!("--type Instance --except-stack {file}")).await;
    assert_eq!(
        each(&report, "name"),
        [
            "instance_free_us_central1_a",
            "instance_viewed",
            "network_default"
        ]
    );
    assert_says!(report.remarks, "the stack holds them: 1 compute:Instance");
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_listed_is_named_and_an_empty_page_ends_nothing() {
    let cloud = Cloud::start().await;
    add_vm(&cloud, ZONE, "near", json!({})).await;
    add_vm(&cloud, "europe-west4-a", "far", json!({})).await;
    let whole = discover(&cloud, "").await;
    cloud.fault(json!({ "kind": "emptyPage", "method": "compute.instances.aggregatedList", "count": 3 })).await;
    assert_eq!(discover(&cloud, "").await.result, whole.result);
    assert!(cloud.has_fault_fired().await);

    cloud
        .fault(json!({ "kind": "unreachable", "place": "europe-west4-a" }))
        .await;
    cloud
        .fault(json!({ "kind": "permission", "method": "compute.firewalls.list", "count": 100 }))
        .await;
    let partial = discover(&cloud, "").await;
    assert_eq!(partial.status, 3);
    assert_says!(
        partial.remarks,
        "europe-west4-a is unreachable",
        "INCOMPLETE: could not read firewalls"
    );
    assert!(partial.result.contains("instance_near") && !partial.result.contains("instance_far"));
    let unaffected = discover(&cloud, "--type Instance --zone us-central1-a").await;
    assert_eq!(unaffected.status, 0, "{}", unaffected.remarks);
}

#[tokio::test(start_paused = true)]
async fn a_groups_vms_stay_out_when_the_groups_cannot_be_read() {
    let cloud = full_project().await;
    for method in [
        "instanceGroupManagers.aggregatedList",
        "instanceGroupManagers.listManagedInstances",
    ] {
        cloud.clear_faults().await;
        cloud.fault(json!({ "kind": "permission", "method": format!("compute.{method}"), "count": 100 })).await;
        let report = discover(&cloud, "--type Instance").await;
        assert_eq!(report.status, 3);
        assert!(
            !report.result.contains("/instances/scaled-"),
            "{}",
            report.result
        );
    }
}

#[tokio::test(start_paused = true)]
async fn wrong_arguments_are_refused_before_any_call() {
    let cloud = Cloud::start().await;
    let junk = save(&cloud, "{}");
    for (flags, expected) in [
        ("", "pass --project"),
        ("--project=", "--project"),
        ("--project p-123456 --zone=", "--zone"),
        ("--project p-123456 --zone us-central1", "--zone"),
        ("--project p-123456 --label Team=a", "lower-case"),
        ("--project p-123456 --type Bucket", "not a served type"),
        (
            "--project p-123456 --type AttachedDisk",
            "is found as compute:Instance",
        ),
        (
            &format!("--project p-123456 --except-stack {junk}"),
            "pulumi stack export",
        ),
    ] {
        assert_says!(
            command(&cloud, &format!("discover {flags}"))
                .await
                .err()
                .unwrap(),
            expected
        );
    }
    assert_eq!(cloud.requests().await.len(), 0);
}
