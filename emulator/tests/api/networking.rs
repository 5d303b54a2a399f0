//! Networks, addresses and interfaces.

use serde_json::{Value, json};

use crate::cloud::{Cloud, last_segment, vm, with};

const APPS: &str = "regions/us-central1/subnetworks/apps";
const IN_USE: &str = "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE";
const UPDATE_NIC: &str = "PATCH instances/vm/updateNetworkInterface?networkInterface=nic0";

fn subnetwork(changes: Value) -> Value {
    with(
        json!({"name": "apps", "network": "global/networks/net", "ipCidrRange": "10.8.0.0/24"}),
        changes,
    )
}

async fn cloud_with_subnetwork(changes: Value) -> Cloud {
    let cloud = Cloud::start().await;
    let network =
        json!({"name": "net", "autoCreateSubnetworks": false, "enableUlaInternalIpv6": true});
    cloud.does("POST global/networks", network).await;
    cloud
        .does("POST region/subnetworks", subnetwork(changes))
        .await;
    cloud
}

fn vm_in_apps(name: &str, nic: Value) -> Value {
    vm(json!({"name": name, "networkInterfaces": [with(json!({"subnetwork": APPS}), nic)]}))
}

async fn nic(cloud: &Cloud) -> Value {
    cloud.vm().await["networkInterfaces"][0].take()
}

async fn fingerprinted(cloud: &Cloud, changes: Value) -> Value {
    with(
        changes,
        json!({"fingerprint": nic(cloud).await["fingerprint"]}),
    )
}

#[tokio::test(start_paused = true)]
async fn addresses_come_from_the_subnetwork_until_it_runs_out() {
    let cloud = cloud_with_subnetwork(json!({"ipCidrRange": "10.8.0.0/29"})).await;
    cloud
        .does(
            "POST region/addresses",
            json!({"name": "kept", "addressType": "INTERNAL", "subnetwork": APPS}),
        )
        .await;
    for (name, address) in [("a", "10.8.0.3"), ("b", "10.8.0.4"), ("c", "10.8.0.5")] {
        cloud
            .does("POST instances", vm_in_apps(name, json!({})))
            .await;
        let made = cloud.get(&format!("instances/{name}")).await;
        assert_eq!(made["networkInterfaces"][0]["networkIP"], address);
    }
    let asking = |address| vm_in_apps("vm", json!({"networkIP": address}));
    cloud
        .fails(
            "POST instances",
            vm_in_apps("vm", json!({})),
            "IP_SPACE_EXHAUSTED",
        )
        .await;
    cloud
        .fails(
            "POST instances",
            asking("10.8.0.3"),
            "IP_IN_USE_BY_ANOTHER_RESOURCE",
        )
        .await;
    cloud
        .refuses("POST instances", asking("10.9.0.3"), 400, "not within")
        .await;
    cloud.does("POST instances", asking("10.8.0.2")).await;
    assert_eq!(cloud.get("region/addresses/kept").await["status"], "IN_USE");
}

#[tokio::test(start_paused = true)]
async fn what_is_in_use_cannot_be_deleted() {
    let cloud = cloud_with_subnetwork(json!({})).await;
    cloud
        .does("POST instances", vm_in_apps("vm", json!({})))
        .await;
    let overlapping = subnetwork(json!({"name": "other", "ipCidrRange": "10.8.0.0/16"}));
    cloud
        .fails("POST region/subnetworks", overlapping, "INVALID_USAGE")
        .await;
    let order = [
        "DELETE instances/vm",
        "DELETE region/subnetworks/apps",
        "DELETE global/networks/net",
    ];
    for pair in order.windows(2) {
        cloud.fails(pair[1], json!(null), IN_USE).await;
        cloud.does(pair[0], json!(null)).await;
    }
    cloud.does(order[2], json!(null)).await;
    cloud
        .does("DELETE global/networks/default", json!(null))
        .await;
    assert_eq!(cloud.get("region/subnetworks").await.get("items"), None);
}

#[tokio::test(start_paused = true)]
async fn an_ephemeral_address_changes_across_a_stop_and_a_reserved_one_stays() {
    let cloud = Cloud::with_vm(json!({})).await;
    let external = async || nic(&cloud).await["accessConfigs"][0]["natIP"].take();
    let first = external().await;
    cloud.tell_vm("stop").await;
    assert_eq!(external().await, Value::Null);
    cloud.tell_vm("start").await;
    let second = external().await;
    assert!(second.is_string() && second != first);

    cloud
        .does(
            "POST region/addresses",
            json!({"name": "promoted", "address": second}),
        )
        .await;
    cloud.tell_vm("stop").await;
    assert_eq!(external().await, second);
    cloud
        .fails("DELETE region/addresses/promoted", json!(null), IN_USE)
        .await;
    cloud
        .tell_vm("deleteAccessConfig?networkInterface=nic0&accessConfig=external-nat")
        .await;
    let add = "POST instances/vm/addAccessConfig?networkInterface=nic0";
    cloud
        .refuses(add, json!({"natIP": first}), 400, "was not found")
        .await;
    cloud.does(add, json!({"natIP": second})).await;
}

#[tokio::test(start_paused = true)]
async fn alias_ranges_are_handed_out_and_change_one_way_at_a_time() {
    let pods = json!([{"rangeName": "pods", "ipCidrRange": "10.9.0.0/16"}]);
    let cloud = cloud_with_subnetwork(json!({"secondaryIpRanges": pods})).await;
    let aliases =
        |range| json!({"aliasIpRanges": [{"ipCidrRange": range, "subnetworkRangeName": "pods"}]});
    cloud
        .does("POST instances", vm_in_apps("vm", aliases("/24")))
        .await;
    assert_eq!(
        nic(&cloud).await["aliasIpRanges"][0]["ipCidrRange"],
        "10.9.0.0/24"
    );
    cloud
        .refuses(UPDATE_NIC, aliases("10.9.5.0/24"), 400, "fingerprint")
        .await;
    let swap = fingerprinted(&cloud, aliases("10.9.5.0/24")).await;
    cloud.refuses(UPDATE_NIC, swap, 400, "simultaneously").await;

    let current = cloud.get("region/subnetworks/apps").await;
    let without = json!({"secondaryIpRanges": [], "fingerprint": current["fingerprint"]});
    cloud
        .fails("PATCH region/subnetworks/apps", without.clone(), IN_USE)
        .await;
    cloud
        .does(
            UPDATE_NIC,
            fingerprinted(&cloud, json!({"aliasIpRanges": []})).await,
        )
        .await;
    cloud.does("PATCH region/subnetworks/apps", without).await;
}

#[tokio::test(start_paused = true)]
async fn an_interface_moves_only_while_stopped_but_a_vlan_is_added_live() {
    let cloud = cloud_with_subnetwork(json!({})).await;
    cloud.does("POST instances", vm(json!({}))).await;
    let vlan = json!({"subnetwork": APPS, "vlan": 20, "parentNicName": "nic0"});
    cloud
        .does("POST instances/vm/addNetworkInterface", vlan)
        .await;
    assert_eq!(cloud.vm().await["networkInterfaces"][1]["name"], "nic0.20");
    cloud
        .tell_vm("deleteNetworkInterface?networkInterfaceName=nic0.20")
        .await;

    let moving = async || fingerprinted(&cloud, json!({"subnetwork": APPS})).await;
    cloud
        .fails(UPDATE_NIC, moving().await, "UNSUPPORTED_OPERATION")
        .await;
    cloud.tell_vm("stop").await;
    cloud.does(UPDATE_NIC, moving().await).await;
    let moved = nic(&cloud).await;
    assert_eq!(last_segment(&moved["network"]), "net");
    assert!(moved["networkIP"].as_str().unwrap().starts_with("10.8.0."));
}

#[tokio::test(start_paused = true)]
async fn ipv6_follows_the_stack_type_and_the_subnetwork() {
    let dual = |access| json!({"stackType": "IPV4_IPV6", "ipv6AccessType": access});
    let cloud = cloud_with_subnetwork(dual("INTERNAL")).await;
    cloud
        .does("POST instances", vm_in_apps("vm", json!({})))
        .await;
    for (stack, length) in [("IPV4_IPV6", json!(96)), ("IPV4_ONLY", Value::Null)] {
        cloud
            .does(
                UPDATE_NIC,
                fingerprinted(&cloud, json!({"stackType": stack})).await,
            )
            .await;
        assert_eq!(nic(&cloud).await["internalIpv6PrefixLength"], length);
    }

    let cloud = cloud_with_subnetwork(dual("EXTERNAL")).await;
    cloud
        .does(
            "POST instances",
            vm_in_apps(
                "vm",
                json!({"stackType": "IPV4_IPV6", "ipv6AccessConfigs": [{}]}),
            ),
        )
        .await;
    cloud
        .does(
            "POST region/addresses",
            json!({"name": "six", "ipVersion": "IPV6", "subnetwork": APPS}),
        )
        .await;
    let reserved = &cloud.get("region/addresses/six").await["address"];
    let change = json!({"ipv6AccessConfigs": [{"externalIpv6": reserved}]});
    cloud
        .does(UPDATE_NIC, fingerprinted(&cloud, change).await)
        .await;
    assert_eq!(
        nic(&cloud).await["ipv6AccessConfigs"][0]["externalIpv6"],
        *reserved
    );
    assert_eq!(cloud.get("region/addresses/six").await["status"], "IN_USE");
}

#[tokio::test(start_paused = true)]
async fn a_narrow_range_is_found_beyond_a_wide_one() {
    let cloud = cloud_with_subnetwork(json!({"ipCidrRange": "10.0.0.0/8"})).await;
    let aliases = ["/10", "/10", "/11", "/11"].map(|length| json!({"ipCidrRange": length}));
    cloud
        .does(
            "POST instances",
            vm_in_apps("vm", json!({"aliasIpRanges": aliases})),
        )
        .await;
    assert_eq!(
        nic(&cloud).await["aliasIpRanges"][3]["ipCidrRange"],
        "10.192.0.0/11"
    );
}

#[tokio::test(start_paused = true)]
async fn an_access_config_takes_a_pointer_record_and_a_security_policy() {
    let cloud = Cloud::with_vm(json!({})).await;
    let update = "POST instances/vm/updateAccessConfig?networkInterface=nic0";
    cloud
        .refuses(
            update,
            json!({"networkTier": "STANDARD"}),
            400,
            "networkTier",
        )
        .await;
    cloud
        .does(
            update,
            json!({"setPublicPtr": true, "publicPtrDomainName": "a.example.com."}),
        )
        .await;
    let link = "regions/us-central1/securityPolicies/edge";
    let policy = json!({"networkInterfaces": ["nic0"], "securityPolicy": link});
    cloud
        .does("POST instances/vm/setSecurityPolicy", policy)
        .await;
    let config = &nic(&cloud).await["accessConfigs"][0];
    assert_eq!(config["publicPtrDomainName"], "a.example.com.");
    assert_eq!(last_segment(&config["securityPolicy"]), "edge");
}

#[tokio::test(start_paused = true)]
async fn a_firewall_is_checked_and_patched_by_merging() {
    let cloud = Cloud::start().await;
    let rule = |ports| {
        let allowed = json!([{"IPProtocol": "tcp", "ports": [ports]}]);
        json!({"name": "ssh", "targetTags": ["a"], "allowed": allowed})
    };
    cloud
        .refuses("POST global/firewalls", rule("90-80"), 400, "ports")
        .await;
    cloud.does("POST global/firewalls", rule("22")).await;
    cloud
        .does(
            "PATCH global/firewalls/ssh",
            json!({"priority": 5, "targetTags": []}),
        )
        .await;
    let patched = cloud
        .get("global/firewalls/ssh?fields=priority,targetTags,sourceRanges")
        .await;
    assert_eq!(
        patched,
        json!({"priority": 5, "sourceRanges": ["0.0.0.0/0"]})
    );
    cloud
        .refuses(
            "PATCH global/firewalls/ssh",
            json!({"direction": "EGRESS"}),
            400,
            "direction",
        )
        .await;
}
