use std::process::Stdio;
use std::time::Duration;

use gce_tests::*;
use tokio::process::Command;

use crate::stack::{Stack, emulator, provider_binary};
use crate::yaml::*;

const INSERT: &str = "compute.instances.insert";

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
async fn after_ctrl_c_or_a_kill_the_next_up_on_a_new_machine_ends_with_one_running_vm() {
    for (signal, name) in [
        ("-INT", Json::Null),
        ("-KILL", Json::Null),
        ("-KILL", json!("vm")),
    ] {
        let cloud = emulator().await;
        let stack = Stack::in_yaml(&cloud).await;
        let program = |machine_type: &str| json!({ "web": vm(json!({ "name": name, "machineType": machine_type, "allowStoppingForUpdate": true })) });
        for (machine_type, method) in [
            ("e2-small", INSERT),
            ("e2-medium", "compute.instances.stop"),
        ] {
            stack.write(&program(machine_type));
            interrupt(&stack, &cloud, method, signal).await;
            cloud.change_machine();
            cloud.forget_operations().await;
            stack.deploy(&program(machine_type)).await;
            let all = cloud.get(VMS).await["items"].take();
            assert_eq!(all.as_array().unwrap().len(), 1, "{signal}");
            assert_says!(
                all,
                format!("machineTypes/{machine_type}"),
                "\"status\":\"RUNNING\""
            );
            assert!(!cloud.is_marked(VMS).await);
        }
        stack.assert_settled().await;
    }
}

/// With no checkpoints, the stack is as it would be after a kill between the VM's answer and its checkpoint.
#[tokio::test]
async fn a_vm_that_the_killed_engine_had_not_recorded_is_not_made_twice() {
    let cloud = emulator().await;
    let mut stack = Stack::in_yaml(&cloud).await;
    let program = json!({ "web": vm(json!({ "name": null })), "login": grant("${web.name}") });
    stack.write(&program);
    for variable in ["PULUMI_EXPERIMENTAL", "PULUMI_SKIP_CHECKPOINTS"] {
        stack.environment.insert(variable.into(), "true".into());
    }
    interrupt(&stack, &cloud, "compute.instances.getIamPolicy", "-KILL").await;
    stack.environment.remove("PULUMI_SKIP_CHECKPOINTS");
    assert_says!(stack.deploy(&program).await.text, "taking over the VM web-");
    assert_eq!(cloud.names(VMS).await.len(), 1);
}

#[tokio::test]
async fn a_destroy_after_a_kill_names_the_vm_that_is_left() {
    let cloud = emulator().await;
    let stack = Stack::in_yaml(&cloud).await;
    let mut program = json!({ "ip": resource("Address", json!({})) });
    stack.deploy(&program).await;
    program["web"] = vm(json!({ "name": null }));
    stack.write(&program);
    interrupt(&stack, &cloud, INSERT, "-KILL").await;
    cloud.change_machine();
    let left = cloud.names(VMS).await.remove(0);
    assert_says!(
        stack.destroy().await.text,
        format!("instances/{left}, and the stack does not hold it")
    );
    stack.deploy(&program).await;
    assert!(stack.destroy().await.succeeded);
    assert_eq!(cloud.names(VMS).await, [""; 0]);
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
