//! Disks on VMs, and policies on disks.

use futures_util::future::join_all;
use gce_tests::*;

use crate::instance::add_snapshot_schedule;

pub async fn add_vm(cloud: &Cloud, name: &str, changes: Json) -> Resource {
    let mut vm = Resource::new(
        cloud.clone(),
        name,
        instance().with("name", name).with_all(&changes),
    );
    vm.up_without_preview().await.unwrap();
    cloud.forget_requests().await;
    vm
}

fn attached_disk() -> Program {
    Program::new(
        "gce:compute/attachedDisk:AttachedDisk",
        json!({ "zone": ZONE, "instance": "host", "disk": "data" }),
    )
}

#[tokio::test(start_paused = true)]
async fn a_vm_leaves_alone_the_disk_of_an_attachment() {
    let cloud = Cloud::start().await;
    cloud.add_disk("data", json!({})).await;
    let mut vm = add_vm(&cloud, "host", json!({})).await;
    *cloud.config.borrow_mut() = json!({}).into();
    let mut attachment = cloud
        .create(
            attached_disk()
                .without("zone")
                .with("instance", vm.output("selfLink")),
        )
        .await;
    assert_eq!(attachment.id(), format!("{}/data", vm.id()));
    for _ in 0..2 {
        vm.assert_settled().await;
        attachment.assert_settled().await;
    }
    assert_eq!(vm.change("tags", json!(["a"])).await, ["instances.setTags"]);
    attachment.destroy().await.unwrap();
    assert_eq!(
        cloud.get(&format!("zones/{ZONE}/disks/data")).await["users"],
        Json::Null
    );
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn attachments_to_one_vm_are_made_one_after_another() {
    let cloud = Cloud::start().await;
    let mut attachments = Vec::new();
    for name in ["a", "b", "c", "d"] {
        cloud.add_disk(name, json!({})).await;
        attachments.push(Resource::new(
            cloud.clone(),
            name,
            attached_disk().with("disk", name),
        ));
    }
    let vm = add_vm(&cloud, "host", json!({})).await;
    let run = Run::start(&cloud).await.unwrap();
    assert!(
        join_all(attachments.iter_mut().map(|it| it.up_in(&run)))
            .await
            .iter()
            .all(Result::is_ok)
    );
    assert_eq!(cloud.writes().await, ["instances.attachDisk"; 4]);
    assert_eq!(vm.actual().await["disks"].as_array().unwrap().len(), 5);
}

pub struct DiskOnVm;

impl Subject for DiskOnVm {
    fn program(&self) -> Program {
        attached_disk()
    }

    async fn samples(&self, cloud: &Cloud) -> Json {
        self.prepare(cloud).await;
        cloud.add_disk("other", json!({})).await;
        add_vm(cloud, "second", json!({})).await;
        for (project, zone) in [("other-project", ZONE), (PROJECT, "us-central1-b")] {
            cloud
                .add(
                    &format!("projects/{project}/zones/{zone}/disks"),
                    json!({ "name": "data", "sizeGb": "20" }),
                )
                .await;
            add_vm(cloud, "host", json!({ "project": project, "zone": zone })).await;
        }
        json!({
            "instance": [{}, "second"],
            "disk": [{}, "other"],
            "project": [{}, "other-project"],
            "zone": [{}, "us-central1-b"],
            "deviceName": [{}, "scratchpad"],
            "mode": [{}, "READ_ONLY"],
            "interface": [{}, "NVME"],
            "deletionPolicy": [{}, "ABANDON"],
        })
    }

    async fn held(&self, attachment: &Resource) -> Json {
        attachment
            .cloud
            .get(attachment.id().rsplit_once('/').unwrap().0)
            .await
    }
}

impl Swept for DiskOnVm {
    fn program(&self) -> Program {
        attached_disk()
    }

    fn naming(&self) -> Json {
        json!({})
    }

    fn replacement(&self) -> Json {
        json!({ "mode": "READ_ONLY" })
    }

    async fn prepare(&self, cloud: &Cloud) {
        cloud.add_disk("data", json!({})).await;
        add_vm(cloud, "host", json!({})).await;
    }

    async fn count(&self, cloud: &Cloud) -> usize {
        assert_eq!(
            cloud.names(&format!("zones/{ZONE}/disks")).await,
            ["data", "host"]
        );
        cloud.get(&format!("zones/{ZONE}/instances/host")).await["disks"]
            .as_array()
            .unwrap()
            .len()
            - 1
    }
}

/// `scope` is `zone` or `region`.
pub struct PolicyOnDisk {
    token: &'static str,
    scope: &'static str,
    here: &'static str,
    elsewhere: &'static str,
}

pub const ZONAL: PolicyOnDisk = PolicyOnDisk {
    token: "gce:compute/diskResourcePolicyAttachment:DiskResourcePolicyAttachment",
    scope: "zone",
    here: ZONE,
    elsewhere: "europe-west4-a",
};
pub const REGIONAL: PolicyOnDisk = PolicyOnDisk {
    token: "gce:compute/regionDiskResourcePolicyAttachment:RegionDiskResourcePolicyAttachment",
    scope: "region",
    here: REGION,
    elsewhere: "europe-west4",
};

impl PolicyOnDisk {
    async fn add_disk(&self, cloud: &Cloud, project: &str, location: &str, name: &str) {
        let mut body = json!({ "name": name, "sizeGb": "200" });
        if self.scope == "region" {
            body["replicaZones"] = json!(["a", "b"].map(|zone| format!("zones/{location}-{zone}")));
        }
        cloud
            .add(
                &format!("projects/{project}/{}s/{location}/disks", self.scope),
                body,
            )
            .await;
    }
}

impl Subject for PolicyOnDisk {
    fn program(&self) -> Program {
        Program::new(
            self.token,
            json!({ self.scope: self.here, "disk": "data", "name": "daily" }),
        )
    }

    async fn samples(&self, cloud: &Cloud) -> Json {
        self.prepare(cloud).await;
        self.add_disk(cloud, PROJECT, self.here, "other").await;
        for (project, location, region) in [
            ("other-project", self.here, REGION),
            (PROJECT, self.elsewhere, "europe-west4"),
        ] {
            self.add_disk(cloud, project, location, "data").await;
            add_snapshot_schedule_in(cloud, project, region).await;
        }
        json!({
            "disk": [{}, "other"],
            "name": [{}, "nightly"],
            "project": [{}, "other-project"],
            self.scope: [{}, self.elsewhere],
            "deletionPolicy": [{}, "ABANDON"],
        })
    }

    async fn held(&self, attachment: &Resource) -> Json {
        let [project, location, disk, _] = attachment.id().split('/').collect::<Vec<_>>()[..]
        else {
            panic!("{}", attachment.id());
        };
        attachment
            .cloud
            .get(&format!(
                "projects/{project}/{}s/{location}/disks/{disk}",
                self.scope
            ))
            .await["resourcePolicies"]
            .as_array()
            .map(|policies| json!([policies, project, location, disk]))
            .unwrap()
    }
}

async fn add_snapshot_schedule_in(cloud: &Cloud, project: &str, region: &str) {
    let mut policy = cloud
        .get(&format!("regions/{REGION}/resourcePolicies/daily"))
        .await;
    let body = json!({ "name": "daily", "snapshotSchedulePolicy": policy["snapshotSchedulePolicy"].take() });
    cloud
        .add(
            &format!("projects/{project}/regions/{region}/resourcePolicies"),
            body,
        )
        .await;
}

impl Swept for PolicyOnDisk {
    fn program(&self) -> Program {
        Subject::program(self)
    }

    fn naming(&self) -> Json {
        json!({})
    }

    fn replacement(&self) -> Json {
        json!({ "name": "nightly" })
    }

    async fn prepare(&self, cloud: &Cloud) {
        self.add_disk(cloud, PROJECT, self.here, "data").await;
        add_snapshot_schedule(cloud, "daily").await;
        add_snapshot_schedule(cloud, "nightly").await;
    }

    async fn count(&self, cloud: &Cloud) -> usize {
        let disk = cloud
            .get(&format!("{}s/{}/disks/data", self.scope, self.here))
            .await;
        disk["resourcePolicies"].as_array().map_or(0, Vec::len)
    }
}

#[test]
fn each_input_of_an_attachment_has_the_effect_that_it_declares() {
    assert_every_input(&DiskOnVm);
    assert_every_input(&ZONAL);
    assert_every_input(&REGIONAL);
}

#[tokio::test(start_paused = true)]
async fn a_vm_gets_back_a_disk_that_was_replaced_under_its_name_even_in_a_later_run() {
    let cloud = Cloud::start().await;
    let program = Program::new(
        "gce:compute/disk:Disk",
        json!({ "name": "data", "zone": ZONE, "size": 20 }),
    );
    let mut disk = cloud.create(program).await;
    let mut vm = add_vm(
        &cloud,
        "host",
        json!({ "attachedDisks": [{ "source": disk.id() }] }),
    )
    .await;
    disk.is_used_by(&vm, "attachedDisks");
    disk.change("description", "another").await;
    cloud.forget_requests().await;
    assert_says!(vm.up().await.unwrap().log, "was taken from the VM host");
    assert_eq!(cloud.writes().await, ["instances.attachDisk"]);
    assert_eq!(cloud.journal().len(), 0);
    vm.assert_settled().await;
}
