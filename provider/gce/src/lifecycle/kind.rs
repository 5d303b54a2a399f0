//! What makes one kind of resource differ from the others.

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use google_client::Request;
use pulumi_provider::Value;
use pulumi_provider::diff::{Change, Plan, Properties};
use pulumi_provider::provider::{Checking, Recorded};
use serde_json::Value as Json;

use super::fallback::Constraint;
use super::{Handle, Proof, Spec, Tie, Work, ids, steps};
use crate::cloud::config::Config;
use crate::cloud::journal::Entry;
use crate::wire::{self, Id};

/// A kind of resource. Only [`Kind::spec`] is required: the other hooks have defaults that suit a plain Compute
/// resource. Under each heading they stand in the order in which they run.
///
/// ```
/// use std::sync::LazyLock;
///
/// use google_client::Api;
/// use pulumi_gce::lifecycle::steps::Step;
/// use pulumi_gce::lifecycle::{DNS_NAME, Kind, Spec, resource_model};
/// use pulumi_gce::resources::common::Basics;
/// use pulumi_provider::provider::Checking;
/// use pulumi_provider::rules::*;
///
/// /// A set of TLS features for a load balancer.
/// #[derive(schemars::JsonSchema)]
/// #[schemars(rename_all = "camelCase")]
/// struct SslPolicy {
///     #[schemars(flatten)]
///     basics: Basics,
///     /// The oldest version to accept.
///     #[schemars(transform = live(Step::Patch))]
///     min_tls_version: Option<String>,
/// }
///
/// static SPEC: Spec = Spec {
///     token: "compute/sSLPolicy:SSLPolicy",
///     noun: "SSL policy",
///     api: Api::Compute,
///     ids: &["projects/{project}/global/sslPolicies/{name}", "{name}"],
///     naming: DNS_NAME,
///     example: r#"{ "minTlsVersion": "TLS_1_2" }"#,
///     model: LazyLock::new(resource_model::<SslPolicy>),
/// };
///
/// struct SslPolicyKind;
///
/// impl Kind for SslPolicyKind {
///     fn spec(&self) -> &'static Spec {
///         &SPEC
///     }
///
///     fn check(&self, checking: &mut Checking) {
///         if checking.inputs["minTlsVersion"].str() == "TLS_1_0" {
///             checking.failures.add("minTlsVersion", "is too old: use TLS_1_2");
///         }
///     }
/// }
///
/// assert!(SslPolicyKind.spec().model.has("minTlsVersion"));
/// ```
#[async_trait]
pub trait Kind: Sync {
    fn spec(&self) -> &'static Spec;

    /// The further hooks of a machine, for which Google may have no room.
    fn capacity(&self) -> Option<&dyn Capacity> {
        None
    }

    /// Whether pulumi-gcp has the kind too.
    fn is_in_peer(&self) -> bool {
        true
    }

    // Ids

    /// The id that these inputs give. A part that is still unknown is empty.
    fn id_of(&self, config: &Config, inputs: &Value) -> Result<Id> {
        ids::of_inputs(self.spec(), inputs, config)
    }

    /// Reads a recorded id, or the text of an import.
    fn parse_id(&self, config: &Config, text: &str) -> Result<Id> {
        ids::parse(self.spec(), text, config)
    }

    /// The id that the stack records, where pulumi-gcp's leaves something out.
    fn stored_id(&self, id: &Id) -> String {
        id.to_string()
    }

    /// The reverse of [`Kind::stored_id`].
    fn full_id(&self, recorded: &Recorded) -> String {
        recorded.id.clone()
    }

    /// Whether a replacement in the same place would have the same [`Id::suffix`].
    fn keeps_id_suffix(&self, _props: &Properties) -> bool {
        true
    }

    /// What the resource's writes go to. Changes that have the same key wait for each other.
    fn lock_key(&self, handle: &Handle) -> String {
        handle.link()
    }

    /// Completes the id just before a create, if that takes a call.
    async fn locate(&self, handle: &Handle<'_>, _desired: &Value) -> Result<Id> {
        Ok(handle.id.clone())
    }

    // Planning. These hooks make no call, and must expect unknown values.

    /// Reports inputs that Google would refuse, and sets the defaults that depend on other inputs.
    fn check(&self, _checking: &mut Checking) {}

    /// Whether a generated name must be the same in every run, because no mark could lead to another.
    fn has_stable_name(&self) -> bool {
        false
    }

    /// Makes `desired` say all that the cloud should hold, other writers' entries included, and spells it as
    /// `state` does. It runs before each diff, preview and write. For a create, `state` is empty.
    fn normalize(&self, _handle: &Handle, _props: &mut Properties) {}

    /// Corrects the changes whose effect depends on other properties. It must not fail, as Diff never does.
    fn modify_plan(&self, _handle: &Handle, _props: &Properties, _plan: &mut Plan) {}

    /// The other resources that these inputs tie it to. An unknown input gives no tie.
    fn ties(&self, _handle: &Handle, _inputs: &Value) -> Vec<Tie> {
        Vec::new()
    }

    /// What deleting the resource destroys, for the warning about a replacement.
    fn losses(&self, _props: &Properties) -> Option<String> {
        None
    }

    /// Something besides its name that the old resource holds and its replacement needs, such as an address.
    /// The old one is then deleted first.
    fn conflict(&self, _props: &Properties) -> Option<String> {
        None
    }

    /// Warns of an update, or refuses it. It runs in the preview, and again before the first write.
    fn validate_plan(&self, _handle: &Handle, _props: &Properties, _plan: &Plan) -> Result<()> {
        Ok(())
    }

    /// Marks as unknown, in a preview, the outputs that Google will choose anew.
    fn predict(&self, _props: &Properties, _plan: &Plan, _outputs: &mut Value) {}

    // Calls: creating

    /// Where the insert carries the mark by which the next run knows the resource, if this one dies.
    fn proof(&self, _desired: &Value) -> Proof {
        match self.spec().model.has("labelFingerprint") {
            true => Proof::Label,
            false => Proof::Operation,
        }
    }

    /// Makes the resource. This is for what has to be done around its insert.
    async fn make(&self, work: &mut Work<'_>) -> Result<()> {
        work.send_insert().await
    }

    /// For a kind whose id Google picks: removes what a dead run made, as its journal `entry` tells.
    async fn remove_lost(
        &self,
        _handle: &Handle<'_>,
        _entry: &Entry,
        _desired: &Value,
    ) -> Result<()> {
        Ok(())
    }

    /// The request that makes the resource. It is built again after each refusal that may pass.
    async fn insert_request(&self, handle: &Handle<'_>, desired: &Value) -> Result<Request> {
        Ok(plain_insert(handle, desired))
    }

    /// Adjusts the body of the default insert, and those of the shared [`steps`].
    fn to_api(&self, _desired: &Value, _body: &mut Json) {}

    /// Whether this is a change that an insert cannot make, and that is applied right after it.
    fn completes_create(&self, _change: &Change) -> bool {
        false
    }

    // Calls: reading

    /// Google's JSON for the resource, or `None` if it does not exist.
    async fn fetch(&self, handle: &Handle<'_>) -> Result<Option<Json>> {
        handle
            .find(Request::get(self.spec().api, &handle.link()))
            .await
    }

    /// Whether the resource is on its way from one state to another. Writes wait until it is not.
    fn is_busy(&self, _raw: &Json) -> bool {
        false
    }

    /// The state that `raw` describes. `prior` is the state before, which may be empty.
    async fn read_state(&self, handle: &Handle<'_>, raw: &Json, _prior: &Value) -> Result<Value> {
        let mut state = wire::read(&handle.model().fields, raw);
        self.from_api(raw, &mut state);
        Ok(state)
    }

    /// Adjusts what the default [`Kind::read_state`] made of `raw`.
    #[expect(
        clippy::wrong_self_convention,
        reason = "it is the counterpart of to_api"
    )]
    fn from_api(&self, _raw: &Json, _state: &mut Value) {}

    /// Says what is wrong with a resource that a refresh has just read, if its state does not show that.
    async fn diagnose(&self, _handle: &Handle<'_>, _raw: &Json) -> Result<()> {
        Ok(())
    }

    /// Turns state, read or predicted, into the outputs that the program expects. It undoes the respelling of
    /// [`Kind::normalize`].
    fn shape_outputs(&self, _state: &mut Value, _inputs: &Value) {}

    /// Drops from imported inputs what Google chose by itself.
    fn trim_import(&self, _state: &Value, _inputs: &mut Value) {}

    // Calls: changing

    /// Carries out `work.plan`, with [`Work::send`]. If it fails, the undo list is run.
    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        steps::apply(work).await
    }

    /// Runs once the gate has let the delete through. If it fails for good, the undo list is run. "Not found" counts as success, and "in use" is tried again.
    async fn delete(&self, work: &mut Work<'_>) -> Result<()> {
        work.send_as_is(Request::delete(self.spec().api, &work.handle.link()))
            .await
    }
}

/// What [`Kind::insert_request`] gives by default.
pub fn plain_insert(handle: &Handle, desired: &Value) -> Request {
    let mut body = wire::write(&handle.model().fields, desired, &handle.id);
    handle.kind.to_api(desired, &mut body);
    Request::post(handle.spec().api, &handle.id.collection()).body(body)
}

/// The hooks of a machine: Google may have no room for it, and may end it.
#[async_trait]
pub trait Capacity: Sync {
    /// The inputs that tie a new machine to a zone or a region, and so limit `fallbackZones`.
    fn constraints(&self, _inputs: &Value) -> Vec<Constraint> {
        Vec::new()
    }

    /// How long these inputs ask a create to wait, beyond the time that Google's operation takes.
    fn extra_timeout(&self, _inputs: &Value) -> Duration {
        Duration::ZERO
    }

    /// Whether an earlier machine of this name left a disk in the zone, which this one must have.
    async fn has_kept_disk(&self, _handle: &Handle<'_>, _desired: &Value) -> Result<bool> {
        Ok(false)
    }

    /// Removes what a failed insert made beside the machine, in a zone that had no kept disk.
    async fn clear_zone(&self, _work: &mut Work<'_>, _desired: &Value) -> Result<()> {
        Ok(())
    }

    /// Whether a create waits for quota as it does for capacity, so that its failure may mean either.
    fn waits_for_quota(&self, _desired: &Value) -> bool {
        false
    }

    /// Whether the engine should read the machine before each update, because Google may have ended it and
    /// `pulumi up` should then make it again.
    fn needs_refresh(&self, _config: &Config, _state: &Value) -> bool {
        false
    }

    /// The state to keep for a machine that Google deleted when its time was up.
    fn expired_state(&self, _handle: &Handle, _state: &Value) -> Option<Value> {
        None
    }

    /// Adds to `desired` what the program leaves open, and a machine that is made again keeps from `old`.
    fn carry_over(&self, _old: &Properties, _desired: &mut Value) {}
}

struct NoMachine;

impl Capacity for NoMachine {}

/// The kind's [`Capacity`] hooks, or their defaults.
pub(super) fn capacity_of(kind: &dyn Kind) -> &dyn Capacity {
    kind.capacity().unwrap_or(&NoMachine)
}
