//! The routes under `/emulator/`, with which a test steers and observes.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Emulator, Incoming};
use crate::error::{Error, Result};
use crate::faults::Faults;
use crate::json::Fields;
use crate::state::{Cloud, limits, path};
use crate::{compute, tpu};

pub(super) fn answer(emulator: &Emulator, request: &Incoming) -> Result<String> {
    let reply = match (request.verb.as_str(), request.path.as_str()) {
        ("GET", "/emulator/requests") => return Ok(emulator.log().to_json()),
        ("DELETE", "/emulator/requests") => {
            emulator.log().clear();
            emulator.cloud().assumptions.used.take();
            json!({})
        }
        ("GET", "/emulator/faults") => emulator.cloud().faults.list(),
        ("POST", "/emulator/faults") => {
            emulator.cloud().faults.add(request.body.clone()?)?;
            json!({})
        }
        ("DELETE", "/emulator/faults") => {
            let mut cloud = emulator.cloud();
            cloud.faults = Faults::default();
            for event in std::mem::take(&mut cloud.held) {
                event(&mut cloud);
            }
            emulator.faults_cleared.send_replace(());
            json!({})
        }
        ("GET", "/emulator/assumptions") => emulator.cloud().assumptions.list(),
        ("PUT", "/emulator/assumptions") => {
            emulator.cloud().assumptions.contradicted =
                read(request.body.clone()?.unset("contradicted"))?;
            json!({})
        }
        ("DELETE", "/emulator/limits") => {
            limits::forget(&mut emulator.cloud());
            json!({})
        }
        ("POST", "/emulator/images") => {
            compute::catalog::images::add(&mut emulator.cloud(), &read(request.body.clone()?)?)?;
            json!({})
        }
        ("POST", "/emulator/quotas") => {
            compute::quotas::set(&mut emulator.cloud(), read(request.body.clone()?)?)?;
            json!({})
        }
        ("GET", "/emulator/rate-quotas") => emulator.cloud().rates.report(),
        ("PUT" | "DELETE", "/emulator/rate-quotas") => {
            let quotas = (request.verb == "PUT")
                .then(|| read(request.body.clone()?))
                .transpose()?;
            emulator.cloud().rates.set(quotas)?;
            json!({})
        }
        ("PUT", "/emulator/withheld") => {
            emulator.cloud().withheld = read(request.body.clone()?)?;
            json!({})
        }
        ("POST", "/emulator/load") => {
            compute::managed::autoscalers::set_load(&mut emulator.cloud(), &request.body.clone()?)?;
            json!({})
        }
        ("POST", "/emulator/preempt") => {
            preempt(&mut emulator.cloud(), request.body.clone()?.text("name"))?;
            json!({})
        }
        (verb, path) => {
            let message = format!("{verb} {path} is not a control route");
            return Err(Error::new(404, "notFound", message));
        }
    };
    Ok(reply.to_string())
}

fn read<T: DeserializeOwned>(body: Value) -> Result<T> {
    serde_json::from_value(body).map_err(Error::bad_request)
}

fn preempt(cloud: &mut Cloud, name: &str) -> Result {
    match path::collection(name) {
        "instances" => compute::instances::preempt(cloud, name),
        "nodes" => tpu::nodes::preempt(cloud, name),
        "queuedResources" => tpu::queued::preempt(cloud, name),
        _ => {
            let why = "Must be the path of an instance, a node or a queued resource.";
            Err(Error::invalid("name", name, why))
        }
    }
}
