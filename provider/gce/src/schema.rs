//! The package's schema.

use pulumi_provider::Model;
use pulumi_provider::schema::{PackageSchema, ResourceSchema};
use serde_json::json;

use crate::peer::{self, Role};
use crate::provider::kinds;
use crate::{components, functions};

/// The inputs that each resource's description shows, by token.
pub fn examples() -> serde_json::Value {
    serde_json::from_str(include_str!("examples.json")).expect("valid JSON")
}

pub fn write(role: Role, config: &Model) -> String {
    let is_own = role == Role::Gce;
    let header = json!({
        "name": role.name(),
        "displayName": "Google Compute Engine",
        "version": role.version(),
        "description": env!("CARGO_PKG_DESCRIPTION"),
        "keywords": ["pulumi", "gcp", "tpu", "category/cloud", "kind/native"],
        "license": env!("CARGO_PKG_LICENSE"),
        "language": {
            "nodejs": {
                "packageName": if is_own { "pulumi-gce" } else { "@pulumi/gcp" },
                // Input types then have pulumi-gcp's names, without `Args`.
                "compatibility": "tfbridge20",
                "respectSchemaVersion": true,
                "dependencies": { "@pulumi/pulumi": "^3.142.0" },
                "devDependencies": { "@types/node": "^20.0.0" },
                "typescriptVersion": "~5.9.0",
            },
            "python": {
                "packageName": format!("pulumi_{}", role.name()),
                "compatibility": "tfbridge20",
                "respectSchemaVersion": true,
                "inputTypes": "classes-and-dicts",
                "pyproject": { "enabled": true },
                "readme": env!("CARGO_PKG_DESCRIPTION"),
            },
        },
    });
    let examples = examples();
    let mut schema = PackageSchema::new(header, config);
    for spec in kinds().map(|kind| kind.spec()) {
        schema.add_resource(&ResourceSchema {
            token: spec.token,
            noun: spec.noun,
            model: &spec.model,
            example: &examples[spec.token],
            import_forms: spec.ids,
            aliases: if is_own {
                peer::tokens_of(spec.token)
            } else {
                Vec::new()
            },
        });
    }
    for component in components::ALL.iter().filter(|_| is_own) {
        schema.add_component(component, &examples[component.token]);
    }
    for function in functions::ALL {
        schema.add_function(function.token, &function.model);
    }
    schema.finish()
}
