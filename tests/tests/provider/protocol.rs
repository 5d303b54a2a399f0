//! The calls that are about the provider itself.

use gce_tests::*;
use pulumi_provider::protobuf::encode;
use pulumi_provider::rpc;

#[tokio::test(start_paused = true)]
async fn version_and_schema_are_served_before_any_configuration() {
    let mut run = Run::unconfigured(&Cloud::start().await).await;
    let version = run
        .client
        .get_plugin_info(())
        .await
        .unwrap()
        .into_inner()
        .version;
    let schema = run
        .client
        .get_schema(rpc::GetSchemaRequest::default())
        .await
        .unwrap();
    let schema: Json = serde_json::from_str(&schema.into_inner().schema).unwrap();
    assert_eq!(schema["version"], version);
    assert_eq!(
        schema["resources"][INSTANCE]["aliases"][0]["type"],
        "gcp:compute/instance:Instance"
    );
    run.client
        .attach(rpc::PluginAttach::default())
        .await
        .unwrap();
    run.cancel().await;
}

#[tokio::test(start_paused = true)]
async fn bad_configuration_is_named_and_unknown_configuration_passes() {
    let run = Run::unconfigured(&Cloud::start().await).await;
    let config = json!({ "projct": "p", "requestTimeout": "soon", "credentials": "a", "accessToken": "b", "defaultLabels": "{\"A\":\"b\"}" });
    assert_says!(
        run.check_config(&config.into()).await.unwrap_err(),
        "did you mean project?",
        "requestTimeout is \"soon\"",
        "credentials cannot be set together with accessToken",
        "defaultLabels.A is not a valid label key",
    );
    let config = [
        ("version", "1.2.3".into()),
        ("project", unknown()),
        ("defaultLabels", unknown()),
    ]
    .into_iter()
    .collect();
    assert_eq!(run.check_config(&config).await.unwrap(), config);
}

#[tokio::test(start_paused = true)]
async fn a_change_of_configuration_is_reported_and_replaces_nothing() {
    let mut run = Run::unconfigured(&Cloud::start().await).await;
    let old = json!({ "project": "a", "zone": ZONE, "accessToken": "one" });
    let cases = [
        (old.clone(), vec![]),
        (
            json!({ "project": "b", "zone": ZONE }),
            vec!["accessToken", "project"],
        ),
    ];
    for (new, changed) in cases {
        let request = rpc::DiffRequest {
            old_inputs: Some(encode(&(&old).into())),
            news: Some(encode(&new.into())),
            ..Default::default()
        };
        let diff = run.client.diff_config(request).await.unwrap().into_inner();
        assert_eq!(diff.diffs, changed);
        assert_eq!(diff.replaces, [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_type_or_function_that_is_not_served_is_named() {
    let cloud = Cloud::start().await;
    let token = "gce:storage/bucket:Bucket";
    assert_says!(
        cloud
            .declare(Program {
                token,
                ..instance()
            })
            .preview()
            .await
            .unwrap_err(),
        token
    );
    let request = rpc::InvokeRequest {
        tok: "gce:index/getNothing:getNothing".into(),
        ..Default::default()
    };
    let status = Run::start(&cloud)
        .await
        .unwrap()
        .client
        .invoke(request)
        .await
        .unwrap_err();
    assert_says!(status.message(), "no function", "getNothing");
}

#[tokio::test(start_paused = true)]
async fn output_values_and_resource_references_stand_for_what_they_hold() {
    let signature = "4dabf18193072939515e22adb298388d";
    let output = "d0e6a833031e9bbcd3f4e8bde6ca49a4";
    let program = instance()
        .with(
            "description",
            json!({ signature: output, "value": "hidden note", "secret": true }),
        )
        .with("hostname", json!({ signature: output }))
        .with(
            "machineType",
            json!({ signature: "5cf8f73096256a8f31e491e813e4eb8e", "urn": "u", "id": "e2-small" }),
        );
    let outputs = Cloud::start()
        .await
        .declare(program)
        .preview()
        .await
        .unwrap()
        .outputs;
    assert_eq!(outputs["description"], secret("hidden note"));
    assert!(outputs["hostname"].is_unknown());
    assert_eq!(outputs["machineType"].str(), "e2-small");
}

#[tokio::test(start_paused = true)]
async fn a_cli_that_passes_no_aliases_is_refused() {
    let cloud = Cloud::start().await;
    cloud.use_outdated_cli();
    assert_says!(Run::start(&cloud).await.err().unwrap(), "3.217.0 or later");
}
