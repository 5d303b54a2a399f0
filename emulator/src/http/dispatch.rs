//! Turns a routed request into a call, runs its handler and finishes the response.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::{Emulator, Incoming};
use crate::call::{Call, Handler, handler};
use crate::error::{Error, Result, ensure};
use crate::json::{Fields, prune};
use crate::state::{Cloud, path, time};
use crate::surface::{Api, Route};
use crate::{compute, listing, operation};

/// How long Google's `wait` blocks before it returns an unfinished operation.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// `rest` is the URL's path below the version. An `injected` error ends the call's operation.
pub(super) async fn dispatch(
    emulator: &Emulator,
    route: Route,
    rest: &str,
    request: &Incoming,
    injected: Option<Error>,
) -> Result<Value> {
    let handler = handler(route.id).ok_or_else(|| Error::unimplemented(route.id))?;
    let call = decode(&mut emulator.cloud(), route, rest, request)?;
    operation::check_visible(&emulator.cloud(), &call)?;
    // Resource Manager's operations come back already done, and so may those of Service Usage.
    let is_done_at_once = [".tagBindings.", "serviceusage."]
        .iter()
        .any(|it| route.id.contains(it))
        && request.verb != "GET";
    if let Some(error) = injected.as_ref().filter(|_| is_done_at_once) {
        return Ok(
            json!({"done": true, "error": {"code": error.rpc_code(), "message": error.message}}),
        );
    }
    let mut response = match handler {
        Handler::Reply(reply) => {
            let mut cloud = emulator.cloud();
            let mut response = cloud.atomically(|cloud| reply(cloud, &call))?.0;
            listing::hide_unreachable(&mut cloud, &call, &mut response)?;
            response
        }
        Handler::Wait => wait(emulator, &call).await?,
        _ => operation::start(&mut emulator.cloud(), call, handler, injected)?,
    };
    prune(&mut response);
    route.narrow(&mut response);
    if route.api.is_compute() {
        compute::links::rewrite(&mut response, route.api);
    }
    if emulator.checks_responses {
        route.check_response(&mut response)?;
    }
    match request.query.get("fields") {
        Some(selection) => listing::select_fields(&response, selection),
        None => Ok(response),
    }
}

fn decode(cloud: &mut Cloud, route: Route, rest: &str, request: &Incoming) -> Result<Call> {
    route.check_query(&request.query)?;
    let format = request.query.get("alt").map_or("json", String::as_str);
    ensure!(
        format == "json",
        Error::unimplemented(format!("alt={format}"))
    );
    let body = match request.body.clone()? {
        Value::Null => json!({}),
        body => route.decode(body)?,
    };
    let decoded = percent_decode_str(rest).decode_utf8_lossy();
    // An encoded slash would make one segment into several. Only a tag binding's name holds any.
    let in_project = decoded.starts_with("projects/");
    let same_segments = decoded.matches('/').count() == rest.matches('/').count();
    ensure!(same_segments || !in_project, Error::not_found(rest));

    let mut full = decoded.into_owned();
    // IAM can find an account without being told its project.
    let any_project = route.api == Api::Iam && full.starts_with("projects/-/serviceAccounts/");
    if in_project && !any_project {
        // A method's name may follow the project's directly.
        let (own, method) = full.split_at(route.resource(&full).len());
        full = compute::projects::canonical_path(cloud, own)? + method;
        if !(route.id.ends_with(".list") && full.contains("/locations/-/")) {
            compute::catalog::locations::check(&full)?;
        }
    }
    let mut resource = route.resource(&full).to_owned();
    // An autoscaler is changed at its collection.
    if route.id.contains("utoscalers.") && ["PATCH", "PUT"].contains(&request.verb.as_str()) {
        resource = format!(
            "{full}/{}",
            request
                .query
                .get("autoscaler")
                .map_or(body.text("name"), String::as_str)
        );
    }
    // Compute takes a resource's numeric id wherever it takes its name.
    if let Some(named) = cloud.store.path_with_id(path::name(&resource))
        && path::parent(named) == path::parent(&resource)
    {
        resource = named.to_owned();
    }
    let call = Call {
        route,
        path: full,
        resource,
        query: request.query.clone(),
        body,
    };
    compute::catalog::images::release(cloud, &call.resource);
    listing::check_filter(cloud, &call)?;
    compute::projects::check_access(&call, &request.verb)?;
    Ok(call)
}

async fn wait(emulator: &Emulator, call: &Call) -> Result<Value> {
    let deadline = Instant::now() + LONGEST_WAIT;
    let mut faults_cleared = emulator.faults_cleared.subscribe();
    loop {
        let (operation, pause) = {
            let cloud = emulator.cloud();
            let operation = cloud.get(&call.resource)?;
            // Sleeping to the earliest possible end keeps many waiters from waking for each other.
            let started = time::parse_time(operation.text("startTime")).unwrap_or(cloud.now);
            let remaining = time::after(started, cloud.operation_time) - cloud.now;
            let remaining = remaining.to_std().ok().filter(|span| !span.is_zero());
            (operation, remaining.or(cloud.until_next_event()))
        };
        if operation["status"] == "DONE" || Instant::now() >= deadline {
            return Ok(operation);
        }
        let pause = pause.unwrap_or(LONGEST_WAIT).min(LONGEST_WAIT);
        tokio::select! {
            () = sleep_until(deadline.min(Instant::now() + pause)) => {}
            _ = faults_cleared.changed() => {}
        }
    }
}
