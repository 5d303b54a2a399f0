//! Where each API is served.

use std::collections::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    Compute,
    Tpu,
    Iam,
    IamCredentials,
    ResourceManager,
    /// The first version of Resource Manager, by which gcloud and Terraform's provider work on projects.
    Projects,
    ServiceUsage,
    /// The version of Service Usage that reports quota.
    ServiceQuotas,
    Billing,
    /// Exchanges federated tokens.
    SecurityToken,
    /// Says whose a token is.
    OpenId,
}

impl Api {
    /// The first label of the API's host, and its path.
    fn address(self) -> (&'static str, &'static str) {
        match self {
            Api::Compute => ("compute", "compute/beta"),
            Api::Tpu => ("tpu", "v2alpha1"),
            Api::Iam => ("iam", "v1"),
            Api::IamCredentials => ("iamcredentials", "v1"),
            Api::SecurityToken => ("sts", "v1"),
            Api::OpenId => ("openidconnect", "v1"),
            Api::ResourceManager => ("cloudresourcemanager", "v3"),
            Api::Projects => ("cloudresourcemanager", "v1"),
            Api::ServiceUsage => ("serviceusage", "v1"),
            Api::ServiceQuotas => ("serviceusage", "v1beta1"),
            Api::Billing => ("cloudbilling", "v1"),
        }
    }
}

#[derive(Clone, Default)]
pub struct Endpoints {
    /// `host:port` of an emulator that serves every API.
    pub emulator: Option<String>,
    /// Base URLs, version included. They win over the emulator.
    pub custom: HashMap<Api, String>,
    pub universe_domain: Option<String>,
}

impl Endpoints {
    pub fn universe_domain(&self) -> &str {
        self.universe_domain.as_deref().unwrap_or("googleapis.com")
    }

    /// The API's base URL, ending in a slash.
    pub fn base(&self, api: Api) -> String {
        let (service, path) = api.address();
        match (self.custom.get(&api), &self.emulator) {
            (Some(custom), _) => format!("{}/", custom.trim_end_matches('/')),
            (None, Some(host)) => format!("http://{host}/{path}/"),
            (None, None) => format!("https://{service}.{}/{path}/", self.universe_domain()),
        }
    }

    /// The base URL for one zone or region. A custom endpoint may say `{{location}}` for it.
    pub(crate) fn base_at(&self, api: Api, location: Option<&str>) -> String {
        let base = self.base(api);
        match location {
            None => base.replace("{{location}}-", ""),
            Some(location) if self.custom.contains_key(&api) || self.emulator.is_some() => {
                base.replace("{{location}}", location)
            }
            Some(location) => base.replacen("https://", &format!("https://{location}-"), 1),
        }
    }

    pub fn is_emulated(&self, api: Api) -> bool {
        let serves = |host: &String| self.base(api).starts_with(&format!("http://{host}/"));
        self.emulator.as_ref().is_some_and(serves)
    }
}
