use gce_tests::*;

use crate::plain::*;

fn network() -> Program {
    program(
        "gce:compute/network:Network",
        json!({ "autoCreateSubnetworks": false }),
    )
}

fn subject() -> Plain {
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
        update: json!({ "routingMode": "GLOBAL" }),
        replacement: json!({ "description": "new" }),
    }
}

covers_every_input_and_fault!(subject());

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
async fn a_failure_to_delete_the_default_routes_keeps_the_network_and_is_tried_again() {
    // The emulator has no routes, and says so.
    let mut vpc = Cloud::start()
        .await
        .declare(network().with("deleteDefaultRoutesOnCreate", true));
    for _ in 0..2 {
        assert_says!(
            vpc.up().await.unwrap_err(),
            "deleteDefaultRoutesOnCreate",
            "routes"
        );
        assert!(vpc.actual().await.is_object());
    }
}
