use pulumi_provider::Value;
use pulumi_provider::protobuf::{decode, encode};
use pulumi_provider::rpc;

use super::*;
use crate::templates::{add_template, from_template, template};

const TEXT: &str = "hunter2-hunter2";

fn assert_sealed(tree: &Value) {
    fn is_exposed(value: &Value) -> bool {
        let mut children = value
            .items()
            .iter()
            .chain(value.entries().map(|(_, entry)| entry));
        !value.secret && (value.str().contains(TEXT) || children.any(is_exposed))
    }
    assert_says!(tree.to_json(), TEXT);
    assert!(!is_exposed(tree), "{}", tree.to_json());
}

#[tokio::test(start_paused = true)]
async fn what_a_vm_inherits_from_a_template_stays_secret() {
    let cloud = Cloud::start().await;
    add_template(&cloud, template().with("metadata.token", secret(TEXT))).await;
    let mut vm = cloud.create(from_template()).await;
    assert_sealed(&vm.stored.state);
    vm.change("labels.team", "ml").await;
    assert_sealed(&vm.stored.state);
    vm.assert_settled().await;
    assert_sealed(&vm.stored.state);
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_the_program_no_longer_names_stays_secret_through_updates() {
    let cloud = Cloud::start().await;
    let mut vm = cloud
        .create(vm().with("metadata.token", secret(TEXT)))
        .await;
    vm.unset("metadata")
        .set("unmanagedMetadataKeys", json!(["token"]));
    for team in ["a", "b", "c"] {
        vm.change("labels.team", team).await;
        assert_sealed(&vm.stored.state);
    }
}

#[tokio::test(start_paused = true)]
async fn a_function_that_reads_a_secret_back_returns_a_secret() {
    let cloud = Cloud::start().await;
    let run = Run::start(&cloud).await.unwrap();
    let mut vm = cloud.declare(vm().with("metadata.token", secret(TEXT)));
    vm.up_in(&run).await.unwrap();
    let request = rpc::InvokeRequest {
        tok: "gce:compute/getInstance:getInstance".into(),
        args: Some(encode(&json!({ "name": "vm", "zone": ZONE }).into())),
        ..Default::default()
    };
    let reply = run.client.clone().invoke(request).await.unwrap();
    assert_sealed(&decode(reply.into_inner().r#return));
}

#[tokio::test(start_paused = true)]
async fn a_refusal_shows_no_form_of_a_secret() {
    let cloud = Cloud::start().await;
    let policy = json!({ "bindings": [{ "role": "roles/viewer", "members": ["Hunter 2"] }] });
    let cases = [
        (vm(), "hostname", "Hunter 2\n".to_owned()),
        (vm(), "name", " Hunter\u{7f}2\r\n".into()),
        (vm(), "labels.a", "Hunter\u{200b}2".into()),
        (access("Policy"), "policyData", policy.to_string()),
    ];
    for (program, path, text) in cases {
        let refusal = cloud
            .declare(program.with(path, secret(text)))
            .preview()
            .await
            .unwrap_err();
        assert!(!refusal.message.contains("unter"), "{refusal}");
    }
}
