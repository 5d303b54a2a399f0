//! What may be done only once the engine has recorded an answer: taking the marks off, and clearing the journal.
//!
//! The engine never says that it has. But it records an answer at once, and a provider ends within a second or two of
//! its engine. So a chore is due when the provider has outlived the answer by [`GRACE`], or the run ends in order.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use google_client::{Api, Operation, Request, Retries, new_request_id};
use pulumi_provider::engine;
use pulumi_provider::provider::Call;
use serde_json::{Value as Json, json};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::handle::Reuse;
use super::{Handle, marks};
use crate::cloud::Cloud;
use crate::cloud::journal::Slot;

pub(super) const GRACE: Duration = Duration::from_secs(5);
/// So many chores may be more than a rate quota lets through in the few seconds that the end of a run has.
const BACKLOG: usize = 250;
const LONGEST_CATCH_UP: Duration = Duration::from_secs(600);

/// Dropping it ends the chores that wait, as a kill does.
pub struct Chores {
    cloud: Arc<Cloud>,
    tasks: Mutex<JoinSet<()>>,
    is_closing: watch::Sender<bool>,
    /// Each chore that calls Google holds a copy.
    unmarkings: Arc<()>,
}

/// The marks to take off one resource.
#[derive(Default)]
pub(super) struct Unmarking {
    /// The link of the insert's operation.
    pub operation: Option<String>,
    /// The link of an operation, or a blank, that puts on a mark which the last read does not show.
    pub unseen_marking: Option<String>,
    /// Whether the VM has yet to get its power state back.
    pub keeps_restart: bool,
}

impl Chores {
    pub fn new(cloud: Arc<Cloud>) -> Chores {
        Chores {
            cloud,
            tasks: Mutex::default(),
            unmarkings: Arc::default(),
            is_closing: watch::Sender::new(false),
        }
    }

    fn tasks(&self) -> MutexGuard<'_, JoinSet<()>> {
        self.tasks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `chore` makes its future only when it is due, as a thousand may be waiting.
    fn add<F: Future<Output = ()> + Send>(&self, chore: impl FnOnce() -> F + Send + 'static) {
        let (mut is_closing, mut tasks) = (self.is_closing.subscribe(), self.tasks());
        while tasks.try_join_next().is_some() {}
        tasks.spawn(async move {
            let _ = tokio::time::timeout(GRACE, is_closing.wait_for(|is| *is)).await;
            Box::pin(chore()).await;
        });
    }

    /// Has the last call of a large fleet wait for the chores of the others, before the engine ends the run.
    pub(super) async fn catch_up(&self, call: &Call) {
        let backlog = || match self.cloud.is_changing_something() {
            true => 0,
            false => Arc::strong_count(&self.unmarkings) - 1,
        };
        if backlog() < BACKLOG {
            return;
        }
        engine::status("taking the marks off the other resources");
        let waiting = async {
            while backlog() > 0 {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            Ok(())
        };
        let _ = tokio::time::timeout(LONGEST_CATCH_UP, call.bounded(waiting)).await;
    }

    pub async fn finish(&self) {
        self.is_closing.send_replace(true);
        let tasks = std::mem::take(&mut *self.tasks());
        tasks.join_all().await;
    }

    /// Removes the entry, unless a later call has written another.
    pub(super) fn clear(&self, mut slot: Slot) {
        self.add(move || async move {
            if slot.read().is_some_and(|entry| entry.answered.is_some()) {
                slot.clear();
            }
        });
    }

    /// `raw` is the last read. If this fails, the resource's next refresh or update tries again.
    pub(super) fn unmark(&self, handle: &Handle, raw: &Json, unmarking: Unmarking) {
        let Unmarking {
            operation,
            unseen_marking,
            keeps_restart,
        } = unmarking;
        let removal = marks::removal(handle, raw, keeps_restart);
        let is_marked = unseen_marking.is_some() || removal.is_some();
        if handle.cloud.config.read_only || !(is_marked || operation.is_some()) {
            return;
        }
        let (cloud, kind, id) = (self.cloud.clone(), handle.kind, handle.id.clone());
        // Only a fingerprint makes it safe to send what was built from an old read.
        let removal = removal.filter(|_| kind.spec().api == Api::Compute);
        let counted = self.unmarkings.clone();
        self.add(move || async move {
            let _counted = counted;
            let mut handle = Handle::new(&cloud, kind, id);
            handle.reuse = Reuse::NothingRelated;
            if let Some(link) = unseen_marking.filter(|link| !link.is_empty()) {
                let _ = cloud
                    .client
                    .finish(Operation::listed(Api::Compute, json!({ "selfLink": link })))
                    .await;
            }
            if is_marked {
                let _ = remove(&handle, removal, keeps_restart).await;
            }
            if let Some(link) = operation {
                let _ = cloud.client.delete_operation(kind.spec().api, &link).await;
            }
        });
    }
}

/// Google finishes what it has accepted, so nothing waits for the operation.
async fn remove(
    handle: &Handle<'_>,
    mut built: Option<Request>,
    keeps_restart: bool,
) -> Result<()> {
    let (client, mut retries) = (handle.client(), Retries::default());
    loop {
        if built.is_none() {
            let raw = handle.fetch().await?.unwrap_or_default();
            built = marks::removal(handle, &raw, keeps_restart);
        }
        let Some(request) = built.take() else {
            return Ok(());
        };
        match client.begin(request, &new_request_id()).await {
            Err(error) if client.pause_before_rebuild(&mut retries, &error).await => {}
            result => return result.map(drop),
        }
    }
}
