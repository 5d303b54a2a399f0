//! Bringing a resource that exists to what the program declares.

use std::time::Duration;

use anyhow::{Result, ensure};
use google_client::Api;
use pulumi_provider::diff::{Change, Plan, Properties};
use pulumi_provider::model::Effect;
use pulumi_provider::provider::Call;
use pulumi_provider::{Value, engine};

use super::delete::await_delete;
use super::now::may_lag;
use super::{Work, notes, planning, recreate, state, strays};

impl Work<'_> {
    pub(super) async fn update(&mut self, call: &Call) -> Result<()> {
        let _alone = self.lock().await;
        let (props, previewed) = planning::compare(&self.handle, &self.edit, &self.edit.old.state);
        if previewed.touches("project") {
            Box::pin(self.confirm_project(props.desired["project"].str())).await?;
        }
        let is_local = previewed
            .changes
            .iter()
            .all(|change| change.effect == Effect::Local);
        if is_local && self.unfinished.is_none() {
            let applied = state::as_applied(&self.handle, &props.desired, &props.state);
            self.state = state::complete(&self.handle, &props.state, &props.inputs, &applied);
            return Ok(());
        }
        drop(props);
        let unfinished = self.unfinished.clone().unwrap_or_default();
        if unfinished.has_stray {
            Box::pin(self.delete_strays(call)).await?;
        }
        if let Some(request_id) = &unfinished.delete_request_id
            && Box::pin(await_delete(&self.handle, request_id)).await?
        {
            notes::trust_absence(&self.handle, &self.state)?;
            ensure!(
                !self.has_picked_id(),
                "an earlier run deleted it, and a new one gets another id: add --refresh"
            );
            return self.make_again().await;
        }
        if self.is_creating() {
            return Box::pin(self.resume_create()).await;
        }
        Box::pin(self.notice_interrupted_run(&previewed)).await?;
        // Drift that the preview did not show is left for the next one, and never stops a VM.
        let is_resumed = self.is_resumed;
        let may_stop = self.power_state_to_restore().is_some()
            || previewed.changes.iter().any(|change| change.effect.stops());
        let mut left = Vec::new();
        self.converge(|change| {
            let is_due = (is_resumed || previewed.touches(change.path.property()))
                && (may_stop || !change.effect.stops());
            if !is_due && change.effect != Effect::Local {
                left.push(change.path.to_string());
            }
            is_due
        })
        .await?;
        if !left.is_empty() {
            engine::warn(format!(
                "{} is not as the program declares in {}. The preview did not show that, so it is left for the next `pulumi up`",
                self.handle,
                left.join(", ")
            ));
        }
        Ok(())
    }

    /// On a new machine, only the cloud shows that a run died: by its mark on a VM, or by its writes in Google's log.
    async fn notice_interrupted_run(&mut self, previewed: &Plan) -> Result<()> {
        if !self.is_resumed {
            self.settled().await?;
            let (_, plan) = planning::with_plan(&self.handle, self.props_as_read());
            if (plan.changes.iter()).all(|change| previewed.touches(change.path.property())) {
                return Ok(());
            }
        }
        if self.handle.spec().api == Api::Compute {
            self.is_resumed |=
                strays::await_unrecorded_update(&self.handle, &self.update_mark).await?;
        }
        if self.is_resumed {
            strays::await_operations(&self.handle).await?;
            self.expect_change();
            self.settled().await?;
        }
        Ok(())
    }

    async fn confirm_project(&self, project: &str) -> Result<()> {
        let respelled = self
            .handle
            .with_id(self.handle.id.clone().with("project", project));
        let here = self.handle.fetch().await?.unwrap_or_default();
        let there = respelled.fetch().await?.unwrap_or_default();
        ensure!(
            !here.is_null() && here["id"] == there["id"],
            "project {project} is not the project {} that holds it. To move it, write both projects \
             in the same way, as ids or as numbers",
            self.handle.id.project()
        );
        Ok(())
    }

    /// Plans against the resource as it is now, and makes the changes that pass `is_due`.
    pub(super) async fn converge(&mut self, mut is_due: impl FnMut(&Change) -> bool) -> Result<()> {
        self.settled().await?;
        let (props, mut plan) = planning::with_plan(&self.handle, self.props());
        plan.changes
            .retain(|change| change.effect != Effect::Replace && is_due(change));
        planning::validate(&self.handle, &props, &plan)?;
        let touched = props.state.entries().filter(|(key, _)| plan.touches(key));
        let before: Value = touched.map(|(key, value)| (key, value.clone())).collect();
        drop(props);
        if recreate::is_planned(&plan) {
            return Box::pin(self.recreate()).await;
        }
        if plan.changes.iter().any(|change| change.effect.stops())
            && self.power_state_to_restore().is_none()
        {
            Box::pin(self.look_at_new_shape()).await?;
        }
        self.plan = plan;
        let kind = self.handle.kind;
        if let Err(error) = kind.apply(self).await {
            return Err(Box::pin(self.undo(error)).await.error);
        }
        self.now().await?;
        let is_complete = loop {
            let (left, ignored) = self.unmade(self.props_as_read(), &before);
            if ignored.is_empty() || !may_lag(self.written_at) {
                break left.changes.is_empty();
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
            self.expect_own_change();
            self.now().await?;
        };
        if let Some(latest) = &self.latest {
            let applied = state::as_applied(&self.handle, &latest.props.desired, &self.state);
            self.state = state::complete(
                &self.handle,
                &latest.observed,
                &latest.props.inputs,
                &applied,
            );
        }
        if is_complete {
            Ok(())
        } else {
            self.confirm_changes(&before)
        }
    }

    /// For a kind that has learnt from a read that its plan costs more than it seemed to.
    pub fn validate_plan(&self) -> Result<()> {
        planning::validate(&self.handle, &self.props(), &self.plan)
    }

    /// The planned changes that the resource does not show, and the paths of those where it is just as `before`.
    fn unmade(&self, props: Properties, before: &Value) -> (Plan, String) {
        if self.plan.changes.is_empty() {
            return Default::default();
        }
        let (props, mut left) = planning::with_plan(&self.handle, props);
        left.changes.retain(|change| {
            self.plan
                .changes
                .iter()
                .any(|made| made.path == change.path)
        });
        let ignored = left.paths(|change| {
            change.effect != Effect::Local
                && props.state.at(&change.path) == before.at(&change.path)
        });
        (left, ignored)
    }

    /// Google answers "done" to some changes that it ignores. A value that it has only respelled gets a warning.
    fn confirm_changes(&self, before: &Value) -> Result<()> {
        let ((left, ignored), handle) = (self.unmade(self.props(), before), &self.handle);
        ensure!(
            ignored.is_empty() || self.is_creating(),
            "Google accepted the change of {ignored}, but did not make it. Write the value that it has, or run `pulumi up --replace`"
        );
        if !left.changes.is_empty() {
            engine::warn(format!(
                "Google accepted the change of {}, but {handle} does not show it",
                left.paths(|_| true)
            ));
        }
        Ok(())
    }
}
