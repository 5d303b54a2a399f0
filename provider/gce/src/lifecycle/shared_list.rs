//! Changing a list that other writers may use too, such as a disk's policies or a subnetwork's ranges.
//!
//! Entries are removed and added by separate requests, each built from a fresh read and each with its reverse on
//! the undo list. An entry that appears while the change is under way is never touched.

use anyhow::Result;
use google_client::Request;
use pulumi_provider::Value;

use super::{Now, Work, Write};

pub trait SharedList: Clone + Send + Sync + 'static {
    /// What messages call an entry: `policy`.
    const NOUN: &'static str;
    /// Whether one request takes several entries.
    const TAKES_BATCHES: bool = false;
    /// Whether there is room for the new entries beside the old ones.
    const ADDS_FIRST: bool = false;

    /// The entries that Google holds, with all that it takes to add them again.
    fn held(&self, now: &Now) -> Vec<Value>;
    /// The entries that it should hold, those of other writers among them.
    fn wanted(&self, now: &Now) -> Vec<Value>;
    fn name(&self, entry: &Value) -> String;
    /// Whether `held` is what `wanted` asks for. If not, the one is removed and the other added.
    fn matches(&self, wanted: &Value, held: &Value) -> bool;
    fn add(&self, now: &Now, entries: &[Value]) -> Request;
    fn remove(&self, now: &Now, entries: &[Value]) -> Request;

    /// The entry without the addresses that Google picked, if it may refuse to hand those out again.
    fn without_picked_addresses(&self, _held: &Value) -> Option<Value> {
        None
    }
}

/// The entries of `wanted` that `held` lacks, and those of `held` that nothing wants.
fn difference(
    list: &impl SharedList,
    wanted: Vec<Value>,
    mut held: Vec<Value>,
) -> (Vec<Value>, Vec<Value>) {
    let mut missing = Vec::new();
    for entry in wanted {
        match held.iter().position(|other| list.matches(&entry, other)) {
            Some(position) => drop(held.remove(position)),
            None => missing.push(entry),
        }
    }
    (missing, held)
}

fn outstanding(list: &impl SharedList, now: &Now) -> (Vec<Value>, Vec<Value>) {
    difference(list, list.wanted(now), list.held(now))
}

/// Brings the list to what is wanted.
pub async fn update<L: SharedList>(work: &mut Work<'_>, list: L) -> Result<()> {
    let (missing, extra) = outstanding(&list, &work.settled().await?);
    if L::ADDS_FIRST {
        add(work, &list, &missing).await?;
        remove(work, &list, &extra).await
    } else {
        remove(work, &list, &extra).await?;
        add(work, &list, &missing).await
    }
}

/// Removes only the entries that are not coming back in another form.
pub async fn remove_dropped(work: &mut Work<'_>, list: impl SharedList) -> Result<()> {
    let (missing, mut extra) = outstanding(&list, &work.settled().await?);
    extra.retain(|entry| {
        missing
            .iter()
            .all(|other| list.name(other) != list.name(entry))
    });
    remove(work, &list, &extra).await
}

fn batches<L: SharedList>(entries: &[Value]) -> impl Iterator<Item = &[Value]> {
    entries.chunks(if L::TAKES_BATCHES { usize::MAX } else { 1 })
}

/// The entries of `batch` whose names are still among those of `outstanding`. `None` if there are none.
fn still_due(list: &impl SharedList, batch: &[Value], outstanding: &[Value]) -> Option<Vec<Value>> {
    let mut names: Vec<String> = outstanding.iter().map(|entry| list.name(entry)).collect();
    let mut due = batch.to_vec();
    due.retain(|entry| {
        let position = names.iter().position(|name| *name == list.name(entry));
        position.map(|position| names.remove(position)).is_some()
    });
    Some(due).filter(|due| !due.is_empty())
}

fn describe<L: SharedList>(verb: &str, list: &L, entries: &[Value]) -> String {
    let names: Vec<String> = entries.iter().map(|entry| list.name(entry)).collect();
    format!("{verb} the {} {}", L::NOUN, names.join(", "))
}

async fn add<L: SharedList>(work: &mut Work<'_>, list: &L, missing: &[Value]) -> Result<()> {
    for batch in batches::<L>(missing) {
        work.send(|now| {
            let added = still_due(list, batch, &outstanding(list, now).0)?;
            let (request, doing) = (list.add(now, &added), describe("adding", list, &added));
            let (list, before) = (list.clone(), list.held(now));
            Some(Write::undoable(request, doing, move |now| {
                let (_, mut new) = difference(&list, before.clone(), list.held(now));
                new.retain(|held| added.iter().any(|entry| list.matches(entry, held)));
                (!new.is_empty()).then(|| list.remove(now, &new))
            }))
        })
        .await?;
    }
    Ok(())
}

async fn remove<L: SharedList>(work: &mut Work<'_>, list: &L, extra: &[Value]) -> Result<()> {
    let put_back = |entries: Vec<Value>| {
        let list = list.clone();
        move |now: &Now| {
            let (missing, _) = difference(&list, entries.clone(), list.held(now));
            (!missing.is_empty()).then(|| list.add(now, &missing))
        }
    };
    for batch in batches::<L>(extra) {
        work.send(|now| {
            let removed = still_due(list, batch, &outstanding(list, now).1)?;
            let (request, doing) = (
                list.remove(now, &removed),
                describe("removing", list, &removed),
            );
            let similar: Option<Vec<Value>> = removed
                .iter()
                .map(|entry| list.without_picked_addresses(entry))
                .collect();
            let write = Write::undoable(request, doing, put_back(removed));
            Some(match similar {
                Some(similar) => {
                    write.or_undo_with("it has a new ephemeral address".into(), put_back(similar))
                }
                None => write,
            })
        })
        .await?;
    }
    Ok(())
}
