//! A configured provider: what all the resources of one run share.

pub mod clock;
pub mod company;
pub mod config;
pub mod journal;
pub mod ledger;
mod listing;
pub mod role;

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use google_client::{Api, Client, Environment, OPEN_FILES, Request};
use pulumi_provider::engine;
use serde_json::Value as Json;
use tokio::sync::{OnceCell, OwnedMutexGuard, Semaphore, SemaphorePermit};
use tokio::time::Instant;

use company::Company;
use config::Config;
use journal::Journal;
use ledger::Ledger;
use listing::Listing;
pub use role::Role;

/// What the process needs for short calls, the engine and itself.
const RESERVED_FILES: usize = 150;

/// More would only wait for a connection, with all that they hold.
const MOST_READS: usize = 100;

/// Changes begin at ten times the rate that Google's default quota allows, after a first burst. More would
/// only be refused in greater numbers, and hold more memory at once.
const START_GAP: Duration = Duration::from_millis(4);
const FIRST_BURST: u32 = 50;

fn most_changes() -> usize {
    (OPEN_FILES.saturating_sub(RESERVED_FILES) / 2).clamp(8, 1 << 16)
}

pub struct Cloud {
    pub config: Config,
    pub client: Client,
    pub journal: Journal,
    pub ledger: Ledger,
    locks: Keyed<tokio::sync::Mutex<()>>,
    companies: Keyed<Company>,
    takings: Keyed<AtomicUsize>,
    look_ups: Keyed<OnceCell<Option<Json>>>,
    listings: Keyed<tokio::sync::Mutex<Listing>>,
    refresh_reads: AtomicUsize,
    started: Instant,
    /// Each change in progress holds a journal entry and may hold a connection, so only so many are begun.
    changes: Semaphore,
    last_start: Mutex<Option<Instant>>,
    pub reads: Semaphore,
}

impl Cloud {
    pub fn new(
        config: Config,
        environment: &Environment,
        project_directory: &Path,
        engine_address: &str,
    ) -> Result<Cloud> {
        let settings = config.client_settings(environment)?;
        if let Some(host) = &settings.endpoints.emulator {
            engine::warn(format!(
                "GCE_EMULATOR_HOST is set: this run talks to the emulator at {host}, not to Google Cloud"
            ));
        }
        Ok(Cloud {
            config,
            client: Client::new(settings),
            journal: Journal::new(environment, project_directory),
            ledger: Ledger::open(journal::pulumi_home(environment), engine_address),
            locks: Keyed::default(),
            companies: Keyed::default(),
            takings: Keyed::default(),
            look_ups: Keyed::default(),
            listings: Keyed::default(),
            refresh_reads: AtomicUsize::default(),
            started: Instant::now(),
            changes: Semaphore::new(most_changes()),
            last_start: Mutex::default(),
            reads: Semaphore::new(MOST_READS),
        })
    }

    pub async fn admit_change(&self) -> Result<SemaphorePermit<'_>> {
        let admitted = self.changes.acquire().await?;
        // The time by which the changes so far would all have begun, one gap apart.
        let due = {
            let mut last = self
                .last_start
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            let due = last.unwrap_or(self.started).max(Instant::now()) + START_GAP;
            *last.insert(due)
        };
        let pause = due
            .duration_since(Instant::now())
            .saturating_sub(START_GAP * FIRST_BURST);
        if !pause.is_zero() {
            tokio::time::sleep(pause).await;
        }
        Ok(admitted)
    }

    pub fn is_changing_something(&self) -> bool {
        self.changes.available_permits() < most_changes()
    }

    /// Serialises the changes to one thing that several resources write, such as a VM.
    pub async fn lock(&self, link: &str) -> OwnedMutexGuard<()> {
        self.locks.get(link).lock_owned().await
    }

    pub fn company(&self, key: &str) -> Arc<Company> {
        self.companies.get(key)
    }

    /// How many things this run has taken from the resource, and not given back.
    pub fn takings(&self, repair_key: &str) -> Arc<AtomicUsize> {
        self.takings.get(repair_key)
    }

    /// What `request` answers, or did some seconds ago, with no write of ours since.
    pub async fn read_for_refresh(&self, request: &Request) -> Result<Option<Json>> {
        if self.refresh_reads.fetch_add(1, Ordering::Relaxed) < listing::SINGLE_READS {
            return self.client.find(request).await;
        }
        if let Some((list, name)) = request.as_entry() {
            let listing = self.listings.get(&list.to_string());
            if let Some(entry) = listing.lock().await.find(&self.client, &list, name).await {
                return Ok(Some(entry));
            }
            return self.client.find(request).await;
        }
        // Such as a policy, which many grants are entries of.
        let period = self.started.elapsed().as_secs() / listing::LIFETIME.as_secs();
        let key = format!(
            "{:?} {request} {period} {}",
            request.api(),
            self.client.writes()
        );
        self.shared(&key, self.client.find(request)).await
    }

    /// Resource Manager's record of a project, which has both its id and its number.
    pub async fn project(&self, id_or_number: &str) -> Result<Json> {
        let link = format!("projects/{id_or_number}");
        let request = Request::get(Api::ResourceManager, &link);
        let project = self
            .shared(&format!("v3/{link}"), self.client.find(&request))
            .await?;
        project.with_context(|| format!("there is no project {id_or_number}"))
    }

    /// Runs `look_up` once for all the resources of the run. A failure is not remembered.
    pub async fn shared(
        &self,
        key: &str,
        look_up: impl Future<Output = Result<Option<Json>>>,
    ) -> Result<Option<Json>> {
        self.look_ups
            .get(key)
            .get_or_try_init(|| look_up)
            .await
            .cloned()
    }
}

#[derive(Default)]
struct Keyed<T>(Mutex<HashMap<String, Arc<T>>>);

impl<T: Default> Keyed<T> {
    fn get(&self, key: &str) -> Arc<T> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        entries.entry(key.into()).or_default().clone()
    }
}
