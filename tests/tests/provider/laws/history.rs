//! What leaves a program leaves the cloud. `comparison` shows this for each input; here the values are written out.

use pulumi_provider::Value;

use super::*;
use crate::templates::{add_template, from_template, template};

#[tokio::test(start_paused = true)]
async fn a_run_limit_gpus_and_a_cpu_platform_go_with_their_lines() {
    let cloud = Cloud::start().await;
    let plain = vm().stoppable().with("machineType", "n1-standard-4");
    let extras = json!({
        "scheduling": { "maxRunDuration": { "seconds": 3600 }, "instanceTerminationAction": "DELETE" },
        "guestAccelerators": [{ "type": "nvidia-tesla-t4", "count": 1 }],
        "minCpuPlatform": "Intel Skylake",
    });
    let mut vm = cloud.create(plain.clone().with_all(&extras)).await;
    vm.program = plain;
    assert_eq!(vm.up().await.unwrap().op, Op::Update);
    let actual = vm.actual().await;
    assert_eq!(actual["scheduling"].get("maxRunDuration"), None);
    assert_eq!(actual["scheduling"]["onHostMaintenance"], "MIGRATE");
    assert!(Value::from(actual["guestAccelerators"].clone()).is_zero());
    assert_ne!(actual["minCpuPlatform"], "Intel Skylake");
    assert_eq!(actual["status"], "RUNNING");
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_static_address_and_an_account_go_with_their_lines() {
    const NAT_IP: &str = "networkInterfaces[0].accessConfigs[0].natIp";
    let cloud = Cloud::start().await;
    let address = cloud.add_address(json!({ "name": "fixed" })).await;
    let inputs = json!({
        "networkInterfaces[0].accessConfigs": [{ "natIp": address }],
        "serviceAccount": { "email": "vm@p.iam.gserviceaccount.com", "scopes": ["cloud-platform"] },
    });
    let mut vm = cloud.create(vm().stoppable().with_all(&inputs)).await;
    vm.unset(NAT_IP).unset("serviceAccount.email");
    vm.up().await.unwrap();
    assert!(vm.output(NAT_IP).as_str().is_some_and(|it| it != address));
    assert_says!(
        vm.actual().await["serviceAccounts"][0]["email"],
        "-compute@developer.gserviceaccount.com"
    );
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn what_an_imported_program_never_had_is_not_removed() {
    let cloud = Cloud::start().await;
    let extras =
        json!({ "minCpuPlatform": "Intel Ice Lake", "scheduling.onHostMaintenance": "TERMINATE" });
    let made = cloud.create(vm().with_all(&extras)).await;
    let mut imported = cloud.declare(vm());
    imported.import(made.id()).await.unwrap();
    assert_eq!(
        imported.change("labels.a", "b").await,
        ["instances.setLabels"]
    );
    assert_eq!(made.actual().await["minCpuPlatform"], "Intel Ice Lake");
    imported.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn no_email_and_no_scopes_is_no_account() {
    let cloud = Cloud::start().await;
    let program = vm().stoppable().with("serviceAccount.scopes", json!([]));
    let mut vm = cloud.create(program).await;
    assert_eq!(vm.actual().await.get("serviceAccounts"), None);
    vm.change("serviceAccount.scopes", json!(["cloud-platform"]))
        .await;
    assert!(vm.actual().await["serviceAccounts"][0]["email"].is_string());
    vm.change("serviceAccount.scopes", json!([])).await;
    assert_eq!(vm.actual().await.get("serviceAccounts"), None);
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_written_zero_beats_the_template() {
    let cloud = Cloud::start().await;
    let inherited =
        json!({ "canIpForward": true, "tags": ["allow-ssh"], "metadata": { "a": "b" } });
    add_template(&cloud, template().with_all(&inherited)).await;
    let zeros = json!({ "canIpForward": false, "tags": [], "metadata": {} });
    let mut vm = cloud.create(from_template().with_all(&zeros)).await;
    for path in ["canIpForward", "tags.items", "metadata.items"] {
        assert!(Value::from(vm.actual().await).at(path).is_zero(), "{path}");
    }
    vm.assert_settled().await;
    vm.change("tags", json!(["web"])).await;
    assert_eq!(vm.change("tags", json!([])).await, ["instances.setTags"]);
}

#[tokio::test(start_paused = true)]
async fn a_vms_own_disk_takes_the_place_of_the_templates_namesake() {
    let cloud = Cloud::start().await;
    cloud.add_disk("mine", json!({})).await;
    let disks = json!([{ "boot": true, "sourceImage": "debian-cloud/debian-12" }, { "deviceName": "data", "diskSizeGb": 10 }]);
    add_template(&cloud, template().with("disks", disks)).await;
    let own = json!([{ "source": "mine", "deviceName": "data" }]);
    let mut vm = cloud
        .create(from_template().with("attachedDisks", own))
        .await;
    let disks = vm.actual().await["disks"].take();
    assert_says!(disks[1]["source"], "/disks/mine");
    assert_eq!(disks.get(2), None);
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_new_external_address_gets_the_interfaces_security_policy() {
    let cloud = Cloud::start().await;
    crate::instance::add_dual_subnetwork(&cloud, "outer", "10.9.0.0/24", "EXTERNAL").await;
    let address = cloud.add_address(json!({ "name": "fixed" })).await;
    let nic = json!([{
        "subnetwork": "outer",
        "stackType": "IPV4_IPV6",
        "accessConfigs": [{}],
        "ipv6AccessConfigs": [{ "networkTier": "PREMIUM" }],
        "securityPolicy": "armor",
    }]);
    let mut vm = cloud.create(vm().with("networkInterfaces", nic)).await;
    vm.change("networkInterfaces[0].accessConfigs[0].natIp", address)
        .await;
    let nic = &vm.actual().await["networkInterfaces"][0];
    for kind in ["accessConfigs", "ipv6AccessConfigs"] {
        assert_says!(nic[kind][0]["securityPolicy"], "/armor");
    }
}

#[tokio::test(start_paused = true)]
async fn a_vm_is_not_replaced_to_leave_a_reservation_that_it_stops_naming() {
    let cloud = Cloud::start().await;
    let samples = crate::instance::every_input::Vm.samples(&cloud).await;
    let named = &samples["reservationAffinity.specificReservation.values"][0];
    let mut held = cloud.create(vm().stoppable().with_all(named)).await;
    assert_eq!(
        held.output("reservationAffinity.type"),
        "SPECIFIC_RESERVATION"
    );
    held.unset("reservationAffinity").assert_settled().await;

    let program = instance()
        .stoppable()
        .with("reservationAffinity.type", "NO_RESERVATION");
    let mut free = cloud.create(program).await;
    assert_eq!(
        free.unset("reservationAffinity").up().await.unwrap().op,
        Op::Update
    );
    assert_eq!(
        free.actual().await["reservationAffinity"]["consumeReservationType"],
        "ANY_RESERVATION"
    );
}

#[tokio::test(start_paused = true)]
async fn a_block_that_is_added_later_leaves_the_rest_to_the_template() {
    let cloud = Cloud::start().await;
    let nested = json!({ "machineType": "n2-standard-2", "advancedMachineFeatures.enableNestedVirtualization": true });
    add_template(&cloud, template().with_all(&nested)).await;
    let mut vm = cloud.create(from_template().stoppable()).await;
    vm.change("advancedMachineFeatures.threadsPerCore", 1).await;
    assert_eq!(
        vm.actual().await["advancedMachineFeatures"],
        json!({ "enableNestedVirtualization": true, "threadsPerCore": 1 })
    );
    vm.assert_settled().await;
}
