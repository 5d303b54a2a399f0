//! Timeouts, Ctrl-C, kills, and the journal. fault_sweep.rs tries each at every request.

use std::time::Duration;

use gce_tests::*;

const INSERT: &str = "compute.instances.insert";

pub async fn vms(cloud: &Cloud) -> Vec<String> {
    cloud.names(&format!("zones/{ZONE}/instances")).await
}

pub async fn kill_during(vm: &mut Resource, method: &str, kind: &str) {
    vm.cloud
        .fault(json!({ "method": method, "kind": kind }))
        .await;
    assert!(vm.killed(Resource::up_in).await);
    vm.cloud.clear_faults().await;
}

async fn add_foreign_vm(cloud: &Cloud, name: &str) -> Json {
    let mut foreign = Resource::new(cloud.clone(), "foreign", instance().with("name", name));
    foreign.up().await.unwrap();
    foreign.output("instanceId")
}

#[tokio::test(start_paused = true)]
async fn a_timeout_keeps_the_id_and_the_next_up_finishes_even_after_a_refresh() {
    for program in [instance().with("desiredStatus", "TERMINATED"), tpu()] {
        let cloud = Cloud::with_operation_time(Duration::from_secs(60)).await;
        let mut resource = cloud.declare(program);
        resource.timeout = 10.0;
        assert_says!(
            resource.up().await.unwrap_err(),
            "timed out after 10s",
            "customTimeouts",
            "run `pulumi up` again"
        );
        let id = resource.id().to_owned();
        resource.timeout = 0.0;
        resource.refresh().await.unwrap();
        assert_eq!(resource.up().await.unwrap().op, Op::Update);
        assert_eq!(resource.id(), id);
        resource.assert_settled().await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_default_timeout_is_twenty_minutes() {
    let mut vm = Cloud::with_operation_time(Duration::from_secs(3600))
        .await
        .declare(instance());
    assert_says!(vm.up().await.unwrap_err(), "timed out after 20m");
    assert_ne!(vm.id(), "");
}

#[tokio::test(start_paused = true)]
async fn an_unacknowledged_id_in_state_never_leads_to_someone_elses_vm() {
    let cloud = Cloud::start().await;
    let mut vm = cloud.declare(instance().with("name", "worker"));
    cloud
        .fault(json!({ "method": INSERT, "kind": "hangBefore" }))
        .await;
    assert_says!(
        vm.cancelled(Resource::up_in).await.unwrap_err(),
        "cancelled"
    );
    assert_says!(vm.id(), "instances/worker");
    cloud.clear_faults().await;
    let theirs = add_foreign_vm(&cloud, "worker").await;
    let stored = vm.stored.clone();

    assert_says!(
        vm.up().await.unwrap_err(),
        "already exists",
        "pulumi import"
    );
    vm.destroy().await.unwrap();
    vm.stored = stored.clone();
    vm.refresh().await.unwrap();
    assert_eq!(vm.id(), "");
    assert_eq!(cloud.get(&stored.id).await["id"], theirs);
}

#[tokio::test(start_paused = true)]
async fn a_name_that_is_taken_gives_the_import_command() {
    let cloud = Cloud::start().await;
    add_foreign_vm(&cloud, "worker").await;
    let refusal = cloud
        .declare(instance().with("name", "worker"))
        .up()
        .await
        .unwrap_err();
    assert_says!(
        refusal,
        format!("pulumi import {INSTANCE} NAME projects/{PROJECT}/zones/{ZONE}/instances/worker")
    );
    assert!(refusal.partial.is_none());
}

#[tokio::test(start_paused = true)]
async fn a_journalled_name_is_not_proof() {
    let cloud = Cloud::start().await;
    let mut vm = cloud.declare(instance().with("name", "worker"));
    kill_during(&mut vm, INSERT, "hangBefore").await;
    add_foreign_vm(&cloud, "worker").await;
    assert_says!(vm.up().await.unwrap_err(), "pulumi import");
}

#[tokio::test(start_paused = true)]
async fn a_vm_that_was_made_again_by_someone_else_is_not_taken_over() {
    let cloud = Cloud::start().await;
    let mut vm = cloud.declare(instance().with("name", "worker"));
    kill_during(&mut vm, "compute.instances.get", "hangBefore").await;
    cloud
        .by_hand(
            "DELETE",
            &format!("zones/{ZONE}/instances/worker"),
            Json::Null,
        )
        .await;
    add_foreign_vm(&cloud, "worker").await;
    assert_says!(vm.up().await.unwrap_err(), "pulumi import");
}

#[tokio::test(start_paused = true)]
async fn a_forced_replacement_never_takes_over_the_vm_that_it_replaces() {
    for is_imported in [false, true] {
        let cloud = Cloud::start().await;
        let mut vm = cloud.declare(instance().with("name", "worker"));
        kill_during(&mut vm, INSERT, "hangAfter").await;
        match is_imported {
            true => vm
                .import(&format!("{PROJECT}/{ZONE}/worker"))
                .await
                .unwrap(),
            false => drop(vm.up().await.unwrap()),
        }
        vm.forces_replacement = true;
        assert_says!(vm.up().await.unwrap_err(), "deleteBeforeReplace");
        assert_eq!(vms(&cloud).await, ["worker"]);
    }
}

#[tokio::test(start_paused = true)]
async fn edits_made_after_a_kill_are_applied_to_the_vm_that_is_taken_over() {
    let cloud = Cloud::start().await;
    let mut vm = cloud.declare(instance());
    kill_during(&mut vm, INSERT, "hangAfter").await;
    assert_eq!(
        vm.change("tags", json!(["web"])).await,
        ["instances.setTags", "instances.setLabels"]
    );
    assert_eq!(vms(&cloud).await.len(), 1);
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn an_edit_that_needs_a_replacement_is_previewed_as_one_after_the_take_over() {
    for (path, value) in [("hostname", "web.example.com"), ("zone", "us-central1-b")] {
        let cloud = Cloud::start().await;
        let mut vm = cloud.declare(instance());
        kill_during(&mut vm, INSERT, "hangAfter").await;
        assert_says!(
            vm.set(path, value).up().await.unwrap_err(),
            format!("another {path}")
        );
        let first = vm.id().to_owned();
        assert_eq!(vm.up().await.unwrap().op, Op::Replace);
        assert_eq!(cloud.get(&first).await, Json::Null);
        vm.assert_settled().await;
    }
}

#[tokio::test(start_paused = true)]
async fn after_a_kill_between_stop_and_start_the_next_up_starts_the_vm() {
    let mut vm = Cloud::start().await.create(instance().stoppable()).await;
    vm.set("machineType", "e2-small");
    kill_during(&mut vm, "compute.instances.start", "hangBefore").await;
    vm.refresh().await.unwrap();
    assert_eq!(vm.up().await.unwrap().paths(), ["currentStatus"]);
    assert_eq!(vm.actual().await["status"], "RUNNING");
    assert_eq!(vm.cloud.journal().len(), 0);
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_kill_while_the_boot_disk_is_off_does_not_lose_it() {
    let mut vm = Cloud::start().await.create(instance().stoppable()).await;
    let disk = vm.output("bootDisk.source");
    vm.set("bootDisk.deviceName", "root");
    kill_during(&mut vm, "compute.instances.attachDisk", "hangBefore").await;
    vm.refresh().await.unwrap();
    vm.up().await.unwrap();
    assert_eq!(
        [vm.output("bootDisk.source"), vm.output("currentStatus")],
        [disk, json!("RUNNING")]
    );
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn the_journal_has_a_version_and_no_input() {
    let cloud = Cloud::start().await;
    let mut vm = cloud.declare(
        instance()
            .with("name", "worker")
            .with("bootDisk.diskEncryptionKeyRaw", RAW_KEY),
    );
    kill_during(&mut vm, INSERT, "hangAfter").await;
    let entry: Json = serde_json::from_slice(&std::fs::read(&cloud.journal()[0]).unwrap()).unwrap();
    let id = format!("projects/{PROJECT}/zones/{ZONE}/instances/worker");
    assert_eq!(entry, json!({ "version": 1, "id": id }));
}

#[tokio::test(start_paused = true)]
async fn a_damaged_or_unwritable_journal_costs_a_warning() {
    for damage in ["{\"version\":1,\"i", "{\"version\":2,\"id\":\"x\"}"] {
        let cloud = Cloud::start().await;
        let mut vm = cloud.declare(instance());
        kill_during(&mut vm, INSERT, "hangBefore").await;
        std::fs::write(&cloud.journal()[0], damage).unwrap();
        assert_says!(
            vm.up().await.unwrap().log,
            "is damaged or from a later version"
        );
        assert_eq!(cloud.journal().len(), 0);
    }
    let cloud = Cloud::start().await;
    std::fs::write(
        cloud.home.path().join("gce"),
        "a file where the folder should be",
    )
    .unwrap();
    cloud.declare(instance()).up().await.unwrap();
    assert_says!(cloud.take_log(), "cannot write the journal");
}

#[tokio::test(start_paused = true)]
async fn a_run_leaves_alone_the_entry_of_one_that_is_still_alive() {
    let cloud = Cloud::with_operation_time(Duration::from_secs(30)).await;
    let (mut first, mut second) = (cloud.declare(instance()), cloud.declare(instance()));
    let later = async {
        tokio::time::sleep(Duration::from_secs(10)).await;
        second.up_without_preview().await
    };
    let (one, other) = tokio::join!(first.up_without_preview(), later);
    one.and(other).unwrap();
    assert_ne!(first.id(), second.id());
    assert_eq!(cloud.journal().len(), 0);
}
