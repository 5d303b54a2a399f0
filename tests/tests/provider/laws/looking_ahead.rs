use super::*;

const NAT: &str = "networkInterfaces[0].accessConfigs";

#[test]
fn nothing_is_deleted_for_a_replacement_that_names_what_does_not_exist() {
    let rebuilt = || vm().with("metadataStartupScript", "true");
    let firewall = || example("compute/firewall:Firewall").with("name", "wall");
    let named_tpu = || tpu().with("name", "tpu");
    let regional = || example("compute/regionDisk:RegionDisk").with("name", "data");
    let cases = [
        (regional(), regional().with("type", "pd-sdd"), "pd-sdd"),
        (
            vm(),
            vm().with("bootDisk.initializeParams.image", "debian-cloud/debain-12"),
            "debain-12",
        ),
        (
            vm(),
            vm().with(
                "bootDisk.initializeParams.image",
                "projects/debian-cloud/global/images/gone",
            ),
            "gone",
        ),
        (
            vm(),
            vm().with("bootDisk.initializeParams.type", "pd-balenced"),
            "pd-balenced",
        ),
        (
            vm(),
            rebuilt().with("machineType", "n2-standrad-2"),
            "n2-standrad-2",
        ),
        (
            vm(),
            rebuilt().with("networkInterfaces[0].network", "defualt"),
            "defualt",
        ),
        (
            vm(),
            rebuilt().with("attachedDisks", json!([{ "source": "dta" }])),
            "dta",
        ),
        (
            vm(),
            rebuilt().with(NAT, json!([{ "natIp": "203.0.113.9" }])),
            "203.0.113.9",
        ),
        (disk(), disk().with("snapshot", "bakup"), "bakup"),
        (firewall(), firewall().with("network", "defualt"), "defualt"),
        (
            named_tpu(),
            named_tpu().with("runtimeVersion", "tpu-ubunto"),
            "tpu-ubunto",
        ),
    ];
    assert_each_passes(cases.into_iter().map(|(before, after, slip)| {
        (slip.to_owned(), async move || {
            let cloud = Cloud::start().await;
            let mut resource = cloud.create(before).await;
            resource.program = after;
            assert_says!(resource.up().await.unwrap_err(), slip);
            assert_eq!(cloud.writes().await, [""; 0]);
        })
    }));
}

#[tokio::test(start_paused = true)]
async fn a_vm_is_not_stopped_for_a_shape_that_names_what_does_not_exist() {
    let cloud = Cloud::start().await;
    let program = vm().stoppable().with("machineType", "a2-highgpu-1g");
    let mut vm = cloud.create(program.clone()).await;
    let slips = [
        json!({ "machineType": "a2-higgpu-2g" }),
        json!({ "machineType": "a2-highgpu-2g", "attachedDisks": [{ "source": "dta" }] }),
        json!({ "networkInterfaces[0].network": "defualt" }),
    ];
    for slip in slips {
        vm.program = program.clone().with_all(&slip);
        assert_says!(vm.up().await.unwrap_err(), "does not exist");
        assert_eq!(cloud.writes().await, [""; 0], "{slip}");
    }
}

#[tokio::test(start_paused = true)]
async fn what_may_not_be_read_is_taken_to_exist() {
    let cloud = Cloud::start().await;
    let mut vm = cloud.create(vm().stoppable()).await;
    let denied = json!({ "method": "compute.machineTypes.get", "kind": "error", "status": 403, "message": "Required 'compute.machineTypes.get' permission" });
    cloud.fault(denied).await;
    vm.change("machineType", "n2-standard-4").await;
    assert!(cloud.has_fault_fired().await);
}
