//! ComputeVm's children against the Terraform plans that the compute-vm module is tested with.

use std::collections::{BTreeMap, BTreeSet};

use gce_tests::*;

use crate::components::module_examples::{Surroundings, examples, gvnic_image};

/// Each property in which we differ, with the reason. One that no longer differs fails the test.
const DIFFERENCES: [(&str, &str); 3] = [
    (
        "Instance.description",
        "the module's default names Terraform; ours names Pulumi",
    ),
    ("Account.displayName", "likewise"),
    (
        "Instance.attachedDisks[1].source",
        "a regional disk is attached by its link, as its bare name would mean a zonal one",
    ),
];

const KMS_KEY: &str = "projects/xxx/locations/europe-west1/keyRings/ring/cryptoKeys/key";
const SUBNETWORK: &str = "projects/xxx/regions/europe-west1/subnetworks/bbb";

/// A Terraform resource's type and label, as our type and the end of the child's name.
fn counterpart(address: &str) -> (&'static str, String) {
    let key = address.split('"').nth(1).unwrap_or("");
    match address.split('[').next().unwrap() {
        "google_compute_instance.default" => ("Instance", "vm".into()),
        "google_compute_instance_template.default" => ("InstanceTemplate", "template".into()),
        "google_service_account.service_account" => ("Account", "account".into()),
        "google_compute_disk.boot" => ("Disk", "boot".into()),
        "google_compute_disk.disks" => ("Disk", format!("disk-{key}")),
        "google_compute_region_disk.disks" => ("RegionDisk", format!("disk-{key}")),
        "google_compute_instance_group.unmanaged" => ("InstanceGroup", "group".into()),
        "google_compute_instance_iam_binding.default" => {
            ("InstanceIAMBinding", format!("iam-{key}"))
        }
        "google_compute_resource_policy.schedule" => ("ResourcePolicy", "schedule".into()),
        other => panic!("no counterpart of {other}"),
    }
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap().to_owned();
    words.fold(first, |name, word| {
        name + &word[..1].to_uppercase() + &word[1..]
    })
}

/// Terraform writes a block as a list of one, and names a list of blocks in the singular.
fn compare(path: String, theirs: &Json, ours: &Json, differing: &mut BTreeMap<String, String>) {
    let is_empty = |value: &Json| [Json::Null, json!([]), json!({}), json!(false)].contains(value);
    match (theirs, ours) {
        (Json::Object(fields), _) if !path.ends_with(".labels") && !path.ends_with(".metadata") => {
            for (name, value) in fields {
                let name = camel_case(name);
                let name = if ours[&name].is_null() && !ours[format!("{name}s")].is_null() {
                    name + "s"
                } else {
                    name
                };
                compare(format!("{path}.{name}"), value, &ours[&name], differing);
            }
        }
        (Json::Array(one), Json::Object(_) | Json::String(_)) if one.len() == 1 => {
            compare(path, &one[0], ours, differing)
        }
        (Json::Array(items), Json::Array(others))
            if items.len() == others.len() && items.iter().all(Json::is_object) =>
        {
            for (index, item) in items.iter().enumerate() {
                compare(format!("{path}[{index}]"), item, &others[index], differing);
            }
        }
        // Terraform keeps these as sets, and spells scopes in full.
        (Json::Array(items), Json::Array(others))
            if path.ends_with(".members") || path.ends_with(".scopes") =>
        {
            let set = |list: &[Json]| -> Json {
                BTreeSet::from_iter(list.iter().map(|it| {
                    it.as_str()
                        .unwrap()
                        .replace("https://www.googleapis.com/auth/", "")
                }))
                .into_iter()
                .collect()
            };
            compare(path + "{}", &set(items), &set(others), differing);
        }
        _ if theirs == ours || (is_empty(theirs) && is_empty(ours)) => {}
        _ => drop(differing.insert(path, format!("{theirs} there, {ours} here"))),
    }
}

#[tokio::test(start_paused = true)]
#[ignore = "reads ../shared"]
async fn the_children_are_those_of_the_modules_inventories() {
    let around = Surroundings {
        project: "project-id",
        other_project: "my-project",
        network: "projects/xxx/global/networks/aaa",
        subnetwork: SUBNETWORK,
        kms_key: KMS_KEY,
        external_address: "8.8.8.8".into(),
    };
    let cloud = Cloud::start().await;
    let (mut differing, mut inventories) = (BTreeMap::new(), 0);
    for example in examples(&around) {
        let Ok(text) = std::fs::read_to_string(
            super::recordings().join(format!("fabric/{}.yaml", example.name)),
        ) else {
            continue;
        };
        inventories += 1;
        let text = text
            .replace(": subnet_self_link", &format!(": {SUBNETWORK}"))
            .replace(": kms_key_self_link", &format!(": {KMS_KEY}"));
        let inventory: Json = serde_norway::from_str(&text).unwrap();

        // Each child's checked inputs, by its module's label and its own name.
        let mut children = BTreeMap::new();
        for (label, program) in &example.modules {
            let mut component = Component::new(&cloud, program.clone());
            component.preview().await.unwrap();
            for (name, child) in &component.children {
                children.insert(
                    (*label, name.clone()),
                    (
                        child.program.token,
                        child.preview().await.unwrap().inputs.to_json(),
                    ),
                );
            }
        }
        if example.name == "gvnic" {
            let image = gvnic_image(around.other_project);
            children.insert(
                ("", "image".into()),
                (
                    image.token,
                    cloud
                        .declare(image)
                        .preview()
                        .await
                        .unwrap()
                        .inputs
                        .to_json(),
                ),
            );
        }

        let mut counts = BTreeMap::new();
        for (token, _) in children.values() {
            *counts
                .entry(token.rsplit(':').next().unwrap().to_lowercase())
                .or_insert(0) += 1;
        }
        for (kind, count) in inventory["counts"].as_object().unwrap() {
            let ours = match kind.as_str() {
                "modules" => example.modules.len(),
                "resources" => children.len(),
                kind => {
                    counts[&kind
                        .replace("google_compute_", "")
                        .replace("google_service_", "")
                        .replace('_', "")]
                }
            };
            assert_eq!(*count, ours, "{kind} in {}", example.name);
        }
        for (address, theirs) in inventory["values"].as_object().into_iter().flatten() {
            let (label, (kind, name)) = match address
                .strip_prefix("module.")
                .and_then(|it| it.split_once('.'))
            {
                Some((label, address)) => (
                    label,
                    (
                        counterpart(address).0,
                        format!("app-{}", counterpart(address).1),
                    ),
                ),
                None => ("", ("Image", "image".into())),
            };
            let (token, ours) = &children[&(label, name)];
            assert!(token.ends_with(&format!(":{kind}")));
            compare(kind.into(), theirs, ours, &mut differing);
        }
    }
    assert_eq!(inventories, 17);
    let known = BTreeSet::from_iter(DIFFERENCES.map(|(path, _)| path));
    assert_eq!(
        BTreeSet::from_iter(differing.keys().map(String::as_str)),
        known,
        "{differing:#?}"
    );
}
