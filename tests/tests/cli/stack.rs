//! A Pulumi stack in a folder of its own, with the provider installed as a user would install it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use gce_tests::*;
use tempfile::TempDir;
use tokio::process::Command;

pub struct Stack {
    pub folder: TempDir,
    pub environment: BTreeMap<String, String>,
}

pub struct Outcome {
    pub succeeded: bool,
    pub stdout: String,
    /// Both streams.
    pub text: String,
}

pub async fn emulator() -> Cloud {
    Cloud::with_operation_time(Duration::ZERO).await
}

impl Stack {
    pub async fn on(cloud: &Cloud, program: &str) -> Stack {
        Stack::new(program, Stack::environment(cloud)).await
    }

    pub fn environment(cloud: &Cloud) -> BTreeMap<String, String> {
        let mut environment = BTreeMap::from_iter(cloud.environment.borrow().clone());
        environment.insert("GOOGLE_PROJECT".into(), PROJECT.into());
        environment.insert("NO_PROXY".into(), "127.0.0.1,localhost".into());
        environment
    }

    /// With the checkout's plugin and Node packages.
    pub async fn new(program: &str, environment: BTreeMap<String, String>) -> Stack {
        let stack = Stack::bare(program, environment).await;
        std::os::unix::fs::symlink(
            root().join("node_modules"),
            stack.program().join("node_modules"),
        )
        .unwrap();
        stack
            .install_plugin("gce", env!("CARGO_PKG_VERSION"), &provider_binary())
            .await;
        stack
    }

    /// `program` is a folder of the checkout.
    pub async fn bare(program: &str, environment: BTreeMap<String, String>) -> Stack {
        let stack = Stack::empty(environment);
        let mut copy = Command::new("cp");
        copy.arg("-R")
            .arg(root().join(program).join("."))
            .arg(stack.program());
        assert!(copy.status().await.unwrap().success());
        stack.run(&["stack", "init", "dev"]).await;
        stack
    }

    /// With no program yet.
    pub fn empty(mut environment: BTreeMap<String, String>) -> Stack {
        let folder = TempDir::new().unwrap();
        let path = folder.path().display().to_string();
        let tools = root().join(".tools/bin").display().to_string();
        environment
            .entry("PULUMI_HOME".into())
            .or_insert(format!("{path}/home"));
        let settings = [
            (
                "PATH",
                format!("{tools}:{}", std::env::var("PATH").unwrap()),
            ),
            ("PULUMI_BACKEND_URL", format!("file://{path}")),
            ("PULUMI_CONFIG_PASSPHRASE", "test".into()),
            ("PULUMI_SKIP_UPDATE_CHECK", "true".into()),
            ("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true".into()),
            // The CLI lives for a second, so collecting its garbage is wasted time.
            ("GOGC", "400".into()),
            // `make lint` checks the types, once.
            ("PULUMI_NODEJS_TRANSPILE_ONLY", "true".into()),
        ];
        environment.extend(settings.map(|(name, value)| (name.into(), value)));
        let stack = Stack {
            folder,
            environment,
        };

        std::fs::create_dir(stack.program()).unwrap();
        stack
    }

    pub async fn install_plugin(&self, name: &str, version: &str, file: &Path) {
        self.run(&[
            "plugin",
            "install",
            "resource",
            name,
            version,
            "--file",
            file.to_str().unwrap(),
        ])
        .await;
    }

    pub fn put_on_path(&mut self, folder: &Path) {
        let path = self.environment.get_mut("PATH").unwrap();
        *path = format!("{}:{path}", folder.display());
    }

    pub fn program(&self) -> PathBuf {
        self.folder.path().join("program")
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(root().join(".tools/bin/pulumi"));
        command
            .args(arguments)
            .arg("--non-interactive")
            .current_dir(self.program());
        command.env_clear().envs(&self.environment);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub async fn attempt(&self, arguments: &[&str]) -> Outcome {
        let output = self.command(arguments).output().await.unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        Outcome {
            succeeded: output.status.success(),
            text: format!("{stdout}{}", String::from_utf8_lossy(&output.stderr)),
            stdout,
        }
    }

    pub async fn run(&self, arguments: &[&str]) -> Outcome {
        let outcome = self.attempt(arguments).await;
        assert!(
            outcome.succeeded,
            "pulumi {}:\n{}",
            arguments.join(" "),
            outcome.text
        );
        outcome
    }

    pub async fn configure(&self, settings: &[&str]) {
        let pairs = settings.iter().flat_map(|setting| ["--plaintext", setting]);
        self.run(
            &["config", "set-all"]
                .into_iter()
                .chain(pairs)
                .collect::<Vec<_>>(),
        )
        .await;
    }

    /// Runs `up`, and returns the stack's outputs.
    pub async fn up(&self) -> Json {
        self.run(&["up", "--yes", "--skip-preview"]).await;
        serde_json::from_str(&self.run(&["stack", "output", "--json"]).await.stdout).unwrap()
    }

    /// What a preview plans for the resources of this provider: `replace Journey_VM`.
    pub async fn planned(&self) -> Vec<String> {
        let preview: Json =
            serde_json::from_str(&self.run(&["preview", "--json"]).await.stdout).unwrap();
        let steps = preview["steps"].as_array().into_iter().flatten();
        let mut planned: Vec<String> = steps
            .map(|step| (step["op"].as_str().unwrap(), step["urn"].as_str().unwrap()))
            .filter(|(op, urn)| {
                urn.contains("::gce:") && ["create", "update", "replace", "delete"].contains(op)
            })
            .map(|(op, urn)| format!("{op} {}", urn.rsplit("::").next().unwrap()))
            .collect();
        planned.sort();
        planned
    }

    pub async fn assert_settled(&self) {
        self.run(&["refresh", "--yes", "--skip-preview", "--expect-no-changes"])
            .await;
        assert_eq!(self.planned().await, [""; 0]);
    }

    pub async fn destroy(&self) -> Outcome {
        self.attempt(&["destroy", "--yes", "--skip-preview"]).await
    }
}

/// Runs a command that must succeed.
pub async fn stdout_of(command: &mut Command) -> String {
    let output = command.output().await.unwrap();
    assert!(
        output.status.success(),
        "{:?}:\n{}{}",
        Vec::from_iter(command.as_std().get_args()),
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

pub fn provider_binary() -> PathBuf {
    let test_binary = std::env::current_exe().unwrap();
    test_binary
        .ancestors()
        .nth(2)
        .unwrap()
        .join("pulumi-resource-gce")
}
