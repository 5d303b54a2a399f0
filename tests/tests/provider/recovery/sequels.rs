//! Whatever command follows an interruption puts it right.

use std::time::Duration;

use gce_tests::*;

use super::INSERT;
use crate::interruptions::{kill_during, vms};

const SET_TYPE: &str = "compute.instances.setMachineType";

async fn killed_while_stopped() -> Resource {
    let mut vm = Cloud::start().await.create(instance().stoppable()).await;
    vm.set("machineType", "e2-small");
    kill_during(&mut vm, SET_TYPE, "hangBefore").await;
    vm.cloud.change_machine();
    vm.cloud.forget_operations().await;
    vm
}

#[tokio::test(start_paused = true)]
async fn a_new_machine_starts_the_vm_that_a_killed_run_stopped() {
    for is_reverted in [false, true] {
        let mut vm = killed_while_stopped().await;
        if is_reverted {
            vm.program = instance().stoppable();
            vm.refresh().await.unwrap();
        }
        vm.up_without_preview().await.unwrap();
        assert_eq!(vm.actual().await["status"], "RUNNING");
        assert!(!vm.cloud.is_marked(vm.id()).await);
        vm.assert_settled().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_vm_that_someone_has_started_and_stopped_since_stays_off() {
    let mut vm = killed_while_stopped().await;
    vm.by_hand("start", Json::Null).await;
    vm.by_hand("stop", Json::Null).await;
    vm.up_without_preview().await.unwrap();
    assert_eq!(vm.actual().await["status"], "TERMINATED");
    assert!(!vm.cloud.is_marked(vm.id()).await);
}

#[test]
fn two_runs_that_each_stop_one_vm_leave_it_running() {
    assert_each_passes((0..12).map(|delay| {
        let case = async move || {
            let cloud = Cloud::with_operation_time(Duration::from_secs(3)).await;
            let mut first = cloud
                .create(instance().stoppable().with("name", "worker"))
                .await;
            let mut second = Resource::new(cloud, "other", first.program.clone());
            second.stored = first.stored.clone();
            first.set("machineType", "e2-small");
            second.set("enableDisplay", true);
            let later = async {
                tokio::time::sleep(Duration::from_secs(delay)).await;
                second.up_without_preview().await
            };
            let (one, other) = tokio::join!(first.up_without_preview(), later);
            assert!(one.is_ok() || other.is_ok());
            assert_eq!(first.actual().await["status"], "RUNNING");
        };
        (format!("{delay} s apart"), case)
    }));
}

#[tokio::test(start_paused = true)]
async fn ctrl_c_waits_for_a_delete_that_google_has_begun() {
    for fails in [false, true] {
        let cloud = Cloud::with_operation_time(Duration::from_secs(40)).await;
        let mut vm = cloud.create(instance()).await;
        if fails {
            cloud
                .fault(json!({ "kind": "failOperation", "method": "compute.instances.delete" }))
                .await;
        }
        let run = Run::start(&cloud).await.unwrap();
        let ctrl_c = async {
            tokio::time::sleep(Duration::from_secs(10)).await;
            run.cancel().await;
        };
        let (result, ()) = tokio::join!(vm.destroy_in(&run), ctrl_c);
        assert_eq!((result.is_err(), vm.exists()), (fails, fails));
        cloud.change_machine();
        vm.up().await.unwrap();
        assert_eq!(vms(&cloud).await.len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_vm_that_a_killed_run_deleted_comes_back_if_the_program_still_has_it() {
    let mut vm = Cloud::start().await.create(instance()).await;
    vm.cloud
        .fault(json!({ "kind": "hangAfter", "method": "compute.instances.delete" }))
        .await;
    assert!(vm.killed(Resource::destroy_in).await);
    vm.cloud.clear_faults().await;
    assert_says!(vm.up().await.unwrap().log, "began to delete");
    assert_eq!(vm.actual().await["status"], "RUNNING");
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_destroy_deletes_the_successor_of_a_killed_replacement_but_not_its_data_disk() {
    let cloud = Cloud::start().await;
    cloud
        .add_disk(
            "root",
            json!({ "sourceImage": "projects/debian-cloud/global/images/family/debian-12" }),
        )
        .await;
    let mut vm = cloud.create(instance()).await;
    vm.set("hostname", "web.example.com")
        .set("bootDisk", json!({ "source": "root", "autoDelete": true }));
    kill_during(&mut vm, INSERT, "hangAfter").await;
    cloud.change_machine();
    vm.destroy().await.unwrap();
    assert_eq!(vms(&cloud).await, [""; 0]);
    assert_eq!(cloud.names(&format!("zones/{ZONE}/disks")).await, ["root"]);
}

#[tokio::test(start_paused = true)]
async fn a_destroy_or_a_refresh_names_the_vm_that_it_makes_no_call_for() {
    let cloud = Cloud::start().await;
    let mut other = Resource::new(cloud.clone(), "other", instance());
    let mut network = Resource::new(cloud.clone(), "network", example("compute/network:Network"));
    other.up().await.unwrap();
    network.up().await.unwrap();
    kill_during(
        &mut cloud.declare(instance().with("name", "worker")),
        INSERT,
        "hangAfter",
    )
    .await;
    assert_says!(cloud.take_log(), "making projects/", "instances/worker");
    cloud.change_machine();
    other.refresh().await.unwrap();
    assert_says!(
        cloud.take_log(),
        "instances/worker, and the stack does not hold it"
    );
    network.destroy().await.unwrap();
    assert_says!(
        cloud.take_log(),
        "instances/worker, and the stack does not hold it"
    );
    assert_eq!(vms(&cloud).await.len(), 2);
}
