//! The stand-in is a real process, so these tests run on the real clock.

use std::time::Duration;

use gce_tests::*;
use pulumi_provider::protobuf::decode;
use pulumi_provider::rpc;

async fn cloud() -> Cloud {
    let cloud = Cloud::with_operation_time(Duration::ZERO).await;
    cloud.drop_in();
    cloud.configure("officialPlugin", stand_in().to_str());
    cloud
}

fn bucket(location: &str) -> Program {
    Program::new("gcp:storage/bucket:Bucket", json!({ "location": location }))
}

fn network() -> Program {
    Program::new(
        "gcp:compute/network:Network",
        json!({ "autoCreateSubnetworks": false }),
    )
}

async fn schema(cloud: &Cloud) -> Json {
    let answer = Run::unconfigured(cloud)
        .await
        .client
        .get_schema(rpc::GetSchemaRequest::default())
        .await;
    serde_json::from_str(&answer.unwrap().get_ref().schema).unwrap()
}

#[tokio::test]
async fn it_starts_on_first_need_once_with_our_settings_less_our_own_keys() {
    let cloud = cloud().await;
    cloud.configure("storageCustomEndpoint", "http://127.0.0.1:1/");
    cloud.configure("onPreemption", "leave");
    let run = Run::start(&cloud).await.unwrap();
    cloud.declare(network()).up_in(&run).await.unwrap();
    assert_eq!(cloud.stand_in_calls("start").len(), 0);

    let (mut first, mut second) = (cloud.declare(bucket("US")), cloud.declare(bucket("EU")));
    let (made, also) = tokio::join!(first.up_in(&run), second.up_in(&run));
    made.and(also).unwrap();
    let invoke = rpc::InvokeRequest {
        tok: "gcp:organizations/getFolder:getFolder".into(),
        ..Default::default()
    };
    assert_eq!(
        decode(
            run.client
                .clone()
                .invoke(invoke)
                .await
                .unwrap()
                .into_inner()
                .r#return
        )["number"]
            .str(),
        "42"
    );
    first.destroy_in(&run).await.unwrap();
    assert_eq!(
        cloud.stand_in_calls("configure"),
        [json!({ "project": PROJECT, "storageCustomEndpoint": "http://127.0.0.1:1/" })]
    );
    assert_eq!(cloud.stand_in_calls("delete").len(), 1);
    assert_says!(cloud.take_log(), "a word from the stand-in");
}

#[tokio::test]
async fn secrets_unknowns_and_partial_failures_pass() {
    let cloud = cloud().await;
    let mut store = cloud.declare(
        bucket("half")
            .with("labels.token", secret("hunter2"))
            .with("labels.open", "a"),
    );
    let preview = store.set("name", unknown()).preview().await.unwrap();
    assert!(preview.outputs["name"].is_unknown() && preview.outputs["url"].is_unknown());

    assert_says!(
        store.unset("name").up_without_preview().await.unwrap_err(),
        "only half made"
    );
    assert_eq!(store.id(), "half");
    let is_guarded = |store: &Resource| {
        [&store.stored.inputs, &store.stored.state].map(|tree| {
            (
                tree.at("labels.token").secret,
                tree.at("labels.open").secret,
            )
        })
    };
    assert_eq!(is_guarded(&store), [(true, false); 2]);
    store
        .set("location", "US")
        .up_without_preview()
        .await
        .unwrap();
    store.refresh().await.unwrap();
    assert_eq!(is_guarded(&store), [(true, false); 2]);
    assert_eq!(
        cloud.stand_in_calls("update")[0]["labels"]["token"],
        "hunter2"
    );
}

#[tokio::test]
async fn cancel_reaches_it() {
    let cloud = cloud().await;
    let (run, mut store) = (
        Run::start(&cloud).await.unwrap(),
        cloud.declare(bucket("slow")),
    );
    let interrupt = async {
        while cloud.stand_in_calls("create").is_empty() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        run.cancel().await;
    };
    assert_says!(
        tokio::join!(store.up_in(&run), interrupt).0.unwrap_err(),
        "the stand-in was cancelled"
    );
}

#[tokio::test]
async fn its_crash_fails_its_own_resources_only() {
    let cloud = cloud().await;
    let run = Run::start(&cloud).await.unwrap();
    for location in ["crash", "US"] {
        assert_says!(
            cloud
                .declare(bucket(location))
                .up_in(&run)
                .await
                .unwrap_err(),
            "official-stand-in.mjs has ended (exit status: 7)"
        );
    }
    cloud.declare(network()).up_in(&run).await.unwrap();
}

#[tokio::test]
async fn read_only_holds_for_it_too() {
    let cloud = cloud().await;
    cloud.configure("readOnly", "true");
    assert_says!(
        cloud.declare(bucket("US")).up().await.unwrap_err(),
        "gcp:storage/bucket:Bucket: readOnly is set"
    );
    assert_eq!(cloud.stand_in_calls("create").len(), 1, "the preview's");
}

#[tokio::test]
async fn a_served_type_can_be_sent_to_it() {
    let cloud = cloud().await;
    for setting in [
        json!(["gcp:compute/network:Network"]),
        json!("gcp:compute:Disk, gcp:compute:Network"),
    ] {
        cloud.configure("passThrough", setting);
        let mut passed = cloud.declare(network().with("nextYear", true));
        passed.up_without_preview().await.unwrap();
        assert_eq!(passed.id(), "made");
    }
    cloud.configure("passThrough", "gcp:compute:Netwrok");
    assert_says!(
        cloud.declare(network()).preview().await.unwrap_err(),
        "passThrough has \"gcp:compute:Netwrok\""
    );
}

#[tokio::test]
async fn it_is_looked_for_in_the_cache_by_version_and_never_on_path_nor_on_the_emulator() {
    let cloud = cloud().await;
    cloud.configure("officialPlugin", Json::Null);
    let install = |version: &str, file: &std::path::Path| {
        let folder = cloud
            .home
            .path()
            .join(format!("plugins/resource-gcp-v{version}"));
        std::fs::create_dir_all(&folder).unwrap();
        std::os::unix::fs::symlink(file, folder.join("pulumi-resource-gcp")).unwrap();
        folder
    };
    let folder = install("9.9.0", &stand_in());
    install("10.1.0", &std::env::current_exe().unwrap());
    cloud.export(
        "PATH",
        &format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()),
    );
    let store = cloud.declare(bucket("US"));
    assert_says!(
        store.preview().await.unwrap_err(),
        "gcp:storage/bucket:Bucket",
        "would call Google",
        "gcp:officialPlugin"
    );
    let own = schema(&cloud).await;
    assert_eq!([&own["name"], &own["version"]], ["gcp", "10.2.0"]);
    assert!(own["resources"]["gcp:compute/instance:Instance"].is_object());

    // The stand-in calls nothing, and neither does a preview.
    cloud.export("GCE_EMULATOR_HOST", "");
    cloud.configure("version", "10.1.0");
    assert_says!(
        store.preview().await.unwrap_err(),
        "gcp:storage/bucket:Bucket",
        "pulumi plugin install resource gcp 10.1.0"
    );
    assert_eq!(cloud.stand_in_calls("start").len(), 0);
    cloud.configure("version", "9.9.0");
    store.preview().await.unwrap();
    assert_eq!(schema(&cloud).await["description"], "the stand-in's schema");
}

#[tokio::test]
async fn a_list_and_the_timeout_of_a_read_pass() {
    let cloud = cloud().await;
    let mut run = Run::start(&cloud).await.unwrap();
    let token = "gcp:storage/bucket:Bucket";
    let list = rpc::ListRequest {
        token: token.into(),
        limit: 7,
        ..Default::default()
    };
    let mut stream = run.client.list(list).await.unwrap().into_inner();
    assert_says!(format!("{:?}", stream.message().await), "limit-7");

    let urn = format!("urn:pulumi:dev::p::{token}::logs");
    let read = rpc::ReadRequest {
        urn,
        r#type: token.into(),
        id: "logs".into(),
        timeout: 90.0,
        ..Default::default()
    };
    run.client.read(read).await.unwrap();
    assert_eq!(cloud.stand_in_calls("timeout"), [90]);
}
