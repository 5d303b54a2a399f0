//! Random histories of one stack. After each run, nothing is gone unless the preview showed it, and all that the
//! program declares is in force. `SEED`, `HISTORIES` and `STEPS` make a longer run.

use std::collections::BTreeMap;

use gce_tests::*;

use crate::stack::{Stack, emulator};
use crate::yaml::*;

const ADDRESSES: &str = "regions/us-central1/addresses";
const VM: &str = "zones/us-central1-a/instances/vm";

/// Each number counts the edits of one thing.
#[derive(Default)]
struct Edits {
    metadata: u32,
    script: u32,
    disk_name: u32,
    disk_description: u32,
    disk_origin: u32,
    address_description: u32,
    attachment: u32,
    grant_name: u32,
    grant_form: u32,
    vm_name: u32,
    /// The `import` option, for one run.
    imports: bool,
}

impl Edits {
    fn disk(&self) -> String {
        format!("data{}", self.disk_name)
    }

    fn program(&self) -> Json {
        let name = format!("vm{}", self.vm_name);
        let mut host = vm(json!({
            "metadata.edit": self.metadata.to_string(),
            "tags": [format!("t{}", self.metadata)],
            "metadataStartupScript": format!("echo {}", self.script),
            "networkInterfaces[0].accessConfigs": [{ "natIp": "${ip.address}" }],
            "attachedDisks": self.attachment.is_multiple_of(3).then(|| json!([{ "source": "${data.selfLink}" }])),
        }));
        if self.imports {
            host["options"]["import"] = "vm".into();
        }
        let mut disk = json!({ "name": self.disk(), "size": 20, "description": format!("v{}", self.disk_description) });
        if self.disk_origin == 0 {
            disk["image"] = "debian-cloud/debian-12".into();
        }
        let mut login = grant("vm");
        login["options"]["dependsOn"] = json!([format!("${{{name}}}")]);
        if self.grant_form % 2 == 1 {
            let binding = json!({ "instanceName": format!("${{{name}.name}}"), "role": "roles/compute.osLogin", "members": [ADA] });
            login = resource("InstanceIAMBinding", binding);
        }
        let link = format!("${{{name}.selfLink}}");
        let mut program = json!({
            "data": resource("Disk", disk),
            "ip": resource("Address", json!({ "name": "ip", "description": format!("v{}", self.address_description) })),
            "group": resource("InstanceGroup", json!({ "name": "group", "instances": [link] })),
            format!("login{}", self.grant_name): login,
            &name: host,
        });
        if self.attachment % 3 == 1 {
            program["mount"] = resource(
                "AttachedDisk",
                json!({ "instance": link, "disk": "${data.selfLink}" }),
            );
        }
        program
    }
}

/// What must be in a preview for a thing to go.
#[derive(Debug)]
enum Excuse {
    /// It is someone else's.
    None,
    /// The delete of the resource whose id ends so.
    Delete(String),
    /// The VM's delete, or an update of a VM whose recorded state has this text.
    Shown(String),
}

async fn holdings(cloud: &Cloud) -> BTreeMap<String, Excuse> {
    let mut held = BTreeMap::new();
    for collection in [VMS, DISKS, ADDRESSES] {
        for item in cloud.get(collection).await["items"]
            .as_array()
            .into_iter()
            .flatten()
        {
            let excuse = match item["name"].as_str().unwrap() {
                _ if item["description"] == "theirs" => Excuse::None,
                "vm" => Excuse::Delete(VM.into()),
                name => Excuse::Delete(format!("{collection}/{name}")),
            };
            held.insert(format!("{} {}", item["selfLink"], item["id"]), excuse);
        }
    }
    let entries = cloud.get(VM).await.to_string() + &policy(cloud).await;
    for entry in entries.split('"').filter(|text| text.contains("foreign-")) {
        held.insert(entry.into(), Excuse::Shown(format!("\"{entry}\"")));
    }
    held
}

fn excuses(preview: &Json, excuse: &Excuse) -> bool {
    let steps = || preview["steps"].as_array().into_iter().flatten();
    let does = |ops: &[&str], link: &str, step: &Json| {
        let id = step["oldState"]["id"]
            .as_str()
            .or(step["newState"]["id"].as_str());
        ops.contains(&step["op"].as_str().unwrap()) && id.is_some_and(|id| id.ends_with(link))
    };
    let deletes = |link: &str| {
        steps().any(|step| does(&["delete", "replace", "delete-replaced"], link, step))
    };
    match excuse {
        Excuse::None => false,
        Excuse::Delete(link) => deletes(link),
        Excuse::Shown(text) => {
            deletes(VM)
                || steps().any(|step| {
                    does(&["update"], VM, step) && step["oldState"].to_string().contains(text)
                })
        }
    }
}

async fn write_as_another(cloud: &Cloud, mark: &str) {
    let mut vm = cloud.get(VM).await;
    let by_hand = async |method: &str, body: Json| {
        cloud.by_hand("POST", &format!("{VM}/{method}"), body).await
    };
    let key = json!({ "key": format!("foreign-key-{mark}"), "value": "x" });
    vm["metadata"]["items"].as_array_mut().unwrap().push(key);
    by_hand("setMetadata", vm["metadata"].take()).await;
    vm["tags"]["items"]
        .as_array_mut()
        .unwrap()
        .push(format!("foreign-tag-{mark}").into());
    by_hand("setTags", vm["tags"].take()).await;
    let mut policy = cloud.get(&format!("{VM}/getIamPolicy")).await;
    let mut bindings = policy["bindings"].as_array().cloned().unwrap_or_default();
    bindings.push(
        json!({ "role": "roles/viewer", "members": [format!("user:foreign-{mark}@example.com")] }),
    );
    policy["bindings"] = bindings.into();
    by_hand("setIamPolicy", json!({ "policy": policy })).await;
    cloud
        .add_disk(
            &format!("theirs-{mark}"),
            json!({ "description": "theirs" }),
        )
        .await;
    by_hand(
        "attachDisk",
        json!({ "source": format!("{DISKS}/theirs-{mark}"), "autoDelete": true }),
    )
    .await;
}

async fn make_namesake(cloud: &Cloud, name: &str) {
    for disk in cloud.get(VM).await["disks"].as_array().unwrap() {
        if disk["source"].as_str().unwrap().ends_with(name) {
            let detach = format!(
                "{VM}/detachDisk?deviceName={}",
                disk["deviceName"].as_str().unwrap()
            );
            cloud.by_hand("POST", &detach, Json::Null).await;
        }
    }
    cloud
        .by_hand("DELETE", &format!("{DISKS}/{name}"), Json::Null)
        .await;
    cloud
        .add_disk(name, json!({ "description": "theirs" }))
        .await;
}

async fn assert_in_force(cloud: &Cloud, edits: &Edits) {
    let vm = cloud.get(VM).await;
    assert_says!(policy(cloud).await, ADA);
    assert_eq!(
        cloud
            .members(&format!("zones/{ZONE}/instanceGroups/group"))
            .await
            .len(),
        1
    );
    let address = &cloud.get(&format!("{ADDRESSES}/ip")).await["address"];
    assert_eq!(
        &vm["networkInterfaces"][0]["accessConfigs"][0]["natIP"],
        address
    );
    let disk = cloud.get(&format!("{DISKS}/{}", edits.disk())).await;
    assert_eq!(
        disk["users"].is_array(),
        edits.attachment % 3 != 2,
        "{disk}"
    );
}

async fn play(seed: u64, steps: u64) {
    let (cloud, mut dice) = (emulator().await, fastrand::Rng::with_seed(seed));
    let (stack, mut edits) = (Stack::in_yaml(&cloud).await, Edits::default());
    stack.deploy(&edits.program()).await;
    for step in 0..steps {
        let (mut flags, mut forced) = (vec![], None);
        let has_just_imported = std::mem::take(&mut edits.imports);
        let moves = [dice.u8(..15), dice.u8(..15)];
        println!("seed {seed}, step {step}: {moves:?}");
        // The engine refuses to replace a resource that has the `import` option.
        let imports = moves.iter().any(|it| [9, 10].contains(it));
        for (index, chosen) in moves.into_iter().enumerate() {
            match chosen {
                0 => edits.metadata += 1,
                1 if !imports => edits.script += 1,
                2 => edits.disk_description += 1,
                3 => edits.disk_origin += 1,
                4 => edits.address_description += 1,
                // The engine records the program's `attachedDisks` only in the run after an import.
                5 if (imports || has_just_imported) && edits.attachment.is_multiple_of(3) => {}
                5 => edits.attachment += 1 + (step % 2) as u32,
                6 => edits.grant_name += 1,
                7 => edits.grant_form += 1,
                8 => flags.push("--refresh"),
                9 => edits.imports = true,
                10 => (edits.imports, edits.vm_name) = (true, edits.vm_name + 1),
                11 if !imports => forced = dice.choice(["vm", "login", "data", "ip"]),
                12 if index == 0 => {
                    make_namesake(&cloud, &edits.disk()).await;
                    edits.disk_name += 1;
                }
                _ => {
                    write_as_another(&cloud, &format!("{step}-{index}")).await;
                    edits.metadata += 1;
                }
            }
        }
        let mut program = edits.program();
        let target = program
            .as_object()
            .unwrap()
            .keys()
            .find(|name| forced.is_some_and(|it| name.starts_with(it)))
            .cloned();
        let pattern = target.as_ref().map(|name| format!("**::{name}"));
        if let Some((name, pattern)) = target.as_ref().zip(pattern.as_ref()) {
            program[name]["options"]["deleteBeforeReplace"] = (forced != Some("login")).into();
            flags.extend(["--replace", pattern]);
        }
        stack.write(&program);
        let before = holdings(&cloud).await;
        let preview = stack
            .run(&[&["preview", "--json"], &flags[..]].concat())
            .await;
        let preview: Json = serde_json::from_str(&preview.stdout).unwrap();
        stack
            .run(&[&["up", "--yes", "--skip-preview"], &flags[..]].concat())
            .await;
        let after = holdings(&cloud).await;
        for (thing, excuse) in before
            .iter()
            .filter(|(thing, _)| !after.contains_key(*thing))
        {
            let is_imported = edits.imports && thing.contains("/vm\"");
            assert!(
                !is_imported && excuses(&preview, excuse),
                "{thing} is gone: {preview:#}"
            );
        }
        assert_in_force(&cloud, &edits).await;
    }
    let mut theirs = holdings(&cloud).await;
    theirs.retain(|_, excuse| matches!(excuse, Excuse::None));
    stack.run(&["destroy", "--yes", "--skip-preview"]).await;
    assert_eq!(
        Vec::from_iter(holdings(&cloud).await.keys()),
        Vec::from_iter(theirs.keys())
    );
}

#[tokio::test]
async fn nothing_is_gone_that_no_preview_showed() {
    let setting =
        |name: &str, usual: u64| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let first = setting("SEED", 1);
    for seed in first..first + setting("HISTORIES", 1) {
        play(seed, setting("STEPS", 8)).await;
    }
}
