use std::process::Stdio;
use std::time::Duration;

use gce_tests::*;
use tokio::process::Command;

use crate::stack::{Stack, emulator, provider_binary};

/// Sends the CLI a signal while the emulator holds back its answer to `method`.
pub async fn interrupt(stack: &Stack, cloud: &Cloud, method: &str, signal: &str) {
    cloud
        .fault(json!({ "method": method, "kind": "hangAfter" }))
        .await;
    let mut up = stack
        .command(&["up", "--yes", "--skip-preview"])
        .process_group(0)
        .spawn()
        .unwrap();
    while !cloud.has_fault_fired().await {
        assert!(up.try_wait().unwrap().is_none(), "the run ended by itself");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    let pid = up.id().unwrap().to_string();
    assert!(
        Command::new("kill")
            .args([signal, &pid])
            .status()
            .await
            .unwrap()
            .success()
    );
    assert!(!up.wait().await.unwrap().success());
    // The provider holds its entry until it notices that the engine is gone.
    while cloud
        .journal()
        .iter()
        .any(|entry| std::fs::File::open(entry).is_ok_and(|file| file.try_lock().is_err()))
    {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    cloud.clear_faults().await;
    // A killed CLI leaves its lock on the stack.
    stack.attempt(&["cancel", "--yes"]).await;
}

#[tokio::test]
async fn after_ctrl_c_or_a_kill_the_next_up_ends_with_one_running_vm() {
    for signal in ["-INT", "-KILL"] {
        let cloud = emulator().await;
        let stack = Stack::on(&cloud, "tests/programs/minimal").await;
        interrupt(&stack, &cloud, "compute.instances.insert", signal).await;
        stack.up().await;
        assert_eq!(
            cloud.names(&format!("zones/{ZONE}/instances")).await.len(),
            1,
            "{signal}"
        );

        stack.configure(&["machineType=e2-medium"]).await;
        interrupt(&stack, &cloud, "compute.instances.setMachineType", signal).await;
        stack.run(&["refresh", "--yes", "--skip-preview"]).await;
        let vm = cloud.get(stack.up().await["id"].as_str().unwrap()).await;
        assert_says!(vm, "machineTypes/e2-medium", "\"status\":\"RUNNING\"");
        stack.assert_settled().await;
    }
}

#[tokio::test]
async fn the_provider_exits_when_the_engine_is_gone() {
    // Bound, so that nothing else can have the port, but not listening.
    let engine = tokio::net::TcpSocket::new_v4().unwrap();
    engine.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let mut provider = Command::new(provider_binary());
    provider.args([
        "--logtostderr",
        "-v=3",
        &engine.local_addr().unwrap().to_string(),
    ]);
    let output = provider.stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(Duration::from_secs(60), output)
        .await
        .unwrap()
        .unwrap();
    assert!(
        String::from_utf8(output.stdout)
            .unwrap()
            .trim()
            .parse::<u16>()
            .is_ok()
    );
    assert_eq!(output.status.code(), Some(1));
}
