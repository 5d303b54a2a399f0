//! The inputs and outputs of a ComputeVm.

use std::collections::BTreeMap;

use pulumi_provider::rules::*;
use schemars::JsonSchema;

use crate::lifecycle::labels::TextMap;
use crate::resources::compute::instance::model::ShieldedInstanceConfig;
use crate::resources::compute::storage::resource_policy::{Daily, Hourly, WeeklyTime};
use crate::wire::text::*;

/// A VM or an instance template, with the disks, service account, schedules, access and group around it.
///
/// Its inputs are the variables of Cloud Foundation Fabric's `compute-vm` Terraform module.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct ComputeVm {
    /// The VM's name, which the names of everything around it begin with.
    pub name: Name,
    /// The project.
    pub project_id: Project,
    /// The zone. A template uses only its region.
    pub zone: Zone,
    /// Make an instance template in place of a VM.
    #[schemars(transform = Plain, transform = default(false))]
    pub create_template: Option<bool>,
    /// A note for people.
    #[schemars(transform = default("Managed by the ComputeVm Pulumi component."))]
    pub description: Option<String>,
    /// A full host name for the guest.
    pub hostname: Option<Hostname>,
    /// Machine type: `f1-micro` if unset, or `n2d-standard-2` for a confidential VM.
    pub instance_type: Option<MachineType>,
    /// The oldest CPU generation to run on.
    pub min_cpu_platform: Option<CpuPlatform>,
    /// Spot, and what may stop or delete the VM.
    #[schemars(transform = default(serde_json::json!({})))]
    pub options: Option<Options>,
    /// Give the VM a virtual display.
    #[schemars(transform = default(false))]
    pub enable_display: Option<bool>,
    /// Encrypt the VM's memory.
    #[schemars(transform = default(false))]
    pub confidential_compute: Option<bool>,
    /// Boot integrity features.
    pub shielded_config: Option<ShieldedInstanceConfig>,
    /// Labels for the VM and for the disks that are made with it.
    pub labels: Option<TextMap>,
    /// The VM's metadata, such as `startup-script`.
    pub metadata: Option<TextMap>,

    /// The VM's connections to networks.
    pub network_interfaces: Vec<NetworkInterface>,
    /// Let the VM send and receive packets for addresses that are not its own.
    #[schemars(transform = default(false))]
    pub can_ip_forward: Option<bool>,
    /// Network tags, which firewall rules select VMs by.
    pub tags: Option<Vec<Name>>,
    /// Put the VM in an unmanaged group of its own name.
    #[schemars(transform = Plain)]
    pub group: Option<Group>,

    /// The disk that the VM starts from.
    #[schemars(transform = Plain, transform = default(serde_json::json!({})))]
    pub boot_disk: Option<BootDisk>,
    /// Data disks: new ones, or existing ones to attach.
    #[schemars(transform = Plain)]
    pub attached_disks: Option<Vec<AttachedDisk>>,
    /// The `options` of data disks that have none. If unset, such disks are deleted with a template's VMs.
    #[schemars(transform = Plain)]
    pub attached_disk_defaults: Option<DiskOptions>,
    /// Local SSDs.
    pub scratch_disks: Option<ScratchDisks>,
    /// A key for the data disks, and optionally for the boot disk.
    pub encryption: Option<Encryption>,
    /// Snapshot schedules to make, by the names that disks refer to them with.
    #[schemars(transform = Plain)]
    pub snapshot_schedules: Option<BTreeMap<String, SnapshotSchedule>>,
    /// When the VM starts and stops.
    #[schemars(transform = Plain)]
    pub instance_schedule: Option<InstanceSchedule>,

    /// An existing account to run as. Without one it is the project's default Compute account.
    pub service_account: Option<AccountEmail>,
    /// Make an account called `tf-vm-NAME` to run as, in place of `serviceAccount`.
    #[schemars(transform = Plain, transform = default(false))]
    pub service_account_create: Option<bool>,
    /// OAuth scopes. If unset, an account that is made here gets `cloud-platform` and `userinfo.email`, and any
    /// other may only read storage and write logs and metrics.
    pub service_account_scopes: Option<Vec<Scope>>,
    /// For each role on the VM, all the members that have it.
    #[schemars(transform = Plain)]
    pub iam: Option<BTreeMap<String, Vec<String>>>,
    /// Resource Manager tags to bind to the VM: any key, to `tagValues/ID`.
    #[schemars(transform = Plain)]
    pub tag_bindings: Option<BTreeMap<String, TagValue>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Options {
    /// Permit an update to stop the VM for changes that need it.
    #[schemars(transform = default(true))]
    pub allow_stopping_for_update: Option<bool>,
    /// Make Google refuse to delete the VM.
    #[schemars(transform = default(false))]
    pub deletion_protection: Option<bool>,
    /// Use spare capacity, which Google may take back at any time.
    #[schemars(transform = default(false))]
    pub spot: Option<bool>,
    /// What becomes of a Spot VM that is preempted.
    #[schemars(transform = default("STOP"))]
    pub termination_action: Option<TerminationAction>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "UPPERCASE")]
pub enum TerminationAction {
    Stop,
    Delete,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct NetworkInterface {
    /// The VPC network. That of `subnetwork` if unset.
    pub network: Option<NetworkLink>,
    /// The subnetwork. In a Shared VPC, give its link.
    pub subnetwork: Option<SubnetworkLink>,
    /// Give the interface an external address.
    #[schemars(transform = default(false))]
    pub nat: Option<bool>,
    /// Fixed addresses, in place of ones that Google picks.
    pub addresses: Option<Addresses>,
    /// Alias ranges: from the name of a secondary range, to a CIDR block in it.
    pub alias_ips: Option<BTreeMap<String, AliasRange>>,
    /// The kind of virtual network card.
    #[schemars(transform = known(&["GVNIC", "VIRTIO_NET"]))]
    pub nic_type: Option<String>,
}

#[derive(JsonSchema)]
pub struct Addresses {
    /// The internal address.
    pub internal: Option<Ipv4Address>,
    /// A reserved external address. It is used only with `nat`.
    pub external: Option<Ipv4Address>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Group {
    /// Names by which a load balancer refers to the VM's ports.
    pub named_ports: Option<BTreeMap<String, u16>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct BootDisk {
    /// Delete the disk with the VM. An independent disk is always kept.
    #[schemars(transform = default(true))]
    pub auto_delete: Option<bool>,
    /// A key of `snapshotSchedules`, or else the name of an existing policy.
    #[schemars(transform = Plain)]
    pub snapshot_schedule: Option<String>,
    /// An existing disk to start from.
    #[schemars(transform = excludes(&["initializeParams", "useIndependentDisk"]))]
    pub source: Option<DiskLink>,
    /// How to make a new disk.
    #[schemars(transform = default(serde_json::json!({})))]
    pub initialize_params: Option<InitializeParams>,
    /// Make the disk a resource of its own, called `NAME-boot`, which outlives a replacement of the VM.
    #[schemars(transform = Plain, transform = default(false))]
    pub use_independent_disk: Option<bool>,
}

#[derive(JsonSchema)]
pub struct InitializeParams {
    /// The image or image family.
    #[schemars(transform = default("projects/debian-cloud/global/images/family/debian-11"))]
    pub image: Option<Image>,
    /// Size in GB.
    #[schemars(transform = default(10))]
    pub size: Option<u32>,
    /// Disk type.
    #[schemars(transform = default("pd-balanced"))]
    pub r#type: Option<DiskType>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct AttachedDisk {
    /// A short name. A disk that is made here is called `NAME-` and then this.
    #[schemars(transform = Plain)]
    pub name: Name,
    /// The name under `/dev/disk/by-id/google-` in the guest. `name` if unset.
    pub device_name: Option<String>,
    /// Size in GB. An empty disk needs one; any other has that of its source if unset.
    pub size: Option<u32>,
    /// A key of `snapshotSchedules`, or else the name of an existing policy.
    #[schemars(transform = Plain)]
    pub snapshot_schedule: Option<String>,
    /// The image, snapshot or existing disk. A regional disk is given by its link.
    pub source: Option<String>,
    /// What `source` is; `attach` and `existing` are the same. Without it the disk is empty.
    #[schemars(transform = Plain)]
    pub source_type: Option<SourceType>,
    /// Type, mode and replication. `attachedDiskDefaults` if unset.
    #[schemars(transform = Plain)]
    pub options: Option<DiskOptions>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "lowercase")]
pub enum SourceType {
    Image,
    Snapshot,
    Attach,
    Existing,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct DiskOptions {
    /// In a template, delete the disk with each VM.
    #[schemars(transform = default(false))]
    pub auto_delete: Option<bool>,
    /// Whether the VM may write to the disk.
    #[schemars(transform = default("READ_WRITE"), transform = known(&["READ_WRITE", "READ_ONLY"]))]
    pub mode: Option<String>,
    /// A second zone, which makes the disk regional.
    #[schemars(transform = Plain)]
    pub replica_zone: Option<Zone>,
    /// Disk type.
    #[schemars(transform = default("pd-balanced"))]
    pub r#type: Option<DiskType>,
}

#[derive(JsonSchema)]
pub struct ScratchDisks {
    /// How many to attach.
    #[schemars(range(max = 128))]
    pub count: u32,
    /// Their bus.
    #[schemars(transform = default("NVME"), transform = known(&["NVME", "SCSI"]))]
    pub interface: Option<String>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Encryption {
    /// Use the key for the boot disk too.
    #[schemars(transform = default(false))]
    pub encrypt_boot: Option<bool>,
    /// A key of your own: 32 bytes in base64.
    #[schemars(transform = Secret)]
    pub disk_encryption_key_raw: Option<RawKey>,
    /// A Cloud KMS key, in place of `diskEncryptionKeyRaw`.
    pub kms_key_self_link: Option<KmsKey>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct SnapshotSchedule {
    /// When snapshots are taken: one of its three kinds.
    pub schedule: Cycle,
    /// A note for people.
    pub description: Option<String>,
    /// How long snapshots are kept.
    pub retention_policy: Option<Retention>,
    /// What the snapshots are like.
    pub snapshot_properties: Option<SnapshotProperties>,
}

#[derive(JsonSchema)]
pub struct Cycle {
    /// Every so many days.
    #[schemars(transform = excludes(&["hourly", "weekly"]))]
    pub daily: Option<Daily>,
    /// Every so many hours.
    #[schemars(transform = excludes(&["weekly"]))]
    pub hourly: Option<Hourly>,
    /// On certain days of the week.
    pub weekly: Option<Vec<WeeklyTime>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Retention {
    /// Days until a snapshot is deleted.
    #[schemars(range(min = 1))]
    pub max_retention_days: u32,
    /// Keep the snapshots of a deleted disk for good.
    #[schemars(transform = default(true))]
    pub on_source_disk_delete_keep: Option<bool>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct SnapshotProperties {
    /// The chain of incremental snapshots that they join.
    pub chain_name: Option<Name>,
    /// Have the guest flush its writes first.
    pub guest_flush: Option<bool>,
    /// Their labels.
    pub labels: Option<TextMap>,
    /// The region or multi-region that stores them. Google takes only one.
    pub storage_locations: Option<Vec<String>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct InstanceSchedule {
    /// An existing policy.
    pub resource_policy_id: Option<PolicyLink>,
    /// A policy to make, under the VM's name, in place of `resourcePolicyId`.
    #[schemars(transform = Plain)]
    pub create_config: Option<OpeningHours>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct OpeningHours {
    /// Whether the VM follows the policy. There is no need to turn this off before removing the schedule.
    #[schemars(transform = default(true))]
    pub active: Option<bool>,
    /// A note for people.
    pub description: Option<String>,
    /// When the policy lapses, in RFC 3339 form.
    pub expiration_time: Option<Timestamp>,
    /// When it comes into force, in RFC 3339 form.
    pub start_time: Option<Timestamp>,
    /// The zone that the cron lines are read in, such as `Europe/Paris`.
    #[schemars(transform = default("UTC"))]
    pub timezone: Option<String>,
    /// When the VM starts, as a cron line.
    pub vm_start: Option<Cron>,
    /// When it stops, as a cron line.
    pub vm_stop: Option<Cron>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Outputs {
    /// The VM's id, from `projects/` on.
    pub id: Option<String>,
    /// The same, for SDKs that keep `id` for custom resources.
    pub vm_id: Option<String>,
    /// The VM's URL.
    pub self_link: Option<String>,
    /// The VM.
    #[schemars(transform = resource(super::INSTANCE))]
    pub instance: Option<String>,
    /// The external address of its first interface.
    pub external_ip: Option<String>,
    /// The internal address of its first interface.
    pub internal_ip: Option<String>,
    /// The internal address of each interface.
    pub internal_ips: Vec<String>,
    /// The unmanaged group.
    #[schemars(transform = resource(super::GROUP))]
    pub group: Option<String>,
    /// The service account, if it was made here.
    #[schemars(transform = resource(super::ACCOUNT))]
    pub service_account: Option<String>,
    /// The address of the account that was made or given.
    pub service_account_email: Option<String>,
    /// The same as an IAM member: `serviceAccount:` and the address.
    pub service_account_iam_email: Option<String>,
    /// The template.
    #[schemars(transform = resource(super::TEMPLATE))]
    pub template: Option<String>,
    /// The template's name.
    pub template_name: Option<String>,
}
