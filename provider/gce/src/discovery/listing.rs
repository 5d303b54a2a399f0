//! Pulumi's List call.

use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use pulumi_provider::provider::{Listed, Lister};
use pulumi_provider::rules::*;
use pulumi_provider::{Model, Value};
use schemars::JsonSchema;

use super::{Selection, survey};
use crate::cloud::Cloud;
use crate::lifecycle::labels::TextMap;
use crate::lifecycle::{Kind, plain_model};
use crate::wire::text::{Project, Region, Zone};

/// What narrows a list.
#[derive(JsonSchema)]
pub struct Query {
    /// The project to look in. The provider's if unset.
    #[schemars(transform = NoBlanks)]
    pub project: Option<Project>,
    /// Only what is in this zone.
    #[schemars(transform = NoBlanks)]
    pub zone: Option<Zone>,
    /// Only what is in this region or its zones.
    #[schemars(transform = NoBlanks)]
    pub region: Option<Region>,
    /// Only what has all these labels.
    pub labels: Option<TextMap>,
}

pub static QUERY: LazyLock<Model> = LazyLock::new(plain_model::<Query>);

pub struct KindLister {
    pub cloud: Arc<Cloud>,
    pub kind: &'static dyn Kind,
}

#[async_trait]
impl Lister for KindLister {
    fn query(&self) -> &Model {
        &QUERY
    }

    async fn list(&self, query: &Value) -> Result<Vec<Listed>> {
        let config = &self.cloud.config;
        let project = query["project"].text().or(config.project.as_deref());
        let project = project.with_context(|| {
            format!(
                "project is required: {}",
                config
                    .how_to_set("project")
                    .replace("on the resource", "in the query")
            )
        })?;
        let given = |key: &str| query[key].text().map(String::from).into_iter().collect();
        let selection = Selection {
            zones: given("zone"),
            regions: given("region"),
            labels: query["labels"]
                .entries()
                .map(|(key, value)| (key.into(), Some(value.str().into())))
                .collect(),
            kinds: vec![self.kind],
            ..Selection::default()
        };
        let inventory = survey(&self.cloud, project, &selection).await?;
        let outcome = selection.choose(&inventory);
        // The call has no way to say that a list is partial.
        if let Some(gap) = outcome.gaps.first() {
            bail!("cannot list {}: {}", gap.what, gap.reason);
        }
        let listed = outcome.chosen.iter().map(|it| Listed {
            id: it.id.clone(),
            name: it.name.trim().into(),
        });
        Ok(listed.collect())
    }
}
