//! The inputs and outputs of a SlurmInstanceTemplate.

use pulumi_provider::rules::*;
use schemars::JsonSchema;

use crate::lifecycle::labels::TextMap;
use crate::resources::compute::instance::model::{
    AdvancedMachineFeatures, GuestAccelerator, ServiceAccount, SpecificReservation,
};
use crate::wire::text::*;

/// An instance template for the nodes of a Slurm cluster. A change makes a new template before the old one goes.
///
/// Its inputs are the variables of Cluster Toolkit's `internal_instance_template` Terraform module.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct SlurmInstanceTemplate {
    /// The project. The provider's if unset.
    pub project_id: Option<Project>,
    /// The region of subnetworks that are given by name. The provider's if unset.
    pub region: Option<Region>,
    /// The template's name is this, a dash and a random suffix.
    pub name_prefix: String,
    /// Machine type.
    #[schemars(transform = default("n1-standard-1"))]
    pub machine_type: Option<MachineType>,
    /// The oldest CPU generation to run on, such as `Intel Skylake`.
    pub min_cpu_platform: Option<CpuPlatform>,
    /// Threads, cores and virtualisation.
    pub advanced_machine_features: Option<AdvancedMachineFeatures>,
    /// GPUs to attach.
    pub gpu: Option<GuestAccelerator>,
    /// Labels for the VMs.
    pub labels: Option<TextMap>,
    /// Resource Manager tags for the VMs, from `tagKeys/ID` to `tagValues/ID`.
    pub resource_manager_tags: Option<TextMap>,
    /// A script to run at each boot.
    pub startup_script: Option<String>,
    /// The VMs' metadata.
    pub metadata: Option<TextMap>,
    /// The identity that programs on the VMs have. Without it they have none.
    pub service_account: Option<ServiceAccount>,

    /// Let Google end a VM when it needs the capacity, and after 24 hours at the latest.
    #[schemars(transform = default(false))]
    pub preemptible: Option<bool>,
    /// Use spare capacity, which Google may take back at any time.
    #[schemars(transform = default(false))]
    pub spot: Option<bool>,
    /// How the VMs are paid for and obtained. `spot` implies `SPOT`.
    #[schemars(transform = known(&["STANDARD", "SPOT", "FLEX_START", "RESERVATION_BOUND"]))]
    pub provisioning_model: Option<String>,
    /// What becomes of a Spot VM that is preempted, or of a VM whose time is up. It is stopped if unset.
    #[schemars(transform = known(&["STOP", "DELETE"]))]
    pub instance_termination_action: Option<String>,
    /// How many seconds a VM may run.
    pub max_run_duration: Option<u32>,
    /// Start a VM again after a host failure. It is always off for Spot and preemptible VMs.
    #[schemars(transform = default(true))]
    pub automatic_restart: Option<bool>,
    /// Whether host maintenance moves a VM or stops it. It is always `TERMINATE` for VMs that cannot move: those
    /// with GPUs, and Spot, preemptible, flex-start and confidential ones.
    #[schemars(transform = default("MIGRATE"), transform = known(&["MIGRATE", "TERMINATE"]))]
    pub on_host_maintenance: Option<String>,
    /// Which reservations the VMs may use.
    pub reservation_affinity: Option<ReservationAffinity>,

    /// The boot image: a name in `sourceImageProject`, or a link. It wins over `sourceImageFamily`.
    pub source_image: Option<Image>,
    /// The boot image's family. The default is past its end of life.
    #[schemars(transform = default("centos-7"))]
    pub source_image_family: Option<Image>,
    /// The project that holds the image.
    #[schemars(transform = default("centos-cloud"))]
    pub source_image_project: Option<Project>,
    /// The boot disk's size in GB.
    #[schemars(transform = default(100))]
    pub disk_size_gb: Option<u32>,
    /// The boot disk's type.
    #[schemars(transform = default("pd-standard"))]
    pub disk_type: Option<DiskType>,
    /// The boot disk's labels.
    pub disk_labels: Option<TextMap>,
    /// Resource Manager tags for the boot disk, from `tagKeys/ID` to `tagValues/ID`.
    pub disk_resource_manager_tags: Option<TextMap>,
    /// Delete the boot disk with its VM.
    #[schemars(transform = default(true))]
    pub auto_delete: Option<bool>,
    /// A Cloud KMS key for every persistent disk that is made.
    pub disk_encryption_key: Option<KmsKey>,
    /// Data disks and local SSDs.
    pub additional_disks: Option<Vec<AdditionalDisk>>,

    /// The first interface's network. This or `subnetwork` is required.
    pub network: Option<NetworkLink>,
    /// Its subnetwork.
    pub subnetwork: Option<SubnetworkLink>,
    /// The project of a subnetwork that is given by name.
    pub subnetwork_project: Option<Project>,
    /// Its internal address.
    pub network_ip: Option<Ipv4Address>,
    /// Its kind of virtual network card. `TIER_1` bandwidth makes it `GVNIC`.
    #[schemars(transform = known(&["GVNIC", "VIRTIO_NET"]))]
    pub nic_type: Option<String>,
    /// Whether it has IPv6 too.
    #[schemars(transform = known(&["IPV4_ONLY", "IPV4_IPV6"]))]
    pub stack_type: Option<String>,
    /// Its external address, if it is to have one.
    pub access_config: Option<Vec<AccessConfig>>,
    /// Its external IPv6 access, if it is to have any.
    pub ipv6_access_config: Option<Vec<Ipv6AccessConfig>>,
    /// A range of further addresses for it.
    pub alias_ip_range: Option<AliasIpRange>,
    /// Further interfaces.
    pub additional_networks: Option<Vec<AdditionalNetwork>>,
    /// `TIER_1` raises the limit on outbound bandwidth. It needs a large machine type.
    #[schemars(transform = default("DEFAULT"), transform = known(&["DEFAULT", "TIER_1"]))]
    pub total_egress_bandwidth_tier: Option<String>,
    /// Let the VMs send and receive packets for addresses that are not their own.
    #[schemars(transform = default(false))]
    pub can_ip_forward: Option<bool>,
    /// Network tags, which firewall rules select VMs by.
    pub tags: Option<Vec<Name>>,

    /// Turn on the features in `shieldedInstanceConfig`.
    #[schemars(transform = default(false))]
    pub enable_shielded_vm: Option<bool>,
    /// Boot integrity features, which count only with `enableShieldedVm`.
    #[schemars(transform = default(serde_json::json!({})))]
    pub shielded_instance_config: Option<Shielding>,
    /// Encrypt the VMs' memory.
    #[schemars(transform = default(false))]
    pub enable_confidential_vm: Option<bool>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct ReservationAffinity {
    /// Whether to use any matching reservation, a named one, or none. A named one if unset.
    #[schemars(transform = known(&["ANY_RESERVATION", "SPECIFIC_RESERVATION", "NO_RESERVATION"]))]
    pub r#type: Option<String>,
    /// The reservation's name, or its path if another project shares it.
    #[schemars(transform = excludes(&["specificReservation"]))]
    pub name: Option<String>,
    /// The same in the form that an Instance takes.
    pub specific_reservation: Option<SpecificReservation>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct AdditionalDisk {
    /// An existing disk to attach, in place of a new one.
    pub source: Option<String>,
    /// The new disk's name.
    pub disk_name: Option<Name>,
    /// The name under `/dev/disk/by-id/google-` in the guest.
    pub device_name: Option<String>,
    /// Delete the disk with its VM. If unset, a new disk is deleted and an existing one is kept.
    pub auto_delete: Option<bool>,
    /// Must not be true: the boot disk has inputs of its own.
    pub boot: Option<bool>,
    /// Size in GB.
    pub disk_size_gb: Option<u32>,
    /// Disk type; `local-ssd` for a local SSD.
    pub disk_type: Option<DiskType>,
    /// The new disk's labels.
    pub disk_labels: Option<TextMap>,
    /// Its Resource Manager tags, from `tagKeys/ID` to `tagValues/ID`.
    pub disk_resource_manager_tags: Option<TextMap>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct AdditionalNetwork {
    /// The network. This or `subnetwork` is required.
    pub network: Option<NetworkLink>,
    /// The subnetwork.
    pub subnetwork: Option<SubnetworkLink>,
    /// The project of a subnetwork that is given by name.
    pub subnetwork_project: Option<Project>,
    /// The internal address.
    pub network_ip: Option<Ipv4Address>,
    /// The kind of virtual network card. `TIER_1` bandwidth makes it `GVNIC`, unless it is one for RDMA.
    #[schemars(transform = known(&["GVNIC", "VIRTIO_NET", "IRDMA", "MRDMA"]))]
    pub nic_type: Option<String>,
    /// The external address, if there is to be one.
    pub access_config: Option<Vec<AccessConfig>>,
    /// External IPv6 access, if there is to be any.
    pub ipv6_access_config: Option<Vec<Ipv6AccessConfig>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct AccessConfig {
    /// A reserved address. Google picks one if unset.
    pub nat_ip: Option<Ipv4Address>,
    /// How traffic travels to and from the internet.
    #[schemars(transform = known(&["PREMIUM", "STANDARD"]))]
    pub network_tier: Option<String>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Ipv6AccessConfig {
    /// How traffic travels to and from the internet.
    #[schemars(transform = default("PREMIUM"), transform = known(&["PREMIUM", "STANDARD"]))]
    pub network_tier: Option<String>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct AliasIpRange {
    /// The range's size, such as `/24`.
    pub ip_cidr_range: AliasRange,
    /// The secondary range that it is taken from. The primary one if unset.
    pub subnetwork_range_name: Option<Name>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Shielding {
    /// Boot only signed software.
    #[schemars(transform = default(true))]
    pub enable_secure_boot: Option<bool>,
    /// Give each VM a virtual trusted platform module.
    #[schemars(transform = default(true))]
    pub enable_vtpm: Option<bool>,
    /// Compare each boot with a baseline. It needs `enableVtpm`.
    #[schemars(transform = default(true))]
    pub enable_integrity_monitoring: Option<bool>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Outputs {
    /// The template.
    #[schemars(transform = resource(crate::components::TEMPLATE))]
    pub template: String,
    /// Its name.
    pub name: String,
    /// Its URL.
    pub self_link: String,
    /// A URL that no later template of the same name shares.
    pub self_link_unique: String,
    /// Its network tags.
    pub tags: Vec<String>,
}
