//! `compute.getDefaultServiceAccount`.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use google_client::{Api, Request};
use pulumi_provider::Value;
use pulumi_provider::rules::Output;
use schemars::JsonSchema;

use super::{InProject, LookUp, Query};
use crate::lifecycle::plain_model;
use crate::wire;

/// Finds the service account that a project's VMs run as unless they name another.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct GetDefaultServiceAccount {
    #[schemars(flatten)]
    pub project: InProject,
    /// The account's address.
    #[schemars(transform = Output)]
    pub email: String,
    /// The account as IAM policies name it: `serviceAccount:` and its address.
    #[schemars(transform = Output)]
    pub member: String,
    /// The account's full resource name.
    #[schemars(transform = Output)]
    pub name: String,
    /// The name that the console shows.
    #[schemars(transform = Output)]
    pub display_name: String,
    /// The number that Google gave the account.
    #[schemars(transform = Output)]
    pub unique_id: String,
}

pub static DEFAULT_ACCOUNT: LookUp = LookUp {
    token: "compute/getDefaultServiceAccount:getDefaultServiceAccount",
    model: LazyLock::new(plain_model::<GetDefaultServiceAccount>),
    run: |query| Box::pin(default_account(query)),
};

async fn default_account(query: &Query<'_>) -> Result<Value> {
    let (client, project) = (&query.cloud.client, query.place("project")?);
    let settings = client
        .read(&Request::get(Api::Compute, &format!("projects/{project}")))
        .await?;
    let email = (settings["defaultServiceAccount"].as_str())
        .with_context(|| format!("the project {project} has no default service account"))?;
    let link = format!("projects/{project}/serviceAccounts/{email}");
    let account = client.read(&Request::get(Api::Iam, &link)).await;
    let account =
        account.with_context(|| format!("reading the default service account {email}"))?;
    let mut result = wire::read(&DEFAULT_ACCOUNT.model.fields, &account);
    result.insert("id", link);
    result.insert("member", format!("serviceAccount:{email}"));
    Ok(result)
}
