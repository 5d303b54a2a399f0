//! Taking over what OpenTofu made, by the steps of docs/migrating.md.

use gce_tests::*;
use tokio::process::Command;

use crate::stack::{Stack, emulator, stdout_of};

/// Runs OpenTofu in the folder, sealed off from all but the emulator.
async fn tofu(cloud: &Cloud, folder: &std::path::Path, arguments: &[&str]) -> String {
    let mut command = Command::new("python3");
    command
        .arg(root().join("emulator/witnesses/tofu_command.py"))
        .arg(format!("http://{}", cloud.host));
    stdout_of(command.args(arguments).current_dir(folder)).await
}

#[tokio::test]
#[ignore = "runs OpenTofu: see `make test-slow`"]
async fn slow_opentofus_state_is_imported_and_opentofu_lets_go() {
    let cloud = emulator().await;
    let mut stack = Stack::on(&cloud, "tests/programs/empty").await;
    let folder = stack.folder.path().join("terraform");
    let copy = Command::new("cp")
        .arg("-R")
        .arg(root().join("tests/programs/terraform"))
        .arg(&folder)
        .status();
    assert!(copy.await.unwrap().success());
    tofu(&cloud, &folder, &["get"]).await;
    tofu(
        &cloud,
        &folder,
        &["apply", "-auto-approve", "-parallelism=50"],
    )
    .await;
    let state = tofu(&cloud, &folder, &["state", "pull"]).await;
    std::fs::write(stack.program().join("pulled.json"), &state).unwrap();
    cloud.forget_requests().await;

    stack.environment.remove("GOOGLE_PROJECT");
    let listed = stack.discover(&["--from-tfstate", "pulled.json"]).await;
    assert_eq!(cloud.requests().await.len(), 0);
    let addresses = tofu(&cloud, &folder, &["state", "list"]).await;
    let served = addresses.lines().filter(|it| it.contains("google_"));
    assert_eq!(
        listed["resources"].as_array().unwrap().len(),
        served.count()
    );
    assert_says!(listed, "\"site_eu_instance_web_1\"");
    // Only the beta build of Terraform's provider has these, and it reads a reservation from Google's own host.
    let is_lacking = |token: &str| {
        token.starts_with("tpu/")
            || token.ends_with("RegionResizeRequest")
            || token.ends_with(":Reservation")
    };
    for kind in
        pulumi_gce::resources::kinds().filter(|it| it.is_in_peer() && !is_lacking(it.spec().token))
    {
        assert_says!(listed, format!("\"gce:{}\"", kind.spec().token));
    }
    stack.import(&listed).await;
    assert_eq!(stack.planned().await, [""; 0]);
    stack.up().await;

    let forget = ["state", "rm"].into_iter().chain(addresses.lines());
    tofu(&cloud, &folder, &Vec::from_iter(forget)).await;
    assert_says!(
        tofu(&cloud, &folder, &["destroy", "-auto-approve"]).await,
        "0 destroyed"
    );
    stack.assert_settled().await;
    assert_eq!(cloud.write_requests().await.len(), 0);
}
