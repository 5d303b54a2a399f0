//! The serial console, on which the guest agent reports the startup script. No script is run.

use serde_json::{Value, json};

use super::is_running;
use crate::call::Call;
use crate::error::{Error, Result, ensure, valid};
use crate::faults::{Fault, Script};
use crate::json::Fields;
use crate::state::time::{self, seconds};
use crate::state::{Cloud, path};

/// Notes the boot, if this successful operation booted a VM.
pub fn after_operation(cloud: &mut Cloud, call: &Call, target: &str) {
    if call.route.id == "compute.instances.insert" {
        super::power::leave_queue(cloud, target);
    }
    let may_boot = [
        "insert",
        "start",
        "startWithEncryptionKey",
        "reset",
        "update",
    ]
    .contains(&call.action());
    let vm = (may_boot && path::collection(target) == "instances").then(|| cloud.store.get(target));
    let Some(mut vm) = vm.flatten().filter(is_running) else {
        return;
    };
    let restarted = vm["lastStartTimestamp"] == cloud.timestamp();
    if !(restarted || matches!(call.action(), "insert" | "reset")) {
        return;
    }
    let keys = ["startup-script", "startup-script-url"];
    let key = vm["metadata"]
        .list("items")
        .iter()
        .map(|it| it.text("key"))
        .find(|it| keys.contains(it));
    let scripted = |fault: &Fault| key.is_some() && matches!(fault, Fault::StartupScript(_));
    let script = match cloud.faults.fire(call.route.id, scripted) {
        Some(Fault::StartupScript(script)) => script,
        _ => Script::default(),
    };
    let ends = time::after(cloud.now, seconds(script.seconds)).timestamp_millis();
    vm["_boot"] = json!({"key": key, "script": script, "ends": ends});
    cloud.store.put(target, vm);
}

fn console(cloud: &Cloud, vm: &Value) -> String {
    let boot = &vm["_boot"];
    let script: Script = serde_json::from_value(boot["script"].clone()).unwrap_or_default();
    let (key, status) = (boot.text("key"), script.exit_status);
    let mut lines = vec!["Starting startup scripts (version 20250116.00).".to_owned()];
    if key.is_empty() {
        lines.push("No startup scripts to run.".to_owned());
    } else {
        lines.push(format!("Found {key} in metadata."));
        lines.extend(script.output.iter().map(|line| format!("{key}: {line}")));
        if boot.int("ends") <= Some(cloud.now.timestamp_millis()) {
            lines.push(match status {
                _ if script.old_agent => format!("{key}: Return code {status}."),
                0 => format!("{key} exit status 0"),
                _ => format!("Script \"{key}\" failed with error: exit status {status}"),
            });
            lines.push("Finished running startup scripts.".to_owned());
        }
    }
    let source = if script.old_agent {
        "startup-script: INFO"
    } else {
        "google_metadata_script_runner[857]:"
    };
    lines
        .iter()
        .map(|line| format!("{} {source} {line}\r\n", vm.text("name")))
        .collect()
}

pub fn output(cloud: &mut Cloud, call: &Call) -> Result<Value> {
    let vm = cloud.get_ready(&call.resource)?;
    ensure!(is_running(&vm), Error::not_ready(&call.resource));
    let port = call.parameter("port").parse().unwrap_or(1);
    valid!(
        (1..=4).contains(&port),
        "port",
        port,
        "Must be from 1 to 4."
    );
    let all = if port == 1 {
        console(cloud, &vm)
    } else {
        String::new()
    };
    let (asked, length) = (
        call.parameter("start").parse::<i64>().unwrap_or(0),
        all.len() as i64,
    );
    // A negative start counts from the end.
    let start = if asked < 0 {
        length.saturating_add(asked)
    } else {
        asked
    }
    .clamp(0, length);
    Ok(json!({
        "kind": "compute#serialPortOutput",
        "contents": String::from_utf8_lossy(&all.as_bytes()[start as usize..]),
        "start": start.to_string(),
        "next": length.to_string(),
        "selfLink": path::link(&call.path),
    }))
}
