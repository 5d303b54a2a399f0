//! `compute.getInstance`. Its result is the resource's own Model, in the form that pulumi-gcp gives
//! it: every block is a list of at most one, under a plural name.

use std::sync::LazyLock;

use anyhow::Result;
use pulumi_provider::model::{Effect, Field, Shape, Source};
use pulumi_provider::rules::Output;
use pulumi_provider::value::NULL;
use pulumi_provider::{Model, Value};
use schemars::JsonSchema;

use super::{LookUp, Query, identified};
use crate::lifecycle::{Kind, plain_model};
use crate::resources::compute::instance;
use crate::wire::text::*;

/// One link in the resource, and a list here.
const POLICIES: &str = "resourcePolicies";

/// Reads a VM that exists. Settings that only a program knows, such as keys, are empty.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct GetInstance {
    /// The VM's name.
    pub name: Option<Name>,
    /// Its project. The provider's if unset.
    pub project: Option<Project>,
    /// Its zone. The provider's if unset.
    pub zone: Option<Zone>,
    /// Its URL or id, which wins over the other arguments.
    pub self_link: Option<SelfLink>,
    /// The VM's path.
    #[schemars(transform = Output)]
    pub id: String,
}

pub static INSTANCE: LookUp = LookUp {
    token: "compute/getInstance:getInstance",
    model: LazyLock::new(model),
    run: |query| Box::pin(instance(query)),
};

fn model() -> Model {
    let mut model = plain_model::<GetInstance>();
    let fields = instance::PLAIN.spec().model.fields.iter();
    let results: Vec<Field> = fields
        .filter(|field| !model.has(&field.name))
        .map(as_result)
        .collect();
    model.fields.extend(results);
    model
}

fn result_name(field: &Field) -> String {
    let name = &field.name;
    match (&field.shape, name.strip_suffix('y')) {
        (Shape::Object(_), Some(stem)) if !stem.ends_with('e') => format!("{stem}ies"),
        (Shape::Object(_), _) if !name.ends_with('s') => format!("{name}s"),
        _ => name.clone(),
    }
}

fn as_result(field: &Field) -> Field {
    let shape = match field.shape.fields() {
        [] if field.name == POLICIES => Shape::List(field.shape.clone().into()),
        [] => field.shape.clone(),
        fields => Shape::List(Shape::Object(fields.iter().map(as_result).collect()).into()),
    };
    Field {
        name: result_name(field),
        shape,
        source: Source::Output,
        effect: Effect::Local,
        secret: false,
        is_always_reported: true,
        unset_means: Value::default(),
        has_default: false,
        excludes: Vec::new(),
        ..field.clone()
    }
}

fn reshape(fields: &[Field], object: &Value) -> Value {
    let entries = fields.iter().map(|field| {
        let value = &object[field.name.as_str()];
        let reshaped = match (&field.shape, field.shape.fields()) {
            _ if value.is_null() => Value::default(),
            (_, []) if field.name == POLICIES => Value::from_iter([value.clone()]),
            (_, []) => value.clone(),
            (Shape::Object(_), fields) => Value::from_iter([reshape(fields, value)]),
            (_, fields) => value
                .items()
                .iter()
                .map(|item| reshape(fields, item))
                .collect(),
        };
        (result_name(field), reshaped)
    });
    entries.collect()
}

async fn instance(query: &Query<'_>) -> Result<Value> {
    let (handle, raw) = query.resource(&instance::PLAIN).await?;
    let state = instance::PLAIN.read_state(&handle, &raw, &NULL).await?;
    let mut result = reshape(&handle.model().fields, &state);
    result.insert("pulumiLabels", &state["labels"]);
    result.insert("effectiveLabels", &state["labels"]);
    result.insert(
        "metadataStartupScript",
        &state["metadata"]["startup-script"],
    );
    Ok(identified(result, &handle.id))
}
