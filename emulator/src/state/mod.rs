//! Everything that an emulator knows: its resources, its clock and what is due to happen.

pub mod claims;
pub mod limits;
pub mod path;
mod store;
pub mod time;

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, SystemTime};

use serde_json::Value;
use tokio::time::Instant;

use self::store::Journal;
pub use self::store::{Store, bounds};
use self::time::Time;
use crate::assumptions::{Assumption, Assumptions};
use crate::error::{Error, Result, ensure};
use crate::faults::Faults;
use crate::json::digest;
use crate::rates::Rates;

pub type Event = Box<dyn FnOnce(&mut Cloud) + Send>;

pub struct Cloud {
    pub store: Store,
    pub faults: Faults,
    pub rates: Rates,
    pub assumptions: Assumptions,
    pub operation_time: Duration,
    /// The time of the request or event in hand.
    pub now: Time,
    /// Resources that an operation is making, removing or powering, with the status that they show.
    pub busy: HashMap<String, Option<&'static str>>,
    /// Operations by project and `requestId`.
    pub request_ids: HashMap<(String, String), String>,
    /// Where the search for a free address goes on, by address space.
    pub address_cursors: HashMap<String, u128>,
    /// Events that wait until the faults are cleared.
    pub held: Vec<Event>,
    /// When each managed group next looks at its VMs.
    pub wakes: HashMap<String, Time>,
    /// Limits, by the path of their region or project and by metric.
    pub quotas: BTreeMap<(String, String), i64>,
    /// The machine and accelerator types that a zone does not offer.
    pub withheld: HashMap<String, Vec<String>>,
    events: BTreeMap<(Time, u64), Event>,
    started: (Instant, Time),
    counter: u64,
}

impl Cloud {
    pub fn new(operation_time: Duration) -> Self {
        let now = SystemTime::now().into();
        Self {
            store: Store::default(),
            faults: Faults::default(),
            rates: Rates::default(),
            assumptions: Assumptions::default(),
            operation_time,
            now,
            busy: HashMap::new(),
            quotas: BTreeMap::new(),
            withheld: HashMap::new(),
            request_ids: HashMap::new(),
            address_cursors: HashMap::new(),
            held: Vec::new(),
            wakes: HashMap::new(),
            events: BTreeMap::new(),
            started: (Instant::now(), now),
            counter: 0,
        }
    }

    /// Brings the clock up to date, running each event that has fallen due at its own time.
    pub fn catch_up(&mut self) {
        let present = time::after(self.started.1, self.started.0.elapsed());
        while let Some(next) = self.events.first_entry()
            && next.key().0 <= present
        {
            self.now = self.now.max(next.key().0);
            next.remove()(self);
        }
        self.now = present;
    }

    /// Events are not undone with a trial run, so each must check that it still applies.
    pub fn at(&mut self, time: Time, event: impl FnOnce(&mut Cloud) + Send + 'static) {
        self.counter += 1;
        self.events.insert((time, self.counter), Box::new(event));
    }

    pub fn after(&mut self, span: Duration, event: impl FnOnce(&mut Cloud) + Send + 'static) {
        self.at(time::after(self.now, span), event);
    }

    pub fn until_next_event(&self) -> Option<Duration> {
        let ((due, _), _) = self.events.first_key_value()?;
        Some((*due - self.now).to_std().unwrap_or_default())
    }

    pub fn holds(&self, assumption: Assumption) -> bool {
        self.assumptions.hold(assumption)
    }

    pub fn timestamp(&self) -> String {
        time::compute_time(self.now)
    }

    /// A 19-digit id that fits a signed 64-bit integer.
    pub fn new_id(&mut self) -> u64 {
        const SMALLEST: u64 = 10u64.pow(18);
        self.counter += 1;
        SMALLEST + digest(&(self.started.1, self.counter)) % (8 * SMALLEST)
    }

    pub fn get(&self, path: &str) -> Result<Value> {
        self.store.get(path).ok_or_else(|| Error::not_found(path))
    }

    /// A resource that may be changed or built upon.
    pub fn get_ready(&self, path: &str) -> Result<Value> {
        let resource = self.get(path)?;
        ensure!(!self.busy.contains_key(path), Error::not_ready(path));
        Ok(resource)
    }

    /// The status that a resource shows while an operation is at work on it.
    pub fn passing_status(&self, path: &str) -> Option<&'static str> {
        self.busy.get(path).copied().flatten()
    }

    fn recording<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Journal) {
        let outer = self.store.swap_journal(Some(Journal::default()));
        let outcome = work(self);
        (outcome, self.store.swap_journal(outer).unwrap_or_default())
    }

    /// Does all of `work` or none of it. Also returns the paths of what it made.
    pub fn atomically<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Vec<String>)> {
        match self.recording(work) {
            (Ok(value), journal) => Ok((value, journal.into_created())),
            (Err(error), journal) => {
                self.store.undo(journal);
                Err(error)
            }
        }
    }

    /// Finds out how `work` would end, and leaves every resource as it was.
    pub fn trial<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let cursors = self.address_cursors.clone();
        let (outcome, journal) = self.recording(work);
        self.store.undo(journal);
        self.address_cursors = cursors;
        outcome
    }

    /// Does `work` for good, even within a trial or a call that fails.
    pub fn permanently(&mut self, work: impl FnOnce(&mut Self)) {
        self.recording(work);
    }
}
