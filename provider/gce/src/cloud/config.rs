//! The provider's settings. They have pulumi-gcp's keys, variables and precedence.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use google_client::auth::{CLOUD_PLATFORM_SCOPE, Credentials, Impersonation, Source};
use google_client::{Api, Endpoints, Environment, Settings, links};
use pulumi_provider::model::Meaning;
use pulumi_provider::rules::*;
use pulumi_provider::{Value, engine};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Role;
use crate::wire::text;

pub const PROJECT_VARIABLES: &[&str] = &[
    "GOOGLE_PROJECT",
    "GOOGLE_CLOUD_PROJECT",
    "GCLOUD_PROJECT",
    "CLOUDSDK_CORE_PROJECT",
];
pub const TOKEN_VARIABLE: &str = "GOOGLE_OAUTH_ACCESS_TOKEN";
pub const KEY_VARIABLES: &[&str] = &[
    "GOOGLE_CREDENTIALS",
    "GOOGLE_CLOUD_KEYFILE_JSON",
    "GCLOUD_KEYFILE_JSON",
];
pub const REGION_VARIABLES: &[&str] =
    &["GOOGLE_REGION", "GCLOUD_REGION", "CLOUDSDK_COMPUTE_REGION"];
pub const ZONE_VARIABLES: &[&str] = &["GOOGLE_ZONE", "GCLOUD_ZONE", "CLOUDSDK_COMPUTE_ZONE"];

/// Settings for the `gce` provider. A setting that is left out is read from the environment each
/// time the provider starts, and never stored.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    /// The project of resources that name none. Else `GOOGLE_PROJECT`, `GOOGLE_CLOUD_PROJECT`,
    /// `GCLOUD_PROJECT` or `CLOUDSDK_CORE_PROJECT`.
    #[schemars(with = "Option<text::Project>")]
    pub project: Option<String>,
    /// The region of resources that name none. Else `GOOGLE_REGION`, `GCLOUD_REGION`,
    /// `CLOUDSDK_COMPUTE_REGION`, or the region of `zone`.
    #[schemars(with = "Option<text::DefaultRegion>")]
    pub region: Option<String>,
    /// The zone of resources that name none. Else `GOOGLE_ZONE`, `GCLOUD_ZONE` or
    /// `CLOUDSDK_COMPUTE_ZONE`.
    #[schemars(with = "Option<text::DefaultZone>")]
    pub zone: Option<String>,

    /// A credentials file, as a path or as its JSON. Else `GOOGLE_CREDENTIALS`,
    /// `GOOGLE_CLOUD_KEYFILE_JSON`, `GCLOUD_KEYFILE_JSON`, or application default credentials.
    #[schemars(transform = Secret, transform = excludes(&["accessToken", "externalCredentials"]))]
    pub credentials: Option<String>,
    /// An OAuth access token, which cannot be renewed. Else `GOOGLE_OAUTH_ACCESS_TOKEN`.
    #[schemars(transform = Secret, transform = excludes(&["externalCredentials"]))]
    pub access_token: Option<String>,
    /// An identity token from outside Google, for workload identity federation.
    pub external_credentials: Option<ExternalCredentials>,
    /// A service account to act as in every call. Else `GOOGLE_IMPERSONATE_SERVICE_ACCOUNT`.
    pub impersonate_service_account: Option<String>,
    /// The chain of accounts that leads to `impersonateServiceAccount`.
    pub impersonate_service_account_delegates: Vec<String>,
    /// OAuth scopes of the provider's own token: `cloud-platform` and `userinfo.email` if unset.
    pub scopes: Vec<String>,
    /// Count calls against `billingProject`, or without one against each resource's project. Else
    /// `USER_PROJECT_OVERRIDE`.
    pub user_project_override: Option<bool>,
    /// The project that calls count against under `userProjectOverride`. Else
    /// `GOOGLE_BILLING_PROJECT`.
    #[schemars(with = "Option<text::Project>")]
    pub billing_project: Option<String>,
    /// A justification that goes into Google's audit logs. Else `CLOUDSDK_CORE_REQUEST_REASON`.
    #[schemars(with = "Option<text::HeaderValue>")]
    pub request_reason: Option<String>,
    /// How long one HTTP request may take, such as `90s`. Two minutes if unset.
    #[schemars(with = "Option<text::Duration>")]
    pub request_timeout: Option<String>,
    /// The domain that replaces `googleapis.com` in a sovereign cloud.
    #[schemars(with = "Option<text::Hostname>")]
    pub universe_domain: Option<String>,

    /// Labels for every resource that takes labels. A resource's own win.
    pub default_labels: BTreeMap<String, String>,
    /// Whether to add the label `goog-pulumi-provisioned`.
    #[schemars(transform = assumed(true))]
    pub add_pulumi_attribution_label: Option<bool>,
    /// Whether that label goes only on new resources, or on existing ones too.
    #[schemars(transform = assumed("CREATION_ONLY"))]
    pub pulumi_attribution_label_addition_strategy: Option<AttributionStrategy>,
    /// The deletion policy of resources that name none.
    #[schemars(transform = assumed("DELETE"))]
    pub deletion_policy: Option<DeletionPolicy>,
    /// Metadata keys, such as `ssh-keys`, that other tools may write on any VM.
    pub unmanaged_metadata_keys: Vec<String>,
    /// What `pulumi up` does about a preempted TPU that names no `onPreemption` of its own: `recreate` if
    /// unset, but as the package `gcp`, `leave`.
    pub on_preemption: Option<Remedy>,
    /// What `pulumi up` does about a VM or a queued resource whose time is up, and that names no `onExpiry`
    /// of its own.
    #[schemars(transform = assumed("leave"))]
    pub on_expiry: Option<Remedy>,
    /// Refuse every call that would change something. Previews, refreshes and imports still work.
    pub read_only: bool,
    /// Have each preview check what the program would newly use against the project's quota and reservations, and
    /// against what each zone offers. Previews then need credentials.
    pub preflight: bool,
    /// Let an update take what it needs from whatever holds it: delete a machine before its replacement for the sake
    /// of a disk or an address, take an address off its VM to delete it, and delete a queued resource's TPUs with it.
    /// True if unset, but as the package `gcp`, false.
    pub release_held_resources: Option<bool>,
    /// As the package `gcp`: the file of the official plugin. Else `GCE_OFFICIAL_PLUGIN`, or Pulumi's plugin cache.
    pub official_plugin: Option<String>,
    /// As the package `gcp`: tokens of served types and functions that go to the official plugin all the same.
    pub pass_through: Vec<String>,

    /// Base URL of Compute, version included. Else `GOOGLE_COMPUTE_CUSTOM_ENDPOINT`.
    #[schemars(with = "Option<text::Url>")]
    pub compute_custom_endpoint: Option<String>,
    /// Base URL of Cloud TPU, version included. Else `GOOGLE_TPU_V2_CUSTOM_ENDPOINT`.
    #[schemars(with = "Option<text::Url>")]
    pub tpu_v2_custom_endpoint: Option<String>,
    /// Base URL of IAM Credentials, version included. Else `GOOGLE_IAM_CREDENTIALS_CUSTOM_ENDPOINT`.
    #[schemars(with = "Option<text::Url>")]
    pub iam_credentials_custom_endpoint: Option<String>,
    /// Base URL of the Security Token Service, version included, for `externalCredentials`. Else
    /// `GOOGLE_SECURITY_TOKEN_CUSTOM_ENDPOINT`.
    #[schemars(with = "Option<text::Url>")]
    pub security_token_custom_endpoint: Option<String>,
    /// Base URL of IAM, version included. Else `GOOGLE_IAM_CUSTOM_ENDPOINT`.
    #[schemars(with = "Option<text::Url>")]
    pub iam_custom_endpoint: Option<String>,
    /// Base URL of Resource Manager v3 for tag bindings; `{{location}}` stands for the zone or region.
    /// Else `GOOGLE_TAGS_LOCATION_CUSTOM_ENDPOINT`.
    #[schemars(with = "Option<text::Url>")]
    pub tags_location_custom_endpoint: Option<String>,
    /// Base URL of Resource Manager v1, for projects and their policies, version included.
    /// Else `GOOGLE_RESOURCE_MANAGER_CUSTOM_ENDPOINT`.
    #[schemars(with = "Option<text::Url>")]
    pub resource_manager_custom_endpoint: Option<String>,
    /// Base URL of Service Usage, version included.
    /// Else `GOOGLE_SERVICE_USAGE_CUSTOM_ENDPOINT`.
    #[schemars(with = "Option<text::Url>")]
    pub service_usage_custom_endpoint: Option<String>,
    /// Base URL of Cloud Billing, version included.
    /// Else `GOOGLE_CLOUD_BILLING_CUSTOM_ENDPOINT`.
    #[schemars(with = "Option<text::Url>")]
    pub cloud_billing_custom_endpoint: Option<String>,

    #[serde(skip)]
    pub role: Role,
    /// Why a default region or zone that was given cannot be used.
    #[serde(skip)]
    unusable: BTreeMap<&'static str, String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExternalCredentials {
    /// The full name of the workload identity pool's provider.
    pub audience: String,
    /// The service account to act as.
    pub service_account_email: String,
    /// The JWT that the outside issuer gave.
    #[schemars(transform = Secret)]
    pub identity_token: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum AttributionStrategy {
    CreationOnly,
    Proactive,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum DeletionPolicy {
    #[default]
    Delete,
    Prevent,
    Abandon,
}

/// What to do about a machine that Google has ended.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Remedy {
    Recreate,
    Leave,
}

impl Remedy {
    pub fn of(value: &Value) -> Option<Remedy> {
        serde_json::from_value(value.to_json()).ok()
    }
}

impl Config {
    /// Decodes checked configuration, and fills its gaps from the environment.
    pub fn resolve(role: Role, checked: &Value, environment: &Environment) -> Result<Config> {
        let mut config: Config = serde_json::from_value(checked.to_json())?;
        config.role = role;
        if role == Role::Gcp {
            config.on_preemption.get_or_insert(Remedy::Leave);
            config.release_held_resources.get_or_insert(false);
        }
        let settings: [(&mut Option<String>, &dyn Meaning, &[&str]); 14] = [
            (
                &mut config.resource_manager_custom_endpoint,
                &text::URL,
                &["GOOGLE_RESOURCE_MANAGER_CUSTOM_ENDPOINT"],
            ),
            (
                &mut config.service_usage_custom_endpoint,
                &text::URL,
                &["GOOGLE_SERVICE_USAGE_CUSTOM_ENDPOINT"],
            ),
            (
                &mut config.cloud_billing_custom_endpoint,
                &text::URL,
                &["GOOGLE_CLOUD_BILLING_CUSTOM_ENDPOINT"],
            ),
            (
                &mut config.iam_custom_endpoint,
                &text::URL,
                &["GOOGLE_IAM_CUSTOM_ENDPOINT"],
            ),
            (
                &mut config.tags_location_custom_endpoint,
                &text::URL,
                &["GOOGLE_TAGS_LOCATION_CUSTOM_ENDPOINT"],
            ),
            (
                &mut config.security_token_custom_endpoint,
                &text::URL,
                &["GOOGLE_SECURITY_TOKEN_CUSTOM_ENDPOINT"],
            ),
            (&mut config.project, &text::PROJECT, PROJECT_VARIABLES),
            (&mut config.region, &text::DEFAULT_REGION, REGION_VARIABLES),
            (&mut config.zone, &text::DEFAULT_ZONE, ZONE_VARIABLES),
            (
                &mut config.billing_project,
                &text::PROJECT,
                &["GOOGLE_BILLING_PROJECT"],
            ),
            (
                &mut config.request_reason,
                &text::HEADER_VALUE,
                &["CLOUDSDK_CORE_REQUEST_REASON"],
            ),
            (
                &mut config.compute_custom_endpoint,
                &text::URL,
                &["GOOGLE_COMPUTE_CUSTOM_ENDPOINT"],
            ),
            (
                &mut config.tpu_v2_custom_endpoint,
                &text::URL,
                &["GOOGLE_TPU_V2_CUSTOM_ENDPOINT"],
            ),
            (
                &mut config.iam_credentials_custom_endpoint,
                &text::URL,
                &["GOOGLE_IAM_CREDENTIALS_CUSTOM_ENDPOINT"],
            ),
        ];
        for (setting, meaning, variables) in settings {
            let mut exported = variables
                .iter()
                .filter_map(|name| Some((name, environment.get(name)?)));
            if let (None, Some((name, value))) = (&setting, exported.next()) {
                *setting = Some(
                    meaning
                        .clean(value)
                        .map_err(|reason| anyhow!("{name} {reason}"))?,
                );
            }
        }
        let places = [
            ("region", &mut config.region, &text::REGION),
            ("zone", &mut config.zone, &text::ZONE),
        ];
        for (part, place, meaning) in places {
            if let Some(reason) = place.as_ref().and_then(|given| meaning.clean(given).err()) {
                config
                    .unusable
                    .insert(part, format!("the provider's {part} {reason}"));
                *place = None;
            }
        }
        if config.region.is_none() && !config.unusable.contains_key("region") {
            config.region = config
                .zone
                .as_deref()
                .map(|zone| links::region_of(zone).into());
        }
        Ok(config)
    }

    /// Whether the resource with these inputs or outputs is made again after a preemption.
    pub fn recreates_preempted(&self, resource: &Value) -> bool {
        Remedy::of(&resource["onPreemption"]).or(self.on_preemption) != Some(Remedy::Leave)
    }

    pub fn recreates_expired(&self, resource: &Value) -> bool {
        Remedy::of(&resource["onExpiry"]).or(self.on_expiry) == Some(Remedy::Recreate)
    }

    pub fn releases_held_resources(&self) -> bool {
        self.release_held_resources != Some(false)
    }

    /// The advice for what [`Config::releases_held_resources`] forbids.
    pub fn how_to_release(&self) -> String {
        format!("set {}:releaseHeldResources to true", self.role.name())
    }

    /// What to tell someone whose resource has no project, region or zone.
    pub fn how_to_set(&self, part: &str) -> String {
        let (package, variable) = (self.role.name(), part.to_uppercase());
        let unusable =
            (self.unusable.get(part)).or(self.unusable.get("zone").filter(|_| part == "region"));
        let cause = unusable.map_or(String::new(), |reason| format!("{reason}; "));
        format!(
            "{cause}set it on the resource, run `pulumi config set {package}:{part} ...`, or export GOOGLE_{variable}"
        )
    }

    /// The default for a part of an id: `project`, `region` or `zone`.
    pub fn default_for(&self, part: &str) -> Option<&str> {
        match part {
            "project" => self.project.as_deref(),
            "region" => self.region.as_deref(),
            "zone" => self.zone.as_deref(),
            _ => None,
        }
    }

    pub fn client_settings(&self, environment: &Environment) -> Result<Settings> {
        let exported_override = (environment.get("USER_PROJECT_OVERRIDE"))
            .map(|flag| matches!(flag.to_lowercase().as_str(), "true" | "t" | "1"));
        let user_project_override = self.user_project_override.or(exported_override) == Some(true);
        if self.billing_project.is_some() && !user_project_override {
            engine::warn("billingProject has no effect until userProjectOverride is true");
        }
        let request_timeout = self
            .request_timeout
            .as_deref()
            .map(humantime::parse_duration);
        Ok(Settings {
            environment: environment.clone(),
            endpoints: self.endpoints(environment)?,
            credentials: self.credentials(environment),
            user_project_override,
            billing_project: self.billing_project.clone(),
            request_reason: self.request_reason.clone(),
            request_timeout: (request_timeout.transpose().context("requestTimeout")?)
                .filter(|timeout| !timeout.is_zero())
                .unwrap_or(Duration::from_secs(120)),
            read_only: self.read_only,
            report: engine::report_obstacle,
        })
    }

    fn endpoints(&self, environment: &Environment) -> Result<Endpoints> {
        // The emulator prints its address as a URL, and people paste that.
        let emulator = (environment.get("GCE_EMULATOR_HOST"))
            .map(|host| host.trim_start_matches("http://").trim_end_matches('/'));
        if let Some(host) = emulator {
            let port = host.rsplit_once(':').map(|(_, port)| port.parse::<u16>());
            ensure!(
                matches!(port, Some(Ok(_))) && !host.contains('/'),
                "GCE_EMULATOR_HOST is {host:?}, but must be a host and port, such as 127.0.0.1:8080"
            );
        }
        let quotas = (self.service_usage_custom_endpoint.as_deref())
            .and_then(|url| url.trim_end_matches('/').strip_suffix("/v1"))
            .map(|root| format!("{root}/v1beta1"));
        let custom = [
            (Api::Compute, &self.compute_custom_endpoint),
            (Api::SecurityToken, &self.security_token_custom_endpoint),
            (Api::Tpu, &self.tpu_v2_custom_endpoint),
            (Api::Iam, &self.iam_custom_endpoint),
            (Api::Projects, &self.resource_manager_custom_endpoint),
            (Api::ServiceUsage, &self.service_usage_custom_endpoint),
            (Api::ServiceQuotas, &quotas),
            (Api::Billing, &self.cloud_billing_custom_endpoint),
            (Api::ResourceManager, &self.tags_location_custom_endpoint),
            (Api::IamCredentials, &self.iam_credentials_custom_endpoint),
        ];
        Ok(Endpoints {
            emulator: emulator.map(String::from),
            custom: (custom.into_iter())
                .filter_map(|(api, url)| Some((api, url.clone()?)))
                .collect(),
            universe_domain: self.universe_domain.clone(),
        })
    }

    fn credentials(&self, environment: &Environment) -> Credentials {
        let external = self
            .external_credentials
            .as_ref()
            .map(|external| Source::External {
                audience: external.audience.clone(),
                service_account: external.service_account_email.clone(),
                identity_token: external.identity_token.clone(),
            });
        let exported = |names: &[&str]| environment.first(names).map(String::from);
        let source = external
            .or(self.access_token.clone().map(Source::AccessToken))
            .or(self.credentials.clone().map(Source::Key))
            .or(exported(&[TOKEN_VARIABLE]).map(Source::AccessToken))
            .or(exported(KEY_VARIABLES).map(Source::Key));
        let target = (self.impersonate_service_account.clone())
            .or(exported(&["GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"]));
        Credentials {
            source: source.unwrap_or_default(),
            impersonate: target.map(|target| Impersonation {
                target,
                delegates: self.impersonate_service_account_delegates.clone(),
            }),
            scopes: match &self.scopes[..] {
                [] => vec![
                    CLOUD_PLATFORM_SCOPE.into(),
                    text::scope_url("userinfo-email"),
                ],
                scopes => scopes.iter().map(|scope| text::scope_url(scope)).collect(),
            },
        }
    }
}
