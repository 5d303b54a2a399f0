//! A stranger's way in: outside the checkout, with an empty PULUMI_HOME and nothing but the release files.

use std::path::Path;

use axum::extract::Path as UrlPath;
use axum::http::StatusCode;
use axum::routing::get;
use gce_tests::*;
use tempfile::TempDir;
use tokio::process::Command;

use crate::stack::{Stack, emulator, provider_binary, stdout_of};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// With the caller's environment, which says where packages come from.
async fn shell(folder: &Path, script: &str) -> String {
    let mut bash = Command::new("bash");
    bash.args(["-ec", script]).env("ROOT", root());
    stdout_of(bash.current_dir(folder)).await
}

/// What `make dist` writes, but from the debug build, and the address at which it is served.
async fn served_release() -> (TempDir, String) {
    let dist = TempDir::new().unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let folder = dist.path().to_owned();
    let file = async move |UrlPath(name): UrlPath<String>| {
        std::fs::read(folder.join(name)).map_err(|_| StatusCode::NOT_FOUND)
    };
    tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/{name}", get(file))).into_future(),
    );
    // A debug build that is under test must not be made again with the address.
    let pack = format!(
        "$ROOT/sdk-gen/dist.sh binaries target/debug $PWD; make -C $ROOT -o debug-build packages DIST=$PWD RELEASE_URL={url} MAKE='make -o debug-build'"
    );
    shell(dist.path(), &pack).await;
    let verified = shell(dist.path(), "shasum --check SHA256SUMS").await;
    assert_eq!(verified.matches("OK").count(), 10);
    (dist, url)
}

/// The command that docs/install.md gives for a language's library.
fn documented_install(language: &str, dist: &Path) -> String {
    let page = std::fs::read_to_string(root().join("docs/install.md")).unwrap();
    let row = page
        .lines()
        .find(|line| line.starts_with('|') && line.contains(&format!("vm-and-tpu-{language})")));
    let cell = row.unwrap().split('|').nth(2).unwrap();
    cell.split('`')
        .nth(1)
        .unwrap_or("true")
        .replace("DIST", dist.to_str().unwrap())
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
async fn the_examples_run_with_the_checkouts_libraries() {
    for language in ["ts", "py", "jsonnet", "yaml"] {
        let cloud = emulator().await;
        let mut stack = Stack::on(&cloud, &format!("examples/vm-and-tpu-{language}")).await;
        shell(&stack.program(), "cp -R $ROOT/target/sdk/jsonnet vendor").await;
        stack.put_on_path(&root().join(".tools/python/bin"));
        stack.environment.insert(
            "PYTHONPATH".into(),
            root().join("target/python-path").display().to_string(),
        );
        let outputs = up_and_destroy(&stack, &cloud).await;
        if language == "jsonnet" {
            assert_says!(outputs["builderId"], "/instances/builder");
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

#[tokio::test]
#[ignore = "installs packages in six languages: see `make test-slow`"]
async fn slow_each_sdk_of_the_release_fetches_its_plugin_and_runs() {
    let (release, url) = served_release().await;
    for (language, before, after) in [
        (
            "ts",
            "echo '{}' >package.json; npm install @pulumi/pulumi@3.248.0",
            "",
        ),
        (
            "py",
            "python3 -m venv venv; . venv/bin/activate; pip install pulumi==3.272.0",
            "",
        ),
        // The programs run with no way out, so what they need is fetched first.
        ("go", "", "go build -o /dev/null"),
        (
            "java",
            "",
            "mvn -q -B compile exec:help dependency:tree; mvn -q -B exec:java -DmainClass=com.pulumi.bootstrap.internal.Main -DmainArgs=packages",
        ),
        ("jsonnet", "", ""),
        ("yaml", "", ""),
    ] {
        if std::env::var("CASE").is_ok_and(|chosen| !chosen.contains(language)) {
            continue;
        }
        let cloud = emulator().await;
        let mut stack = Stack::bare(
            &format!("examples/vm-and-tpu-{language}"),
            Stack::environment(&cloud),
        )
        .await;
        shell(
            &stack.program(),
            &[before, &documented_install(language, release.path()), after].join("\n"),
        )
        .await;
        stack.put_on_path(&stack.program().join("venv/bin"));
        for name in ["HOME", "JAVA_HOME", "GOFLAGS", "GOPATH", "GOCACHE"] {
            stack
                .environment
                .extend(std::env::var(name).map(|value| (name.into(), value)));
        }
        if ["jsonnet", "yaml"].contains(&language) {
            stack
                .run(&[
                    "plugin", "install", "resource", "gce", VERSION, "--server", &url,
                ])
                .await;
        } else {
            stack
                .environment
                .remove("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION");
        }
        let outputs = up_and_destroy(&stack, &cloud).await;
        if !["ts", "yaml"].contains(&language) {
            assert_says!(outputs["builderId"], "/instances/builder");
        }
        if ["go", "java"].contains(&language) {
            assert_eq!(outputs["builderName"], "builder");
        }
    }
}

#[tokio::test]
#[ignore = "needs `make dist-linux` and qemu: see `make test-slow`"]
async fn slow_the_linux_archives_run_and_need_no_new_glibc() {
    for (machine, start) in [
        ("amd64", ""),
        ("arm64", "qemu-aarch64-static -L /usr/aarch64-linux-gnu"),
    ] {
        let cloud = emulator().await;
        let mut stack = Stack::bare("examples/vm-and-tpu-yaml", Stack::environment(&cloud)).await;
        let script = format!(
            "mkdir bin; for archive in $ROOT/target/dist/*-linux-{machine}.tar.gz; do tar -xzf $archive; done
            echo '#!/bin/sh\nexec {start} '$PWD'/pulumi-resource-gce \"$@\"' >bin/pulumi-resource-gce; chmod +x bin/*
            readelf -V pulumi-resource-gce gce-emulator | grep -o 'GLIBC_2.[0-9]*' | cut -d. -f2 | sort -n | tail -1"
        );
        let newest: u32 = shell(stack.folder.path(), &script)
            .await
            .trim()
            .parse()
            .unwrap();
        assert!(newest <= 28, "{machine} needs glibc 2.{newest}");
        stack.put_on_path(&stack.folder.path().join("bin"));
        up_and_destroy(&stack, &cloud).await;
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

#[tokio::test]
async fn the_program_on_the_registrys_page_runs() {
    let page = std::fs::read_to_string(root().join("docs/_index.md")).unwrap();
    let program = page.split("```").nth(1).unwrap().trim_start_matches("yaml");
    let program: Json = serde_norway::from_str(program).unwrap();
    let cloud = emulator().await;
    Stack::in_yaml(&cloud)
        .await
        .deploy(&program["resources"])
        .await;
    assert_eq!(cloud.writes().await, ["instances.insert"]);
}
