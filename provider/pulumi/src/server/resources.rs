//! The calls about resources and functions: decoding, secrets, and the shape of each answer.

use std::collections::BTreeSet;
use std::sync::Arc;

use prost::Message;
use prost_types::Struct;
use rpc::check_request::autonaming_options::Mode as WireMode;
use rpc::diff_response::DiffChanges;
use rpc::property_diff::Kind as DiffKind;
use tonic::{Code, Status};

use super::{Server, check_failures, error_status, limits, rpc};
use crate::check::{self, Failures};
use crate::diff::{Action, Change};
use crate::engine;
use crate::model::Effect;
use crate::naming::{Mode, Namer};
use crate::path::Path;
use crate::protobuf::{decode, encode};
use crate::provider::{Call, Checking, Edit, Failure, Live, Package, Recorded, Resource};
use crate::secrets::{Secrets, unmark};
use crate::value::{NULL, Value};

/// One call on one resource.
struct Exchange<'a> {
    server: &'a Server,
    call: Call,
    package: Arc<dyn Package>,
    resource: Box<dyn Resource>,
    secrets: Secrets,
}

impl<'a> Exchange<'a> {
    fn open(server: &'a Server, urn: &str, timeout: f64) -> Result<Exchange<'a>, Status> {
        let run = server.configured()?;
        let call = Call::new(urn, timeout, &run.cancelled);
        let resource = run.package.clone().resource(without_package(call.token()));
        Ok(Exchange {
            server,
            package: run.package.clone(),
            resource: resource.ok_or_else(|| not_served("resource type", call.token()))?,
            call,
            secrets: run.secrets.clone(),
        })
    }

    fn inputs(&mut self, inputs: Option<Struct>) -> Value {
        let mut inputs = decode(inputs);
        self.secrets.take(&mut inputs);
        inputs
    }

    fn edit(
        &mut self,
        id: String,
        old_inputs: Option<Struct>,
        mut state: Value,
        inputs: Value,
        ignored: &[String],
    ) -> Edit {
        // A half-done update leaves old values in the outputs.
        let mut old_inputs = decode(old_inputs);
        self.secrets.learn(&old_inputs);
        unmark(&mut old_inputs);
        self.secrets.take_inherited(&mut state, &inputs);
        Edit {
            old: Recorded {
                id,
                inputs: old_inputs,
                state,
            },
            inputs,
            ignored: ignored
                .iter()
                .filter_map(|path| Path::parse(path))
                .collect(),
        }
    }

    async fn run<T>(&self, work: impl Future<Output = T>) -> T {
        let secrets = Arc::new(self.secrets.clone());
        self.server
            .engine
            .serve(&self.call.urn, secrets, work)
            .await
    }

    fn outputs(&self, mut outputs: Value) -> Option<Struct> {
        self.secrets.restore(&mut outputs);
        Some(encode(&outputs))
    }

    fn status(&self, failure: impl Into<Failure>, inputs: &Value) -> Status {
        let Failure { error, partial } = failure.into();
        let status = error_status(&error, &self.secrets);
        let Some(Live { id, state }) = partial else {
            return status;
        };
        let detail = rpc::ErrorResourceInitFailed {
            id,
            refresh_before_update: self.resource.refreshes_before_update(&state),
            properties: self.outputs(state),
            inputs: self.outputs(inputs.clone()),
            reasons: vec![status.message().into()],
        };
        let details = tonic_types::Status {
            code: Code::Unknown.into(),
            message: status.message().into(),
            details: vec![prost_types::Any {
                type_url: "type.googleapis.com/pulumirpc.ErrorResourceInitFailed".into(),
                value: detail.encode_to_vec(),
            }],
        };
        Status::with_details(
            Code::Unknown,
            status.message(),
            details.encode_to_vec().into(),
        )
    }
}

pub fn without_package(token: &str) -> &str {
    token.split_once(':').map_or("", |(_, rest)| rest)
}

pub fn not_served(what: &str, token: &str) -> Status {
    Status::invalid_argument(format!("this provider has no {what} {token:?}"))
}

pub async fn check(
    server: &Server,
    request: rpc::CheckRequest,
) -> Result<rpc::CheckResponse, Status> {
    limits::admit(&request.news)?;
    let mut exchange = Exchange::open(server, &request.urn, 0.0)?;
    let mode = request
        .autonaming
        .map_or(Mode::Default, |options| match options.mode() {
            WireMode::Propose if options.proposed_name.is_empty() => Mode::Default,
            WireMode::Propose => Mode::Propose(options.proposed_name),
            WireMode::Enforce => Mode::Enforce(options.proposed_name),
            WireMode::Disable => Mode::Disable,
        });
    let mut checking = Checking {
        inputs: decode(request.news),
        recorded: decode(request.olds),
        namer: Namer {
            logical_name: exchange.call.logical_name().into(),
            seed: request.random_seed,
            mode,
        },
        failures: Failures::default(),
    };
    let fields = &exchange.resource.model().fields;
    let mut marked = checking.inputs.clone();
    check::complete(fields, &mut marked);
    exchange.secrets.learn(&marked);
    let checks = async { checking.run(&*exchange.resource, &exchange.call) };
    exchange.run(checks).await;
    server.advise(exchange.call.token(), &mut checking.failures);
    Ok(rpc::CheckResponse {
        inputs: Some(encode(&checking.inputs)),
        failures: check_failures(&checking.failures, &exchange.secrets),
    })
}

pub async fn diff(server: &Server, request: rpc::DiffRequest) -> Result<rpc::DiffResponse, Status> {
    let mut exchange = Exchange::open(server, &request.urn, 0.0)?;
    let inputs = exchange.inputs(request.news);
    let state = decode(request.olds);
    // "No change" would keep the old outputs, and with them a new secret in clear text.
    let is_exposed = exchange.secrets.is_exposed_in(&state);
    let edit = exchange.edit(
        request.id,
        request.old_inputs,
        state,
        inputs,
        &request.ignore_changes,
    );
    let planning = async {
        let plan = exchange.resource.plan(&exchange.call, &edit)?;
        plan.warnings.iter().for_each(engine::warn);
        if plan.replaces() {
            exchange
                .package
                .expect_replacement(&exchange.call, &edit.old);
        }
        anyhow::Ok(plan)
    };
    let plan = exchange
        .run(planning)
        .await
        .map_err(|error| exchange.status(error, &NULL))?;
    let mut response = diff_response(&plan.changes, plan.delete_first);
    // No property is named, or `replaceOnChanges` would take it for a change.
    if is_exposed {
        response.set_changes(DiffChanges::DiffSome);
    }
    Ok(response)
}

pub fn diff_response(changes: &[Change], delete_first: bool) -> rpc::DiffResponse {
    // The provider's own keys mean nothing to a user, who gets a warning in words.
    let shown = || {
        changes
            .iter()
            .filter(|change| !change.path.property().starts_with("__"))
    };
    let properties = |test: fn(&&Change) -> bool| -> Vec<String> {
        let names = shown()
            .filter(test)
            .map(|change| change.path.property().into());
        names.collect::<BTreeSet<String>>().into_iter().collect()
    };
    let mut response = rpc::DiffResponse {
        diffs: properties(|_| true),
        replaces: properties(|change| change.effect == Effect::Replace),
        delete_before_replace: delete_first,
        has_detailed_diff: true,
        ..Default::default()
    };
    response.set_changes(match changes {
        [] => DiffChanges::DiffNone,
        _ => DiffChanges::DiffSome,
    });
    for change in shown() {
        // One item may leave a position that another takes.
        let shared = || changes.iter().filter(|other| other.path == change.path);
        let action = match shared().all(|other| other.action == change.action) {
            true => change.action,
            false => Action::Update,
        };
        let kind = match (
            action,
            shared().any(|other| other.effect == Effect::Replace),
        ) {
            (Action::Add, false) => DiffKind::Add,
            (Action::Add, true) => DiffKind::AddReplace,
            (Action::Update, false) => DiffKind::Update,
            (Action::Update, true) => DiffKind::UpdateReplace,
            (Action::Remove, false) => DiffKind::Delete,
            (Action::Remove, true) => DiffKind::DeleteReplace,
        };
        let diff = rpc::PropertyDiff {
            kind: kind.into(),
            // Set against the outputs, an input that is not there would show as a removal.
            input_diff: change.implied,
        };
        response.detailed_diff.insert(change.path.to_string(), diff);
    }
    response
}

pub async fn create(
    server: &Server,
    request: rpc::CreateRequest,
) -> Result<rpc::CreateResponse, Status> {
    let mut exchange = Exchange::open(server, &request.urn, request.timeout)?;
    let inputs = exchange.inputs(request.properties);
    let creating = async {
        if request.preview {
            let (id, state) = (
                String::new(),
                exchange.resource.preview_create(&exchange.call, &inputs)?,
            );
            exchange
                .package
                .review_preview(&exchange.call, None, &inputs, &state)
                .await?;
            return Ok(Live { id, state });
        }
        exchange.resource.create(&exchange.call, &inputs).await
    };
    match exchange.run(creating).await {
        Ok(Live { id, state }) => Ok(rpc::CreateResponse {
            id,
            refresh_before_update: exchange.resource.refreshes_before_update(&state),
            properties: exchange.outputs(state),
        }),
        Err(failure) => Err(exchange.status(failure, &inputs)),
    }
}

pub async fn read(server: &Server, request: rpc::ReadRequest) -> Result<rpc::ReadResponse, Status> {
    let mut exchange = Exchange::open(server, &request.urn, request.timeout)?;
    let marked_inputs = decode(request.inputs);
    let mut recorded = Recorded {
        id: request.id,
        inputs: marked_inputs.clone(),
        state: decode(request.properties),
    };
    exchange.secrets.take(&mut recorded.inputs);
    exchange.secrets.take_paths(&mut recorded.state);
    if recorded.is_look_up() {
        exchange.secrets.learn_from_run();
    }
    match exchange
        .run(exchange.resource.read(&exchange.call, &recorded))
        .await
    {
        Ok(Some(Recorded { id, inputs, state })) => Ok(rpc::ReadResponse {
            id,
            refresh_before_update: exchange.resource.refreshes_before_update(&state),
            properties: exchange.outputs(state),
            inputs: match inputs == recorded.inputs {
                true => Some(encode(&marked_inputs)),
                false => exchange.outputs(inputs),
            },
        }),
        Ok(None) => Ok(rpc::ReadResponse::default()),
        Err(error) => Err(exchange.status(error, &NULL)),
    }
}

pub async fn update(
    server: &Server,
    request: rpc::UpdateRequest,
) -> Result<rpc::UpdateResponse, Status> {
    let mut exchange = Exchange::open(server, &request.urn, request.timeout)?;
    let inputs = exchange.inputs(request.news);
    let state = decode(request.olds);
    let edit = exchange.edit(
        request.id,
        request.old_inputs,
        state,
        inputs,
        &request.ignore_changes,
    );
    let updating = async {
        match request.preview {
            true => {
                let state = exchange.resource.preview_update(&exchange.call, &edit)?;
                exchange
                    .package
                    .review_preview(&exchange.call, Some(&edit.old), &edit.inputs, &state)
                    .await?;
                Ok(state)
            }
            false => (exchange.resource.update(&exchange.call, &edit).await).map(|live| live.state),
        }
    };
    match exchange.run(updating).await {
        Ok(state) => Ok(rpc::UpdateResponse {
            refresh_before_update: exchange.resource.refreshes_before_update(&state),
            properties: exchange.outputs(state),
        }),
        Err(failure) => Err(exchange.status(failure, &edit.inputs)),
    }
}

pub async fn delete(server: &Server, request: rpc::DeleteRequest) -> Result<(), Status> {
    let mut exchange = Exchange::open(server, &request.urn, request.timeout)?;
    let mut recorded = Recorded {
        id: request.id,
        inputs: exchange.inputs(request.old_inputs),
        state: decode(request.properties),
    };
    unmark(&mut recorded.state);
    let deleted = exchange
        .run(exchange.resource.delete(&exchange.call, &recorded))
        .await;
    deleted.map_err(|error| exchange.status(error, &NULL))
}

pub async fn invoke(
    server: &Server,
    request: rpc::InvokeRequest,
) -> Result<rpc::InvokeResponse, Status> {
    let run = server.configured()?;
    limits::admit(&request.args)?;
    let function = run.package.clone().function(without_package(&request.tok));
    let function = function.ok_or_else(|| not_served("function", &request.tok))?;
    let mut secrets = run.secrets.clone();
    let mut arguments = decode(request.args);
    secrets.take(&mut arguments);
    let mut failures = Failures::default();
    let invoking = async {
        let fields = &function.arguments().fields;
        check::clean(fields, &mut arguments, &NULL, &mut failures);
        check::complete(fields, &mut arguments);
        if !failures.0.is_empty() || arguments.has_unknown() {
            return Ok(Value::default());
        }
        let call = Call::new("", 0.0, &run.cancelled);
        call.bounded(function.invoke(&arguments)).await
    };
    let result = server
        .engine
        .serve("", secrets.clone().into(), invoking)
        .await;
    let mut result = result.map_err(|error| error_status(&error, &secrets))?;
    secrets.learn_from_run();
    secrets.restore(&mut result);
    server.advise(&request.tok, &mut failures);
    Ok(rpc::InvokeResponse {
        r#return: Some(encode(&result)),
        failures: check_failures(&failures, &secrets),
    })
}
