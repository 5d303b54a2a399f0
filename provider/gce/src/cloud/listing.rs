//! Refreshing a large stack. After a few single reads, the resources of one collection share one listing of it.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use google_client::json::{items, text};
use google_client::{Api, Client, Request, links};
use serde_json::Value as Json;
use tokio::time::Instant;

/// For a small stack, listing a zone that others fill would cost more than it saves.
pub const SINGLE_READS: usize = 8;
pub const LIFETIME: Duration = Duration::from_secs(30);
/// A page is a tree for a moment, which for 500 VMs would take 15 MiB.
const PAGE_SIZE: usize = 200;

#[derive(Default)]
pub struct Listing {
    /// The first name that was asked for. One resource is not worth a list, however often it is read.
    first: Option<String>,
    served: usize,
    /// Over all the times that it was begun.
    pages: usize,
    is_refused: bool,
    current: Option<Pages>,
}

struct Pages {
    begun: Instant,
    /// [`Client::writes`] at that time.
    writes: u64,
    /// By name as a path spells it, and as text, which takes a tenth of the memory.
    entries: HashMap<String, Box<str>>,
    /// Empty for the first page, and `None` after the last.
    next: Option<String>,
}

impl Listing {
    /// `None` means only that the resource has to be read singly: a listing never proves an absence.
    pub async fn find(&mut self, client: &Client, list: &Request, name: &str) -> Option<Json> {
        let is_alone = self.first.get_or_insert(name.into()) == name && self.served == 0;
        if is_alone || self.is_refused {
            return None;
        }
        self.served += 1;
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
        while !pages.entries.contains_key(name) && pages.next.is_some() && self.pages < self.served
        {
            self.pages += 1;
            // Most often the identity may read its own resources, and not list the others.
            self.is_refused = Box::pin(pages.read_next(client, list)).await.is_err();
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
    async fn read_next(&mut self, client: &Client, list: &Request) -> Result<()> {
        let (key, mut request) = match list.api() {
            Api::Compute => ("items", list.clone().query("maxResults", PAGE_SIZE)),
            Api::Iam => ("accounts", list.clone().query("pageSize", 100)),
            _ => (links::last_segment(list.path()), list.clone()),
        };
        if let Some(token) = self.next.as_ref().filter(|token| !token.is_empty()) {
            request = request.query("pageToken", token);
        }
        let page = client.read(&request).await?;
        let name = |entry: &Json| links::encode_path(links::last_segment(text(&entry["name"])));
        self.entries.extend(
            items(&page[key])
                .iter()
                .map(|entry| (name(entry), entry.to_string().into())),
        );
        self.next = Some(text(&page["nextPageToken"]).to_owned()).filter(|token| !token.is_empty());
        Ok(())
    }
}
