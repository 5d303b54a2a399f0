//! The properties of zonal and regional disks.

use pulumi_provider::rules::*;
use schemars::JsonSchema;

use super::disk::Step;
use super::keys::*;
use super::sources::Inherited;
use crate::resources::common::*;
use crate::wire::text::*;

/// A Persistent Disk or Hyperdisk in one zone.
///
/// To be replaced, it is detached from the VMs of the same program that depend on it. It is never taken from
/// another VM.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Disk {
    #[schemars(flatten)]
    pub shared: AnyDisk,
    #[schemars(flatten)]
    pub zone: InZone,
    #[schemars(flatten)]
    pub tagged: Tagged,
    /// The processors that the disk's software is for. That of the source if unset.
    #[schemars(transform = live(Step::SetArchitecture), transform = known(&["X86_64", "ARM64"]))]
    pub architecture: Option<String>,
    /// Encrypt a Hyperdisk in confidential hardware. It needs a Cloud KMS key.
    #[schemars(transform = Computed, transform = Replace)]
    pub enable_confidential_compute: Option<bool>,
    /// Let several VMs write to a Persistent Disk. A Hyperdisk has `accessMode` for that.
    #[schemars(transform = Replace)]
    pub multi_writer: Option<bool>,
    /// Snapshot schedules and consistency groups. Those that others attach are left alone.
    #[schemars(transform = Computed, transform = Set, transform = live(Step::SetPolicies))]
    pub resource_policies: Option<Vec<PolicyLink>>,
    /// The pool that a Hyperdisk takes its capacity from.
    #[schemars(transform = Replace)]
    pub storage_pool: Option<StoragePoolLink>,
    /// An instant snapshot to fill the disk from.
    #[schemars(transform = Replace)]
    pub source_instant_snapshot: Option<InstantSnapshotLink>,
    /// A `gs://` URI of a tarball or VMDK file to fill the disk from.
    #[schemars(transform = Replace)]
    pub source_storage_object: Option<String>,
    /// The key to encrypt the disk with. One of Google's if unset.
    #[schemars(transform = Replace)]
    pub disk_encryption_key: Option<DiskKey>,
    /// The key that opens `image`.
    #[schemars(transform = Replace)]
    pub source_image_encryption_key: Option<DiskSourceKey>,
    /// The key that opens `snapshot`.
    #[schemars(transform = Replace)]
    pub source_snapshot_encryption_key: Option<DiskSourceKey>,
    /// The number of the instant snapshot that the disk came from.
    #[schemars(transform = Output)]
    pub source_instant_snapshot_id: String,
}

/// A disk that is mirrored in two zones of a region.
///
/// To be replaced, it is detached from the VMs of the same program that depend on it. It is never taken from
/// another VM.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct RegionDisk {
    #[schemars(flatten)]
    pub shared: AnyDisk,
    #[schemars(flatten)]
    pub region: InRegion,
    /// The two zones that hold a copy.
    #[schemars(transform = Set, transform = Replace)]
    pub replica_zones: Vec<ZoneLink>,
    /// The key to encrypt the disk with. One of Google's if unset.
    #[schemars(transform = Replace)]
    pub disk_encryption_key: Option<RegionDiskKey>,
    /// The key that opens `image`.
    #[schemars(transform = Replace)]
    pub source_image_encryption_key: Option<RegionDiskImageKey>,
    /// The key that opens `snapshot`.
    #[schemars(transform = Replace)]
    pub source_snapshot_encryption_key: Option<RegionDiskSnapshotKey>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct AnyDisk {
    #[schemars(flatten)]
    pub basics: Basics,
    #[schemars(flatten)]
    pub dated: Dated,
    #[schemars(flatten)]
    pub labelled: Labelled,
    #[schemars(flatten)]
    pub inherited: Inherited,
    /// Licences that apply. Google adds those of the source, and lets only some be added or removed later.
    #[schemars(transform = Computed, transform = Set, transform = live(Step::SetLicenses))]
    pub licenses: Option<Vec<LicenseLink>>,
    /// A note for people.
    #[schemars(transform = Replace)]
    pub description: Option<String>,
    /// The kind of storage, such as `pd-balanced` or `hyperdisk-balanced`.
    #[schemars(transform = default("pd-standard"), transform = Replace)]
    pub r#type: Option<DiskType>,
    /// Size in GB. It can only grow. That of the source, or the type's usual one, if unset.
    #[schemars(range(min = 1), transform = Computed, transform = live(Step::Resize), transform = ApiName("sizeGb"))]
    pub size: Option<u64>,
    /// Operations per second. Only a Hyperdisk can change them: any other disk is replaced.
    #[schemars(transform = Computed, transform = live(Step::SetPerformance))]
    pub provisioned_iops: Option<u64>,
    /// A Hyperdisk's throughput in MB per second.
    #[schemars(transform = Computed, transform = live(Step::SetPerformance))]
    pub provisioned_throughput: Option<u64>,
    /// How many VMs may use a Hyperdisk, and how. The disk must be detached for it to change.
    #[schemars(transform = Computed, transform = live(Step::SetAccessMode))]
    #[schemars(transform = known(&["READ_WRITE_SINGLE", "READ_WRITE_MANY", "READ_ONLY_MANY"]))]
    #[schemars(transform = assumed("READ_WRITE_SINGLE"))]
    pub access_mode: Option<String>,
    /// The size of a block: 4096, or 16384 where Google offers it.
    #[schemars(transform = Computed, transform = Replace)]
    pub physical_block_size_bytes: Option<u64>,
    /// Obsolete, and warned of: the bus is chosen when the disk is attached.
    #[schemars(transform = Local)]
    pub interface: Option<String>,

    /// An image or a family to fill the disk from. A newer image in the family changes nothing.
    #[schemars(transform = Replace, transform = ApiName("sourceImage"))]
    pub image: Option<Image>,
    /// A snapshot to fill the disk from.
    #[schemars(transform = Replace, transform = ApiName("sourceSnapshot"))]
    pub snapshot: Option<SnapshotLink>,
    /// A disk to clone.
    #[schemars(transform = Replace)]
    pub source_disk: Option<DiskLink>,
    /// Drop the Windows VSS signature while restoring from a snapshot.
    #[schemars(transform = WriteOnly, transform = Replace)]
    pub erase_windows_vss_signature: Option<bool>,
    /// Makes this disk the secondary of an asynchronous replication.
    #[schemars(transform = Replace)]
    pub async_primary_disk: Option<PrimaryDisk>,

    /// Take a snapshot before the disk is deleted or replaced. It must be in state by then.
    #[schemars(transform = Local)]
    pub create_snapshot_before_destroy: Option<bool>,
    /// What that snapshot's name starts with, before the date and time. The disk's name if unset.
    #[schemars(transform = Local)]
    pub create_snapshot_before_destroy_prefix: Option<String>,

    /// The number that Google gave the disk.
    #[schemars(transform = Output, transform = ApiName("id"))]
    pub disk_id: String,
    /// The VMs that had the disk when it was last read.
    #[schemars(transform = Output)]
    pub users: Vec<SelfLink>,
    /// When the disk was last attached, in RFC 3339 form.
    #[schemars(transform = Output)]
    pub last_attach_timestamp: String,
    /// When the disk was last detached, in RFC 3339 form.
    #[schemars(transform = Output)]
    pub last_detach_timestamp: String,
    /// The number of the disk that this one was cloned from.
    #[schemars(transform = Output)]
    pub source_disk_id: String,
    /// The number of the image that the disk came from.
    #[schemars(transform = Output)]
    pub source_image_id: String,
    /// The number of the snapshot that the disk came from.
    #[schemars(transform = Output)]
    pub source_snapshot_id: String,
}

#[derive(JsonSchema)]
pub struct PrimaryDisk {
    /// The path or URL of the disk that is replicated.
    pub disk: DiskLink,
}
