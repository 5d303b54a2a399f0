//! Making and deleting a VM.

use serde_json::{Value, json};

use super::{attachments, machine, nics, power, scheduling, settings};
use crate::call::Call;
use crate::compute::{disks, keys, links, resource};
use crate::error::{Error, Result, ensure, valid};
use crate::json::Fields;
use crate::state::claims::member_key;
use crate::state::{Cloud, path};

pub fn insert(cloud: &mut Cloud, call: &Call) -> Result {
    let from_machine_image =
        call.query.contains_key("sourceMachineImage") || call.body.has("sourceMachineImage");
    ensure!(!from_machine_image, Error::unimplemented("machine images"));
    let wanted = match call.query.get("sourceInstanceTemplate") {
        Some(template) => from_template(cloud, call, template)?,
        None => call.writable(),
    };
    let (at, mut vm) = resource::admit(cloud, &call.path, wanted)?;
    vm.fill("deletionProtection", false);
    vm["startRestricted"] = false.into();
    vm["resourceStatus"] = json!({"scheduling": {}});
    vm["status"] = "TERMINATED".into();
    keys::store(&mut vm, "instanceEncryptionKey")?;
    settings::settle(cloud, &mut vm)?;
    scheduling::settle(&mut vm["scheduling"])?;
    scheduling::check_patience(&vm, &call.body["params"])?;
    machine::settle(cloud, &mut vm)?;
    let policies = vm.unset("resourcePolicies");
    disks::attach_policies(cloud, &at, &mut vm, &policies)?;
    attachments::attach_initial(cloud, &mut vm)?;
    settings::settle_shielding(&mut vm)?;
    nics::create_all(cloud, &mut vm)?;
    machine::check(cloud, &vm)?;
    power::switch_on(cloud, &mut vm)?;
    cloud.store.put(&at, vm);
    Ok(())
}

/// The template's properties, with its bare names made into links, and each top-level field of the
/// request in place of the template's.
fn from_template(cloud: &mut Cloud, call: &Call, link: &str) -> Result<Value> {
    const FIELD: &str = "sourceInstanceTemplate";
    let link = link.split('?').next().unwrap_or(link);
    let (at, mut template) = links::follow(cloud, &call.path, FIELD, link, "instanceTemplates")?;
    let nearby = path::region(&at).is_none_or(|region| Some(region) == path::region(&call.path));
    valid!(nearby, FIELD, link, "The template is in another region.");
    let mut vm = template.unset("properties");
    let (zone, region) = (&call.resource, path::region_scope(&call.resource));
    let qualify = |name: &mut Value, scope: &str, collection: &str| {
        if let Some(bare) = name.as_str().filter(|it| !it.contains('/')) {
            *name = format!("{scope}/{collection}/{bare}").into();
        }
    };
    let qualify_policies = |holder: &mut Value| {
        for policy in holder.list_mut("resourcePolicies") {
            qualify(policy, &region, "resourcePolicies");
        }
    };
    qualify(&mut vm["machineType"], zone, "machineTypes");
    qualify_policies(&mut vm);
    for gpus in vm.list_mut("guestAccelerators") {
        qualify(&mut gpus["acceleratorType"], zone, "acceleratorTypes");
    }
    for disk in vm.list_mut("disks") {
        qualify(&mut disk["source"], zone, "disks");
        if let Some(parameters) = disk.get_mut("initializeParams") {
            qualify(&mut parameters["diskType"], zone, "diskTypes");
            qualify_policies(parameters);
        }
    }
    vm.copy(&Value::Null, &["resourceManagerTags", "shieldedVmConfig"]);
    for (field, value) in call.writable().as_object().into_iter().flatten() {
        // An empty list or map is no different from an absent one on the wire.
        let absent = *value == json!([]) || (field == "labels" && *value == json!({}));
        if !absent {
            vm[field] = value.clone();
        }
    }
    Ok(vm)
}

pub fn delete(cloud: &mut Cloud, _: &Call, vm: &mut Value) -> Result {
    let why = "Resource cannot be deleted if it's protected against deletion.";
    ensure!(!vm.flag("deletionProtection"), Error::usage(why));
    release(cloud, vm);
    Ok(())
}

/// Lets go of the disks and groups of a VM that is about to be removed.
pub fn release(cloud: &mut Cloud, vm: &Value) {
    let at = super::path_of(vm);
    for attached in vm.list("disks") {
        let disk = path::of(attached.text("source"));
        if attached.flag("autoDelete") && cloud.store.holders(disk).all(|user| user == at) {
            cloud.store.remove(disk);
        } else {
            attachments::stamp(cloud, disk, "lastDetachTimestamp");
        }
    }
    let groups: Vec<_> = cloud
        .store
        .holders(&member_key(vm.text("id")))
        .map(str::to_owned)
        .collect();
    for group in groups {
        cloud.store.edit(&group, |group| {
            group.retain("_members", |id| *id != vm["id"])
        });
    }
}
