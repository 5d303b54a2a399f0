//! When Google may move, stop or end a VM. These settings constrain each other, and the hardware.

use pulumi_provider::Value;
use pulumi_provider::check::Failures;
use pulumi_provider::diff::Properties;
use pulumi_provider::rules::*;
use schemars::JsonSchema;

use super::Step;
use crate::wire::machine_types;
use crate::wire::text::Timestamp;

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Scheduling {
    /// How the VM is paid for and obtained. A Spot VM is cheaper, and Google may end it at any time.
    #[schemars(
        transform = Computed,
        transform = known(&["STANDARD", "SPOT", "FLEX_START", "RESERVATION_BOUND"]),
        transform = assumed("STANDARD"),
        transform = stopped(Step::SetScheduling)
    )]
    pub provisioning_model: Option<String>,
    /// Let Google end the VM when it needs the capacity. `SPOT` implies it.
    #[schemars(transform = default(false), transform = stopped(Step::SetScheduling))]
    pub preemptible: Option<bool>,
    /// Start the VM again after a host failure. It is off for Spot and preemptible VMs.
    #[schemars(transform = default(true))]
    pub automatic_restart: Option<bool>,
    /// Whether host maintenance moves the running VM or stops it. If unset, a VM that cannot be moved,
    /// such as one with GPUs or a Spot VM, gets `TERMINATE`.
    #[schemars(transform = Computed, transform = known(&["MIGRATE", "TERMINATE"]), transform = assumed("MIGRATE"))]
    pub on_host_maintenance: Option<String>,
    /// What becomes of the VM when it is preempted or its time is up.
    #[schemars(transform = known(&["STOP", "DELETE"]), transform = assumed("STOP"))]
    pub instance_termination_action: Option<String>,
    /// How long the VM may run after each start.
    #[schemars(transform = stopped(Step::SetScheduling), transform = excludes(&["terminationTime"]))]
    pub max_run_duration: Option<Duration>,
    /// When the VM's time is up, in RFC 3339 form.
    #[schemars(transform = stopped(Step::SetScheduling))]
    pub termination_time: Option<Timestamp>,
    /// What happens to local SSDs when Google stops the VM because its time is up.
    #[schemars(transform = stopped(Step::SetScheduling))]
    pub on_instance_stop_action: Option<OnInstanceStopAction>,
    /// How long Google tries to recover local SSD data after a host failure.
    #[schemars(transform = stopped(Step::SetScheduling))]
    pub local_ssd_recovery_timeout: Option<Duration>,
    /// How much warning a Spot VM gets before it is preempted.
    #[schemars(transform = stopped(Step::SetScheduling))]
    pub preemption_notice_duration: Option<Duration>,
    /// Time for the guest to finish its work before a stop or a delete.
    pub graceful_shutdown: Option<GracefulShutdown>,
    /// Stop or delete the VM without waiting for the guest to shut down.
    pub skip_guest_os_shutdown: Option<bool>,
    /// Seconds, from 90 to 330, after which a host that does not answer counts as failed.
    #[schemars(range(min = 90, max = 330))]
    pub host_error_timeout_seconds: Option<u32>,
    /// Whether host maintenance is gathered into periodic windows.
    #[schemars(transform = known(&["AS_NEEDED", "PERIODIC", "RECURRENT"]), transform = stopped(Step::SetScheduling))]
    pub maintenance_interval: Option<String>,
    /// The VM's domain under a spread placement policy.
    pub availability_domain: Option<u32>,
    /// The sole-tenant nodes that the VM may run on.
    #[schemars(transform = Set, transform = stopped(Step::SetScheduling))]
    pub node_affinities: Option<Vec<NodeAffinity>>,
    /// On an overcommitted sole-tenant node, the vCPUs that the VM is sure of.
    #[schemars(transform = stopped(Step::SetScheduling))]
    pub min_node_cpus: Option<u32>,
}

#[derive(JsonSchema)]
pub struct Duration {
    /// Whole seconds.
    pub seconds: u64,
    /// Nanoseconds on top of them.
    #[schemars(range(max = 999_999_999))]
    pub nanos: Option<u32>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct OnInstanceStopAction {
    /// Discard their data. Google requires this for a VM that has local SSDs.
    pub discard_local_ssd: Option<bool>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct GracefulShutdown {
    /// Whether the guest gets that time.
    pub enabled: bool,
    /// The longest that Google waits; ten minutes if unset.
    pub max_duration: Option<Duration>,
}

#[derive(JsonSchema)]
pub struct NodeAffinity {
    /// A label of the nodes, such as `compute.googleapis.com/node-group-name`.
    pub key: String,
    /// Whether the label must, or must not, have one of the values.
    #[schemars(transform = known(&["IN", "NOT_IN"]))]
    pub operator: String,
    /// Values of the label.
    #[schemars(transform = Set)]
    pub values: Vec<String>,
}

fn is_spot(scheduling: &Value) -> bool {
    scheduling["provisioningModel"].str() == "SPOT"
}

fn is_preemptible(scheduling: &Value) -> bool {
    is_spot(scheduling) || scheduling["preemptible"].is_true()
}

/// What stands in the way of live migration.
fn immovable(vm: &Value) -> Option<&'static str> {
    let has_gpus = machine_types::bundles_gpus(vm["machineType"].str())
        || vm["guestAccelerators"]
            .items()
            .iter()
            .any(|gpu| gpu["count"].is_set());
    let technology = vm
        .at("confidentialInstanceConfig.confidentialInstanceType")
        .str();
    let obstacles = [
        (has_gpus, "a VM with GPUs"),
        (
            is_preemptible(&vm["scheduling"]),
            "a Spot or preemptible VM",
        ),
        (
            vm.at("scheduling.provisioningModel").str() == "FLEX_START",
            "a flex-start VM",
        ),
        (
            ["SEV_SNP", "TDX"].contains(&technology),
            "this kind of confidential VM",
        ),
    ];
    obstacles
        .into_iter()
        .find(|(holds, _)| *holds)
        .map(|(_, what)| what)
}

pub fn check(inputs: &mut Value, failures: &mut Failures) {
    if let ("MIGRATE", Some(what)) = (
        inputs.at("scheduling.onHostMaintenance").str(),
        immovable(inputs),
    ) {
        let reason =
            format!("is MIGRATE, but Google cannot live-migrate {what}: set it to TERMINATE");
        failures.add("scheduling.onHostMaintenance", reason);
    }
    let Some(scheduling) = inputs.get_mut("scheduling") else {
        return;
    };
    let is_undecided = ["provisioningModel", "preemptible"]
        .iter()
        .any(|key| scheduling[*key].is_unknown());
    if is_preemptible(scheduling) && scheduling["automaticRestart"].is_true() {
        let reason = "is true, but Google does not restart a Spot or preemptible VM: remove it";
        failures.add("scheduling.automaticRestart", reason);
    }
    // The defaults that Google would refuse for a Spot VM give way to those that it requires.
    for (key, value) in [("preemptible", true), ("automaticRestart", false)] {
        if scheduling[key].is_null() && is_preemptible(scheduling) {
            scheduling.insert(key, value);
        } else if scheduling[key].is_null() && is_undecided {
            scheduling.insert(key, Value::unknown());
        }
    }
}

/// When the program stops giving `onHostMaintenance`, or what forced it, it becomes what a new VM would have.
pub fn derive_maintenance(props: &mut Properties) {
    const POLICY: &str = "scheduling.onHostMaintenance";
    let declared = props.declared();
    let is_freed = immovable(declared).is_some() && immovable(&props.desired).is_none();
    if props.is_create()
        || !props.inputs.at(POLICY).is_null()
        || !(is_freed || props.desired.at(POLICY).is_set())
    {
        return;
    }
    let is_fixed = immovable(&props.desired).is_some() || is_confidential(&props.state);
    if props.desired["scheduling"].is_null() {
        props.keep("scheduling");
    }
    props
        .desired
        .set(POLICY, if is_fixed { "TERMINATE" } else { "MIGRATE" });
}

fn is_confidential(vm: &Value) -> bool {
    (vm["confidentialInstanceConfig"].entries()).any(|(_, setting)| setting.is_set())
}

pub fn normalize(props: &mut Properties) {
    let current = props.state["scheduling"].clone();
    let mut wanted = props.desired["scheduling"].clone();
    let is_declared = !wanted.is_null();
    if is_spot(&wanted) && is_spot(&current) {
        wanted.insert("preemptible", &current["preemptible"]);
    }
    let leaves_spot = is_declared
        && is_preemptible(&current)
        && wanted["preemptible"].is_false()
        && !is_spot(&wanted);
    if leaves_spot && wanted["provisioningModel"].is_null() {
        wanted.insert("provisioningModel", "STANDARD");
    }
    if wanted["onHostMaintenance"].is_null() {
        let cannot_migrate = immovable(&props.desired).is_some()
            || (is_confidential(&props.desired) && props.is_create());
        if cannot_migrate && current["onHostMaintenance"].str() != "TERMINATE" {
            if !is_declared {
                wanted = current.clone();
            }
            wanted.insert("onHostMaintenance", "TERMINATE");
        } else if !cannot_migrate
            && must_migrate(props, &wanted)
            && current["onHostMaintenance"].str() == "TERMINATE"
        {
            if !is_declared {
                wanted = current.clone();
            }
            wanted.insert("onHostMaintenance", "MIGRATE");
        }
    }
    // Google fills this in for a VM with local SSDs, and taking it out would stop the VM.
    let timeout = "localSsdRecoveryTimeout";
    if is_declared && wanted[timeout].is_null() && props.declared()["scheduling"][timeout].is_null()
    {
        wanted.insert(timeout, &current[timeout]);
    }
    // Google requires an action for a VM whose time is limited.
    let is_timed = wanted["maxRunDuration"].is_set() || wanted["terminationTime"].is_set();
    if wanted["instanceTerminationAction"].is_zero() && (is_timed || is_spot(&wanted)) {
        wanted.insert("instanceTerminationAction", "STOP");
    }
    props.desired.insert("scheduling", wanted);
}

/// An E2 VM may have TERMINATE only while it is preemptible.
fn must_migrate(props: &Properties, wanted: &Value) -> bool {
    let scheduling = if wanted.is_null() {
        &props.state["scheduling"]
    } else {
        wanted
    };
    machine_types::series(props.desired["machineType"].str()) == "e2" && !is_preemptible(scheduling)
}
