use super::*;

#[tokio::test(start_paused = true)]
async fn a_blank_is_refused_where_none_means_all() {
    let cloud = Cloud::start().await;
    let firewall = example("compute/firewall:Firewall").without("targetTags");
    let cases = [
        (&firewall, "targetTags"),
        (&firewall, "targetServiceAccounts"),
        (&firewall, "destinationRanges"),
        (&firewall, "sourceTags"),
        (&firewall, "allows[0].ports"),
        (&access("Binding"), "members"),
        (&example("compute/instanceGroup:InstanceGroup"), "instances"),
        (&tpu(), "serviceAccount.scopes"),
    ];
    for (program, path) in cases {
        for blank in [json!([""]), json!([null]), json!("")] {
            let refusal = cloud
                .declare(program.clone().with(path, blank))
                .preview()
                .await;
            assert_says!(refusal.expect_err(path), path, "is blank");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_policy_of_the_wrong_shape_is_refused() {
    let cloud = Cloud::start().await;
    let role = "roles/compute.osLogin";
    let until = json!({ "title": "t", "expression": "true" });
    let cases = [
        (
            json!([{ "role": role, "members": [ADA], "conditions": until }]),
            "conditions",
        ),
        (json!([{ "role": role, "members": ADA }]), "members"),
        (json!([{ "role": role, "member": ADA }]), "member"),
        (json!([{ "role": role }]), "members"),
        (json!([{ "role": role, "members": [7] }]), "members"),
        (
            json!([{ "role": role, "members": [ADA], "condition": "true" }]),
            "condition",
        ),
        (
            json!([{ "role": role, "members": [ADA], "condition": {} }]),
            "condition",
        ),
        (
            json!([{ "role": role, "members": [ADA], "condition": [until] }]),
            "condition",
        ),
        (
            json!([{ "role": role, "members": [ADA], "condition": { "title": "t", "expr": "true" } }]),
            "expr",
        ),
        (json!({ "role": role, "members": [ADA] }), "bindings"),
    ];
    for (bindings, named) in cases {
        let data = json!({ "bindings": bindings }).to_string();
        let refusal = cloud
            .declare(access("Policy").with("policyData", &*data))
            .preview()
            .await;
        assert_says!(refusal.expect_err(&data), "policyData", named);
    }
}
