//! Refreshing a fleet. After a few single reads in a zone, the others share one listing of its VMs and one of
//! its disks.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use google_client::json::{items, text};
use google_client::{Api, Client, Request, links};
use serde_json::Value as Json;
use tokio::time::Instant;

/// For a few resources, listing a zone that others fill would cost more than it saves.
const SINGLE_READS: usize = 8;
const LIFETIME: Duration = Duration::from_secs(30);
const PAGE_SIZE: usize = 500;

/// One zone's VMs, or its disks.
#[derive(Default)]
pub struct Listing {
    reads: usize,
    /// Over all the times that it was begun.
    pages: usize,
    is_refused: bool,
    current: Option<Pages>,
}

struct Pages {
    begun: Instant,
    /// [`Client::writes`] at that time.
    writes: u64,
    /// By name, and as text, which takes a tenth of the memory.
    entries: HashMap<String, Box<str>>,
    /// Empty for the first page, and `None` after the last.
    next: Option<String>,
}

/// The collection that `link` is in, if it is one that is listed.
pub fn collection_of(link: &str) -> Option<&str> {
    let (collection, _) = links::relative(link).rsplit_once('/')?;
    matches!(
        collection.split('/').collect::<Vec<_>>()[..],
        ["projects", _, "zones", _, "instances" | "disks"]
    )
    .then_some(collection)
}

impl Listing {
    /// `None` means only that the resource has to be read singly: a listing never proves an absence.
    pub async fn find(&mut self, client: &Client, collection: &str, name: &str) -> Option<Json> {
        self.reads += 1;
        let served = self
            .reads
            .checked_sub(SINGLE_READS)
            .filter(|served| *served > 0 && !self.is_refused)?;
        let is_valid =
            |pages: &Pages| pages.begun.elapsed() < LIFETIME && pages.writes == client.writes();
        let pages = self
            .current
            .take()
            .filter(is_valid)
            .unwrap_or_else(|| Pages {
                begun: Instant::now(),
                writes: client.writes(),
                entries: HashMap::new(),
                next: Some(String::new()),
            });
        let pages = self.current.insert(pages);
        while !pages.entries.contains_key(name) && pages.next.is_some() && self.pages < served {
            self.pages += 1;
            // Most often the identity may read its own resources, and not list the zone.
            self.is_refused = pages.read_next(client, collection).await.is_err();
            if self.is_refused {
                return None;
            }
        }
        serde_json::from_str(
            pages
                .entries
                .get(name)
                .filter(|_| pages.writes == client.writes())?,
        )
        .ok()
    }
}

impl Pages {
    async fn read_next(&mut self, client: &Client, collection: &str) -> Result<()> {
        let mut request = Request::get(Api::Compute, collection).query("maxResults", PAGE_SIZE);
        if collection.ends_with("/instances") {
            request = request.query("view", "FULL");
        }
        if let Some(token) = self.next.as_ref().filter(|token| !token.is_empty()) {
            request = request.query("pageToken", token);
        }
        let page = client.read(&request).await?;
        let entries = items(&page["items"])
            .iter()
            .map(|entry| (text(&entry["name"]).into(), entry.to_string().into()));
        self.entries.extend(entries);
        self.next = Some(text(&page["nextPageToken"]).to_owned()).filter(|token| !token.is_empty());
        Ok(())
    }
}
