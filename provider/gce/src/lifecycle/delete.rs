//! Deleting a resource, which others may take a while to let go of.

use std::time::Duration;

use anyhow::Result;
use google_client::error::{Cause, cause_of};
use pulumi_provider::engine;
use pulumi_provider::provider::Call;
use tokio::time::Instant;

use super::now::Gone;
use super::{Work, notes, ownership};

/// How long a resource may still count as in use after its last user was deleted.
const RELEASE_TIME: Duration = Duration::from_secs(60);

impl Work<'_> {
    pub(super) async fn delete(&mut self, call: &Call) -> Result<()> {
        let _alone = self.lock().await;
        if !ownership::is_ours(&self.handle, call, &self.edit.old).await? {
            return Ok(());
        }
        match self.delete_until_gone().await {
            Ok(()) => Ok(()),
            Err(error) => Err(Box::pin(self.undo(error)).await.error),
        }
    }

    pub(super) async fn delete_until_gone(&mut self) -> Result<()> {
        let (kind, started) = (self.handle.kind, Instant::now());
        loop {
            let Err(error) = kind.delete(self).await else {
                return Ok(());
            };
            match cause_of(&error) {
                Some(Cause::NotFound) => break,
                None if error.is::<Gone>() => break,
                Some(Cause::InUse) if started.elapsed() < RELEASE_TIME => {
                    engine::status("waiting until it is no longer in use");
                    tokio::time::sleep(started.elapsed().max(Duration::from_secs(1))).await;
                }
                Some(Cause::InUse) => {
                    return Err(
                        error.context("it is still in use; remove or change its user first")
                    );
                }
                // An interrupted run's delete may have got there first.
                Some(Cause::Other) if matches!(self.handle.fetch().await, Ok(None)) => break,
                _ => return Err(error),
            }
        }
        notes::trust_absence(&self.handle, &self.state)
    }
}
