//! `components.ComputeVm`.

mod check;
mod disks;
pub mod model;
mod schedules;

use std::sync::LazyLock;

use google_client::links::region_of;
use pulumi_provider::component::{
    Child, Children, Component, derive, each, either, join, or, when,
};
use pulumi_provider::{Value, object};
use serde_json::json;

use super::TEMPLATE;
use crate::lifecycle::plain_model;
use crate::wire::machine_types::bundles_gpus;
use schedules::SnapshotPolicies;

const INSTANCE: &str = "compute/instance:Instance";
const GROUP: &str = "compute/instanceGroup:InstanceGroup";
const ACCOUNT: &str = "serviceaccount/account:Account";
const ROLE_BINDING: &str = "compute/instanceIAMBinding:InstanceIAMBinding";
const TAG_BINDING: &str = "tags/locationTagBinding:LocationTagBinding";

const OWN_ACCOUNT_SCOPES: [&str; 2] = ["cloud-platform", "userinfo.email"];
const OTHER_ACCOUNT_SCOPES: [&str; 3] =
    ["devstorage.read_only", "logging.write", "monitoring.write"];

pub static COMPONENT: Component = Component {
    token: "components/computeVm:ComputeVm",
    example: r#"{
        "name": "builder",
        "projectId": "my-project",
        "zone": "us-central1-a",
        "networkInterfaces": [{ "network": "default", "nat": true }],
        "attachedDisks": [{ "name": "cache", "size": 200 }],
        "serviceAccountCreate": true
    }"#,
    inputs: LazyLock::new(plain_model::<model::ComputeVm>),
    outputs: LazyLock::new(plain_model::<model::Outputs>),
    check: check::check,
    describe,
};

fn describe(vm: &Value, children: &mut Children) -> Value {
    let account = vm["serviceAccountCreate"].is_true().then(|| {
        let inputs = object! {
            "project": &vm["projectId"],
            "accountId": join("tf-vm-", &vm["name"], ""),
            "displayName": join("Pulumi VM ", &vm["name"], "."),
        };
        children.add("account", ACCOUNT, inputs)
    });
    let (email, member) = match account {
        Some(account) => (account.output("email"), account.output("member")),
        None => (
            vm["serviceAccount"].clone(),
            when(
                &vm["serviceAccount"],
                join("serviceAccount:", &vm["serviceAccount"], ""),
            ),
        ),
    };
    let mut machine = machine(vm, &email);
    machine.insert("resourcePolicies", schedules::opening_hours(vm, children));
    let policies = SnapshotPolicies::add(vm, children);
    let mut outputs = match vm["createTemplate"].is_true() {
        true => add_template(vm, machine, &policies, children),
        false => add_instance(vm, machine, &policies, children),
    };
    outputs.insert("serviceAccount", account.map(Child::resource));
    outputs.insert("serviceAccountEmail", email);
    outputs.insert("serviceAccountIamEmail", member);
    outputs
}

fn region(vm: &Value) -> Value {
    derive([&vm["zone"]], |[zone]| region_of(zone.str()))
}

/// `NAME-suffix`
fn named(vm: &Value, suffix: &str) -> Value {
    join("", &vm["name"], &format!("-{suffix}"))
}

/// The inputs that a VM and a template have in common.
fn machine(vm: &Value, email: &Value) -> Value {
    let (spot, confidential) = (vm.at("options.spot"), &vm["confidentialCompute"]);
    let machine_type = match &vm["instanceType"] {
        given if given.is_null() => either(confidential, "n2d-standard-2", "f1-micro"),
        given => given.clone(),
    };
    let maintenance = derive(
        [spot, confidential, &machine_type],
        |[spot, confidential, machine_type]| {
            let stays_put =
                spot.is_true() || confidential.is_true() || bundles_gpus(machine_type.str());
            if stays_put { "TERMINATE" } else { "MIGRATE" }
        },
    );
    let usual_scopes = if vm["serviceAccountCreate"].is_true() {
        &OWN_ACCOUNT_SCOPES[..]
    } else {
        &OTHER_ACCOUNT_SCOPES
    };
    let usual_scopes = usual_scopes
        .iter()
        .map(|scope| format!("https://www.googleapis.com/auth/{scope}"));
    object! {
        "project": &vm["projectId"],
        "description": &vm["description"],
        "machineType": machine_type,
        "minCpuPlatform": &vm["minCpuPlatform"],
        "canIpForward": &vm["canIpForward"],
        "enableDisplay": &vm["enableDisplay"],
        "labels": &vm["labels"],
        "metadata": &vm["metadata"],
        "tags": &vm["tags"],
        "networkInterfaces": each(&vm["networkInterfaces"], interface),
        "confidentialInstanceConfig": object! { "enableConfidentialCompute": confidential },
        "shieldedInstanceConfig": &vm["shieldedConfig"],
        "scheduling": object! {
            "provisioningModel": either(spot, "SPOT", "STANDARD"),
            "preemptible": spot,
            "automaticRestart": either(spot, false, true),
            "onHostMaintenance": maintenance,
            "instanceTerminationAction": when(spot, vm.at("options.terminationAction")),
        },
        "serviceAccount": object! {
            "email": email,
            "scopes": or(&vm["serviceAccountScopes"], json!(Vec::from_iter(usual_scopes))),
        },
    }
}

fn interface(nic: &Value) -> Value {
    let external = object! { "natIp": nic.at("addresses.external") };
    object! {
        "network": &nic["network"],
        "subnetwork": &nic["subnetwork"],
        "networkIp": nic.at("addresses.internal"),
        "nicType": &nic["nicType"],
        "accessConfigs": when(&nic["nat"], Value::from_iter([external])),
        "aliasIpRanges": listed(&nic["aliasIps"], |range, block| object! { "subnetworkRangeName": range, "ipCidrRange": block }),
    }
}

/// A list with one item for each entry of `map`.
fn listed(map: &Value, item: impl Fn(&str, &Value) -> Value) -> Value {
    when(
        map,
        map.entries()
            .map(|(key, value)| item(key, value))
            .collect::<Value>(),
    )
}

fn add_template(
    vm: &Value,
    mut inputs: Value,
    policies: &SnapshotPolicies,
    children: &mut Children,
) -> Value {
    inputs.insert("namePrefix", named(vm, ""));
    inputs.insert("region", region(vm));
    inputs.insert("disks", disks::of_template(vm, policies));
    let template = children.add("template", TEMPLATE, inputs);
    object! { "template": template.resource(), "templateName": template.output("name"), "internalIps": json!([]) }
}

fn add_instance(
    vm: &Value,
    mut inputs: Value,
    policies: &SnapshotPolicies,
    children: &mut Children,
) -> Value {
    let made = disks::add_for_instance(vm, children);
    let own = object! {
        "name": &vm["name"],
        "zone": &vm["zone"],
        "hostname": &vm["hostname"],
        "allowStoppingForUpdate": vm.at("options.allowStoppingForUpdate"),
        "deletionProtection": vm.at("options.deletionProtection"),
        "bootDisk": &made.boot,
        "attachedDisks": &made.attached,
        "scratchDisks": disks::scratch(vm, object! {}),
    };
    own.entries()
        .for_each(|(name, value)| inputs.insert(name, value));
    let instance = children.add("vm", INSTANCE, inputs);
    made.schedule_snapshots(vm, instance, policies, children);

    for (role, members) in vm["iam"].entries() {
        let inputs = object! {
            "project": &vm["projectId"],
            "zone": &vm["zone"],
            "instanceName": instance.output("name"),
            "role": role,
            "members": members,
        };
        children.add(format!("iam-{role}"), ROLE_BINDING, inputs);
    }
    for (key, tag) in vm["tagBindings"].entries() {
        let inputs = object! { "parent": instance.output("selfLink"), "location": &vm["zone"], "tagValue": tag };
        // A VM can have only one value of each tag key.
        let binding = children.add(format!("tag-{key}"), TAG_BINDING, inputs);
        children.delete_first(binding);
    }
    let group = (!vm["group"].is_null()).then(|| {
        let inputs = object! {
            "project": &vm["projectId"],
            "zone": &vm["zone"],
            "name": &vm["name"],
            "description": &vm["description"],
            "network": vm.at("networkInterfaces[0].network"),
            "instances": Value::from_iter([instance.output("selfLink")]),
            "memberIds": Value::from_iter([instance.output("instanceId")]),
            "namedPorts": listed(vm.at("group.namedPorts"), |name, port| object! { "name": name, "port": port }),
        };
        children.add("group", GROUP, inputs)
    });
    object! {
        "id": instance.output("id"),
        "vmId": instance.output("id"),
        "selfLink": instance.output("selfLink"),
        "instance": instance.resource(),
        "externalIp": instance.output("networkInterfaces[0].accessConfigs[0].natIp"),
        "internalIp": instance.output("networkInterfaces[0].networkIp"),
        "internalIps": instance.output("networkInterfaces[*].networkIp"),
        "group": group.map(Child::resource),
    }
}
