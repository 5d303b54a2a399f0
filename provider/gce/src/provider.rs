//! The package: what it serves, its schema, and its configuration.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use google_client::Environment;
use pulumi_provider::check::Failures;
use pulumi_provider::component::Component;
use pulumi_provider::provider::{Function, Package, Provider, Resource};
use pulumi_provider::schema::{PackageSchema, ResourceSchema};
use pulumi_provider::{Model, Value};
use serde_json::json;

use crate::cloud::Cloud;
use crate::config::Config;
use crate::kind::{Kind, plain_model};
use crate::lifecycle::Lifecycle;
use crate::{components, compute, functions, iam, tpu};

/// Every resource that is served.
pub fn kinds() -> impl Iterator<Item = &'static dyn Kind> {
    let modules = [
        compute::KINDS,
        compute::networking::KINDS,
        compute::storage::KINDS,
        iam::KINDS,
        tpu::KINDS,
    ];
    modules.into_iter().flatten().copied()
}

/// The inputs that each resource's description shows, by token.
pub fn examples() -> serde_json::Value {
    serde_json::from_str(include_str!("examples.json")).expect("valid JSON")
}

static CONFIG: LazyLock<Model> = LazyLock::new(plain_model::<Config>);

pub struct Gce {
    environment: Environment,
    /// The folder of the Pulumi program, which is where the engine starts a plugin.
    project_directory: PathBuf,
}

impl Gce {
    pub fn new(environment: Environment, project_directory: PathBuf) -> Gce {
        Gce {
            environment,
            project_directory,
        }
    }
}

impl Provider for Gce {
    fn version(&self) -> &str {
        env!("CARGO_PKG_VERSION")
    }

    fn schema(&self) -> String {
        let header = json!({
            "name": "gce",
            "displayName": "Google Compute Engine",
            "version": self.version(),
            "description": env!("CARGO_PKG_DESCRIPTION"),
            "keywords": ["pulumi", "gcp", "tpu", "category/cloud", "kind/native"],
            "license": env!("CARGO_PKG_LICENSE"),
            "language": {
                "nodejs": {
                    "packageName": "pulumi-gce",
                    // Input types then have pulumi-gcp's names, without `Args`.
                    "compatibility": "tfbridge20",
                    "respectSchemaVersion": true,
                    "dependencies": { "@pulumi/pulumi": "^3.142.0" },
                    "devDependencies": { "@types/node": "^20.0.0" },
                    "typescriptVersion": "~5.9.0",
                },
                "python": {
                    "packageName": "pulumi_gce",
                    "compatibility": "tfbridge20",
                    "respectSchemaVersion": true,
                    "inputTypes": "classes-and-dicts",
                    "pyproject": { "enabled": true },
                    "readme": env!("CARGO_PKG_DESCRIPTION"),
                },
            },
        });
        let examples = examples();
        let mut schema = PackageSchema::new(header, &CONFIG);
        for spec in kinds().map(|kind| kind.spec()) {
            schema.add_resource(&ResourceSchema {
                token: spec.token,
                noun: spec.noun,
                model: &spec.model,
                example: &examples[spec.token],
                import_forms: spec.ids,
                alias_packages: &["gcp"],
            });
        }
        for component in components::ALL {
            schema.add_component(component, &examples[component.token]);
        }
        for function in functions::ALL {
            schema.add_function(function.token, &function.model);
        }
        schema.finish()
    }

    fn config(&self) -> &Model {
        &CONFIG
    }

    fn check_config(&self, config: &Value, failures: &mut Failures) {
        crate::labels::check(config, "defaultLabels", failures);
    }

    fn configure(&self, config: &Value) -> Result<Arc<dyn Package>> {
        let config = Config::resolve(config, &self.environment)?;
        let cloud = Cloud::new(config, &self.environment, &self.project_directory)?;
        Ok(Arc::new(cloud))
    }
}

impl Package for Cloud {
    fn resource(self: Arc<Self>, token: &str) -> Option<Box<dyn Resource>> {
        let kind = kinds().find(|kind| kind.spec().token == token)?;
        Some(Box::new(Lifecycle { cloud: self, kind }))
    }

    fn component(&self, token: &str) -> Option<&'static Component> {
        components::ALL
            .iter()
            .copied()
            .find(|component| component.token == token)
    }

    fn function(self: Arc<Self>, token: &str) -> Option<Box<dyn Function>> {
        let look_up = functions::ALL
            .iter()
            .find(|function| function.token == token)?;
        Some(Box::new(functions::Invocation {
            cloud: self,
            look_up,
        }))
    }
}
