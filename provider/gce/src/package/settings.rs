//! Configuration over time: what a stored one must not outlive, what a move from pulumi-gcp must not lose, and the
//! keys of pulumi-gcp that we do not use.

use anyhow::{Result, ensure};
use google_client::{Environment, links};
use pulumi_provider::Value;
use schemars::JsonSchema;

use crate::cloud::Role;
use crate::cloud::config::{PROJECT_VARIABLES, REGION_VARIABLES, ZONE_VARIABLES};

/// Marks a stored configuration as ours where no version does, since the engine does not say whose the old one is.
const OURS: &str = "__gce";
const FIRST_PEER_VERSION: u32 = 6;

const PLACES: [(&str, &[&str]); 3] = [
    ("project", PROJECT_VARIABLES),
    ("region", REGION_VARIABLES),
    ("zone", ZONE_VARIABLES),
];

/// A configuration has at most one of these.
const LOGINS: [&str; 3] = ["accessToken", "credentials", "externalCredentials"];

/// Without these a resource could be deleted, or changed by another identity, or billed elsewhere.
const VITAL: [(&str, &[&str]); 7] = [
    ("deletionPolicy", &[]),
    (
        "impersonateServiceAccount",
        &["GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"],
    ),
    ("impersonateServiceAccountDelegates", &[]),
    ("defaultLabels", &[]),
    ("billingProject", &["GOOGLE_BILLING_PROJECT"]),
    ("userProjectOverride", &["USER_PROJECT_OVERRIDE"]),
    ("readOnly", &[]),
];
const NOTEWORTHY: [&str; 8] = [
    "credentials",
    "accessToken",
    "externalCredentials",
    "universeDomain",
    "computeCustomEndpoint",
    "tpuV2CustomEndpoint",
    "addPulumiAttributionLabel",
    "unmanagedMetadataKeys",
];

/// Settings of pulumi-gcp that have no effect here. They are taken so that no program has to change.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Unused {
    /// Has no effect: requests are not batched.
    pub batching: Option<Batching>,
    /// Has no effect: an operation is awaited, or polled at a pace of its own.
    pub poll_interval: Option<String>,
    /// Has no effect.
    pub prefer_global_endpoints: Option<bool>,
    /// Has no effect.
    pub prefer_regional_endpoints: Option<bool>,
    /// Has no effect: no partner is named to Google.
    pub google_partner_name: Option<String>,
    /// Has no effect: no partner is named to Google.
    pub disable_google_partner_name: Option<bool>,
    /// Has no effect: starting the provider calls nothing.
    pub skip_region_validation: Option<bool>,
    /// Has no effect: there is no such warning.
    pub disable_global_project_warning: Option<bool>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Batching {
    /// Has no effect.
    pub enable_batching: Option<bool>,
    /// Has no effect.
    pub send_after: Option<String>,
}

/// pulumi-gcp has an endpoint for each of some 170 APIs.
pub fn is_for_another_api(key: &str) -> bool {
    key.ends_with("CustomEndpoint")
}

/// The stack's present configuration of this package, which the engine puts in the plugin's environment.
pub fn of_stack(environment: &Environment) -> Value {
    let text = environment.get("PULUMI_CONFIG").unwrap_or("");
    serde_json::from_str::<serde_json::Value>(text).ok().into()
}

/// Stack configuration spells everything as text.
pub fn is_on(setting: &Value) -> bool {
    setting.is_true() || setting.str().trim().eq_ignore_ascii_case("true")
}

/// The stack's `readOnly` binds every provider. The default one also takes from there how to reach Google, since
/// what was stored may have stopped working.
pub fn renew(config: &mut Value, is_default_provider: bool, environment: &Environment) {
    let stack = of_stack(environment);
    if is_on(&stack["readOnly"]) {
        config.insert("readOnly", true);
    }
    if !is_default_provider {
        return;
    }
    if LOGINS.iter().any(|key| stack[*key].is_set()) {
        LOGINS
            .iter()
            .for_each(|key| config.insert(key, &stack[*key]));
    }
    for (key, value) in stack.entries() {
        if ["readOnly", "deletionPolicy"].contains(&key)
            || key.starts_with("impersonate")
            || key.ends_with("CustomEndpoint")
        {
            config.insert(key, value);
        }
    }
}

pub fn record(role: Role, config: &mut Value, environment: &Environment) {
    match role {
        Role::Gce if config["version"].is_null() => config.insert(OURS, true),
        Role::Gce => {}
        // As pulumi-gcp does, so that a switch in either direction changes nothing.
        Role::Gcp => {
            for (key, variables) in PLACES {
                if config[key].is_null() {
                    config.insert(key, environment.first(variables));
                }
            }
        }
    }
}

fn is_peers(config: &Value) -> bool {
    let major = config["version"].text().and_then(|version| {
        version
            .trim_start_matches('v')
            .split('.')
            .next()?
            .parse::<u32>()
            .ok()
    });
    config[OURS].is_null() && major.is_none_or(|major| major >= FIRST_PEER_VERSION)
}

/// The engine gives `gce` none of the `gcp:` configuration. Returns a warning, if one is due.
pub fn review_move(old: &Value, new: &Value, environment: &Environment) -> Result<Option<String>> {
    if !is_peers(old) {
        return Ok(None);
    }
    // Stack configuration spells everything as text.
    let was_set = |key: &str| {
        old[key].is_set() && !["{}", "[]", "false", "null", "DELETE"].contains(&old[key].str())
    };
    let is_dropped = |key: &str, variables: &[&str]| {
        was_set(key) && new[key].is_null() && environment.first(variables).is_none()
    };
    let dropped: Vec<&str> = VITAL
        .iter()
        .filter(|(key, variables)| is_dropped(key, variables))
        .map(|(key, _)| *key)
        .collect();
    ensure!(
        dropped.is_empty(),
        "this resource is moving from pulumi-gcp, whose configuration has {}, and that of gce does not. {} To do \
         without one, set it to an empty string",
        dropped.join(", "),
        how_to_copy(&dropped)
    );
    let differs = |(key, variables): &&(&str, &[&str])| {
        let zone = new["zone"].text().or(environment.first(ZONE_VARIABLES));
        let implied = zone.filter(|_| *key == "region").map(links::region_of);
        let now = new[*key]
            .text()
            .or(environment.first(variables))
            .or(implied);
        was_set(key) && !new[*key].is_unknown() && now != old[*key].text()
    };
    let keys: Vec<&str> = (PLACES.iter().filter(differs).map(|(key, _)| *key))
        .chain(NOTEWORTHY.into_iter().filter(|key| is_dropped(key, &[])))
        .collect();
    Ok((!keys.is_empty()).then(|| {
        format!(
            "resources are moving from pulumi-gcp, and gce has no {0} or another. They stay where they are, but new \
             and replaced ones follow gce's settings. {1}",
            keys.join(", "),
            how_to_copy(&keys)
        )
    }))
}

fn how_to_copy(keys: &[&str]) -> String {
    let copies: Vec<String> = keys
        .iter()
        .map(|key| format!("gcp:{key} to gce:{key}"))
        .collect();
    format!(
        "Copy {} in the stack's configuration, or pass the same to the explicit gce.Provider.",
        copies.join(", ")
    )
}
