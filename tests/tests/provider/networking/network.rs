use gce_tests::*;

use crate::plain::*;

fn network() -> Program {
    Program::new(
        "gce:compute/network:Network",
        json!({ "autoCreateSubnetworks": false }),
    )
}

pub fn subject() -> Plain {
    let standard = json!({ "bgpBestPathSelectionMode": "STANDARD" });
    Plain {
        program: network(),
        collection: "global/networks",
        needs: json!([]),
        samples_need: json!([]),
        samples: json!({
            "autoCreateSubnetworks": [{}, true],
            "mtu": [{}, 8896],
            "internalIpv6Range": [{ "enableUlaInternalIpv6": true }, "fd20:1:2::/48"],
            "networkFirewallPolicyEnforcementOrder": [{}, "BEFORE_CLASSIC_FIREWALL"],
            "networkProfile": [{}, "us-central1-a-vpc-roce"],
            "routingMode": [{}, "GLOBAL"],
            "bgpBestPathSelectionMode": [{}, "STANDARD"],
            "bgpAlwaysCompareMed": [standard, true],
            "bgpInterRegionCost": [standard, "ADD_COST_TO_MED"],
        }),
        unemulated: &[],
        updates: json!([[{}, { "routingMode": "GLOBAL" }]]),
        user: None,
        replacement: json!({ "description": "new" }),
    }
}

#[test]
fn every_input_has_its_declared_effect() {
    assert_every_input(&subject());
}

#[tokio::test(start_paused = true)]
async fn a_network_has_automatic_subnetworks_by_default() {
    let cloud = Cloud::start().await;
    let mut vpc = cloud
        .create(
            network()
                .without("autoCreateSubnetworks")
                .with("name", "lab"),
        )
        .await;
    assert_eq!(vpc.id(), "projects/test-project/global/networks/lab");
    assert_eq!(vpc.output("networkId"), vpc.actual().await["id"]);
    assert_eq!(
        cloud.names("regions/us-central1/subnetworks").await,
        ["default", "lab"]
    );
    for id in ["test-project/lab", "lab"] {
        vpc.import(id).await.unwrap();
        assert_eq!(vpc.output("routingMode"), "REGIONAL");
    }
}

#[tokio::test(start_paused = true)]
async fn the_med_setting_can_be_cleared() {
    let settings = json!({ "bgpBestPathSelectionMode": "STANDARD", "bgpAlwaysCompareMed": true });
    let mut vpc = Cloud::start()
        .await
        .create(network().with_all(&settings))
        .await;
    vpc.set("bgpBestPathSelectionMode", "LEGACY");
    assert_eq!(
        vpc.change("deleteBgpAlwaysCompareMed", true).await,
        ["networks.patch"]
    );
    assert_eq!(
        vpc.actual().await["routingConfig"].get("bgpAlwaysCompareMed"),
        None
    );
    vpc.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn default_routes_are_deleted_on_request_even_after_a_failure() {
    let cloud = Cloud::start().await;
    let others = cloud.names("global/routes").await;
    cloud
        .fault(json!({ "method": "compute.routes.delete", "kind": "permission" }))
        .await;
    let mut vpc = cloud.declare(network().with("deleteDefaultRoutesOnCreate", true));
    assert_says!(vpc.up().await.unwrap_err(), "deleteDefaultRoutesOnCreate");
    assert_eq!(cloud.names("global/routes").await.len(), others.len() + 1);
    vpc.up().await.unwrap();
    assert_eq!(cloud.names("global/routes").await, others);
    vpc.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_network_goes_to_custom_mode_under_its_vm() {
    let cloud = Cloud::start().await;
    let automatic = json!({ "name": "lab", "autoCreateSubnetworks": true });
    let mut vpc = cloud.create(network().with_all(&automatic)).await;
    cloud
        .create(instance().with("networkInterfaces[0].network", "lab"))
        .await;
    let preview = vpc
        .set("autoCreateSubnetworks", false)
        .preview()
        .await
        .unwrap();
    assert_says!(preview.log, "automatic subnetworks stay");
    assert_eq!(
        vpc.change("autoCreateSubnetworks", false).await,
        ["networks.switchToCustomMode"]
    );
    vpc.assert_settled().await;
}
