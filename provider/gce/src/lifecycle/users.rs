//! Taking a disk, an address or a policy from what uses it, so that it can be deleted. That needs the program to
//! give it up there, in this run.
//!
//! Its replacement may have the same link or address, which leaves the user's inputs unchanged. So a journal
//! entry tells the user's next Diff to look.

use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, anyhow};
use google_client::{Request, links};
use serde_json::Value as Json;

use super::undo::{PutBack, Reverse};
use super::write::Source;
use super::{Handle, Work, Write, notes, ties};
use crate::cloud::journal::Entry;
use crate::cloud::ledger::{Fact, Verb, is_same};

/// The resource is in use, and may not be taken from its holder.
#[derive(Debug)]
pub struct Held {
    pub holder: String,
    pub reason: String,
}

impl Held {
    pub(super) fn is_about_to_end(&self, handle: &Handle) -> bool {
        let ledger = &handle.cloud.ledger;
        ledger.says(Verb::Deleting, &self.holder) && !ledger.says(Verb::DoneDeleting, &self.holder)
    }
}

impl std::fmt::Display for Held {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.reason)
    }
}

fn describe(holder: &str) -> String {
    let noun = if links::segment_after(holder, "instances").is_some() {
        "VM"
    } else {
        "disk"
    };
    format!("the {noun} {}", links::last_segment(holder))
}

impl Work<'_> {
    /// Fails unless the program gives up `thing` at `holder`. `thing` is what a [`Tie`](super::Tie) calls this resource.
    pub fn ensure_given_up(&self, thing: &str, holder: &str) -> Result<Fact> {
        let mut givers = ties::giving_up(&self.handle, thing).into_iter();
        givers
            .find(|fact| is_same(&fact.object, holder))
            .ok_or_else(|| {
                let reason = format!(
                    "{} has it, and this run's program does not give it up there",
                    describe(holder)
                );
                anyhow!(Held {
                    holder: holder.into(),
                    reason
                })
            })
    }

    /// `take` builds the request from the holder's JSON, with the way to put back what it takes. Returns whether
    /// there was anything to take.
    pub async fn take_from(
        &mut self,
        thing: &str,
        holder: &str,
        take: impl Fn(&Json) -> Option<(Request, PutBack)> + Send + Sync,
    ) -> Result<bool> {
        let repair_key = String::from(self.ensure_given_up(thing, holder)?.repair_key);
        let _alone = self.handle.cloud.lock(holder).await;
        let doing = format!("taking it from {}", describe(holder));
        let build = |json: &Json| {
            let (request, put_back) = take(json)?;
            let reverse = Reverse::OnHolder {
                holder: holder.into(),
                repair_key: repair_key.clone(),
                put_back,
            };
            Some(Write::with_reverse(request, doing.clone(), reverse))
        };
        self.note_taking(&repair_key).await;
        let earlier_undos = self.undos.len();
        let taken = Box::pin(self.write(Source::Holder(holder, &build))).await;
        if self.undos.len() == earlier_undos {
            self.forget_taking(&repair_key);
        }
        taken
    }

    pub(super) async fn give_back(
        &mut self,
        holder: &str,
        repair_key: &str,
        put_back: &PutBack,
    ) -> Result<bool> {
        let _alone = self.handle.cloud.lock(holder).await;
        let build = |json: &Json| put_back(json).map(Write::from);
        let was_needed = Box::pin(self.write(Source::Holder(holder, &build))).await?;
        if was_needed {
            Box::pin(self.write(Source::Holder(holder, &build))).await?;
        }
        self.forget_taking(repair_key);
        Ok(was_needed)
    }

    async fn note_taking(&self, repair_key: &str) {
        let (mut slot, takings) = (
            notes::repair_slot(&self.handle, repair_key),
            self.handle.cloud.takings(repair_key),
        );
        // An earlier run's entry counts as a taking that this run never gives back.
        if takings.fetch_add(1, Relaxed) == 0 && slot.read().is_some() {
            takings.fetch_add(1, Relaxed);
        }
        if !self.handle.cloud.config.read_only {
            slot.write(Entry {
                id: repair_key.into(),
                ..Entry::default()
            })
            .await;
        }
    }

    fn forget_taking(&self, repair_key: &str) {
        if self.handle.cloud.takings(repair_key).fetch_sub(1, Relaxed) == 1 {
            notes::repair_slot(&self.handle, repair_key).clear();
        }
    }
}
