//! Construct: describes a component's children, and checks them all before any is registered.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tonic::Status;

use super::registration::Construction;
use super::resources::{not_served, without_package};
use super::{Configured, Server, error_status, limits, rpc};
use crate::check::{self, Failures};
use crate::component::{Children, Component, Origin, trace};
use crate::engine;
use crate::naming::{Mode, Namer};
use crate::path::Path;
use crate::protobuf::decode_with_origins;
use crate::provider::{Call, Checking};
use crate::secrets::redact_failures;
use crate::value::{NULL, Value};

const MAX_CHILDREN: usize = 1000;

pub async fn construct(
    server: &Server,
    mut request: rpc::ConstructRequest,
) -> Result<rpc::ConstructResponse, Status> {
    let run = server.configured()?;
    let component = run.package.component(without_package(&request.r#type));
    let component = component.ok_or_else(|| not_served("component", &request.r#type))?;
    limits::admit(&request.inputs)?;
    let mut inputs = inputs_of(&mut request);
    let mut secrets = run.secrets.clone();
    let mut marked = inputs.clone();
    check::complete(&component.inputs.fields, &mut marked);
    secrets.learn(&marked);

    let constructing = async {
        let (children, outputs) = describe(component, &mut inputs)?;
        check_children(&run, &request, &children)?;
        Construction::begin(&run, &request, children.0.len())
            .await?
            .finish(component, children, outputs)
            .await
    };
    let response = server
        .engine
        .serve(&urn_of(&request), Arc::new(secrets.clone()), constructing)
        .await;
    response.map_err(|error| error_status(&error, &secrets))
}

/// The row that warnings go to, which is needed before the engine has named it.
fn urn_of(request: &rpc::ConstructRequest) -> String {
    let rpc::ConstructRequest {
        stack,
        project,
        r#type: own_type,
        name,
        ..
    } = request;
    match request
        .parent
        .split("::")
        .nth(2)
        .filter(|parent| *parent != "pulumi:pulumi:Stack")
    {
        Some(parent) => format!("urn:pulumi:{stack}::{project}::{parent}${own_type}::{name}"),
        None => format!("urn:pulumi:{stack}::{project}::{own_type}::{name}"),
    }
}

/// Some languages say only which resources each whole input depends on.
fn inputs_of(request: &mut rpc::ConstructRequest) -> Value {
    let mut inputs = decode_with_origins(request.inputs.take());
    for (name, dependencies) in &request.input_dependencies {
        if let Some(input) = inputs.get_mut(name) {
            let placed = Origin::within(input).urns;
            let unplaced = dependencies
                .urns
                .iter()
                .filter(|urn| !placed.contains(*urn));
            Origin::of_resources(unplaced.cloned()).add_to(input);
        }
    }
    inputs
}

fn describe(component: &Component, inputs: &mut Value) -> Result<(Children, Value)> {
    let (fields, mut failures) = (&component.inputs.fields, Failures::default());
    check::clean(fields, inputs, &NULL, &mut failures);
    if failures.0.is_empty() {
        (component.check)(inputs, &mut failures);
        check::complete(fields, inputs);
        trace(fields, inputs, &Path::default(), &mut failures);
    }
    redact_failures(inputs, &mut failures);
    refuse(failures.sentences().collect())?;
    let mut children = Children::default();
    let outputs = (component.describe)(inputs, &mut children);
    Ok((children, outputs))
}

fn refuse(sentences: Vec<String>) -> Result<()> {
    ensure!(sentences.is_empty(), "{}", sentences.join("\n"));
    Ok(())
}

/// What a child's own Check would refuse must come out before any of its siblings is made.
fn check_children(
    run: &Configured,
    request: &rpc::ConstructRequest,
    children: &Children,
) -> Result<()> {
    let count = children.0.len();
    ensure!(
        count <= MAX_CHILDREN,
        "the inputs ask for {count} resources, and the limit is {MAX_CHILDREN}: split the component"
    );
    let mut sentences = Vec::new();
    for child in &children.0 {
        let resource = run
            .package
            .clone()
            .resource(child.token)
            .context("a child of no known type")?;
        let mut checking = Checking {
            inputs: child.inputs.clone(),
            recorded: Value::default(),
            namer: Namer {
                logical_name: request.name.clone(),
                seed: Vec::new(),
                mode: Mode::Default,
            },
            failures: Failures::default(),
        };
        // Its warnings come when the engine checks it.
        engine::silently(|| checking.run(&*resource, &Call::new("", 0.0, &run.cancelled)));
        let kind = child.token.rsplit(':').next().unwrap_or("");
        for (path, reason) in checking.failures.0 {
            let inputs = Vec::from_iter(Origin::within(child.inputs.at(&path)).inputs);
            sentences.push(match inputs.join(", ") {
                inputs if inputs.is_empty() => format!("the {kind}'s {path} {reason}"),
                inputs => format!("{inputs}: the {kind}'s {path} {reason}"),
            });
        }
    }
    refuse(sentences)
}
