use gce_tests::*;

use crate::plain::*;

fn subnetwork() -> Program {
    let inputs = json!({ "region": REGION, "network": "default", "ipCidrRange": "10.8.0.0/24" });
    Program::new("gce:compute/subnetwork:Subnetwork", inputs)
}

fn range(name: &str, block: &str) -> Json {
    json!({ "rangeName": name, "ipCidrRange": block })
}

pub fn subject() -> Plain {
    let pods = json!({ "secondaryIpRanges": [range("pods", "10.9.0.0/24")] });
    let logs = json!({ "logConfig": {} });
    let reserved =
        "networkconnectivity.googleapis.com/projects/p/locations/global/internalRanges/r";
    let dual =
        |access| json!({ "network": "lab", "stackType": "IPV4_IPV6", "ipv6AccessType": access });
    let lab =
        json!({ "name": "lab", "autoCreateSubnetworks": false, "enableUlaInternalIpv6": true });
    Plain {
        program: subnetwork(),
        collection: "regions/us-central1/subnetworks",
        needs: json!([]),
        samples_need: json!([["global/networks", lab]]),
        samples: json!({
            "network": [{}, "lab"],
            "ipCidrRange": [{}, "10.8.0.0/20"],
            "reservedInternalRange": [{}, reserved],
            "secondaryIpRanges[0].rangeName": [pods, "services"],
            "secondaryIpRanges[0].ipCidrRange": [pods, "10.9.0.0/20"],
            "secondaryIpRanges[0].reservedInternalRange": [pods, reserved],
            "secondaryIpRanges[0].ipVersion": [pods, "IPV6"],
            "secondaryIpRanges[0].ipCollection": [pods, "own"],
            "resolveSubnetMask": [{}, "ARP_ALL_RANGES"],
            "purpose": [{}, "PRIVATE_NAT"],
            "role": [{ "purpose": "REGIONAL_MANAGED_PROXY", "role": "BACKUP" }, "ACTIVE"],
            "privateIpv6GoogleAccess": [{}, "ENABLE_OUTBOUND_VM_ACCESS_TO_GOOGLE"],
            "logConfig.aggregationInterval": [{}, "INTERVAL_1_MIN"],
            "logConfig.flowSampling": [logs, 0.25],
            "logConfig.metadata": [logs, "EXCLUDE_ALL_METADATA"],
            "logConfig.metadataFields": [{ "logConfig.metadata": "CUSTOM_METADATA" }, ["src_instance"]],
            "logConfig.filterExpr": [logs, "connection.dest_port == 22"],
            "stackType": [{ "network": "lab" }, "IPV4_IPV6", { "ipv6AccessType": "INTERNAL" }],
            "ipv6AccessType": [{}, "EXTERNAL", { "stackType": "IPV4_IPV6" }],
            "externalIpv6Prefix": [dual("EXTERNAL"), "2001:db8:1:2::/64"],
            "internalIpv6Prefix": [dual("INTERNAL"), "fd20:1:2:3::/64"],
            "ipCollection": [{}, "own"],
        }),
        unemulated: &[
            "reservedInternalRange",
            "ipCollection",
            "externalIpv6Prefix",
            "internalIpv6Prefix",
            "secondaryIpRanges[0].ipVersion",
        ],
        updates: json!([
            [{}, { "ipCidrRange": "10.8.0.0/23", "logConfig": {} }],
            [{ "network": "lab" }, { "privateIpGoogleAccess": true, "stackType": "IPV4_IPV6", "ipv6AccessType": "INTERNAL" }],
            [pods, { "secondaryIpRanges": [range("pods", "10.9.0.0/23")] }],
        ]),
        user: None,
        replacement: json!({ "description": "new" }),
    }
}

#[test]
fn every_input_has_its_declared_effect() {
    assert_every_input(&subject());
}

#[tokio::test(start_paused = true)]
async fn a_range_that_narrows_replaces_and_deletes_first() {
    let mut subnet = Cloud::start().await.create(subnetwork()).await;
    let preview = subnet.set("ipCidrRange", "10.8.0.0/25").up().await.unwrap();
    assert_eq!((preview.op, preview.delete_first), (Op::Replace, true));
    let preview = subnet.set("ipCidrRange", "10.7.0.0/24").up().await.unwrap();
    assert_eq!((preview.op, preview.delete_first), (Op::Replace, false));
}

#[tokio::test(start_paused = true)]
async fn a_range_that_was_widened_by_hand_is_only_warned_of() {
    let mut subnet = Cloud::start().await.create(subnetwork()).await;
    subnet
        .by_hand("expandIpCidrRange", json!({ "ipCidrRange": "10.8.0.0/20" }))
        .await;
    subnet.refresh().await.unwrap();
    let preview = subnet.preview().await.unwrap();
    assert_eq!(preview.op, Op::Same);
    assert_says!(preview.log, "ipCidrRange differs");
}

#[tokio::test(start_paused = true)]
async fn secondary_ranges_go_only_when_the_program_says_so() {
    let (pods, services) = (
        range("pods", "10.9.0.0/24"),
        range("services", "10.10.0.0/24"),
    );
    let cloud = Cloud::start().await;
    let mut subnet = cloud
        .create(subnetwork().with("secondaryIpRanges", json!([pods, services])))
        .await;
    assert_eq!(
        subnet
            .change("secondaryIpRanges", json!([services, pods]))
            .await,
        [""; 0]
    );
    let all = json!({ "secondaryIpRanges": [pods, services, range("theirs", "10.11.0.0/24")], "fingerprint": subnet.actual().await["fingerprint"] });
    cloud.by_hand("PATCH", subnet.id(), all).await;
    subnet.refresh().await.unwrap();
    subnet.change("secondaryIpRanges", json!([])).await;
    assert_eq!(
        subnet.actual().await["secondaryIpRanges"],
        json!([range("theirs", "10.11.0.0/24")])
    );
    assert_eq!(
        subnet.change("sendSecondaryIpRangeIfEmpty", true).await,
        ["subnetworks.patch"]
    );
    assert_eq!(subnet.actual().await["secondaryIpRanges"], Json::Null);
    subnet.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn flow_logs_take_a_share_of_zero_and_turn_off_with_their_block() {
    let mut subnet = Cloud::start()
        .await
        .create(subnetwork().with("logConfig.flowSampling", 0))
        .await;
    assert_eq!(
        subnet.actual().await["logConfig"]["flowSampling"].as_f64(),
        Some(0.0)
    );
    subnet.assert_settled().await;
    subnet.unset("logConfig").up().await.unwrap();
    assert_eq!(subnet.actual().await["logConfig"]["enable"], false);
    subnet.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn bad_input_fails_the_preview_by_name() {
    let cases = json!([
        [{ "ipCidrRange": "10.8.0.0" }, "ipCidrRange", "CIDR block"],
        [{ "ipCidrRange": "10.8.0.7/24" }, "ipCidrRange", "write 10.8.0.0/24"],
        [{ "ipCidrRange": "10.8.0.0/30" }, "ipCidrRange", "/29"],
        [{ "ipCidrRange": null }, "ipCidrRange is required"],
        [{ "secondaryIpRanges": [range("pods", "10.9/16")] }, "secondaryIpRanges[0].ipCidrRange"],
        [{ "stackType": "IPV4_IPV6" }, "ipv6AccessType is required"],
        [{ "logConfig.flowSampling": 50 }, "logConfig.flowSampling", "0 to 1"],
    ]);
    assert_refused(subnetwork(), cases).await;
}

#[tokio::test(start_paused = true)]
async fn flow_logs_with_only_defaults_are_turned_on_and_kept_on() {
    let mut subnet = Cloud::start().await.create(subnetwork()).await;
    assert_eq!(
        subnet.change("logConfig", json!({})).await,
        ["subnetworks.patch"]
    );
    let off =
        json!({ "logConfig": { "enable": false }, "fingerprint": subnet.output("fingerprint") });
    subnet.cloud.by_hand("PATCH", subnet.id(), off).await;
    assert_says!(subnet.refresh().await.unwrap().join(" "), "logConfig");
    subnet.up().await.unwrap();
    assert_eq!(subnet.actual().await["logConfig"]["enable"], true);
    assert_eq!(
        subnet.change("logConfig", Json::Null).await,
        ["subnetworks.patch"]
    );
    subnet.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn an_import_keeps_flow_logs_that_have_only_defaults() {
    let cloud = Cloud::start().await;
    let logged = json!({ "logConfig": { "enable": true } });
    cloud.add_subnetwork("logged", "10.7.0.0/24", logged).await;
    let mut imported = cloud.declare(subnetwork());
    imported.import("us-central1/logged").await.unwrap();
    imported.use_imported_inputs();
    imported.up().await.unwrap();
    assert_eq!(imported.actual().await["logConfig"]["enable"], true);
    imported.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn ipv6_that_the_program_never_mentioned_stays_on() {
    let mut subnet = Cloud::start().await.create(subnetwork()).await;
    let dual = json!({ "stackType": "IPV4_IPV6", "ipv6AccessType": "EXTERNAL", "fingerprint": subnet.output("fingerprint") });
    subnet.cloud.by_hand("PATCH", subnet.id(), dual).await;
    subnet.refresh().await.unwrap();
    assert_eq!(
        subnet.change("logConfig", json!({})).await,
        ["subnetworks.patch"]
    );
    assert_eq!(subnet.actual().await["ipv6AccessType"], "EXTERNAL");
    subnet.assert_settled().await;
}
