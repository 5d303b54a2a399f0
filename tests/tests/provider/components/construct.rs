use gce_tests::*;
use pulumi_provider::Value;
use pulumi_provider::rpc::construct_request::{CustomTimeouts, PropertyDependencies};

use super::compute_vm;

/// An output as an SDK sends it. Without a value it is unknown.
fn output(value: Json, urn: &str, is_secret: bool) -> Json {
    json!({ "4dabf18193072939515e22adb298388d": "d0e6a833031e9bbcd3f4e8bde6ca49a4", "value": value, "dependencies": [urn], "secret": is_secret })
}

fn with_disks() -> Program {
    let disks = json!([{ "name": "a", "size": 10 }, { "name": "b", "size": 10 }]);
    compute_vm()
        .with("attachedDisks", disks)
        .with("serviceAccountCreate", true)
}

#[tokio::test(start_paused = true)]
async fn children_are_registered_together_with_the_parents_provider_and_timeouts() {
    let cloud = Cloud::start().await;
    cloud.configure("version", "1.2.3");
    let mut app = Component::new(&cloud, with_disks());
    app.options
        .providers
        .insert("gce".into(), "urn:explicit::id".into());
    app.options.custom_timeouts = Some(CustomTimeouts {
        create: "1h".into(),
        ..Default::default()
    });
    (app.options.parent, app.options.protect) = ("urn:outer".into(), Some(true));
    app.options.dependencies = vec!["urn:first".into()];
    app.preview().await.unwrap();

    assert_eq!(app.most_at_once, 3);
    let own = &app.registered[0].0;
    assert_eq!(
        (&*own.parent, own.protect, own.custom),
        ("urn:outer", Some(true), false)
    );
    assert_eq!(own.dependencies, ["urn:first"]);
    let vm = app.registration("vm");
    assert_eq!(
        (&*vm.parent, &*vm.provider, &*vm.version),
        ("urn:app", "urn:explicit::id", "1.2.3")
    );
    assert!(vm.supports_result_reporting);
    assert_eq!(vm.custom_timeouts.as_ref().unwrap().create, "1h");
}

#[tokio::test(start_paused = true)]
async fn each_property_depends_only_on_what_it_came_from() {
    let program = with_disks().with(
        "networkInterfaces[0].network",
        output(json!("default"), "urn:network", false),
    );
    let mut app = Component::new(&Cloud::start().await, program.with("labels.team", "ml"));
    let on = |urn: &str| PropertyDependencies {
        urns: vec![urn.into()],
    };
    app.options.input_dependencies = [
        ("labels".into(), on("urn:team")),
        ("networkInterfaces".into(), on("urn:network")),
    ]
    .into();
    app.up().await.unwrap();

    let of = |property: &str| {
        app.registration("vm").property_dependencies[property]
            .urns
            .clone()
    };
    assert_eq!(of("networkInterfaces"), ["urn:network"]);
    assert_eq!(of("attachedDisks"), ["urn:app-disk-a", "urn:app-disk-b"]);
    assert_eq!(of("serviceAccount"), ["urn:app-account"]);
    assert_eq!(of("bootDisk"), [""; 0]);
    assert_eq!(app.registration("disk-a").dependencies, ["urn:team"]);
    assert_eq!(app.registration("account").dependencies, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_preview_with_unknown_links_and_secret_keys_keeps_the_keys_secret() {
    let link = output(Json::Null, "urn:network", false);
    let key = json!({ "encryptBoot": true, "diskEncryptionKeyRaw": RAW_KEY });
    let encryptions = [
        Value::from(&key),
        secret(&key),
        output(Json::Null, "urn:key", true).into(),
    ];
    for encryption in encryptions {
        let program = with_disks()
            .with(
                "networkInterfaces",
                json!([{ "network": link, "subnetwork": link }]),
            )
            .with("group", json!({}));
        let mut app = Component::new(
            &Cloud::start().await,
            program.with("encryption", encryption),
        );
        app.preview().await.unwrap();
        let vm = app.inputs_of("vm");
        assert!(
            vm.at("networkInterfaces[0].subnetwork").is_unknown()
                && app.outputs["internalIp"].is_unknown()
        );
        for key in [
            vm.at("bootDisk.diskEncryptionKeyRaw"),
            vm.at("attachedDisks[1].diskEncryptionKeyRaw"),
            app.inputs_of("disk-a").at("diskEncryptionKey.rawKey"),
        ] {
            assert!(key.secret, "{key:?}");
        }
        assert!(!vm["name"].secret && !app.log.contains(RAW_KEY));
    }
}

#[tokio::test(start_paused = true)]
async fn any_input_that_is_not_plain_may_be_unknown() {
    let cloud = Cloud::start().await;
    let slurm = Program::new(
        SLURM_TEMPLATE,
        json!({ "namePrefix": "node", "network": "default" }),
    );
    for program in [
        with_disks(),
        with_disks().with("createTemplate", true),
        slurm,
        super::hardware::slice(),
        super::hardware::cluster("a4-highgpu-8g"),
    ] {
        let declared = pulumi_gce::components::ALL
            .iter()
            .find(|it| program.token.ends_with(it.token))
            .unwrap();
        for field in &declared.inputs.fields {
            let mut app = Component::new(&cloud, program.clone().with(&field.name, unknown()));
            match app.preview().await {
                Ok(()) => assert!(!field.is_plain, "{}", field.name),
                Err(refusal) if field.name == "machineType" && program.token == TPU_SLICE => {
                    assert_says!(refusal, "machineType")
                }
                Err(refusal) => assert_says!(
                    refusal,
                    format!("{} decides which resources exist", field.name)
                ),
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_child_would_refuse_fails_first_and_names_the_input() {
    super::assert_refused(with_disks(), json!([
        [{ "labels": { "Team": "ml" } }, "labels.Team: the Instance's labels.Team is not a valid label key"],
        [{ "shieldedConfig.enableVtpm": false, "shieldedConfig.enableIntegrityMonitoring": true }, "shieldedConfig.enableIntegrityMonitoring: the Instance's"],
        [{ "instanceTyp": "e2-small" }, "did you mean instanceType?"],
    ])).await;
}

#[tokio::test(start_paused = true)]
async fn an_output_of_undefined_is_known_and_unset() {
    let mut app = Component::new(&Cloud::start().await, compute_vm());
    let mut undefined = Value::from(output(json!("-"), "urn:config", false));
    if let Some(value) = undefined.get_mut("value") {
        *value = Value::default();
    }
    app.set("hostname", undefined).up().await.unwrap();
    assert!(app.inputs_of("vm")["hostname"].is_null());
}
