//! What a provider gives the server. Only Check sees secret marks: for every other call the server
//! takes them off first, and puts them back on the answer.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use crate::check::{self, Failures};
use crate::component::Component;
use crate::diff::Plan;
use crate::engine;
use crate::model::Model;
use crate::naming::Namer;
use crate::path::Path;
use crate::secrets;
use crate::value::Value;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20 * 60);

pub trait Provider: Send + Sync + 'static {
    fn version(&self) -> &str;
    fn schema(&self) -> String;
    fn config(&self) -> &Model;
    /// Rules that the Model cannot express. Values may be unknown.
    fn check_config(&self, config: &Value, failures: &mut Failures);
    /// Brings a configuration up to date, since `destroy` and `refresh` give the one that the stack stored.
    fn renew_config(&self, config: &mut Value, is_default_provider: bool);
    /// All the providers of one run have the same `engine_address`.
    fn configure(&self, config: &Value, engine_address: &str) -> Result<Arc<dyn Package>>;
    /// Values for the keys that a configuration leaves out.
    fn inherited_config(&self) -> Value;
    /// Whether a key that the Model lacks is let through, unread.
    fn tolerates(&self, key: &str) -> bool;
    /// Adds to the configuration that the engine stores.
    fn record_config(&self, config: &mut Value);
    /// Warns of a move of resources from one configuration to another, or refuses it.
    fn review_config(&self, old: &Value, new: &Value) -> Result<()>;
    fn delegation(&self) -> Option<&dyn Delegation>;
}

/// For a provider that stands in for another plugin, and passes it whatever it does not serve itself.
/// `config` is empty before Configure.
pub trait Delegation: Send + Sync {
    fn passes(&self, config: &Value, token: &str) -> bool;
    /// The plugin's file, and variables to start it with. The error says how to get the plugin.
    fn locate(&self, config: &Value) -> Result<(PathBuf, Vec<(String, String)>)>;
    /// Whether the other plugin would not know this configuration key.
    fn withholds(&self, key: &str) -> bool;
    /// Fails if the configuration forbids changes.
    fn permit_change(&self, config: &Value) -> Result<()>;
    /// What to do about an input that only the other plugin knows.
    fn way_out(&self, token: &str) -> String;
}

/// A configured provider. Tokens come without the package's name: `compute/instance:Instance`.
#[async_trait]
pub trait Package: Send + Sync {
    fn resource(self: Arc<Self>, token: &str) -> Option<Box<dyn Resource>>;
    fn function(self: Arc<Self>, token: &str) -> Option<Box<dyn Function>>;
    fn lister(self: Arc<Self>, token: &str) -> Option<Box<dyn Lister>>;
    fn component(&self, token: &str) -> Option<&'static Component>;
    /// Diff has said that the resource is to be replaced.
    fn expect_replacement(&self, call: &Call, old: &Recorded);
    /// May refuse the preview of a create or an update, for what the program as a whole asks for.
    async fn review_preview(
        &self,
        call: &Call,
        old: Option<&Recorded>,
        inputs: &Value,
        outputs: &Value,
    ) -> Result<()>;
    /// The run is ending in good order, or by Ctrl-C. Either way the engine records every answer that it has had.
    async fn close(&self);
}

#[async_trait]
pub trait Resource: Send + Sync {
    fn model(&self) -> &Model;
    /// Runs on clean inputs, before defaults are written.
    fn check(&self, call: &Call, checking: &mut Checking);
    /// Learns that the program declares the resource. `is_new` means that the engine is about to make it.
    fn checked(&self, call: &Call, inputs: Value, is_new: bool);
    fn plan(&self, call: &Call, edit: &Edit) -> Result<Plan>;
    fn preview_create(&self, call: &Call, inputs: &Value) -> Result<Value>;
    fn preview_update(&self, call: &Call, edit: &Edit) -> Result<Value>;
    async fn create(&self, call: &Call, inputs: &Value) -> Result<Live, Failure>;
    /// `None` means that the resource is gone.
    async fn read(&self, call: &Call, recorded: &Recorded) -> Result<Option<Recorded>>;
    async fn update(&self, call: &Call, edit: &Edit) -> Result<Live, Failure>;
    async fn delete(&self, call: &Call, recorded: &Recorded) -> Result<()>;
    /// Whether the engine should read the resource before each update, even without `--refresh`.
    fn refreshes_before_update(&self, state: &Value) -> bool;
}

#[async_trait]
pub trait Function: Send + Sync {
    fn arguments(&self) -> &Model;
    async fn invoke(&self, arguments: &Value) -> Result<Value>;
}

/// Finds the resources of one type that exist.
#[async_trait]
pub trait Lister: Send + Sync {
    fn query(&self) -> &Model;
    async fn list(&self, query: &Value) -> Result<Vec<Listed>>;
}

#[derive(Clone)]
pub struct Listed {
    /// What an import takes.
    pub id: String,
    pub name: String,
}

pub struct Checking {
    pub inputs: Value,
    /// The last checked inputs. Empty for a new resource, and for one that replaces another.
    pub recorded: Value,
    pub namer: Namer,
    pub failures: Failures,
}

impl Checking {
    pub(crate) fn run(&mut self, resource: &dyn Resource, call: &Call) {
        let fields = &resource.model().fields;
        let mut marked = self.inputs.clone();
        check::complete(fields, &mut marked);
        check::clean(fields, &mut self.inputs, &self.recorded, &mut self.failures);
        resource.check(call, self);
        check::complete(fields, &mut self.inputs);
        secrets::redact_failures(&marked, &mut self.failures);
        if !self.failures.0.is_empty() {
            // A refused value has become unknown, which the engine takes only in a preview.
            self.inputs = marked;
        } else if !call.urn.is_empty() {
            let mut plain = self.inputs.clone();
            secrets::unmark(&mut plain);
            resource.checked(call, plain, self.recorded.is_zero());
        }
    }
}

/// What the stack holds about a resource.
#[derive(Clone)]
pub struct Recorded {
    pub id: String,
    pub inputs: Value,
    pub state: Value,
}

impl Recorded {
    /// An import sends nothing but the id, and `.get()` sends its arguments as both trees.
    pub fn is_look_up(&self) -> bool {
        self.state == self.inputs
    }
}

/// New inputs for a recorded resource.
#[derive(Clone)]
pub struct Edit {
    pub old: Recorded,
    pub inputs: Value,
    /// The paths of `ignoreChanges`.
    pub ignored: Vec<Path>,
}

/// A resource that exists.
pub struct Live {
    pub id: String,
    pub state: Value,
}

pub struct Failure {
    pub error: anyhow::Error,
    /// What the engine must record all the same.
    pub partial: Option<Live>,
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Failure {
        let partial = None;
        Failure { error, partial }
    }
}

/// One request from the engine.
pub struct Call {
    pub urn: String,
    /// From the `customTimeouts` option.
    custom_timeout: Option<Duration>,
    cancelled: CancellationToken,
}

pub(crate) fn token_of(urn: &str) -> &str {
    let types = urn.split("::").nth(2).unwrap_or("");
    types.rsplit('$').next().unwrap_or("")
}

/// Why [`Call::bounded`] gave up.
#[derive(Debug, thiserror::Error)]
pub enum Interrupted {
    #[error("the run was cancelled")]
    Cancelled,
    #[error("timed out after {}; the customTimeouts option allows longer{}", humantime::format_duration(*.0), .1)]
    TimedOut(Duration, String),
}

impl Call {
    /// `timeout` is in seconds, and 0 if the program sets none.
    pub(crate) fn new(urn: &str, timeout: f64, cancelled: &CancellationToken) -> Call {
        let custom = Duration::try_from_secs_f64(timeout).ok();
        Call {
            urn: urn.into(),
            custom_timeout: custom.filter(|time| !time.is_zero()),
            cancelled: cancelled.clone(),
        }
    }

    pub fn custom_timeout(&self) -> Option<Duration> {
        self.custom_timeout
    }

    pub fn logical_name(&self) -> &str {
        self.urn.splitn(4, "::").last().unwrap_or("")
    }

    /// The resource's own type, without those of its parents.
    pub fn token(&self) -> &str {
        token_of(&self.urn)
    }

    /// Runs `work` until it ends, the call times out, or the run is cancelled.
    pub async fn bounded<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.bounded_with(Duration::ZERO, work).await
    }

    /// Like [`Call::bounded`], for work that is meant to spend `waiting` on top of the usual time.
    pub async fn bounded_with<T>(
        &self,
        waiting: Duration,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let timeout = self
            .custom_timeout
            .unwrap_or(DEFAULT_TIMEOUT.saturating_add(waiting));
        tokio::select! {
            biased;
            () = self.cancelled.cancelled() => Err(Interrupted::Cancelled.into()),
            result = work => result,
            () = tokio::time::sleep(timeout) => {
                let obstacle = engine::last_obstacle().map(|it| format!(". It was last {it}"));
                Err(Interrupted::TimedOut(timeout, obstacle.unwrap_or_default()).into())
            }
        }
    }
}
