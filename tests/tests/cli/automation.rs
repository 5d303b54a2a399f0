//! An inline program under the Automation API, in both roles.

use gce_tests::*;
use tokio::process::Command;

use crate::migrating::in_place_of_the_peer;
use crate::stack::{Stack, emulator, stdout_of};

const EXAMPLE: &str = "examples/automation-ts";

#[tokio::test]
async fn an_inline_program_runs_as_gce_and_as_gcp() {
    for package in ["pulumi-gce", "@pulumi/gcp"] {
        let cloud = emulator().await;
        let stack = match package {
            "pulumi-gce" => Stack::on(&cloud, EXAMPLE).await,
            _ => in_place_of_the_peer(&cloud, EXAMPLE).await,
        };
        let file = stack.program().join("index.ts");
        let code = std::fs::read_to_string(&file).unwrap();
        std::fs::write(&file, code.replace("pulumi-gce", package)).unwrap();
        let run = "eval(require('typescript').transpile(fs.readFileSync('index.ts', 'utf8'), { target: 'es2022', module: 'commonjs' }))";
        let mut node = Command::new("node");
        node.args(["-e", run])
            .current_dir(stack.program())
            .env_clear()
            .envs(&stack.environment);

        assert_says!(stdout_of(&mut node).await, "/instances/worker-");
        assert_eq!(
            cloud.writes().await,
            ["instances.insert", "instances.delete"]
        );
    }
}
