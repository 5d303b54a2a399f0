//! A stranger's way in: outside the checkout, with an empty PULUMI_HOME and nothing but the release files.

use std::path::Path;

use gce_tests::*;
use tempfile::TempDir;
use tokio::process::Command;

use crate::stack::{Stack, emulator, provider_binary};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// With the caller's environment, which says where packages come from.
async fn shell(folder: &Path, script: &str) -> String {
    let output = Command::new("bash")
        .args(["-ec", script])
        .env("ROOT", root())
        .current_dir(folder)
        .output()
        .await
        .unwrap();
    assert!(
        output.status.success(),
        "{script}:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// What `make dist` writes, but from the debug build.
async fn release_files() -> TempDir {
    let dist = TempDir::new().unwrap();
    let binaries = provider_binary().parent().unwrap().display().to_string();
    let pack = format!(
        "$ROOT/sdk-gen/dist.sh binaries {binaries} $PWD; $ROOT/sdk-gen/dist.sh packages $PWD"
    );
    shell(dist.path(), &pack).await;
    let verified = shell(dist.path(), "shasum --check SHA256SUMS").await;
    assert_eq!(
        verified
            .lines()
            .filter(|line| line.contains(VERSION) && line.ends_with("OK"))
            .count(),
        6
    );
    dist
}

async fn up_and_destroy(stack: &Stack, cloud: &Cloud) -> Json {
    let outputs = stack.up().await;
    let vm = cloud
        .get(&format!(
            "zones/{ZONE}/instances/{}",
            outputs["webName"].as_str().unwrap()
        ))
        .await;
    assert_eq!(
        vm["networkInterfaces"][0]["networkIP"],
        outputs["webInternalIp"]
    );
    assert_eq!(
        vm["metadata"]["items"][0]["value"],
        r#"echo "${HOSTNAME} runs as $$" > /etc/motd"#
    );
    assert_eq!(outputs["tpuState"], "READY");
    assert!(stack.destroy().await.succeeded);
    assert_eq!(
        cloud.names(&format!("zones/{ZONE}/instances")).await,
        [""; 0]
    );
    outputs
}

#[tokio::test]
async fn the_release_files_run_a_program_in_each_language() {
    let release = release_files().await;
    let dist = release.path().display();
    let archive = shell(release.path(), "echo -n $PWD/pulumi-resource-gce-v*.tar.gz").await;
    let installs = [
        (
            "ts",
            format!(
                "echo '{{}}' >package.json; npm install --no-audit --no-fund @pulumi/pulumi@3.248.0 {dist}/*.tgz"
            ),
        ),
        (
            "py",
            format!(
                "python3 -m venv venv; venv/bin/pip install --no-compile pulumi==3.272.0 {dist}/*.whl"
            ),
        ),
        (
            "jsonnet",
            format!("mkdir vendor; tar -xzf {dist}/*jsonnet* -C vendor"),
        ),
        ("yaml", String::new()),
    ];
    for (language, install) in installs {
        let cloud = emulator().await;
        let mut stack = Stack::bare(
            &format!("examples/vm-and-tpu-{language}"),
            Stack::environment(&cloud),
        )
        .await;
        shell(&stack.program(), &install).await;
        stack.put_on_path(&stack.program().join("venv/bin"));
        stack
            .install_plugin("gce", VERSION, Path::new(&archive))
            .await;
        let outputs = up_and_destroy(&stack, &cloud).await;
        if ["py", "jsonnet"].contains(&language) {
            assert_says!(outputs["builderId"], "/instances/builder");
        }
        if language == "jsonnet" {
            assert_eq!(
                outputs["tpuMetadata"]["report-to"],
                format!(
                    "http://{}/status",
                    outputs["webInternalIp"].as_str().unwrap()
                )
            );
            assert_eq!(outputs["tpuLabels"]["team"], "research");
        }
    }
}

/// It builds the last commit, and not the working tree.
#[tokio::test]
#[ignore = "builds everything a second time: see `make test-slow`"]
async fn slow_cargo_installs_the_plugin_from_git() {
    let cloud = emulator().await;
    let mut stack = Stack::bare("examples/vm-and-tpu-yaml", Stack::environment(&cloud)).await;
    let install = "cargo install --git file://$ROOT pulumi-gce --locked --debug --config profile.dev.opt-level=0 --root . --target-dir $ROOT/target/install";
    shell(stack.folder.path(), install).await;
    stack.put_on_path(&stack.folder.path().join("bin"));
    up_and_destroy(&stack, &cloud).await;
}

#[tokio::test]
async fn both_binaries_say_what_they_are() {
    let folder = provider_binary().parent().unwrap().to_owned();
    for name in ["pulumi-resource-gce", "gce-emulator"] {
        assert_eq!(
            shell(&folder, &format!("./{name} --version")).await,
            format!("{name} {VERSION}\n")
        );
        assert_says!(
            shell(&folder, &format!("./{name} --help")).await,
            "Compute Engine",
            "--version"
        );
    }
    let by_hand =
        "coproc { exec ./pulumi-resource-gce 2>&1; }; head -5 <&${COPROC[0]}; kill $COPROC_PID";
    assert_says!(
        shell(&folder, by_hand).await,
        "It is a plugin",
        format!("pulumi plugin install resource gce {VERSION}")
    );
}
