//! What makes one kind of resource differ from the others.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use google_client::{Api, Client, Operation, Request};
use pulumi_provider::diff::{Change, Plan, Sides};
use pulumi_provider::model::{Effect, Field};
use pulumi_provider::naming::NameRule;
use pulumi_provider::provider::Checking;
use pulumi_provider::{Model, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::cloud::Cloud;
use crate::config::Config;
use crate::id::Id;
use crate::lifecycle::Work;
use crate::lifecycle::fallback::Anchor;
use crate::{text, wire};

pub struct Spec {
    /// Without the package's name: `compute/instance:Instance`.
    pub token: &'static str,
    /// What messages call it: `VM`.
    pub noun: &'static str,
    pub api: Api,
    /// The id's form, then the other forms that import takes.
    pub ids: &'static [&'static str],
    pub naming: Option<NameRule>,
    pub model: LazyLock<Model>,
}

impl Spec {
    /// Panics on a path that the Model lacks, which is a fault in the code and not in any input.
    pub fn field(&self, path: &str) -> &Field {
        self.model.field(path).expect("a declared property")
    }
}

/// How most of Google's resources are named.
pub const DNS_NAME: Option<NameRule> = Some(NameRule {
    property: "name",
    max_length: 63,
});

/// Panics on a faulty declaration, which the test of schema.json finds before any user can.
pub fn resource_model<T: JsonSchema>() -> Model {
    Model::resource::<T>(text::MEANINGS).expect("a valid declaration")
}

pub fn plain_model<T: JsonSchema>() -> Model {
    Model::plain::<T>(text::MEANINGS).expect("a valid declaration")
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum DeletionPolicy {
    #[default]
    Delete,
    Prevent,
    Abandon,
}

/// What to do about a machine that Google has ended.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Remedy {
    Recreate,
    Leave,
}

impl Remedy {
    pub fn of(value: &Value) -> Option<Remedy> {
        serde_json::from_value(value.to_json()).ok()
    }
}

/// How to tell, after an interruption, that a resource is the one that our insert made.
#[derive(Clone, Copy, PartialEq)]
pub enum Proof {
    /// Its operation carries our `requestId`.
    RequestId,
    /// The API has no `requestId`, but the resource was absent when the insert was journalled.
    Absence,
    /// Making it again is harmless, as with a grant.
    Needless,
}

/// One resource in one cloud.
#[derive(Clone)]
pub struct Site<'a> {
    pub cloud: &'a Cloud,
    pub kind: &'static dyn Kind,
    pub id: Id,
    /// Only a refresh may use an answer that is some seconds old.
    pub is_refresh: bool,
}

impl Site<'_> {
    pub fn spec(&self) -> &'static Spec {
        self.kind.spec()
    }

    pub fn model(&self) -> &'static Model {
        &self.spec().model
    }

    pub fn client(&self) -> &Client {
        &self.cloud.client
    }

    pub fn link(&self) -> String {
        self.id.to_string()
    }

    /// What `request`, a GET of `link`, answers; or the same from a listing.
    pub async fn find(&self, link: &str, request: Request) -> Result<Option<Json>> {
        if self.is_refresh
            && let Some(listed) = self.cloud.listed(link).await
        {
            return Ok(Some(listed));
        }
        self.client().find(&request).await
    }

    /// A call of one of the resource's own methods, such as `setLabels`.
    pub fn post(&self, method: &str) -> Request {
        Request::post(self.spec().api, &format!("{}/{method}", self.id))
    }

    pub fn is_emulated(&self) -> bool {
        self.client()
            .settings
            .endpoints
            .is_emulated(self.spec().api)
    }
}

/// `the VM web-1`
impl std::fmt::Display for Site<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "the {} {}", self.spec().noun, self.id.name())
    }
}

/// The defaults suit a plain Compute resource. Hooks that are not `async` make no call, and must
/// expect unknown values.
#[async_trait]
pub trait Kind: Sync {
    fn spec(&self) -> &'static Spec;

    fn id_of(&self, config: &Config, inputs: &Value) -> Result<Id> {
        Id::of_inputs(self.spec(), inputs, config)
    }

    fn parse_id(&self, config: &Config, text: &str) -> Result<Id> {
        Id::parse(self.spec(), text, config)
    }

    /// The id of a new resource, where spelling it takes a look-up.
    async fn locate(&self, site: &Site<'_>, _desired: &Value) -> Result<Id> {
        Ok(site.id.clone())
    }

    /// What the resource's changes are made to. Changes to one thing wait for each other.
    fn lock_key(&self, site: &Site) -> String {
        site.link()
    }

    /// Whether a replacement in the same place would have the same tail in its id.
    fn keeps_tail(&self, _sides: &Sides) -> bool {
        true
    }

    fn proof(&self, _desired: &Value) -> Proof {
        Proof::RequestId
    }

    /// Reports what Google would refuse, and sets defaults that depend on other inputs.
    fn check(&self, _checking: &mut Checking) {}

    /// Makes `desired` say all that the cloud should hold, in the same terms as `state`. It runs
    /// before each diff, preview and write, and before a create with an empty `state`.
    fn align(&self, _site: &Site, _sides: &mut Sides) {}

    /// Settles the changes whose effect depends on other properties.
    fn refine(&self, _site: &Site, _sides: &Sides, _plan: &mut Plan) {}

    /// What deleting the resource destroys, for the warning about a replacement.
    fn losses(&self, _state: &Value) -> Option<String> {
        None
    }

    /// Something besides its name that the old resource holds and its replacement needs.
    fn contested(&self, _sides: &Sides) -> Option<String> {
        None
    }

    /// Warns of an update, or refuses it: in the preview, and again before any write.
    fn review(&self, _site: &Site, _sides: &Sides, _plan: &Plan) -> Result<()> {
        Ok(())
    }

    /// Marks as unknown the outputs that `plan` will disturb.
    fn foresee(&self, _sides: &Sides, _plan: &Plan, _outputs: &mut Value) {}

    /// Turns state from the terms of [`Kind::align`] into those that the program uses.
    fn present(&self, _state: &mut Value, _inputs: &Value) {}

    /// Drops from imported inputs what Google chose by itself.
    fn trim_import(&self, _state: &Value, _inputs: &mut Value) {}

    /// Whether the resource is on its way from one state to another.
    fn is_busy(&self, _raw: &Json) -> bool {
        false
    }

    /// Whether this is something that an insert cannot set, and that is applied right after it.
    fn completes_create(&self, _change: &Change) -> bool {
        false
    }

    /// Whether Google may end the resource at any time, and `pulumi up` should then make it again.
    fn is_perishable(&self, _config: &Config, _state: &Value) -> bool {
        false
    }

    /// Whether giving the resource up gives up capacity that someone else may take.
    fn holds_capacity(&self) -> bool {
        false
    }

    /// The inputs that tie a new resource to a zone or a region.
    fn anchors(&self, _inputs: &Value) -> Vec<Anchor> {
        Vec::new()
    }

    /// Whether something that an earlier resource of this name left in the zone is waiting for this one.
    async fn is_awaited(&self, _site: &Site<'_>, _desired: &Value) -> Result<bool> {
        Ok(false)
    }

    /// How long these inputs ask a create to wait, beyond the time that Google's operation takes.
    fn patience(&self, _inputs: &Value) -> Duration {
        Duration::ZERO
    }

    /// Adds to `desired` what the program leaves open, and a resource that is made again keeps from `old`.
    fn inherit(&self, _old: &Sides, _desired: &mut Value) {}

    /// The state to keep for a resource that is gone because Google ended it as the program asked.
    fn remains(&self, _site: &Site, _state: &Value) -> Option<Value> {
        None
    }

    async fn fetch(&self, site: &Site<'_>) -> Result<Option<Json>> {
        site.find(&site.link(), Request::get(self.spec().api, &site.link()))
            .await
    }

    /// [`Kind::fetch`], when nothing but the resource itself has been written since `earlier` was fetched.
    async fn fetch_again(&self, site: &Site<'_>, _earlier: &Json) -> Result<Option<Json>> {
        self.fetch(site).await
    }

    /// The state that `raw` describes. `prior` is the state before, which may be empty.
    async fn observe(&self, site: &Site<'_>, raw: &Json, _prior: &Value) -> Result<Value> {
        Ok(wire::read(&site.model().fields, raw))
    }

    async fn insert_request(&self, site: &Site<'_>, desired: &Value) -> Result<Request> {
        let body = wire::write(&site.model().fields, desired, &site.id);
        Ok(Request::post(self.spec().api, &site.id.collection()).body(body))
    }

    /// Makes a resource whose [`Proof`] is not a request id.
    async fn put(&self, site: &Site<'_>, desired: &Value) -> Result<()> {
        site.client()
            .mutate(self.insert_request(site, desired).await?)
            .await
            .map(drop)
    }

    /// The operation that an insert with `request_id` began, if that can still be shown.
    async fn find_insert(
        &self,
        site: &Site<'_>,
        _desired: &Value,
        request_id: &str,
    ) -> Result<Option<Operation>> {
        site.client()
            .operation_of_request(&site.link(), request_id)
            .await
    }

    /// Carries out `work.plan`. A kind whose every change replaces has nothing to do.
    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        let paths = work.plan.paths(|change| change.effect != Effect::Local);
        ensure!(paths.is_empty(), "there is no step that changes {paths}");
        Ok(())
    }

    async fn delete(&self, site: &Site<'_>, _state: &Value) -> Result<()> {
        let request = Request::delete(self.spec().api, &site.link());
        site.client().mutate(request).await.map(drop)
    }
}
