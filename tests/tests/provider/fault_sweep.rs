//! A VM and a TPU meet every fault at every request.

use gce_tests::*;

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
        tpu().with(
            "dataDisks",
            json!([{ "sourceDisk": "data", "mode": "READ_ONLY" }]),
        )
    }

    fn update(&self) -> Json {
        json!({ "labels.v": "2" })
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

    async fn verify(&self, node: &Resource, _kept_journal: bool) {
        assert_eq!(
            node.cloud.names("zones/us-central1-c/disks").await,
            ["data"]
        );
        if node.exists() {
            assert_says!(node.actual().await, "/disks/data", "READY");
        }
    }

    fn faults_per_request(&self) -> usize {
        ALL_FAULTS
    }
}

#[test]
fn a_vm_survives_every_fault_at_every_request() {
    sweep(&Vm);
}

#[test]
fn a_tpu_survives_every_fault_at_every_request() {
    sweep(&Tpu);
}
