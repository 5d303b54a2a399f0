//! Making a machine again after Google has ended it. The engine sees one update, so its dependants stay.

use std::pin::Pin;

use anyhow::{Result, ensure};
use pulumi_provider::Value;
use pulumi_provider::diff::{Change, Plan};
use pulumi_provider::model::Effect;

use super::{Handle, Work};

const STEP: &str = "Recreate";

/// Adds the repair to a plan, as a change of the output `state`. The life cycle carries it out.
pub fn plan(plan: &mut Plan) {
    plan.changes.push(Change::at("state", Effect::live(STEP)));
}

pub fn is_planned(plan: &Plan) -> bool {
    let effect = Effect::live(STEP);
    plan.changes.iter().any(|change| change.effect == effect)
}

/// The repair begins with a delete, so the policy that this update gives the machine has to allow one.
pub(super) fn ensure_allowed(handle: &Handle, desired: &Value) -> Result<()> {
    let policy = desired["deletionPolicy"].text().unwrap_or("DELETE");
    ensure!(
        policy == "DELETE",
        "{handle} has to be deleted to be made again, but its deletionPolicy is {policy}: set that to DELETE, or \
         set onPreemption (or onExpiry, if its time was up) to leave"
    );
    Ok(())
}

impl Work<'_> {
    pub(super) fn is_recreating(&self) -> bool {
        self.unfinished.as_ref().is_some_and(|work| work.recreate)
    }

    /// The insert ends in `converge`, which calls this, so the future's type has to be named.
    pub(super) fn recreate(&mut self) -> Pin<Box<dyn Future<Output = Result<()>> + Send + '_>> {
        Box::pin(async {
            self.begin_recreate().await;
            self.delete_until_gone().await?;
            self.insert().await
        })
    }

    /// For a resource that an interrupted run deleted, and that the program still has.
    pub(super) async fn make_again(&mut self) -> Result<()> {
        self.begin_recreate().await;
        Box::pin(self.insert()).await
    }

    async fn begin_recreate(&mut self) {
        if !self.handle.cloud.config.read_only {
            (self.entry.recreate, self.entry.delete_request_id) = (true, None);
            self.slot.write(self.entry.clone()).await;
            self.unfinished.get_or_insert_default().recreate = true;
            self.track_create(Vec::new(), true);
        }
    }
}
