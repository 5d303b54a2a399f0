//! The undo list. A write that takes something away, or that a later write builds on, adds its reverse. If the
//! update or the delete fails, the list is run backwards.

use anyhow::{Result, anyhow};
use google_client::Request;
use serde_json::Value as Json;

use super::write::Source;
use super::{Now, Work, Write};

type OwnReverse = Box<dyn Fn(&Now) -> Option<Request> + Send + Sync>;
/// Builds, from a holder's JSON, the request that gives it back what was taken from it. It is asked once more
/// afterwards, for a setting that did not come back with it.
pub type PutBack = Box<dyn Fn(&Json) -> Option<Request> + Send + Sync>;

pub(super) enum Reverse {
    Own(OwnReverse),
    OnHolder {
        holder: String,
        repair_key: String,
        put_back: PutBack,
    },
}

pub(super) struct Undo {
    pub doing: String,
    reverse: Reverse,
    /// What to try if Google refuses `reverse`, and what the user should then know.
    second_best: Option<(String, Reverse)>,
}

impl Undo {
    pub fn new(doing: String, reverse: Reverse) -> Undo {
        let second_best = None;
        Undo {
            doing,
            reverse,
            second_best,
        }
    }
}

impl Write {
    /// Another way to undo the write, for when what it removed cannot be had again, such as an ephemeral address.
    pub fn or_undo_with(
        mut self,
        caveat: String,
        reverse: impl Fn(&Now) -> Option<Request> + Send + Sync + 'static,
    ) -> Write {
        if let Some(undo) = &mut self.undo {
            undo.second_best = Some((caveat, Reverse::Own(Box::new(reverse))));
        }
        self
    }
}

/// The end of a failed change.
pub struct Undone {
    /// The failure, with what was undone and why anything was not.
    pub error: anyhow::Error,
    pub is_complete: bool,
}

impl Work<'_> {
    /// Adds a reverse that belongs to no single write.
    pub fn on_failure(
        &mut self,
        doing: String,
        reverse: impl Fn(&Now) -> Option<Request> + Send + Sync + 'static,
    ) {
        self.undos
            .push(Undo::new(doing, Reverse::Own(Box::new(reverse))));
    }

    /// What has been written so far stays, whatever fails later.
    pub fn commit(&mut self) {
        self.undos.clear();
    }

    /// Runs the list backwards after `error`. A reverse that fails does not stop the others.
    pub async fn undo(&mut self, error: anyhow::Error) -> Undone {
        let (mut undone, mut failures) = (Vec::new(), Vec::new());
        while let Some(Undo {
            doing,
            reverse,
            second_best,
        }) = self.undos.pop()
        {
            let mut outcome = self
                .reverse(&reverse)
                .await
                .map(|was_needed| was_needed.then(|| doing.clone()));
            if let (Err(_), Some((caveat, reverse))) = (&outcome, second_best) {
                let second_try = self.reverse(&reverse).await;
                outcome = second_try
                    .map(|_| Some(format!("{doing}, but {caveat}")))
                    .or(outcome);
            }
            match outcome {
                Ok(done) => undone.extend(done),
                Err(cause) => failures.push(format!(". Could not undo {doing}: {cause:#}")),
            }
        }
        let is_complete = failures.is_empty();
        if undone.is_empty() && is_complete {
            return Undone { error, is_complete };
        }
        // What came back, such as a disk, has write-only values that only the recorded state still holds.
        if !self.is_creating() {
            self.state = self.edit.old.state.clone();
            self.expect_change();
        }
        let undone = match undone.is_empty() {
            true => String::new(),
            false => format!(". Undone: {}", undone.join("; ")),
        };
        let error = anyhow!("{error:#}{undone}{}", failures.concat());
        Undone { error, is_complete }
    }

    async fn reverse(&mut self, reverse: &Reverse) -> Result<bool> {
        match reverse {
            Reverse::Own(build) => {
                let build = |now: &Now| build(now).map(Write::from);
                Box::pin(self.write(Source::Own(&build))).await
            }
            Reverse::OnHolder {
                holder,
                repair_key,
                put_back,
            } => self.give_back(holder, repair_key, put_back).await,
        }
    }
}
