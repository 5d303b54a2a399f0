//! Real stacks of pulumi-gcp 6 and 7, with the calls that the engine made for them.

use std::collections::BTreeMap;

use gce_tests::*;
use pulumi_gce::Role;
use pulumi_provider::Value;
use pulumi_provider::protobuf::{decode, encode};
use pulumi_provider::rpc;

/// The stacks' only secrets are empty keys, which we cannot decrypt.
fn tree(json: &Json) -> Value {
    fn reveal(json: &mut Json) {
        match json {
            Json::Object(entries) if entries.contains_key("ciphertext") => {
                drop(entries.insert("value".into(), "".into()))
            }
            Json::Object(entries) => entries.values_mut().for_each(reveal),
            Json::Array(items) => items.iter_mut().for_each(reveal),
            _ => {}
        }
    }
    let mut json = json.clone();
    reveal(&mut json);
    decode(Some(encode(&json.into())))
}

/// Stored inputs, less what pulumi-gcp filled in.
fn as_written(inputs: &Json) -> Json {
    let is_added = |name: &String| {
        name == "__defaults"
            || inputs["__defaults"]
                .as_array()
                .is_some_and(|added| added.contains(&json!(name)))
    };
    match inputs {
        Json::Object(entries) => entries
            .iter()
            .filter(|(name, _)| !is_added(name))
            .map(|(name, value)| (name, as_written(value)))
            .collect(),
        Json::Array(items) => items.iter().map(as_written).collect(),
        _ => inputs.clone(),
    }
}

fn is_served(token: &str) -> bool {
    token
        .strip_prefix("gcp:")
        .and_then(pulumi_gce::resources::kind_of)
        .is_some()
}

struct Recording {
    resources: Vec<Json>,
    /// Each request to the provider, with its method's name.
    calls: Vec<(String, Json)>,
}

fn recordings() -> BTreeMap<String, Recording> {
    let stacks = super::recordings()
        .join("pulumi-gcp")
        .read_dir()
        .unwrap()
        .flat_map(|stack| stack.unwrap().path().read_dir());
    let recordings = stacks.flatten().map(|version| {
        let folder = version.unwrap().path();
        let read = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap();
        let stack: Json = serde_json::from_str(&read("stack.json")).unwrap();
        let calls = (read("grpc.json")
            .lines()
            .map(|line| serde_json::from_str::<Json>(line).unwrap()))
        .filter_map(|call| {
            Some((
                call["method"]
                    .as_str()?
                    .strip_prefix("/pulumirpc.ResourceProvider/")?
                    .into(),
                call["request"].clone(),
            ))
        })
        .collect();
        let resources = stack["deployment"]["resources"].as_array().unwrap().clone();
        (folder.display().to_string(), Recording { resources, calls })
    });
    recordings.collect()
}

/// Each recorded Diff of a served resource, and each stored resource against its own program, plans nothing.
async fn replay(recording: &Recording, role: Role, copies_config: bool) -> usize {
    let cloud = Cloud::start().await;
    cloud.role.set(role);
    let served: Vec<&Json> = recording
        .resources
        .iter()
        .filter(|it| is_served(it["type"].as_str().unwrap()))
        .collect();
    for stored in &served {
        let urn = stored["urn"].as_str().unwrap();
        let provider = recording.resources.iter().find(|it| {
            stored["provider"]
                .as_str()
                .unwrap()
                .starts_with(&format!("{}::", it["urn"].as_str().unwrap()))
        });
        let old_config = tree(&provider.unwrap()["inputs"]);
        *cloud.config.borrow_mut() = if copies_config {
            old_config.clone()
        } else {
            json!({}).into()
        };
        let mut run = Run::start(&cloud).await.unwrap();
        let news = Some(encode(&cloud.config.borrow()));
        let moving = rpc::DiffRequest {
            old_inputs: Some(encode(&old_config)),
            news,
            ..Default::default()
        };
        assert_eq!(
            run.client
                .diff_config(moving)
                .await
                .unwrap()
                .get_ref()
                .replaces
                .len(),
            0
        );
        assert_eq!(
            cloud.take_log().contains("gcp:project to gce:project"),
            !copies_config
        );

        let own = urn.splitn(3, "::").last().unwrap();
        let about = |method: &'static str| {
            recording
                .calls
                .iter()
                .filter(move |(name, call)| {
                    name == method && call["urn"].as_str().is_some_and(|it| it.ends_with(own))
                })
                .map(|(_, call)| call)
        };
        let token = stored["type"]
            .as_str()
            .unwrap()
            .replacen("gcp", role.name(), 1);
        let program = Program {
            token: token.leak(),
            inputs: tree(&about("Check").next_back().unwrap()["news"]),
        };
        let diffs = about("Diff").map(|call| {
            (
                &call["id"],
                &call["oldInputs"],
                &call["olds"],
                program.clone(),
            )
        });
        // A stack was not always saved by the run whose calls were recorded.
        let own_program = Program {
            inputs: tree(&as_written(&stored["inputs"])),
            ..program.clone()
        };
        for (id, inputs, state, program) in diffs.chain([(
            &stored["id"],
            &stored["inputs"],
            &stored["outputs"],
            own_program,
        )]) {
            let mut resource = Resource::new(
                cloud.clone(),
                urn.rsplit("::").next().unwrap(),
                program.clone(),
            );
            (
                resource.stored.id,
                resource.stored.inputs,
                resource.stored.state,
            ) = (id.as_str().unwrap().into(), tree(inputs), tree(state));
            let preview = resource.up().await.unwrap();
            assert_eq!(preview.op, Op::Same, "{urn}: {:?}", preview.changes);
            assert!(!preview.log.contains("differs"), "{urn}: {}", preview.log);
            assert_eq!(resource.stored.inputs["name"], tree(inputs)["name"]);
        }
        // The programs' first runs, unknowns and all.
        for call in about("Check").filter(|call| call["olds"] == json!({})) {
            cloud.configure("project", &old_config["project"]);
            let first = Program {
                inputs: tree(&call["news"]),
                ..program.clone()
            };
            assert_eq!(cloud.declare(first).preview().await.unwrap().op, Op::Create);
        }
    }
    assert_eq!(cloud.requests().await.len(), 0);
    served.len()
}

#[tokio::test(start_paused = true)]
#[ignore = "reads ../shared"]
async fn every_served_resource_plans_no_change_by_either_route() {
    let recordings = recordings();
    assert_eq!(recordings.len(), 7);
    for (role, copies_config) in [(Role::Gcp, true), (Role::Gce, true), (Role::Gce, false)] {
        let mut served = 0;
        for recording in recordings.values() {
            served += replay(recording, role, copies_config).await;
        }
        assert_eq!(served, 16);
    }
}
