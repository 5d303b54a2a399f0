//! Check, Diff, Create, Read, Update and Delete, the same for every [`Kind`] of resource.
//! docs/architecture.md has the laws that they keep, and a glossary.

mod chores;
mod claims;
mod create;
mod delete;
mod diff;
pub mod fallback;
mod handle;
pub mod history;
mod identity;
pub mod ids;
mod insert;
mod kind;
pub mod labels;
mod look_ahead;
pub mod marks;
mod misses;
pub mod notes;
mod now;
mod ownership;
mod peer_shapes;
pub mod peer_state;
mod picked_id;
mod planning;
mod preview;
mod read;
pub mod recreate;
pub mod replacement;
mod scripts;
pub mod shared_list;
mod spec;
mod state;
pub mod steps;
mod stray_deletion;
mod strays;
pub mod ties;
pub mod together;
mod undo;
mod update;
mod users;
mod work;
mod write;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use pulumi_provider::diff::Plan;
use pulumi_provider::provider::{Call, Checking, Edit, Failure, Live, Recorded, Resource};
use pulumi_provider::{Model, Value, engine};
use sha2::{Digest, Sha256};

use crate::cloud::Cloud;
use crate::cloud::ledger::{Fact, Verb};
use crate::wire::id::{Id, placeholders};
pub use chores::Chores;
use handle::Reuse;
pub use handle::{Handle, RELATED};
use ids::given_part;
use kind::capacity_of;
pub use kind::{Capacity, Kind, plain_insert};
use look_ahead::Successor;
pub use look_ahead::Successors;
pub use marks::Proof;
pub use misses::NotServed;
use notes::Notes;
pub use now::{Gone, Now};
pub use ownership::name_taken;
use read::read;
pub use spec::{DNS_NAME, Spec, name_part, plain_model, resource_model};
pub use strays::await_operations_on;
pub use ties::Tie;
pub use undo::PutBack;
pub use users::Held;
pub use work::Work;
pub use write::{Write, not_about_the_resource};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(30);

pub struct Lifecycle {
    pub cloud: Arc<Cloud>,
    pub successors: Arc<Successors>,
    pub chores: Arc<Chores>,
    /// Every kind that is served.
    pub kinds: fn() -> Vec<&'static dyn Kind>,
    pub kind: &'static dyn Kind,
}

impl Lifecycle {
    fn handle(&self, id: Id) -> Handle<'_> {
        Handle::new(&self.cloud, self.kind, id)
    }

    fn new_handle(&self, inputs: &Value) -> Result<Handle<'_>> {
        Ok(self.handle(self.kind.id_of(&self.cloud.config, inputs)?))
    }

    /// For the resource that the engine is about to make, with the inputs as they then count.
    fn successor(&self, call: &Call, inputs: &Value) -> Result<(Handle<'_>, Value)> {
        let inputs = fallback::pinned(&self.cloud, call, inputs);
        Ok((self.new_handle(&inputs)?, inputs))
    }

    fn begin_create(&self, call: &Call, inputs: &Value) -> Result<Handle<'_>> {
        self.successors.forget(&call.urn);
        let (handle, _) = self.successor(call, inputs)?;
        claims::refuse_emulated_successor(&handle, call)?;
        claims::warn_of_costs(&handle, call);
        Ok(handle)
    }

    fn handle_at(&self, id: &str) -> Result<Handle<'_>> {
        Ok(self.handle(self.kind.parse_id(&self.cloud.config, id)?))
    }

    fn recorded_handle(&self, recorded: &Recorded) -> Result<Handle<'_>> {
        self.handle_at(&self.kind.full_id(recorded))
    }

    /// `.get()` may give a bare name, and the project or zone among its arguments.
    fn qualified_id(&self, recorded: &Recorded) -> String {
        let mut arguments = recorded.inputs.clone();
        arguments.insert("name", recorded.id.as_str());
        let is_bare_name = !recorded.id.contains('/') && self.kind.spec().ids.contains(&"{name}");
        let handle = self.new_handle(&arguments).ok().filter(|_| is_bare_name);
        handle.map_or_else(|| self.kind.full_id(recorded), |handle| handle.link())
    }

    /// The name that a killed run gave this resource.
    fn journalled_name(&self, call: &Call, inputs: &Value) -> Option<String> {
        let mut unnamed = inputs.clone();
        unnamed.insert(self.kind.spec().naming?.property, Value::unknown());
        let entry = notes::journalled_create(&self.new_handle(&unnamed).ok()?, call)?;
        // A service account's id ends in its address.
        Some(
            self.handle_at(&entry.id)
                .ok()?
                .id
                .name()
                .split('@')
                .next()?
                .into(),
        )
    }
}

#[async_trait]
impl Resource for Lifecycle {
    fn model(&self) -> &Model {
        &self.kind.spec().model
    }

    fn check(&self, call: &Call, checking: &mut Checking) {
        let spec = self.kind.spec();
        if let Some(rule) = spec
            .naming
            .filter(|rule| checking.inputs[rule.property].is_null())
        {
            let earlier = (checking.recorded[rule.property].text().map(String::from))
                .or_else(|| self.journalled_name(call, &checking.inputs))
                .or_else(|| {
                    Some(
                        checking.inputs["namePrefix"].text()?.to_owned() + &checking.namer.suffix(),
                    )
                });
            let Checking {
                namer,
                inputs,
                failures,
                ..
            } = checking;
            namer.apply(rule, earlier.as_deref(), inputs, failures);
            if earlier.is_none() && inputs["namePrefix"].is_unknown() {
                inputs.insert(rule.property, Value::unknown());
            }
        }
        if self.kind.has_stable_name() {
            let seed = format!(
                "{}\n{}",
                call.urn,
                self.cloud.config.project.as_deref().unwrap_or_default()
            );
            checking.namer.seed = Sha256::digest(seed).to_vec();
        }
        self.kind.check(checking);
        scripts::warn_of_line_ends(&checking.inputs, &pulumi_provider::Path::default());
        // An existing resource stays where its id says, whatever the provider's defaults are.
        for part in
            placeholders(spec.ids[0]).filter(|part| ["project", "region", "zone"].contains(part))
        {
            let is_known = given_part(spec, &checking.inputs, part)
                .or(self.cloud.config.default_for(part))
                .is_some();
            if !is_known && checking.recorded.is_zero() {
                checking.failures.add(
                    part,
                    format!("is required: {}", self.cloud.config.how_to_set(part)),
                );
            }
        }
        if spec.model.has("labels") {
            labels::check(&checking.inputs, "labels", &mut checking.failures);
        }
        if checking.recorded.is_zero() && fallback::landing(&self.cloud, call).is_none() {
            fallback::check(self.kind, &self.cloud.config, checking);
        }
    }

    fn checked(&self, call: &Call, inputs: Value, is_new: bool) {
        self.cloud
            .ledger
            .note(Fact::new(Verb::Declared, "", &call.urn, ""));
        if is_new && let Ok((handle, inputs)) = self.successor(call, &inputs) {
            claims::note(&handle, call, Verb::Making);
            ties::note_wanted(&handle, call, &inputs);
            ties::warn_of_attached(&handle);
            let (kind, id) = (self.kind, handle.id);
            self.successors
                .expect(&call.urn, Successor { kind, id, inputs });
        }
    }

    fn plan(&self, call: &Call, edit: &Edit) -> Result<Plan> {
        let handle = self.recorded_handle(&edit.old)?;
        Ok(diff::plan(&handle, call, edit))
    }

    fn preview_create(&self, call: &Call, inputs: &Value) -> Result<Value> {
        let mut handle = self.begin_create(call, inputs)?;
        ties::refuse_blocked_replacement(&handle, inputs)?;
        claims::note(&handle, call, Verb::Made);
        if fallback::is_asked(inputs) && fallback::landing(&self.cloud, call).is_none() {
            handle.id = handle.id.with("zone", "");
        }
        Ok(preview::create(
            &handle,
            &fallback::pinned(&self.cloud, call, inputs),
        ))
    }

    fn preview_update(&self, call: &Call, edit: &Edit) -> Result<Value> {
        let handle = self.recorded_handle(&edit.old)?;
        notes::admit(&handle, &edit.old.state)?;
        preview::update(
            &handle,
            edit,
            notes::unfinished(&handle, call, &edit.old.state).as_ref(),
        )
    }

    async fn create(&self, call: &Call, inputs: &Value) -> Result<Live, Failure> {
        let pinned = fallback::pinned(&self.cloud, call, inputs);
        let mut work = Work::to_create(self.begin_create(call, inputs)?, call, &pinned);
        work.is_pinned = fallback::landing(&self.cloud, call).is_some();
        let result = watched(
            &self.cloud,
            call,
            "creating",
            capacity_of(self.kind).extra_timeout(inputs),
            Box::pin(work.create()),
        )
        .await;
        if result.is_ok() {
            claims::note(&work.handle, call, Verb::Made);
        }
        if work.must_record {
            notes::forget_delete(&work.handle, call);
            Box::pin(ties::order_repairs(&work.handle)).await;
        }
        Box::pin(self.chores.catch_up(call)).await;
        Box::pin(work.conclude(result, "creating", &self.chores)).await
    }

    async fn update(&self, call: &Call, edit: &Edit) -> Result<Live, Failure> {
        let handle = self.recorded_handle(&edit.old)?;
        notes::admit(&handle, &edit.old.state)?;
        let mut work = Work::to_update(handle, call, edit);
        let result = watched(
            &self.cloud,
            call,
            "updating",
            capacity_of(self.kind).extra_timeout(&edit.inputs),
            Box::pin(work.update(call)),
        )
        .await;
        claims::note(&work.handle, call, Verb::Updated);
        if work.is_recreating() && result.is_ok() {
            claims::note(&work.handle, call, Verb::Made);
            Box::pin(ties::order_repairs(&work.handle)).await;
        }
        Box::pin(self.chores.catch_up(call)).await;
        Box::pin(work.conclude(result, "updating", &self.chores)).await
    }

    async fn read(&self, call: &Call, recorded: &Recorded) -> Result<Option<Recorded>> {
        let mut handle = self.handle_at(&self.qualified_id(recorded))?;
        if !recorded.is_look_up() && Notes::unfinished(&recorded.state).is_none() {
            handle.reuse = Reuse::Listing;
        }
        notes::admit(&handle, &recorded.state)?;
        let _admitted = self.cloud.reads.acquire().await?;
        let found = call
            .bounded(Box::pin(read(&handle, call, recorded, &self.chores)))
            .await;
        found.with_context(|| format!("reading {handle}"))
    }

    async fn delete(&self, call: &Call, recorded: &Recorded) -> Result<()> {
        let handle = self.recorded_handle(recorded)?;
        Box::pin(delete::through_gate(self, handle, call, recorded)).await
    }

    fn refreshes_before_update(&self, state: &Value) -> bool {
        let config = &self.cloud.config;
        // That refresh would use the token of the last run, which has expired.
        config.access_token.is_none()
            && (capacity_of(self.kind).needs_refresh(config, state)
                || fallback::is_undecided(state))
    }
}

/// Runs `work` within the call's time, and shows on the resource's row that it is still going.
/// It comes boxed, or each future that wraps it would hold room for it again.
async fn watched(
    cloud: &Cloud,
    call: &Call,
    doing: &str,
    extra_timeout: Duration,
    work: Pin<Box<impl Future<Output = Result<()>>>>,
) -> Result<()> {
    let work = async {
        let _admitted = cloud.admit_change().await?;
        work.await
    };
    let progress = async {
        for intervals in 1.. {
            tokio::time::sleep(PROGRESS_INTERVAL).await;
            let waited = humantime::format_duration(PROGRESS_INTERVAL * intervals);
            let phase = engine::current_phase().unwrap_or(doing.into());
            engine::status(format!("still {phase} after {waited}"));
        }
    };
    tokio::select! {
        result = call.bounded_with(extra_timeout, work) => result,
        () = progress => bail!("waited for too long"),
    }
}
