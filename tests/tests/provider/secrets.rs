//! Secrets never reach clear-text state, errors or logs.

use gce_tests::*;
use pulumi_provider::Value;

const PASSWORD: &str = "hunter2-hunter2";

/// The tree as a state file shows it.
fn in_clear_text(value: &Value) -> String {
    match value.secret {
        true => String::new(),
        false => {
            let children = value
                .items()
                .iter()
                .chain(value.entries().map(|(_, entry)| entry));
            children.map(in_clear_text).collect::<String>() + value.str()
        }
    }
}

fn assert_hidden(resource: &Resource, text: &str) {
    assert!(
        resource.stored.state.to_json().to_string().contains(text),
        "it is not in state at all"
    );
    for tree in [&resource.stored.inputs, &resource.stored.state] {
        assert!(
            !in_clear_text(tree).contains(text),
            "{text} is in clear text in {tree:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_disk_key_is_always_secret_and_survives_a_refresh() {
    let mut vm = Cloud::start()
        .await
        .create(instance().with("bootDisk.diskEncryptionKeyRaw", RAW_KEY))
        .await;
    assert_hidden(&vm, RAW_KEY);
    vm.assert_settled().await;
    assert_hidden(&vm, RAW_KEY);
    assert_ne!(vm.output("bootDisk.diskEncryptionKeySha256"), "");
}

#[tokio::test(start_paused = true)]
async fn a_secret_stays_secret_in_every_output_that_repeats_it() {
    let whole_map = secret(json!({ "token": PASSWORD }));
    let cases = [
        (instance(), "metadata.token", secret(PASSWORD)),
        (instance(), "metadata", whole_map.clone()),
        (
            instance(),
            "metadataStartupScript",
            secret(format!("login {PASSWORD}")),
        ),
        (instance(), "labels", whole_map),
        (instance(), "name", secret(PASSWORD)),
        (tpu(), "labels.token", secret(PASSWORD)),
    ];
    for (program, path, value) in cases {
        let mut resource = Cloud::start().await.declare(program.with(path, value));
        let preview = resource.up().await.unwrap();
        assert!(!in_clear_text(&preview.outputs).contains(PASSWORD));
        assert_hidden(&resource, PASSWORD);
        resource.assert_settled().await;
        assert_hidden(&resource, PASSWORD);
        resource.change("description", "edited").await;
        assert_hidden(&resource, PASSWORD);
        assert!(!resource.stored.state["zone"].secret);
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_default_label_is_secret_on_the_resource() {
    let cloud = Cloud::start().await;
    cloud.configure(
        "defaultLabels",
        secret(format!(r#"{{"owner":"{PASSWORD}"}}"#)),
    );
    assert_hidden(&cloud.create(instance()).await, PASSWORD);
}

#[tokio::test(start_paused = true)]
async fn a_value_that_becomes_secret_leaves_clear_text_state_with_no_write() {
    let mut vm = Cloud::start()
        .await
        .create(instance().with("metadata.token", PASSWORD))
        .await;
    assert_eq!(vm.change("metadata.token", secret(PASSWORD)).await, [""; 0]);
    assert_hidden(&vm, PASSWORD);
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_google_quotes_is_scrubbed_from_errors_and_logs() {
    let script = format!("#!/bin/sh\nexport TOKEN=\"{PASSWORD}\"\n");
    let mut vm = Cloud::start()
        .await
        .create(instance().with("metadata.boot", secret("old-secret-value")))
        .await;
    for (status, quotation) in [
        (503, script.lines().nth(1).unwrap().to_owned()),
        (400, Json::from(script.as_str()).to_string()),
    ] {
        let message = format!("Invalid value {quotation}");
        vm.cloud.fault(json!({ "method": "compute.instances.setMetadata", "kind": "error", "status": status, "message": message })).await;
    }
    let refusal = vm
        .set("metadata.boot", secret(script))
        .up()
        .await
        .unwrap_err();
    for text in [refusal.message, vm.cloud.take_log()] {
        assert_says!(text, "[secret]");
        assert!(!text.contains(PASSWORD), "{text}");
    }
    assert_hidden(&vm, "old-secret-value");
}

#[tokio::test(start_paused = true)]
async fn check_does_not_quote_a_secret() {
    let program = instance()
        .with("labels.a", secret("Hunter Two"))
        .with("canIpForward", secret("Hunter Three"));
    let refusal = Cloud::start()
        .await
        .declare(program)
        .preview()
        .await
        .unwrap_err();
    assert_says!(refusal, "labels.a is", "canIpForward must be");
    assert!(!refusal.message.contains("Hunter"), "{refusal}");
}

#[tokio::test(start_paused = true)]
async fn configured_credentials_are_secret_and_exported_ones_are_not_stored() {
    let cloud = Cloud::start().await;
    cloud.export("GOOGLE_OAUTH_ACCESS_TOKEN", PASSWORD);
    cloud.export("GOOGLE_ZONE", ZONE);
    let run = Run::unconfigured(&cloud).await;
    assert_eq!(
        run.check_config(&json!({}).into()).await.unwrap().to_json(),
        json!({ "__gce": true })
    );
    let external =
        json!({ "audience": "a", "serviceAccountEmail": "b", "identityToken": PASSWORD })
            .to_string();
    for (key, value) in [
        ("accessToken", PASSWORD),
        ("credentials", PASSWORD),
        ("externalCredentials", &external),
    ] {
        let stored = run
            .check_config(&json!({ key: value }).into())
            .await
            .unwrap();
        assert_eq!(stored[key], secret(value));
    }
}
