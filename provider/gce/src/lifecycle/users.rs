//! Taking a disk or an address from the VM that uses it, so that it can be deleted.
//!
//! Its replacement may have the same link or address, which leaves the VM's inputs unchanged. So a journal
//! entry tells the VM's next Diff to look.

use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use google_client::{Request, links};
use serde_json::Value as Json;

use super::undo::{PutBack, Reverse};
use super::write::Source;
use super::{Work, Write, notes};
use crate::cloud::journal::Entry;

impl Work<'_> {
    /// `take` builds the request from the VM's JSON, with the way to put back what it takes. Returns whether
    /// there was anything to take.
    pub async fn take_from_vm(
        &mut self,
        vm: &str,
        take: impl Fn(&Json) -> Option<(Request, PutBack)> + Send + Sync,
    ) -> Result<bool> {
        let _alone = self.handle.cloud.lock(vm).await;
        let doing = format!("taking it from the VM {}", links::last_segment(vm));
        let build = |json: &Json| {
            let (request, put_back) = take(json)?;
            Some(Write::with_reverse(
                request,
                doing.clone(),
                Reverse::OnVm(vm.into(), put_back),
            ))
        };
        self.note_taking(vm).await;
        let earlier_undos = self.undos.len();
        let taken = Box::pin(self.write(Source::Vm(vm, &build))).await;
        if self.undos.len() == earlier_undos {
            self.forget_taking(vm);
        }
        taken
    }

    pub(super) async fn give_back_to_vm(&mut self, vm: &str, put_back: &PutBack) -> Result<bool> {
        let _alone = self.handle.cloud.lock(vm).await;
        let build = |json: &Json| put_back(json).map(Write::from);
        let was_needed = Box::pin(self.write(Source::Vm(vm, &build))).await?;
        if was_needed {
            Box::pin(self.write(Source::Vm(vm, &build))).await?;
        }
        self.forget_taking(vm);
        Ok(was_needed)
    }

    async fn note_taking(&self, vm: &str) {
        let (mut slot, takings) = (
            notes::repair_slot(&self.handle, vm),
            self.handle.cloud.takings(vm),
        );
        // An earlier run's entry counts as a taking that this run never gives back.
        if takings.fetch_add(1, Relaxed) == 0 && slot.read().is_some() {
            takings.fetch_add(1, Relaxed);
        }
        if !self.handle.cloud.config.read_only {
            slot.write(Entry {
                id: vm.into(),
                ..Entry::default()
            })
            .await;
        }
    }

    fn forget_taking(&self, vm: &str) {
        if self.handle.cloud.takings(vm).fetch_sub(1, Relaxed) == 1 {
            notes::repair_slot(&self.handle, vm).clear();
        }
    }
}
