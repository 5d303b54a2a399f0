//! `compute.PerInstanceConfig` and `compute.RegionPerInstanceConfig`.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use async_trait::async_trait;
use google_client::links::last_segment;
use google_client::{Api, Request};
use pulumi_provider::diff::{Change, Plan, Properties};
use pulumi_provider::model::Effect;
use pulumi_provider::provider::Checking;
use pulumi_provider::rules::*;
use pulumi_provider::{Value, engine, outputs};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::group_link;
use super::manager::model::{ACTIONS, DELETE_RULES};
use crate::lifecycle::labels::TextMap;
use crate::lifecycle::{Handle, Kind, Spec, Tie, Work, name_part, name_taken};
use crate::resources::common::*;
use crate::resources::compute::instance::disks::model::MODES;
use crate::wire::text::*;
use crate::wire::{self, KEY, text};

const STATE: &str = "preservedState";
/// A config that was deleted stays listed until its VM is updated (assumption `config-deletion-listed`).
const DELETED: [&str; 2] = ["UNAPPLIED_DELETION", "DELETING"];

#[derive(Serialize, Deserialize)]
enum Step {
    Configure,
}

/// A VM of a managed instance group that has a name, disks, addresses and metadata of its own, which outlive its
/// updates and repairs.
///
/// Making one adds a VM to the group, unless the group has a VM of that name.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct InstanceConfig {
    /// The VM's name. Without one it is the logical name plus a suffix.
    #[schemars(transform = Computed, transform = Replace)]
    pub name: Option<Name>,
    /// The group: a name, an id or a self link.
    #[schemars(transform = Replace, transform = Mapped("(URL)"))]
    pub instance_group_manager: GroupLink,
    /// The group: a name, an id or a self link.
    #[schemars(transform = Replace, transform = Mapped("(URL)"))]
    pub region_instance_group_manager: GroupLink,
    #[schemars(flatten)]
    pub entry: Entry,
    #[schemars(flatten)]
    pub zone: InZone,
    #[schemars(flatten)]
    pub region: InRegion,
    /// What the VM keeps.
    #[schemars(transform = live(Step::Configure))]
    pub preserved_state: Option<PreservedState>,
    /// The least that is done to the VM to give it a change.
    #[schemars(transform = Local, transform = default("NONE"), transform = known(ACTIONS))]
    pub minimal_action: Option<String>,
    /// The most that may be done to it. With `NONE`, a change waits for the VM's next update.
    #[schemars(transform = Local, transform = default("REPLACE"), transform = known(ACTIONS))]
    pub most_disruptive_allowed_action: Option<String>,
    /// Removing the resource deletes the VM. Otherwise the VM stays in the group.
    #[schemars(transform = Local, transform = default(false))]
    pub remove_instance_on_destroy: Option<bool>,
    /// Removing the resource takes the state from the VM at once, and not at its next update.
    #[schemars(transform = Local, transform = default(false))]
    pub remove_instance_state_on_destroy: Option<bool>,
    /// Whether the VM had the config when it was last read, such as `EFFECTIVE` or `UNAPPLIED`.
    #[schemars(transform = Output)]
    pub status: String,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct PreservedState {
    /// Disks that exist, to attach to the VM.
    #[schemars(transform = Set)]
    pub disks: Option<Vec<PreservedDisk>>,
    /// Its internal addresses.
    #[schemars(transform = Set, transform = ApiName("internalIPs"))]
    pub internal_ips: Option<Vec<PreservedAddress>>,
    /// Its external addresses.
    #[schemars(transform = Set, transform = ApiName("externalIPs"))]
    pub external_ips: Option<Vec<PreservedAddress>>,
    /// Metadata, over that of the template.
    pub metadata: Option<TextMap>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct PreservedDisk {
    /// The name that the guest sees.
    #[schemars(transform = Identity, transform = ApiName(KEY))]
    pub device_name: String,
    /// The disk. In a regional group it has to be an id or a self link.
    pub source: DiskLink,
    /// Whether the VM may write to it.
    #[schemars(transform = default("READ_WRITE"), transform = known(MODES))]
    pub mode: Option<String>,
    /// Whether the disk goes when the VM leaves the group, or the group is deleted.
    #[schemars(transform = default("NEVER"), transform = known(DELETE_RULES), transform = ApiName("autoDelete"))]
    pub delete_rule: Option<String>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct PreservedAddress {
    /// The interface, such as `nic0`.
    #[schemars(transform = Identity, transform = ApiName(KEY))]
    pub interface_name: String,
    /// The address.
    pub ip_address: Option<ReservedAddress>,
    /// Whether the address goes when the VM leaves the group, or the group is deleted.
    #[schemars(transform = default("NEVER"), transform = known(DELETE_RULES))]
    pub auto_delete: Option<String>,
}

#[derive(JsonSchema)]
pub struct ReservedAddress {
    /// A `compute.Address`: its name, id or self link.
    pub address: Option<AddressLink>,
}

static ZONAL_SPEC: Spec = Spec {
    token: "compute/perInstanceConfig:PerInstanceConfig",
    noun: "per-instance config",
    api: Api::Compute,
    ids: &[
        "{project}/{zone}/{instanceGroupManager}/{name}",
        "projects/{project}/zones/{zone}/instanceGroupManagers/{instanceGroupManager}/{name}",
        "{zone}/{instanceGroupManager}/{name}",
        "{instanceGroupManager}/{name}",
    ],
    naming: None,
    example: r#"{
        "zone": "us-central1-a",
        "instanceGroupManager": "brokers",
        "name": "broker-1",
        "preservedState": { "metadata": { "broker-id": "1" } },
        "removeInstanceOnDestroy": true
    }"#,
    model: LazyLock::new(|| {
        model_without::<InstanceConfig>(&["region", "regionInstanceGroupManager"])
    }),
};

static REGIONAL_SPEC: Spec = Spec {
    token: "compute/regionPerInstanceConfig:RegionPerInstanceConfig",
    noun: "per-instance config",
    api: Api::Compute,
    ids: &[
        "{project}/{region}/{regionInstanceGroupManager}/{name}",
        "projects/{project}/regions/{region}/instanceGroupManagers/{regionInstanceGroupManager}/{name}",
        "{region}/{regionInstanceGroupManager}/{name}",
        "{regionInstanceGroupManager}/{name}",
    ],
    naming: None,
    example: r#"{
        "region": "us-central1",
        "regionInstanceGroupManager": "brokers",
        "name": "broker-2",
        "preservedState": { "metadata": { "broker-id": "2" } },
        "removeInstanceOnDestroy": true
    }"#,
    model: LazyLock::new(|| model_without::<InstanceConfig>(&["zone", "instanceGroupManager"])),
};

/// With the property that names the group.
pub struct ConfigKind(&'static Spec, &'static str);

pub const ZONAL: ConfigKind = ConfigKind(&ZONAL_SPEC, "instanceGroupManager");
pub const REGIONAL: ConfigKind = ConfigKind(&REGIONAL_SPEC, "regionInstanceGroupManager");

async fn listed(handle: &Handle<'_>, group: &str, method: &str, key: &str) -> Result<Vec<Json>> {
    handle
        .client()
        .list(
            Request::post(Api::Compute, &format!("{group}/{method}")).reading(),
            key,
        )
        .await
}

/// The configs of the group at this link.
pub(super) async fn list(handle: &Handle<'_>, group: &str) -> Result<Vec<Json>> {
    listed(handle, group, "listPerInstanceConfigs", "items").await
}

impl ConfigKind {
    fn group(&self, handle: &Handle) -> String {
        group_link(&handle.id, handle.id.part(self.1))
    }

    fn post(&self, handle: &Handle, method: &str, body: Json) -> Request {
        Request::post(Api::Compute, &format!("{}/{method}", self.group(handle))).body(body)
    }

    fn config(&self, handle: &Handle, desired: &Value) -> Json {
        let state = wire::write_value(&self.0.field(STATE).shape, &desired[STATE], &handle.id);
        json!([{ "name": handle.id.name(), STATE: state }])
    }

    /// The group's record of the VM, which says in which zone it is.
    async fn member(&self, handle: &Handle<'_>) -> Result<Option<Json>> {
        let members = listed(
            handle,
            &self.group(handle),
            "listManagedInstances",
            "managedInstances",
        )
        .await?;
        Ok(members
            .into_iter()
            .find(|it| last_segment(text(&it["instance"])) == handle.id.name()))
    }

    /// The request by which the VM, if there is one, takes what was written to its config.
    async fn vm_update(&self, handle: &Handle<'_>, mut body: Json) -> Result<Option<Request>> {
        Ok(self.member(handle).await?.map(|member| {
            body["instances"] = json!([member["instance"]]);
            self.post(handle, "applyUpdatesToInstances", body)
        }))
    }
}

fn applies_at_once(inputs: &Value) -> bool {
    inputs["mostDisruptiveAllowedAction"].str() != "NONE"
}

#[async_trait]
impl Kind for ConfigKind {
    fn spec(&self) -> &'static Spec {
        self.0
    }

    fn has_stable_name(&self) -> bool {
        true
    }

    fn check(&self, checking: &mut Checking) {
        name_part(checking);
        let Checking {
            inputs, failures, ..
        } = checking;
        let rank = |name: &str| {
            ACTIONS
                .iter()
                .position(|action| *action == inputs[name].str())
        };
        if rank("minimalAction")
            .zip(rank("mostDisruptiveAllowedAction"))
            .is_some_and(|(least, most)| least > most)
        {
            failures.add(
                "mostDisruptiveAllowedAction",
                "is milder than minimalAction: raise it, or lower that",
            );
        }
        if inputs["removeInstanceOnDestroy"].is_true()
            && inputs["removeInstanceStateOnDestroy"].is_true()
        {
            failures.add("removeInstanceStateOnDestroy", "cannot be set together with removeInstanceOnDestroy, which deletes the whole VM: keep one");
        }
    }

    fn modify_plan(&self, _handle: &Handle, props: &Properties, plan: &mut Plan) {
        if props.state["status"].str() == "UNAPPLIED"
            && applies_at_once(&props.desired)
            && !plan.touches(STATE)
        {
            plan.changes
                .push(Change::at("status", Effect::live(Step::Configure)));
        }
    }

    fn ties(&self, handle: &Handle, inputs: &Value) -> Vec<Tie> {
        let disks = inputs[STATE]["disks"]
            .items()
            .iter()
            .filter_map(|disk| disk["source"].text());
        let needed = disks.map(|disk| {
            Tie::Needs(expand(
                disk,
                Reach::of_disk(&handle.id),
                "disks",
                &handle.id,
            ))
        });
        needed
            .chain([Tie::PartOf {
                whole: self.group(handle),
                property: self.1,
            }])
            .collect()
    }

    fn conflict(&self, props: &Properties) -> Option<String> {
        let name = props.state["name"].str();
        let is_same = props.inputs["name"].str() == name;
        let disks = |side: &Value| side[STATE]["disks"].items().to_vec();
        is_same.then(|| format!("the VM name {name}")).or_else(|| {
            crate::lifecycle::replacement::conflicting_disk(
                &disks(&props.inputs),
                &disks(&props.state),
                "source",
            )
        })
    }

    fn validate_plan(&self, handle: &Handle, props: &Properties, plan: &Plan) -> Result<()> {
        let (least, most) = (
            props.desired["minimalAction"].str(),
            props.desired["mostDisruptiveAllowedAction"].str(),
        );
        let moves_address = plan.touches("preservedState.internalIps")
            || plan.touches("preservedState.externalIps")
            || plan.touches("status");
        let may_replace =
            most == "REPLACE" && (moves_address || plan.touches("preservedState.disks"));
        let effect = match least {
            _ if !plan.touches(STATE) && !plan.touches("status") => return Ok(()),
            _ if !applies_at_once(&props.desired) => "reaches its VM only at that VM's next update",
            "REPLACE" => "replaces its VM, which keeps only its preserved state",
            _ if may_replace => "may replace its VM, which then keeps only its preserved state",
            "RESTART" => "restarts its VM",
            _ => return Ok(()),
        };
        engine::warn(format!("changing {handle} {effect}"));
        Ok(())
    }

    fn predict(&self, props: &Properties, _plan: &Plan, outputs: &mut Value) {
        outputs::mark_unknown(outputs, &["status"]);
        // State holds the name, which the id supplies.
        if props.is_create() {
            outputs.remove(self.1);
        }
    }

    async fn insert_request(&self, handle: &Handle<'_>, desired: &Value) -> Result<Request> {
        if handle.fetch().await?.is_some() {
            return Err(name_taken(handle));
        }
        Ok(match self.member(handle).await? {
            Some(_) => self.post(
                handle,
                "updatePerInstanceConfigs",
                json!({ "perInstanceConfigs": self.config(handle, desired) }),
            ),
            None => self.post(
                handle,
                "createInstances",
                json!({ "instances": self.config(handle, desired) }),
            ),
        })
    }

    /// The config, with the id of its group, which is what its operations name.
    async fn fetch(&self, handle: &Handle<'_>) -> Result<Option<Json>> {
        let link = self.group(handle);
        let Some(group) = handle
            .client()
            .find(&Request::get(Api::Compute, &link))
            .await?
        else {
            return Ok(None);
        };
        let found = list(handle, &link)
            .await?
            .into_iter()
            .find(|it| it["name"] == handle.id.name());
        // A delete may have yet to take the state from the VM.
        let found =
            found.filter(|it| handle.is_for_delete() || !DELETED.contains(&text(&it["status"])));
        Ok(found.map(|mut config| {
            config["id"] = group["id"].clone();
            config
        }))
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        work.send(|now| {
            let body = json!({ "perInstanceConfigs": self.config(now.handle, now.desired) });
            (now.plan.touches(STATE) && now.lacks(STATE))
                .then(|| self.post(now.handle, "updatePerInstanceConfigs", body))
        })
        .await?;
        let now = work.now().await?;
        if now.raw["status"] == "UNAPPLIED" && applies_at_once(now.desired) {
            let body = json!({ "minimalAction": now.desired["minimalAction"].str(), "mostDisruptiveAllowedAction": now.desired["mostDisruptiveAllowedAction"].str() });
            let request = self.vm_update(now.handle, body).await?;
            let sent = work
                .send(|now| request.clone().filter(|_| now.raw["status"] == "UNAPPLIED"))
                .await;
            sent.context("giving the change to its VM")?;
            engine::enter_phase("waiting for its VM".into());
            work.wait_until(|now| (now.raw["status"] != "APPLYING").then_some(()))
                .await?;
        }
        Ok(())
    }

    async fn delete(&self, work: &mut Work<'_>) -> Result<()> {
        let state = work.recorded_state();
        let (removes_vm, removes_state) = (
            state["removeInstanceOnDestroy"].is_true(),
            state["removeInstanceStateOnDestroy"].is_true(),
        );
        let member = if removes_vm {
            self.member(&work.handle).await?
        } else {
            None
        };
        match &member {
            Some(member) if member["currentAction"] == "DELETING" => {}
            Some(member) => {
                work.send_as_is(self.post(
                    &work.handle,
                    "deleteInstances",
                    json!({ "instances": [member["instance"]] }),
                ))
                .await?
            }
            None => {
                let request = self.post(
                    &work.handle,
                    "deletePerInstanceConfigs",
                    json!({ "names": [work.handle.id.name()] }),
                );
                work.send(|now| {
                    (!DELETED.contains(&text(&now.raw["status"]))).then(|| request.clone())
                })
                .await?;
            }
        }
        if removes_state && let Some(request) = self.vm_update(&work.handle, json!({})).await? {
            work.send_as_is(request)
                .await
                .context("taking the state from its VM")?;
        }
        if member.is_some() || removes_state {
            // It ends when the config is gone, which counts as success.
            work.wait_until(|_| None::<()>).await?;
        }
        Ok(())
    }
}
