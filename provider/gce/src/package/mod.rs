//! The package: what it serves, its schema, and its configuration.

pub mod official;
mod schema;
pub mod settings;

use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Once};

use anyhow::Result;
use async_trait::async_trait;
use google_client::Environment;
use pulumi_provider::check::Failures;
use pulumi_provider::component::Component;
use pulumi_provider::provider::{
    Call, Delegation, Function, Lister, Package, Provider, Recorded, Resource,
};
use pulumi_provider::{Model, Value, engine};

use crate::cloud::config::Config;
use crate::cloud::{Cloud, Role};
use crate::discovery::KindLister;
use crate::lifecycle::{Chores, Lifecycle, Successors, labels, plain_model};
use crate::preflight::Preflight;
use crate::resources::{kind_of, kinds};
use crate::{components, functions};
use official::Official;

static CONFIG: LazyLock<Model> = LazyLock::new(|| {
    let mut model = plain_model::<Config>();
    model
        .fields
        .extend(plain_model::<settings::Unused>().fields);
    model
});

pub struct Gce {
    role: Role,
    environment: Environment,
    official: Option<Official>,
    /// The engine asks about a move once for each resource.
    warned_of_move: Once,
    /// The folder of the Pulumi program, which is where the engine starts a plugin.
    project_directory: PathBuf,
}

impl Gce {
    pub fn new(role: Role, environment: Environment, project_directory: PathBuf) -> Gce {
        Gce {
            role,
            official: (role == Role::Gcp).then(|| Official::new(environment.clone())),
            warned_of_move: Once::new(),
            environment,
            project_directory,
        }
    }
}

impl Provider for Gce {
    fn version(&self) -> &str {
        self.role.version()
    }

    fn schema(&self) -> String {
        schema::write(self.role, &CONFIG)
    }

    fn config(&self) -> &Model {
        &CONFIG
    }

    fn check_config(&self, config: &Value, failures: &mut Failures) {
        labels::check(config, "defaultLabels", failures);
        official::check(self.role, config, failures);
    }

    fn renew_config(&self, config: &mut Value, is_default_provider: bool) {
        settings::renew(config, is_default_provider, &self.environment);
    }

    fn configure(&self, config: &Value, engine_address: &str) -> Result<Arc<dyn Package>> {
        let config = Config::resolve(self.role, config, &self.environment)?;
        let cloud = Cloud::new(
            config,
            &self.environment,
            &self.project_directory,
            engine_address,
        )?;
        let cloud = Arc::new(cloud);
        Ok(Arc::new(Configured {
            chores: Chores::new(cloud.clone()).into(),
            successors: Arc::default(),
            preflight: cloud.config.preflight.then(Preflight::default),
            cloud,
        }))
    }

    fn inherited_config(&self) -> Value {
        match self.role {
            Role::Gce => Value::default(),
            Role::Gcp => official::stack_settings(&self.environment),
        }
    }

    fn tolerates(&self, key: &str) -> bool {
        settings::is_for_another_api(key)
    }

    fn record_config(&self, config: &mut Value) {
        settings::record(self.role, config, &self.environment);
    }

    fn review_config(&self, old: &Value, new: &Value) -> Result<()> {
        if self.role == Role::Gce
            && let Some(warning) = settings::review_move(old, new, &self.environment)?
        {
            self.warned_of_move.call_once(|| engine::warn(warning));
        }
        Ok(())
    }

    fn delegation(&self) -> Option<&dyn Delegation> {
        Some(self.official.as_ref()?)
    }
}

struct Configured {
    cloud: Arc<Cloud>,
    successors: Arc<Successors>,
    chores: Arc<Chores>,
    preflight: Option<Preflight>,
}

#[async_trait]
impl Package for Configured {
    fn resource(self: Arc<Self>, token: &str) -> Option<Box<dyn Resource>> {
        let kind = kind_of(token)?;
        Some(Box::new(Lifecycle {
            cloud: self.cloud.clone(),
            successors: self.successors.clone(),
            chores: self.chores.clone(),
            kinds: || kinds().collect(),
            kind,
        }))
    }

    fn expect_replacement(&self, call: &Call, old: &Recorded) {
        if let Some(preflight) = &self.preflight {
            preflight.expect_replacement(call, old);
        }
    }

    async fn review_preview(
        &self,
        call: &Call,
        old: Option<&Recorded>,
        inputs: &Value,
        outputs: &Value,
    ) -> Result<()> {
        match &self.preflight {
            Some(preflight) => {
                call.bounded(Box::pin(preflight.review(
                    &self.cloud,
                    call,
                    old,
                    inputs,
                    outputs,
                )))
                .await
            }
            None => Ok(()),
        }
    }

    async fn close(&self) {
        self.chores.finish().await;
    }

    fn component(&self, token: &str) -> Option<&'static Component> {
        components::ALL
            .iter()
            .copied()
            .find(|component| component.token == token)
    }

    fn lister(self: Arc<Self>, token: &str) -> Option<Box<dyn Lister>> {
        let (cloud, kind) = (self.cloud.clone(), kind_of(token)?);
        Some(Box::new(KindLister { cloud, kind }))
    }

    fn function(self: Arc<Self>, token: &str) -> Option<Box<dyn Function>> {
        let look_up = functions::ALL
            .iter()
            .find(|function| function.token == token)?;
        Some(Box::new(functions::Invocation {
            cloud: self.cloud.clone(),
            look_up,
        }))
    }
}
