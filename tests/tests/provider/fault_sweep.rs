//! Machines meet every fault at every request.

use gce_tests::*;

use crate::fallback::{ZONES, falling_back, occupied};

async fn add_data_disk(cloud: &Cloud, zone: &str) {
    cloud
        .add(
            &format!("zones/{zone}/disks"),
            json!({ "name": "data", "sizeGb": "20" }),
        )
        .await;
}

struct Vm;

impl Swept for Vm {
    fn program(&self) -> Program {
        instance().stoppable().with(
            "attachedDisks",
            json!([{ "source": "data", "mode": "READ_ONLY" }]),
        )
    }

    fn update(&self) -> Json {
        json!({ "machineType": "e2-small", "labels.v": "2" })
    }

    fn replacement(&self) -> Json {
        json!({ "hostname": "a.example.com" })
    }

    async fn prepare(&self, cloud: &Cloud) {
        add_data_disk(cloud, ZONE).await;
    }

    async fn count(&self, cloud: &Cloud) -> usize {
        cloud.names(&format!("zones/{ZONE}/instances")).await.len()
    }

    async fn verify(&self, vm: &Resource, kept_journal: bool) {
        let mut disks = vec!["data"];
        disks.extend(vm.stored.state["name"].text());
        assert_eq!(vm.cloud.names(&format!("zones/{ZONE}/disks")).await, disks);
        if vm.exists() {
            let actual = vm.actual().await;
            assert_says!(actual["disks"], "/disks/data");
            // Without the journal nothing says that a stopped VM was running.
            assert!(
                actual["status"] == "RUNNING" || !kept_journal,
                "left {}",
                actual["status"]
            );
        }
    }

    fn faults_per_request(&self) -> usize {
        ALL_FAULTS
    }
}

struct Tpu;

impl Swept for Tpu {
    fn program(&self) -> Program {
        tpu().with("schedulingConfig.spot", true).with(
            "dataDisks",
            json!([{ "sourceDisk": "data", "mode": "READ_ONLY" }]),
        )
    }

    fn update(&self) -> Json {
        json!({ "labels.v": "2" })
    }

    fn is_preemptible(&self) -> bool {
        true
    }

    fn replacement(&self) -> Json {
        json!({ "shieldedInstanceConfig.enableSecureBoot": true })
    }

    async fn prepare(&self, cloud: &Cloud) {
        add_data_disk(cloud, "us-central1-c").await;
    }

    async fn count(&self, cloud: &Cloud) -> usize {
        cloud.names("locations/us-central1-c/nodes").await.len()
    }

    async fn verify(&self, node: &Resource, kept_journal: bool) {
        assert_eq!(
            node.cloud.names("zones/us-central1-c/disks").await,
            ["data"]
        );
        if node.exists() {
            let actual = node.actual().await;
            assert_says!(actual["dataDisks"], "/disks/data");
            // Without the journal nothing says that a repair has yet to be waited for.
            assert!(actual["state"] == "READY" || (!kept_journal && actual["state"] == "CREATING"));
        }
    }

    fn faults_per_request(&self) -> usize {
        ALL_FAULTS
    }
}

/// Only its last zone has capacity.
struct FallingBack(Program);

impl Swept for FallingBack {
    fn title(&self) -> String {
        format!(
            "{} with fallbackZones",
            self.0.token.rsplit(':').next().unwrap()
        )
    }

    fn program(&self) -> Program {
        falling_back(self.0.clone())
    }

    fn update(&self) -> Json {
        Json::Null
    }

    fn replacement(&self) -> Json {
        Json::Null
    }

    async fn hamper(&self, cloud: &Cloud) {
        cloud.exhaust(ZONES[0]).await;
        cloud.exhaust(ZONES[1]).await;
    }

    async fn count(&self, cloud: &Cloud) -> usize {
        occupied(cloud).await.len()
    }

    async fn verify(&self, machine: &Resource, _kept_journal: bool) {
        assert_eq!(machine.output("zone"), ZONES[2]);
        for zone in &ZONES[..2] {
            assert_eq!(
                machine.cloud.names(&format!("zones/{zone}/disks")).await,
                [""; 0]
            );
        }
    }

    fn faults_per_request(&self) -> usize {
        4
    }
}

/// It is read in every state from ACCEPTED to ACTIVE.
struct Queued;

impl Swept for Queued {
    fn program(&self) -> Program {
        queued_resource().with_all(&json!({
            "spot": true,
            "waitFor": "ACTIVE",
            "queueingPolicy.validAfterDuration": "500ms",
            "tpu.nodeSpecs[0].multisliceParams.nodeCount": 2,
        }))
    }

    fn update(&self) -> Json {
        Json::Null
    }

    fn replacement(&self) -> Json {
        json!({ "tpu.nodeSpecs[0].node.description": "second" })
    }

    fn is_preemptible(&self) -> bool {
        true
    }

    async fn count(&self, cloud: &Cloud) -> usize {
        cloud
            .names(&format!("locations/{TPU_ZONE}/queuedResources"))
            .await
            .len()
    }

    async fn verify(&self, request: &Resource, _kept_journal: bool) {
        let tracked = request.stored.state["nodes"]
            .items()
            .iter()
            .map(|node| node["name"].str());
        let held = request
            .cloud
            .names(&format!("locations/{TPU_ZONE}/nodes"))
            .await;
        assert_eq!(held, tracked.collect::<Vec<_>>());
        assert_eq!(held.len(), if request.exists() { 2 } else { 0 });
    }

    fn faults_per_request(&self) -> usize {
        4
    }
}

#[test]
fn a_vm_that_falls_back_survives_faults_in_every_zone() {
    sweep(&FallingBack(instance()));
}

#[test]
fn a_tpu_that_falls_back_survives_faults_in_every_zone() {
    sweep(&FallingBack(tpu()));
}

#[test]
fn a_queued_resource_survives_faults_in_every_state() {
    sweep(&Queued);
}

#[test]
fn a_vm_survives_every_fault_at_every_request() {
    sweep(&Vm);
}

#[test]
fn a_tpu_survives_every_fault_at_every_request() {
    sweep(&Tpu);
}
