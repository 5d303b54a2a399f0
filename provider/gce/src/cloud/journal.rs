//! The journal: what a call is about to do, kept on disk until it returns. It holds only what the cloud cannot: that
//! there is work to do, since Diff may not ask Google. It has ids, request ids and power states, and no input.

use std::fs::{self, File, TryLockError};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use google_client::Environment;
use pulumi_provider::engine;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub id: String,
    /// The `requestId` of an insert that may have been sent, unless a mark on the resource is proof enough.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    /// The numeric id of what that insert made, which is proof after Google has forgotten the operation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_id: Option<String>,
    /// The power state that a VM is to have once its update is done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub power_state: Option<String>,
    /// The resource is being deleted, to be made again under this id.
    #[serde(rename = "remake", default, skip_serializing_if = "std::ops::Not::not")]
    pub recreate: bool,
    /// The `requestId` of a delete that may have been sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delete_request_id: Option<String>,
    /// For an insert whose id Google picks: what there was before it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Before>,
    /// The call has been answered. This stands for the state that the stack still has if it never recorded the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answered: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Before {
    pub names: Vec<String>,
    /// In seconds since 1970.
    pub time: i64,
}

#[derive(Serialize, Deserialize)]
struct Versioned {
    version: u32,
    #[serde(flatten)]
    entry: Entry,
}

/// Creates and updates are kept apart, so that a create never takes over a resource that the stack
/// already holds.
#[derive(Clone, Copy)]
pub enum Call {
    Create,
    Update,
    /// Another resource's delete took something from this one.
    Repair,
}

pub fn pulumi_home(environment: &Environment) -> Option<PathBuf> {
    (environment.get("PULUMI_HOME").map(PathBuf::from))
        .or(environment.home().map(|home| home.join(".pulumi")))
}

pub struct Journal {
    folder: Option<PathBuf>,
    project_directory: PathBuf,
}

impl Journal {
    pub fn new(environment: &Environment, project_directory: &Path) -> Journal {
        Journal {
            folder: pulumi_home(environment).map(|home| home.join("gce")),
            project_directory: project_directory.into(),
        }
    }

    /// `resource` is a URN, or for a repair a link. `cloud` tells apart the places where it could live.
    pub fn slot(&self, call: Call, resource: &str, cloud: &str) -> Slot {
        let key = format!("{}\n{resource}\n{cloud}", self.project_directory.display());
        let call = match call {
            Call::Create => "create",
            Call::Update => "update",
            Call::Repair => "repair",
        };
        let name = format!("{:.32x}.{call}.json", Sha256::digest(key));
        Slot {
            path: self.folder.as_ref().map(|folder| folder.join(name)),
            held: None,
        }
    }
}

/// The place of one entry. Its file is locked while a run works on it, and a kill frees the lock.
#[derive(Default)]
pub struct Slot {
    path: Option<PathBuf>,
    held: Option<Arc<File>>,
}

impl Slot {
    /// The entry that a dead run left here.
    pub fn read(&self) -> Option<Entry> {
        let path = self.path.as_ref()?;
        let file = File::open(path).ok()?;
        if let Err(TryLockError::WouldBlock) = file.try_lock_shared() {
            return None;
        }
        match serde_json::from_reader(io::BufReader::new(&file)) {
            Ok(Versioned {
                version: FORMAT_VERSION,
                entry,
            }) => Some(entry),
            _ => {
                engine::warn(format!(
                    "the journal entry {} is damaged or from a later version, and is ignored. If the \
                     last run was killed, look for a resource that it left behind",
                    path.display()
                ));
                None
            }
        }
    }

    pub async fn write(&mut self, entry: Entry) {
        if let Err(error) = self.try_write(entry).await {
            engine::warn(format!(
                "cannot write the journal under PULUMI_HOME ({error}). The run goes on, but if it is \
                 killed, the next one will not know what it had begun"
            ));
        }
    }

    async fn try_write(&mut self, entry: Entry) -> io::Result<()> {
        let file = match &self.held {
            Some(file) => file.clone(),
            None => self.held.insert(self.open_locked()?.into()).clone(),
        };
        overwrite(&file, entry)?;
        tokio::task::spawn_blocking(move || file.sync_data()).await?
    }

    fn open_locked(&self) -> io::Result<File> {
        let path = self
            .path
            .as_ref()
            .ok_or(io::Error::other("there is no home folder"))?;
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Err(io::Error::other("another run holds this entry")),
            // Some network file systems have no locks, and an entry is worth more than a lock.
            _ => Ok(file),
        }
    }

    pub fn exists(&self) -> bool {
        self.path.as_ref().is_some_and(|path| path.exists())
    }

    /// False for an entry that has nowhere to go.
    pub fn is_kept(&self) -> bool {
        self.path.is_some()
    }

    /// Whether this run has written the entry.
    pub fn is_held(&self) -> bool {
        self.held.is_some()
    }

    /// Leaves `entry` as a kill would. If that fails, the one before it stays, which asks for no less.
    pub fn release(&mut self, entry: Entry) {
        if let Some(file) = self.held.take() {
            let _ = overwrite(&file, entry);
        }
    }

    /// Removes the entry, unless a live run holds it.
    pub fn clear(&mut self) {
        let Some(path) = &self.path else { return };
        let is_free = |file: File| !matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        if (self.held.is_some() || File::open(path).is_ok_and(is_free))
            && let Err(error) = fs::remove_file(path)
        {
            engine::warn(format!(
                "cannot remove {} ({error}): delete it",
                path.display()
            ));
        }
        self.held = None;
    }
}

/// Writes over the old entry in one go, so that a kill never finds the file empty.
fn overwrite(mut file: &File, entry: Entry) -> io::Result<()> {
    let version = FORMAT_VERSION;
    let mut text = serde_json::to_vec(&Versioned { version, entry })?;
    text.resize(text.len().max(file.metadata()?.len() as usize), b' ');
    file.rewind()?;
    file.write_all(&text)
}
