use gce_tests::*;

use crate::plain::*;

fn address() -> Program {
    Program::new("gce:compute/address:Address", json!({ "region": REGION }))
}

pub fn subject() -> Plain {
    let internal = json!({ "addressType": "INTERNAL" });
    let range = json!({ "addressType": "INTERNAL", "purpose": "IPSEC_INTERCONNECT", "network": "default", "prefixLength": 29 });
    let dual = json!({
        "name": "dual", "network": "global/networks/lab", "ipCidrRange": "10.8.0.0/24",
        "stackType": "IPV4_IPV6", "ipv6AccessType": "EXTERNAL",
    });
    Plain {
        program: address(),
        collection: "regions/us-central1/addresses",
        needs: json!([]),
        samples_need: json!([
            ["global/networks", { "name": "lab", "autoCreateSubnetworks": false }],
            ["regions/us-central1/subnetworks", dual],
        ]),
        samples: json!({
            "address": [internal, "10.128.0.77"],
            "addressType": [{}, "INTERNAL"],
            "ipVersion": [{}, "IPV6", { "subnetwork": "dual", "ipv6EndpointType": "VM" }],
            "ipv6EndpointType": [{ "ipVersion": "IPV6", "subnetwork": "dual", "ipv6EndpointType": "VM" }, "NETLB"],
            "networkTier": [{}, "STANDARD"],
            "purpose": [internal, "SHARED_LOADBALANCER_VIP"],
            "subnetwork": [internal, "dual"],
            "network": [range, "lab"],
            "prefixLength": [range, 28],
            "ipCollection": [{}, "own"],
        }),
        unemulated: &["ipCollection"],
        updates: json!([[{}, { "labels.v": "2" }]]),
        user: Some(|address| {
            instance().with(
                "networkInterfaces[0].accessConfigs",
                json!([{ "natIp": address.output("address") }]),
            )
        }),
        replacement: json!({ "description": "new" }),
    }
}

#[test]
fn every_input_has_its_declared_effect() {
    assert_every_input(&subject());
}

#[tokio::test(start_paused = true)]
async fn replacing_an_external_address_takes_it_from_its_vm_and_spares_the_vm() {
    const NAT_IP: &str = "networkInterfaces[0].accessConfigs[0].natIp";
    let cloud = Cloud::start().await;
    let mut ip = cloud.create(address().with("name", "front")).await;
    let configs = json!([{ "natIp": ip.output("address") }]);
    let mut vm = cloud
        .create(instance().with("networkInterfaces[0].accessConfigs", configs))
        .await;
    ip.is_used_by(&vm, "networkInterfaces");
    let preview = ip.set("description", "new").up().await.unwrap();
    assert_says!(preview.log, "Google may give to someone else");
    assert_eq!(
        cloud.writes().await,
        [
            "instances.deleteAccessConfig",
            "addresses.delete",
            "addresses.insert"
        ]
    );
    assert_eq!(
        vm.change(NAT_IP, ip.output("address")).await,
        ["instances.addAccessConfig"]
    );
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn an_internal_address_in_use_fails_to_go_and_names_the_vm() {
    let cloud = Cloud::start().await;
    let mut ip = cloud
        .create(address().with("addressType", "INTERNAL"))
        .await;
    let holder = instance()
        .with("name", "db")
        .with("networkInterfaces[0].networkIp", ip.output("address"));
    let vm = cloud.create(holder).await;
    assert_says!(
        ip.destroy().await.unwrap_err(),
        "the VM db",
        "another address"
    );
    assert_eq!(vm.actual().await["status"], "RUNNING");
}

#[tokio::test(start_paused = true)]
async fn labels_that_the_insert_did_not_set_are_set_after_it() {
    let cloud = Cloud::start().await;
    let mut ip =
        cloud.declare(address().with_all(&json!({ "name": "front", "labels.team": "ml" })));
    // The run is stopped after its insert, so that the labels can be taken off as if they were ignored.
    cloud
        .fault(json!({ "kind": "hangAfter", "method": "compute.addresses.insert" }))
        .await;
    assert!(ip.killed(async |ip, run| ip.up_in(run).await).await);
    cloud.clear_faults().await;
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    let link = "regions/us-central1/addresses/front";
    let bare = json!({ "labelFingerprint": cloud.get(link).await["labelFingerprint"] });
    cloud
        .by_hand("POST", &format!("{link}/setLabels"), bare)
        .await;
    ip.up().await.unwrap();
    assert_eq!(cloud.writes().await, ["addresses.setLabels"]);
    assert_eq!(
        ip.actual().await["labels"],
        json!({ "team": "ml", "goog-pulumi-provisioned": "true" })
    );
}

#[tokio::test(start_paused = true)]
async fn bad_input_fails_the_preview_by_name() {
    let cases = json!([
        [{ "address": "10.0.0.5/32" }, "address", "no prefix length"],
        [{ "subnetwork": "default" }, "subnetwork", "INTERNAL"],
    ]);
    assert_refused(address(), cases).await;
}
