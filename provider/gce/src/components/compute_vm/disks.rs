//! A ComputeVm's disks. A VM's are resources of their own, and a template only describes its.

use google_client::links::segment_after;
use pulumi_provider::component::{Child, Children, derive, or, when};
use pulumi_provider::{Value, object};

use super::schedules::SnapshotPolicies;
use super::{named, region};

const DISK: &str = "compute/disk:Disk";
const REGION_DISK: &str = "compute/regionDisk:RegionDisk";
const ATTACHMENT: &str = "compute/diskResourcePolicyAttachment:DiskResourcePolicyAttachment";
const REGION_ATTACHMENT: &str =
    "compute/regionDiskResourcePolicyAttachment:RegionDiskResourcePolicyAttachment";

pub fn is_existing(disk: &Value) -> bool {
    ["attach", "existing"].contains(&disk["sourceType"].str())
}

pub fn options(vm: &Value, disk: &Value) -> Value {
    let given = [&disk["options"], &vm["attachedDiskDefaults"]]
        .into_iter()
        .find(|options| !options.is_null());
    let mut options = given
        .cloned()
        .unwrap_or(object! { "autoDelete": true, "mode": "READ_WRITE", "type": "pd-balanced" });
    // No default deletes a disk that someone else made, or that is only read.
    if disk["options"].is_null() && (is_existing(disk) || options["mode"].str() == "READ_ONLY") {
        options.insert("autoDelete", false);
    }
    options
}

fn is_regional(vm: &Value, disk: &Value) -> bool {
    options(vm, disk)["replicaZone"].is_set()
        || (is_existing(disk) && segment_after(disk["source"].str(), "regions").is_some())
}

fn device_name(disk: &Value) -> Value {
    or(&disk["deviceName"], &disk["name"])
}

fn source_if(disk: &Value, source_type: &str) -> Value {
    (disk["sourceType"].str() == source_type)
        .then_some(&disk["source"])
        .into()
}

struct Keys {
    raw: Value,
    kms: Value,
}

impl Keys {
    fn of_data(vm: &Value) -> Keys {
        let encryption = &vm["encryption"];
        Keys {
            raw: encryption["diskEncryptionKeyRaw"].clone(),
            kms: encryption["kmsKeySelfLink"].clone(),
        }
    }

    fn of_boot(vm: &Value) -> Keys {
        let (keys, applies) = (Keys::of_data(vm), vm.at("encryption.encryptBoot"));
        let chosen = |key: Value| {
            if key.is_null() {
                key
            } else {
                when(applies, key)
            }
        };
        Keys {
            raw: chosen(keys.raw),
            kms: chosen(keys.kms),
        }
    }

    fn for_template(&self) -> Value {
        when(&self.kms, object! { "kmsKeySelfLink": &self.kms })
    }

    /// `kms_property` is what the resource calls the KMS key.
    fn block(&self, kms_property: &str) -> Value {
        let mut block = Value::default();
        block.insert("rawKey", &self.raw);
        block.insert(kms_property, &self.kms);
        block
    }
}

/// One `disk` for each local SSD.
pub fn scratch(vm: &Value, mut disk: Value) -> Value {
    disk.insert("interface", vm.at("scratchDisks.interface"));
    derive([vm.at("scratchDisks.count")], |[count]| {
        (count.number()).map(|count| std::iter::repeat_n(disk, count as usize).collect::<Value>())
    })
}

pub fn of_template(vm: &Value, policies: &SnapshotPolicies) -> Value {
    let (boot, new) = (&vm["bootDisk"], vm.at("bootDisk.initializeParams"));
    let mut boot_disk = match boot["source"].is_null() {
        true => object! {
            "sourceImage": &new["image"],
            "diskSizeGb": &new["size"],
            "diskType": &new["type"],
            "diskEncryptionKey": Keys::of_boot(vm).for_template(),
            "resourcePolicies": policies.of(boot),
        },
        false => object! { "source": &boot["source"] },
    };
    boot_disk.insert("boot", true);
    boot_disk.insert("autoDelete", &boot["autoDelete"]);
    let data_disks = vm["attachedDisks"].items().iter().map(|disk| {
        let options = options(vm, disk);
        let mut described = match is_existing(disk) {
            true => object! { "source": &disk["source"] },
            false => object! {
                "diskName": &disk["name"],
                "diskSizeGb": &disk["size"],
                "diskType": &options["type"],
                "sourceImage": source_if(disk, "image"),
                "diskEncryptionKey": Keys::of_data(vm).for_template(),
                "resourcePolicies": policies.of(disk),
            },
        };
        described.insert("type", "PERSISTENT");
        described.insert("deviceName", device_name(disk));
        described.insert("mode", &options["mode"]);
        described.insert("autoDelete", &options["autoDelete"]);
        described
    });
    let local_ssds = scratch(
        vm,
        object! { "type": "SCRATCH", "diskType": "local-ssd", "diskSizeGb": 375 },
    );
    derive([&local_ssds], |[local_ssds]| {
        (std::iter::once(boot_disk)
            .chain(data_disks)
            .chain(local_ssds.items().iter().cloned()))
        .collect::<Value>()
    })
}

pub struct InstanceDisks<'a> {
    pub boot: Value,
    pub attached: Value,
    independent_boot: Option<Child>,
    /// Each data disk's inputs, with what names the disk.
    sources: Vec<(&'a Value, Value)>,
}

pub fn add_for_instance<'a>(vm: &'a Value, children: &mut Children) -> InstanceDisks<'a> {
    let (boot, new, boot_keys) = (
        &vm["bootDisk"],
        vm.at("bootDisk.initializeParams"),
        Keys::of_boot(vm),
    );
    let independent_boot = boot["useIndependentDisk"].is_true().then(|| {
        let mut inputs = new_disk(vm, "boot", &new["size"], &new["type"]);
        inputs.insert("zone", &vm["zone"]);
        inputs.insert("image", &new["image"]);
        inputs.insert("diskEncryptionKey", boot_keys.block("kmsKeySelfLink"));
        children.add("boot", DISK, inputs)
    });
    let mut boot_disk = match independent_boot {
        Some(disk) => object! { "source": disk.output("name"), "autoDelete": false },
        None if boot["source"].is_null() => {
            object! { "initializeParams": new, "autoDelete": &boot["autoDelete"] }
        }
        None => object! { "source": &boot["source"], "autoDelete": &boot["autoDelete"] },
    };
    boot_disk.insert("diskEncryptionKeyRaw", boot_keys.raw);
    if boot_disk["source"].is_null() {
        boot_disk.insert("kmsKeySelfLink", boot_keys.kms);
    }

    // As in the module, zonal disks come first.
    let mut disks: Vec<&Value> = vm["attachedDisks"].items().iter().collect();
    disks.sort_by_key(|disk| is_regional(vm, disk));
    let sources: Vec<_> = disks
        .into_iter()
        .map(|disk| (disk, add_data_disk(vm, disk, children)))
        .collect();
    let attached = sources.iter().map(|(disk, source)| {
        object! {
            "source": source,
            "deviceName": device_name(disk),
            "mode": &options(vm, disk)["mode"],
            "diskEncryptionKeyRaw": (!is_existing(disk)).then(|| Keys::of_data(vm).raw),
        }
    });
    InstanceDisks {
        boot: boot_disk,
        attached: attached.collect(),
        independent_boot,
        sources,
    }
}

fn new_disk(vm: &Value, name: &str, size: &Value, disk_type: &Value) -> Value {
    let labels = derive([&vm["labels"]], |[labels]| {
        let mut labels = labels.clone();
        labels.insert("disk_name", name);
        labels.insert(
            "disk_type",
            derive([disk_type], |[it]| {
                google_client::links::last_segment(it.str())
            }),
        );
        labels
    });
    object! { "project": &vm["projectId"], "name": named(vm, name), "size": size, "type": disk_type, "labels": labels }
}

/// Returns what the VM attaches.
fn add_data_disk(vm: &Value, disk: &Value, children: &mut Children) -> Value {
    if is_existing(disk) {
        return disk["source"].clone();
    }
    let (name, options) = (disk["name"].str(), options(vm, disk));
    let mut inputs = new_disk(vm, name, &disk["size"], &options["type"]);
    inputs.insert("image", source_if(disk, "image"));
    inputs.insert("snapshot", source_if(disk, "snapshot"));
    let suffix = format!("disk-{name}");
    if is_regional(vm, disk) {
        inputs.insert("region", region(vm));
        inputs.insert(
            "replicaZones",
            Value::from_iter([vm["zone"].clone(), options["replicaZone"].clone()]),
        );
        inputs.insert("diskEncryptionKey", Keys::of_data(vm).block("kmsKeyName"));
        return children.add(suffix, REGION_DISK, inputs).output("selfLink");
    }
    inputs.insert("zone", &vm["zone"]);
    inputs.insert(
        "diskEncryptionKey",
        Keys::of_data(vm).block("kmsKeySelfLink"),
    );
    children.add(suffix, DISK, inputs).output("name")
}

impl InstanceDisks<'_> {
    pub fn schedule_snapshots(
        &self,
        vm: &Value,
        instance: Child,
        policies: &SnapshotPolicies,
        children: &mut Children,
    ) {
        let boot_source = match (self.independent_boot, vm.at("bootDisk.source")) {
            (Some(disk), _) => disk.output("name"),
            (None, given) if given.is_null() => instance.output("bootDisk.source"),
            (None, given) => given.clone(),
        };
        let data = (self.sources.iter())
            .map(|(disk, source)| (format!("disk-{}", disk["name"].str()), *disk, source));
        for (suffix, disk, source) in data.chain([("boot".into(), &vm["bootDisk"], &boot_source)]) {
            if disk["snapshotSchedule"].is_null() {
                continue;
            }
            let mut inputs =
                object! { "project": &vm["projectId"], "disk": source, "name": policies.of(disk) };
            let token = if suffix != "boot" && is_regional(vm, disk) {
                inputs.insert("region", region(vm));
                REGION_ATTACHMENT
            } else {
                inputs.insert("zone", &vm["zone"]);
                ATTACHMENT
            };
            // Google limits how many schedules a disk has.
            let attachment = children.add(format!("{suffix}-snapshots"), token, inputs);
            children.delete_first(attachment);
        }
    }
}
