//! Before a stop, or a delete that comes before its replacement: making sure that what the new shape names exists.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use google_client::error::{Cause, cause_of};
use google_client::links::{self, relative};
use google_client::{Api, Request};
use pulumi_provider::Value;
use pulumi_provider::provider::Call;
use serde_json::Value as Json;

use super::{Handle, Kind, Tie, Work, claims, planning, ties};
use crate::cloud::ledger::Verb;
use crate::wire::references::{Reference, named_in};
use crate::wire::{self, Id};

/// A resource that the engine has checked, and is about to make.
#[derive(Clone)]
pub(super) struct Successor {
    pub kind: &'static dyn Kind,
    pub id: Id,
    pub inputs: Value,
}

/// By URN. Inputs may hold secrets, so they stay in this process and out of the ledger.
#[derive(Default)]
pub struct Successors(Mutex<HashMap<String, Successor>>);

impl Successors {
    fn all(&self) -> MutexGuard<'_, HashMap<String, Successor>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn expect(&self, urn: &str, successor: Successor) {
        self.all().insert(urn.into(), successor);
    }

    pub(super) fn forget(&self, urn: &str) {
        self.all().remove(urn);
    }

    fn get(&self, urn: &str) -> Option<Successor> {
        self.all().get(urn).cloned()
    }
}

impl Work<'_> {
    /// For a delete: looks at the resource's successor, or at that of the whole which it is a part of.
    pub(super) async fn look_at_successors(
        &mut self,
        call: &Call,
        successors: &Successors,
    ) -> Result<()> {
        let (handle, inputs) = (self.handle.clone(), self.edit.old.inputs.clone());
        // After a rename, the old resource goes under its old URN.
        let ids = [
            Some(claims::subject(&handle)),
            ties::whole_of(&handle, &inputs).map(|(whole, _)| whole),
        ];
        let makers = ids
            .iter()
            .flatten()
            .flat_map(|id| handle.cloud.ledger.about(Verb::Making, id));
        let mut urns: Vec<Box<str>> = makers
            .map(|fact| fact.urn)
            .chain([call.urn.as_str().into()])
            .collect();
        urns.sort();
        urns.dedup();
        for next in urns.iter().filter_map(|urn| successors.get(urn)) {
            let new = Handle::new(handle.cloud, next.kind, next.id);
            let desired = planning::to_create(&new, &next.inputs).desired;
            let present = self.now().await?.raw.to_string();
            let looking = async {
                let body = match ties::whole_of(&new, &desired) {
                    Some(_) => Json::Null,
                    None => new
                        .kind
                        .insert_request(&new, &desired)
                        .await?
                        .json()
                        .clone(),
                };
                let mut named = references(&new, &body, &desired);
                named.retain(|reference| {
                    !(reference.is_catalogue_entry() && reference.is_in(&present))
                });
                ensure_all_exist(&new, named).await
            };
            looking.await.map_err(|error| {
                anyhow::anyhow!("it is kept, because {new} could not be made afterwards: {error:#}")
            })?;
        }
        Ok(())
    }

    /// For an update that stops the resource.
    pub(super) async fn look_at_new_shape(&mut self) -> Result<()> {
        let now = self.now().await?;
        let body = wire::write(&now.handle.model().fields, now.desired, &now.handle.id);
        let (mut named, present) = (
            references(now.handle, &body, now.desired),
            now.raw.to_string(),
        );
        named.retain(|reference| !reference.is_in(&present));
        ensure_all_exist(now.handle, named)
            .await
            .context("it was not stopped")
    }
}

fn references(handle: &Handle, body: &Json, desired: &Value) -> Vec<Reference> {
    let mut named = named_in(body, &handle.id);
    let ties = handle.kind.ties(handle, desired);
    let linked = ties.iter().filter(|tie| !matches!(tie, Tie::Lists(_)));
    named.extend(linked.filter_map(|tie| Reference::to_link(tie.target())));
    named.sort();
    named.dedup();
    named
}

async fn ensure_all_exist(handle: &Handle<'_>, references: Vec<Reference>) -> Result<()> {
    for reference in references {
        match exists(handle, &reference).await {
            Ok(exists) => ensure!(
                exists,
                "{reference} does not exist: correct the input that names it"
            ),
            // One may use what one may not read, such as a shared network.
            Err(error) if matches!(cause_of(&error), Some(Cause::Permission | Cause::Other)) => {}
            Err(error) => return Err(error.context(format!("looking for {reference}"))),
        }
    }
    Ok(())
}

async fn exists(handle: &Handle<'_>, reference: &Reference) -> Result<bool> {
    let client = handle.client();
    match reference {
        Reference::Link(link) => {
            let api = if links::segment_after(link, "locations").is_some() {
                Api::Tpu
            } else {
                Api::Compute
            };
            let request = Request::get(api, relative(link));
            let found = match reference.is_catalogue_entry() {
                true => handle.cloud.shared(link, client.find(&request)).await?,
                false => client.find(&request).await?,
            };
            Ok(found.is_some())
        }
        Reference::ExternalAddress(address) => {
            let all = format!(
                "projects/{}/regions/{}/addresses",
                handle.id.project(),
                handle.id.region()
            );
            let request = Request::get(Api::Compute, &all)
                .query("filter", format!("address = \"{address}\""));
            Ok(!client.list(request, "items").await?.is_empty())
        }
    }
}
