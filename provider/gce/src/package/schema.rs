//! The package's schema.

use pulumi_provider::Model;
use pulumi_provider::schema::{PackageSchema, ResourceSchema};
use serde_json::json;

use crate::cloud::Role;
use crate::resources::kinds;
use crate::{components, discovery, functions};

/// Panics on a faulty example, which the test of schema.json finds before any user can.
fn parse_example(text: &str) -> serde_json::Value {
    serde_json::from_str(text).expect("valid JSON")
}

pub fn write(role: Role, config: &Model) -> String {
    let is_own = role == Role::Gce;
    let mut header = json!({
        "name": role.name(),
        "displayName": "Google Compute Engine",
        "version": role.version(),
        "description": env!("CARGO_PKG_DESCRIPTION"),
        "keywords": ["pulumi", "gcp", "tpu", "category/cloud", "kind/native"],
        "license": env!("CARGO_PKG_LICENSE"),
        "language": {
            "csharp": {
                "namespaces": { role.name(): "Gce", "serviceaccount": "ServiceAccount" },
                "packageReferences": { "Pulumi": "3.*" },
                "compatibility": "tfbridge20",
                "respectSchemaVersion": true,
            },
            "go": {
                "importBasePath": format!("pulumi-gce/sdk/go/{}", role.name()),
                "generateResourceContainerTypes": true,
                "generateExtraInputTypes": true,
                "respectSchemaVersion": true,
            },
            "java": { "basePackage": "pulumi" },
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
    if let Some(url) = option_env!("RELEASE_URL").filter(|url| is_own && !url.is_empty()) {
        header["pluginDownloadURL"] = url.into();
    }
    let mut schema = PackageSchema::new(header, config);
    for kind in kinds() {
        let spec = kind.spec();
        schema.add_resource(&ResourceSchema {
            token: spec.token,
            noun: spec.noun,
            model: &spec.model,
            example: &parse_example(spec.example),
            import_forms: spec.ids,
            list_query: discovery::is_discovered(kind).then_some(&discovery::QUERY),
            aliases: if is_own && kind.is_in_peer() {
                tokens_of(spec.token)
            } else {
                Vec::new()
            },
        });
    }
    for component in components::ALL.iter().filter(|_| is_own) {
        schema.add_component(component, &parse_example(component.example));
    }
    for function in functions::ALL {
        schema.add_function(function.token, &function.model);
    }
    schema.finish()
}

/// What pulumi-gcp calls a resource, and called it before version 7.
fn tokens_of(token: &str) -> Vec<String> {
    let earlier = token
        .strip_prefix("serviceaccount/")
        .map(|rest| format!("gcp:serviceAccount/{rest}"));
    std::iter::once(format!("gcp:{token}"))
        .chain(earlier)
        .collect()
}
