//! Check, Diff, Create, Read, Update and Delete, the same for every kind of resource.
//!
//! Four laws hold:
//! 1. An unchanged program never causes a replacement.
//! 2. After a create or an import, the next preview is empty. Other drift shows and is repaired.
//! 3. A preview keeps stable outputs known, and marks those that will change as unknown.
//! 4. Once a resource exists, no failure, timeout or cancel loses its id.

mod create;
mod delete;
pub mod fallback;
pub mod notes;
mod ownership;
mod planning;
mod read;
pub mod replacement;
mod state;
mod work;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use pulumi_provider::diff::Plan;
use pulumi_provider::provider::{Call, Checking, Edit, Failure, Live, Recorded, Resource};
use pulumi_provider::{Model, Value, engine};

use crate::cloud::Cloud;
use crate::id::{Id, given_part, placeholders};
use crate::journal;
use crate::kind::{Kind, Site};
use crate::labels;
use notes::Notes;
pub use ownership::name_taken;
use read::{is_look_up, read};
pub use work::Work;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(30);

pub struct Lifecycle {
    pub cloud: Arc<Cloud>,
    pub kind: &'static dyn Kind,
}

impl Lifecycle {
    fn site(&self, id: Id) -> Site<'_> {
        Site {
            cloud: &self.cloud,
            kind: self.kind,
            id,
            is_refresh: false,
        }
    }

    fn new_site(&self, inputs: &Value) -> Result<Site<'_>> {
        Ok(self.site(self.kind.id_of(&self.cloud.config, inputs)?))
    }

    fn recorded_site(&self, id: &str) -> Result<Site<'_>> {
        Ok(self.site(self.kind.parse_id(&self.cloud.config, id)?))
    }

    /// `.get()` may give a bare name, and the project or zone among its arguments.
    fn qualified_id(&self, recorded: &Recorded) -> String {
        let mut arguments = recorded.inputs.clone();
        arguments.insert("name", recorded.id.as_str());
        let is_bare_name = !recorded.id.contains('/') && self.kind.spec().ids.contains(&"{name}");
        let site = self.new_site(&arguments).ok().filter(|_| is_bare_name);
        site.map_or_else(|| recorded.id.clone(), |site| site.link())
    }

    /// The name that a killed run gave this resource.
    fn journalled_name(&self, call: &Call, inputs: &Value) -> Option<String> {
        let mut unnamed = inputs.clone();
        unnamed.insert(self.kind.spec().naming?.property, Value::unknown());
        let entry =
            notes::slot(&self.new_site(&unnamed).ok()?, call, journal::Call::Create).read()?;
        // A service account's id ends in its address.
        Some(
            self.recorded_site(&entry.id)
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
        self.kind.check(checking);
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
        if checking.recorded.is_zero() {
            fallback::check(self.kind, &self.cloud.config, checking);
        }
    }

    fn plan(&self, call: &Call, edit: &Edit) -> Result<Plan> {
        let site = self.recorded_site(&edit.old.id)?;
        let unfinished = notes::unfinished(&site, call, &edit.old.state);
        Ok(planning::for_engine(&site, edit, unfinished.as_ref()))
    }

    fn preview_create(&self, inputs: &Value) -> Result<Value> {
        let mut site = self.new_site(inputs)?;
        if fallback::is_asked(inputs) {
            site.id = site.id.with("zone", "");
        }
        Ok(planning::preview_create(&site, inputs))
    }

    fn preview_update(&self, call: &Call, edit: &Edit) -> Result<Value> {
        let site = self.recorded_site(&edit.old.id)?;
        notes::refuse_emulated(&site, &edit.old.state)?;
        planning::preview_update(
            &site,
            edit,
            notes::unfinished(&site, call, &edit.old.state).as_ref(),
        )
    }

    async fn create(&self, call: &Call, inputs: &Value) -> Result<Live, Failure> {
        let mut work = Work::to_create(self.new_site(inputs)?, call, inputs);
        let result = watched(
            &self.cloud,
            call,
            "creating",
            self.kind.patience(inputs),
            Box::pin(work.create()),
        )
        .await;
        Box::pin(work.conclude(result, "creating")).await
    }

    async fn update(&self, call: &Call, edit: &Edit) -> Result<Live, Failure> {
        let site = self.recorded_site(&edit.old.id)?;
        notes::refuse_emulated(&site, &edit.old.state)?;
        let mut work = Work::to_update(site, call, edit);
        let result = watched(
            &self.cloud,
            call,
            "updating",
            self.kind.patience(&edit.inputs),
            Box::pin(work.update()),
        )
        .await;
        Box::pin(work.conclude(result, "updating")).await
    }

    async fn read(&self, call: &Call, recorded: &Recorded) -> Result<Option<Recorded>> {
        let mut site = self.recorded_site(&self.qualified_id(recorded))?;
        site.is_refresh = !is_look_up(recorded) && Notes::of(&recorded.state).unfinished.is_none();
        notes::refuse_emulated(&site, &recorded.state)?;
        let found = call.bounded(read(&site, call, recorded)).await;
        found.with_context(|| format!("reading {site}"))
    }

    async fn delete(&self, call: &Call, recorded: &Recorded) -> Result<()> {
        let site = self.recorded_site(&recorded.id)?;
        notes::refuse_emulated(&site, &recorded.state)?;
        if let Some(reason) = replacement::deletion_obstacle(&recorded.state) {
            bail!("{site} cannot be deleted while {reason}");
        }
        if recorded.state["deletionPolicy"].str() == "ABANDON" {
            engine::warn(format!(
                "deletionPolicy is ABANDON: {site} leaves the stack, and goes on existing"
            ));
        } else {
            let deleted = watched(
                &self.cloud,
                call,
                "deleting",
                Duration::ZERO,
                Box::pin(delete::if_ours(&site, call, recorded)),
            )
            .await;
            deleted.with_context(|| format!("deleting {site}"))?;
        }
        notes::slot(&site, call, journal::Call::Update).clear();
        notes::repair_slot(&site, recorded.state["selfLink"].str()).clear();
        Ok(())
    }

    fn refreshes_before_update(&self, state: &Value) -> bool {
        let config = &self.cloud.config;
        // That refresh would use the token of the last run, which has expired.
        config.access_token.is_none()
            && (self.kind.is_perishable(config, state) || fallback::is_undecided(state))
    }
}

/// Runs `work` within the call's time, and shows on the resource's row that it is still going.
/// It comes boxed, or each future that wraps it would hold room for it again.
async fn watched(
    cloud: &Cloud,
    call: &Call,
    doing: &str,
    patience: Duration,
    work: Pin<Box<impl Future<Output = Result<()>>>>,
) -> Result<()> {
    let work = async {
        let _admitted = cloud.changes.acquire().await?;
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
        result = call.bounded_with(patience, work) => result,
        () = progress => bail!("waited for too long"),
    }
}
