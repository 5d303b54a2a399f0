//! Deleting a resource, which others may take a while to let go of.

use std::time::Duration;

use anyhow::Result;
use google_client::Poll;
use google_client::error::{Cause, cause_of};
use pulumi_provider::provider::{Call, Recorded};
use pulumi_provider::{Value, engine};

use super::{notes, ownership};
use crate::kind::Site;

/// How long a resource may still count as in use after its last user was deleted.
const RELEASE_TIME: Duration = Duration::from_secs(60);

pub async fn if_ours(site: &Site<'_>, call: &Call, recorded: &Recorded) -> Result<()> {
    let _alone = site.cloud.lock(&site.kind.lock_key(site)).await;
    if !ownership::is_ours(site, call, recorded).await? {
        return Ok(());
    }
    until_gone(site, &recorded.state).await
}

pub async fn until_gone(site: &Site<'_>, state: &Value) -> Result<()> {
    let poll = Poll::start();
    loop {
        let Err(error) = site.kind.delete(site, state).await else {
            return Ok(());
        };
        match cause_of(&error) {
            Some(Cause::NotFound) => return notes::trust_absence(site, state),
            Some(Cause::InUse) if poll.elapsed() < RELEASE_TIME => {
                engine::status("waiting until it is no longer in use");
                tokio::time::sleep(poll.elapsed().max(Duration::from_secs(1))).await;
            }
            Some(Cause::InUse) => {
                return Err(error.context("it is still in use; remove or change its user first"));
            }
            // An interrupted run's delete may have got there first.
            Some(Cause::Other) if matches!(site.kind.fetch(site).await, Ok(None)) => {
                return notes::trust_absence(site, state);
            }
            _ => return Err(error),
        }
    }
}
