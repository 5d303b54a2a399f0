//! The ledger: what the calls of one run have said about the program.
//!
//! The engine asks about one resource at a time, so this is the only way for a delete to know what else the program
//! wants. A run may have several provider processes. Each writes its facts to a file under PULUMI_HOME, and holds
//! a lock on it while it lives.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::hash::BuildHasher;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use google_client::{links, new_request_id};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// A file gets this extension only once it is locked, so that no other run takes it for a dead one's.
const LOCKED: &str = "jsonl";

/// What a fact says of its subject.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Verb {
    // The subject is a URN.
    /// The program declares it.
    Declared,
    /// The engine asked whether it must go before a resource that it depends on.
    Probed,
    /// The stack holds it, and made it on Google Cloud.
    OnGoogle,
    /// The stack holds it, and made it on the emulator.
    OnEmulator,
    /// A replacement belongs in the zone that is the object.
    Landed,
    /// The object warns of what a replacement would cost.
    Costs,

    // The subject is an id.
    /// The stack holds it.
    Held,
    Kept,
    Updated,
    LookedUp,
    /// It is to be deleted before its replacement is made.
    Leaving,
    Making,
    Made,
    Deleting,
    DoneDeleting,

    // The subject is what a tie leads to.
    /// The object is to have it.
    Used,
    /// The object had it, and the program no longer says so.
    GivenUp,
    /// The object describes what is lost when it is made anew.
    Carries,
    /// The object says why it cannot be deleted before its replacement is made.
    Blocked,
    /// The object is the digest of a grant that it is to have.
    Granted,

    // The subject is a quota or a reservation, and the object an amount.
    Needs,
    MayFree,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Fact {
    pub verb: Verb,
    /// The resource whose call said it.
    pub urn: Box<str>,
    pub subject: Box<str>,
    pub object: Box<str>,
    /// The journal's key for a repair of that resource, if one may be needed.
    pub repair_key: Box<str>,
}

impl Fact {
    pub fn new(verb: Verb, urn: &str, subject: &str, object: &str) -> Fact {
        Fact {
            verb,
            urn: urn.into(),
            subject: concealed(subject).into(),
            object: object.into(),
            repair_key: "".into(),
        }
    }
}

/// An address may be a secret, which an id cannot.
fn concealed(subject: &str) -> String {
    match subject.parse::<IpAddr>() {
        Ok(_) => format!("{:.32x}", Sha256::digest(subject)),
        Err(_) => subject.into(),
    }
}

/// Whether two paths are equal but for the spelling of their project.
pub fn is_same(a: &str, b: &str) -> bool {
    fn split(path: &str) -> Option<(&str, &str)> {
        path.strip_prefix("projects/")?.split_once('/')
    }
    a == b
        || split(a)
            .zip(split(b))
            .is_some_and(|(a, b)| a.1 == b.1 && links::may_be_same_project(a.0, b.0))
}

pub struct Ledger {
    /// `None` if there is nowhere to write, which leaves each process with its own facts.
    own: Option<(PathBuf, File)>,
    /// How the files of this run begin.
    prefix: String,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    facts: HashMap<Verb, Vec<Fact>>,
    /// The positions of the facts about a subject, by [`Known::key`].
    index: HashMap<u64, Vec<usize>>,
    /// How much of each other process's file has been read.
    positions: HashMap<PathBuf, u64>,
}

impl Ledger {
    pub fn open(pulumi_home: Option<PathBuf>, engine_address: &str) -> Ledger {
        let prefix = format!("{:.16x}-", Sha256::digest(engine_address));
        let folder = pulumi_home.filter(|_| !engine_address.is_empty());
        Ledger {
            own: folder.and_then(|home| begin_file(&home.join("gce-runs"), &prefix).ok()),
            prefix,
            known: Mutex::default(),
        }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note(&self, fact: Fact) {
        if let Some((_, file)) = &self.own {
            // A full disk shows in the journal's warning, and this process still has the fact.
            let _ = { file }.write_all(format!("{}\n", serde_json::json!(fact)).as_bytes());
        }
        self.known().add(fact);
    }

    pub fn about(&self, verb: Verb, subject: &str) -> Vec<Fact> {
        let subject = concealed(subject);
        let known = self.caught_up();
        let positions = known
            .index
            .get(&known.key(verb, &subject))
            .into_iter()
            .flatten();
        let facts = positions.filter_map(|at| known.with(verb).get(*at));
        facts
            .filter(|fact| is_same(&fact.subject, &subject))
            .cloned()
            .collect()
    }

    pub fn says(&self, verb: Verb, subject: &str) -> bool {
        !self.about(verb, subject).is_empty()
    }

    pub fn first(&self, verb: Verb, test: impl Fn(&Fact) -> bool) -> Option<Fact> {
        self.caught_up()
            .with(verb)
            .iter()
            .find(|fact| test(fact))
            .cloned()
    }

    fn caught_up(&self) -> MutexGuard<'_, Known> {
        let mut known = self.known();
        for path in self.files_of_others() {
            // The process may have ended since the folder was read.
            let _ = known.catch_up(path);
        }
        known
    }

    fn files_of_others(&self) -> Vec<PathBuf> {
        let Some((own, _)) = &self.own else {
            return Vec::new();
        };
        let is_of_run = |path: &PathBuf| {
            path.file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with(&self.prefix))
        };
        files_in(own.parent().unwrap_or(own))
            .filter(|path| path != own && is_of_run(path))
            .collect()
    }
}

impl Known {
    /// Leaves the project out, which has two spellings.
    fn key(&self, verb: Verb, subject: &str) -> u64 {
        let within = subject
            .strip_prefix("projects/")
            .and_then(|it| it.split_once('/'));
        self.index
            .hasher()
            .hash_one((verb, within.map_or(subject, |it| it.1)))
    }

    fn with(&self, verb: Verb) -> &[Fact] {
        self.facts.get(&verb).map_or(&[], Vec::as_slice)
    }

    fn add(&mut self, fact: Fact) {
        let key = self.key(fact.verb, &fact.subject);
        let facts = self.facts.entry(fact.verb).or_default();
        self.index.entry(key).or_default().push(facts.len());
        facts.push(fact);
    }

    fn catch_up(&mut self, path: PathBuf) -> io::Result<()> {
        let mut reader = BufReader::new(File::open(&path)?);
        reader.seek(SeekFrom::Start(
            *self.positions.entry(path.clone()).or_default(),
        ))?;
        let mut line = String::new();
        while reader.read_line(&mut line)? > 0 && line.ends_with('\n') {
            *self.positions.entry(path.clone()).or_default() += line.len() as u64;
            if let Ok(fact) = serde_json::from_str(&line) {
                self.add(fact);
            }
            line.clear();
        }
        Ok(())
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        if let Some((path, _)) = &self.own {
            let _ = fs::remove_file(path);
        }
    }
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let paths = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|it| it == LOCKED))
}

/// First clears away what dead runs left, as one of them may have had this run's address.
fn begin_file(folder: &Path, prefix: &str) -> io::Result<(PathBuf, File)> {
    fs::create_dir_all(folder)?;
    for path in files_in(folder) {
        if File::open(&path)
            .is_ok_and(|file| !matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
        {
            let _ = fs::remove_file(path);
        }
    }
    let fresh = folder.join(format!("{prefix}{}", new_request_id()));
    let (file, path) = (
        File::options()
            .read(true)
            .append(true)
            .create_new(true)
            .open(&fresh)?,
        fresh.with_extension(LOCKED),
    );
    // A shared lock, because on Windows any other would keep the readers out.
    let _ = file.try_lock_shared();
    fs::rename(fresh, &path)?;
    Ok((path, file))
}
