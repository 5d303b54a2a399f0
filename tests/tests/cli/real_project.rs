//! A life cycle that needs nothing of the emulator, so that it can run on a real project too.

use std::panic::{AssertUnwindSafe, resume_unwind};

use futures_util::FutureExt;

use crate::stack::{Stack, emulator};

async fn live_and_clean_up(mut stack: Stack, with_tpu: bool) {
    let life = async {
        stack
            .configure(&[&format!("withoutTpu={}", !with_tpu)])
            .await;
        let created = stack.up().await;
        stack.assert_settled().await;

        stack
            .configure(&["revision=2", "machineType=e2-small"])
            .await;
        assert_eq!(stack.up().await["numericId"], created["numericId"]);
        stack.assert_settled().await;

        stack.configure(&["image=debian-13"]).await;
        assert_ne!(stack.up().await["numericId"], created["numericId"]);
        stack.assert_settled().await;
    };
    let result = AssertUnwindSafe(life).catch_unwind().await;
    let destroyed = stack.destroy().await;
    stack.folder.disable_cleanup(!destroyed.succeeded);
    assert!(
        destroyed.succeeded,
        "resources are left; their stack is in {:?}:\n{}",
        stack.folder.path(),
        destroyed.text
    );
    result.unwrap_or_else(|panic| resume_unwind(panic));
}

#[tokio::test]
async fn the_life_cycle_for_a_real_project_passes_on_the_emulator() {
    let cloud = emulator().await;
    live_and_clean_up(Stack::on(&cloud, "tests/programs/journey").await, false).await;
    assert_eq!(cloud.names("zones/us-central1-a/instances").await, [""; 0]);
}

#[tokio::test]
#[ignore = "makes billed resources: see `make real-project-test`"]
async fn on_google_cloud() {
    let mut environment: std::collections::BTreeMap<String, String> = std::env::vars().collect();
    let project = environment
        .remove("REAL_PROJECT")
        .filter(|project| !project.is_empty());
    environment.insert(
        "GOOGLE_PROJECT".into(),
        project.expect("REAL_PROJECT names the project to use"),
    );
    environment.retain(|name, _| name != "GCE_EMULATOR_HOST" && !name.starts_with("PULUMI_"));
    let with_tpu = environment.contains_key("WITH_TPU");
    live_and_clean_up(
        Stack::new("tests/programs/journey", environment).await,
        with_tpu,
    )
    .await;
}
