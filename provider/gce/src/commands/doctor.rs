//! `doctor`: what a run would use, and what would stand in its way.

use std::time::Duration;

use anyhow::{Result, anyhow};
use futures_util::future::join_all;
use google_client::auth::{Login, Source, gcloud_file};
use google_client::error::{Cause, cause_of, is_api_off};
use google_client::{Api, Request};
use serde_json::{Value as Json, json};

use super::Report;
use crate::cloud::Cloud;
use crate::cloud::config::{KEY_VARIABLES, PROJECT_VARIABLES, TOKEN_VARIABLE};
use crate::wire::items;

/// The provider would go on trying, but here a person is waiting.
const PATIENCE: Duration = Duration::from_secs(30);

/// Each API with its service, what it is for, and a cheap read below the project. VMs need only the first.
const APIS: [(Api, &str, &str, &str); 5] = [
    (Api::Compute, "compute", "VMs", ""),
    (Api::Tpu, "tpu", "TPUs", "/locations/-/nodes"),
    (Api::Iam, "iam", "service accounts", "/serviceAccounts"),
    (
        Api::Projects,
        "cloudresourcemanager",
        "tags and grants on the project",
        "",
    ),
    (
        Api::ServiceUsage,
        "serviceusage",
        "enabling APIs and preflight",
        "/services/compute.googleapis.com",
    ),
];

/// Each task with a role that allows it, and the permissions that it usually takes. VMs need only the first.
const TASKS: [(&str, &str, &[&str]); 6] = [
    (
        "VMs",
        "roles/compute.instanceAdmin.v1",
        &[
            "compute.instances.create",
            "compute.instances.delete",
            "compute.instances.get",
            "compute.instances.list",
            "compute.instances.setLabels",
            "compute.instances.setMachineType",
            "compute.instances.setMetadata",
            "compute.instances.start",
            "compute.instances.stop",
            "compute.instances.update",
            "compute.disks.create",
            "compute.disks.get",
            "compute.zoneOperations.get",
            "compute.zoneOperations.list",
        ],
    ),
    (
        "the project's own subnetworks",
        "roles/compute.networkUser",
        &[
            "compute.subnetworks.use",
            "compute.subnetworks.useExternalIp",
        ],
    ),
    (
        "machines with a service account",
        "roles/iam.serviceAccountUser",
        &["iam.serviceAccounts.actAs"],
    ),
    (
        "networks",
        "roles/compute.networkAdmin",
        &[
            "compute.networks.create",
            "compute.subnetworks.create",
            "compute.routers.create",
        ],
    ),
    (
        "firewall rules",
        "roles/compute.securityAdmin",
        &["compute.firewalls.create", "compute.firewalls.delete"],
    ),
    (
        "TPUs",
        "roles/tpu.admin",
        &[
            "tpu.nodes.create",
            "tpu.nodes.delete",
            "tpu.nodes.get",
            "tpu.operations.get",
        ],
    ),
];

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Fine,
    /// It matters only to some programs.
    Warning,
    Problem,
}

use Verdict::{Fine, Problem, Warning};

struct Doctor<'a> {
    cloud: &'a Cloud,
    findings: Vec<(Verdict, String)>,
}

pub async fn examine(cloud: &Cloud, project: Option<String>) -> Report {
    let mut doctor = Doctor {
        cloud,
        findings: Vec::new(),
    };
    let login = doctor.check_login().await;
    if let (Some(project), Ok(account)) = (doctor.find_project(project), login) {
        doctor.check_quota_project(&project).await;
        doctor.check_apis(&project).await;
        doctor.check_permissions(&project, account).await;
    }
    let line = |(verdict, text): &(Verdict, String)| {
        format!(
            "{:8} {text}\n",
            ["ok", "warning", "PROBLEM"][*verdict as usize]
        )
    };
    Report {
        result: doctor.findings.iter().map(line).collect(),
        remarks: "This looked at the environment only. A stack's own settings, such as gce:project, win over it.\n".into(),
        status: doctor.findings.iter().any(|(verdict, _)| *verdict == Problem).into(),
    }
}

async fn patiently<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| {
        anyhow!(
            "there was no answer in {} s. Check the network and HTTPS_PROXY",
            PATIENCE.as_secs()
        )
    };
    tokio::time::timeout(PATIENCE, work).await.map_err(late)?
}

impl Doctor<'_> {
    fn say(&mut self, verdict: Verdict, text: impl Into<String>) {
        self.findings.push((verdict, text.into()));
    }

    async fn read(&self, request: Request) -> Result<Json> {
        patiently(self.cloud.client.read(&request)).await
    }

    /// Gives the account, if that is known.
    async fn check_login(&mut self) -> Result<Option<String>, ()> {
        let client = &self.cloud.client;
        let settings = &client.settings;
        if settings.endpoints.is_emulated(Api::Compute) {
            self.say(
                Fine,
                "Credentials: none are needed, as GCE_EMULATOR_HOST is set.",
            );
            return Ok(None);
        }
        let environment = &settings.environment;
        let exported = |names: &[&str]| {
            names
                .iter()
                .find(|name| environment.get(name).is_some())
                .map(|name| name.to_string())
        };
        let origin = match settings.credentials.source {
            Source::AccessToken(_) => exported(&[TOKEN_VARIABLE]),
            Source::Key(_) => exported(KEY_VARIABLES),
            _ => exported(&["GOOGLE_APPLICATION_CREDENTIALS"]).or(gcloud_file(environment)
                .filter(|it| it.exists())
                .map(|it| it.display().to_string())),
        };
        let origin = origin.unwrap_or("the metadata server".into());
        let logging_in = async {
            client
                .access_token()
                .await
                .and_then(|_| Login::find(settings))
        };
        let login = match patiently(logging_in).await {
            Ok(login) => login,
            Err(error) => {
                let cure = "To log in anew, run `gcloud auth application-default login`";
                let error = format!("{error:#}");
                let cure = if error.contains("gcloud") {
                    String::new()
                } else {
                    format!(" {cure}, and unset any variable that names other credentials.")
                };
                self.say(
                    Problem,
                    format!("Credentials from {origin}: {error}.{cure}"),
                );
                return Err(());
            }
        };
        self.say(
            Fine,
            format!("Credentials: {}, from {origin}.", login.sort()),
        );
        let impersonated = settings
            .credentials
            .impersonate
            .as_ref()
            .map(|it| it.target.as_str());
        let mut account = impersonated.or(login.account()).map(String::from);
        // Whoever has moved Compute's address may not want a token sent to Google's usual one.
        let custom = &settings.endpoints.custom;
        if account.is_none()
            && (!custom.contains_key(&Api::Compute) || custom.contains_key(&Api::OpenId))
        {
            let person = self
                .read(Request::get(Api::OpenId, "userinfo"))
                .await
                .unwrap_or_default();
            account = person["email"].as_str().map(String::from);
        }
        match &account {
            Some(account) if impersonated.is_some() => {
                self.say(Fine, format!("Identity: {account}, by impersonation."))
            }
            Some(account) => self.say(Fine, format!("Identity: {account}.")),
            None => self.say(
                Warning,
                "Identity: these credentials do not say whose they are. `gcloud auth list` may.",
            ),
        }
        Ok(account)
    }

    fn find_project(&mut self, given: Option<String>) -> Option<String> {
        let environment = &self.cloud.client.settings.environment;
        let exported = PROJECT_VARIABLES
            .iter()
            .copied()
            .find(|name| environment.get(name).is_some());
        let found =
            given
                .map(|it| (it, "--project"))
                .or(self.cloud.config.project.clone().zip(exported));
        match &found {
            Some((project, origin)) => {
                self.say(Fine, format!("Project: {project}, from {origin}."))
            }
            None => self.say(
                Problem,
                "Project: none is known. Pass --project, or export GOOGLE_PROJECT.",
            ),
        }
        found.map(|(project, _)| project)
    }

    async fn check_quota_project(&mut self, project: &str) {
        match self.cloud.client.quota_project_for(project).await.ok().flatten() {
            Some(quota) => self.say(Fine, format!("Quota project: {quota}, where the identity needs roles/serviceusage.serviceUsageConsumer.")),
            None if self.cloud.config.billing_project.is_some() => self.say(Warning, "Quota project: GOOGLE_BILLING_PROJECT has no effect. Export USER_PROJECT_OVERRIDE=true."),
            None => self.say(Fine, "Quota project: none is named, so Google picks one, which for Compute Engine is the project itself."),
        }
    }

    async fn check_apis(&mut self, project: &str) {
        let probes = APIS.map(|(api, _, _, path)| {
            self.read(Request::get(api, &format!("projects/{project}{path}")))
        });
        for ((api, service, purpose, _), answer) in APIS.into_iter().zip(join_all(probes).await) {
            let name = format!("{service}.googleapis.com");
            let lack = if api == Api::Compute {
                Problem
            } else {
                Warning
            };
            match answer {
                Ok(_) => self.say(Fine, format!("API {name} answers.")),
                Err(error) if is_api_off(&error) => {
                    let quota = self
                        .cloud
                        .client
                        .quota_project_for(project)
                        .await
                        .ok()
                        .flatten();
                    let project = quota.as_deref().unwrap_or(project);
                    self.say(lack, format!("API {name} is off, and is needed for {purpose}. Run `gcloud services enable {name} --project {project}`."));
                }
                Err(error) if cause_of(&error) == Some(Cause::Permission) => {
                    // It has answered, and the permissions of VMs are checked by themselves.
                    let is_explained =
                        api == Api::Compute && error.to_string().contains("compute.projects.get");
                    self.say(
                        if is_explained { Warning } else { lack },
                        format!("API {name}, needed for {purpose}, refuses: {error:#}."),
                    );
                }
                Err(error) if cause_of(&error) == Some(Cause::Unreachable) => self.say(
                    Problem,
                    format!("API {name}: {error:#}. Check the network and HTTPS_PROXY."),
                ),
                Err(error) => self.say(Problem, format!("API {name}: {error:#}.")),
            }
        }
    }

    async fn check_permissions(&mut self, project: &str, account: Option<String>) {
        let all: Vec<&str> = TASKS
            .iter()
            .flat_map(|(_, _, permissions)| *permissions)
            .copied()
            .collect();
        let request = Request::post(
            Api::Projects,
            &format!("projects/{project}:testIamPermissions"),
        );
        let granted = match self
            .read(request.body(json!({ "permissions": all })).reading())
            .await
        {
            Ok(answer) => answer,
            Err(error) => {
                return self.say(
                    Warning,
                    format!("Permissions could not be checked: {error:#}."),
                );
            }
        };
        let member = match account {
            Some(account) if account.ends_with(".gserviceaccount.com") => {
                format!("serviceAccount:{account}")
            }
            Some(account) => format!("user:{account}"),
            None => "MEMBER".into(),
        };
        for (index, (task, role, permissions)) in TASKS.into_iter().enumerate() {
            let lacks = |permission: &&str| {
                items(&granted["permissions"])
                    .iter()
                    .all(|it| it != permission)
            };
            match permissions.iter().copied().filter(lacks).collect::<Vec<_>>().join(", ").as_str() {
                "" => self.say(Fine, format!("Permissions for {task}.")),
                missing => self.say(
                    if index == 0 { Problem } else { Warning },
                    format!("Permissions for {task}: the project does not grant {missing}. Run `gcloud projects add-iam-policy-binding {project} --member {member} --role {role}`."),
                ),
            }
        }
    }
}
