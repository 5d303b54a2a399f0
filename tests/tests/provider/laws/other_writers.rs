use super::*;

/// Another stack imports the resource and edits it.
async fn edit_elsewhere(ours: &Resource, edit: &Json) {
    let mut theirs = ours.cloud.declare(ours.program.clone().with_all(edit));
    theirs.stored = ours.stored.clone();
    theirs.up().await.unwrap();
}

#[test]
fn an_update_keeps_the_entries_that_its_preview_did_not_know() {
    let range = |name: &str, block: &str| json!({ "rangeName": name, "ipCidrRange": block });
    let (ours, more) = (range("ours", "10.1.0.0/24"), range("more", "10.2.0.0/24"));
    let port = |name: &str| json!({ "name": name, "port": 80 });
    let alias = |range: &str| json!({ "ipCidrRange": range });
    let namespace = r#"{"entries":{"a":"b"}}"#;
    let (firewall, group) = (
        example("compute/firewall:Firewall"),
        example("compute/instanceGroup:InstanceGroup"),
    );
    // The property as it is made, as another writer leaves it, and as the program then has it.
    let cases = [
        (
            vm(),
            "metadata",
            json!([{ "a": "1" }, { "a": "1", "ssh-keys": "theirs" }, { "a": "2" }]),
            "theirs",
        ),
        (
            vm(),
            "metadata",
            json!([{ "ssh-keys": "ada" }, { "ssh-keys": "ada\ntheirs" }, { "ssh-keys": "ada", "a": "2" }]),
            "theirs",
        ),
        (
            vm(),
            "tags",
            json!([["a"], ["a", "theirs"], ["b"]]),
            "theirs",
        ),
        (
            vm(),
            "tags",
            json!([["a"], ["a", "theirs"], null]),
            "theirs",
        ),
        (
            vm(),
            "partnerMetadata",
            json!([null, { "theirs.example.com": namespace }, { "ours.example.com": namespace }]),
            "theirs",
        ),
        (
            vm(),
            "networkInterfaces[0].aliasIpRanges",
            json!([null, [alias("10.128.1.0/28")], [alias("10.128.2.0/28")]]),
            "10.128.1.0",
        ),
        (
            tpu(),
            "metadata",
            json!([{ "a": "1" }, { "a": "1", "b": "theirs" }, { "a": "2" }]),
            "theirs",
        ),
        (
            tpu(),
            "tags",
            json!([["a"], ["a", "theirs"], ["b"]]),
            "theirs",
        ),
        (
            firewall,
            "targetTags",
            json!([["a"], ["a", "theirs"], ["b"]]),
            "theirs",
        ),
        (
            group,
            "namedPorts",
            json!([[port("a")], [port("a"), port("theirs")], [port("b")]]),
            "theirs",
        ),
        (
            example("compute/subnetwork:Subnetwork"),
            "secondaryIpRanges",
            json!([[ours], [ours, range("theirs", "10.3.0.0/24")], [ours, more]]),
            "theirs",
        ),
    ];
    assert_each_passes(cases.into_iter().map(|(program, path, values, theirs)| {
        (format!("{} {path}", program.token), async move || {
            let cloud = Cloud::start().await;
            add_what_examples_need(&cloud, &program).await;
            let mut resource = cloud.create(program.with(path, &values[0])).await;
            edit_elsewhere(&resource, &json!({ path: values[1] })).await;
            cloud.forget_requests().await;
            resource
                .set(path, &values[2])
                .up_without_preview()
                .await
                .unwrap();
            assert!(!cloud.writes().await.is_empty());
            assert!(!cloud.take_log().contains("does not show"));
            assert_says!(resource.output(path), theirs);
        })
    }));
}

#[tokio::test(start_paused = true)]
async fn grants_that_no_preview_showed_outlive_an_update_and_a_delete() {
    let policy = |member: &str| {
        json!({ "bindings": [{ "role": "roles/compute.osLogin", "members": [member] }] })
            .to_string()
    };
    let eve = "user:eve@example.com";
    let cases = [
        ("Binding", "members", json!([[ADA], [eve]])),
        ("Policy", "policyData", json!([policy(ADA), policy(eve)])),
    ];
    for (kind, path, values) in cases {
        let cloud = Cloud::start().await;
        let vm = cloud.create(vm()).await;
        let mut ours = cloud.create(access(kind).with(path, &values[0])).await;
        let stored = ours.stored.clone();
        cloud.create(access("Member").with("member", BOB)).await;
        ours.set(path, &values[1])
            .up_without_preview()
            .await
            .unwrap();
        assert_eq!(members(&vm).await, json!([BOB, eve]));
        ours.stored = stored;
        ours.destroy().await.unwrap();
        assert_eq!(members(&vm).await, json!([BOB, eve]));
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_google_service_adds_is_no_drift() {
    let cloud = Cloud::start().await;
    let ours = json!({ "rangeName": "ours", "ipCidrRange": "10.1.0.0/24" });
    let pods = json!({ "rangeName": "gke-pods", "ipCidrRange": "10.3.0.0/24" });
    let program = example("compute/subnetwork:Subnetwork").with("secondaryIpRanges", json!([ours]));
    add_what_examples_need(&cloud, &program).await;
    let mut subnetwork = cloud.create(program).await;
    edit_elsewhere(&subnetwork, &json!({ "secondaryIpRanges": [ours, pods] })).await;
    subnetwork.assert_settled().await;

    let mut vm = cloud.create(vm()).await;
    let added = json!({ "gcpbackup.googleapis.com": r#"{"entries":{"a":"b"}}"# });
    edit_elsewhere(&vm, &json!({ "partnerMetadata": added })).await;
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn drift_that_no_preview_showed_is_named_and_left_for_the_next_update() {
    let cloud = Cloud::start().await;
    let mut vm = cloud.create(vm().with("tags", json!(["web"]))).await;
    let none = json!({ "fingerprint": vm.output("tagsFingerprint") });
    vm.by_hand("setTags", none).await;
    vm.set("labels.v", "2").up_without_preview().await.unwrap();
    assert_eq!(vm.actual().await["tags"]["items"], Json::Null);
    assert_says!(cloud.take_log(), "declares in tags", "next `pulumi up`");
    vm.up().await.unwrap();
    assert_eq!(cloud.take_log().matches("declares in").count(), 0);
    assert_eq!(vm.actual().await["tags"]["items"], json!(["web"]));
}
