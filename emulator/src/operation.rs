//! The life of a long-running operation, for Compute and TPU alike.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::call::{Call, Editor, Handler};
use crate::error::{Error, Result, ensure, valid};
use crate::faults::{self, Fault, no_capacity};
use crate::json::Fields;
use crate::state::time::seconds;
use crate::state::{Cloud, path};
use crate::{Assumption, compute, tpu};

/// How long a finished operation, and so its `requestId`, is remembered. Google promises no more.
const RETENTION: Duration = Duration::from_secs(3600);

/// Methods that need a free machine, and so can meet a stockout.
const NEED_CAPACITY: [&str; 5] = [
    "compute.instances.insert",
    "compute.instances.start",
    "compute.instances.startWithEncryptionKey",
    "compute.instances.resume",
    "tpu.projects.locations.nodes.create",
];

/// An accepted call, on its way to the end of its operation.
struct Work {
    call: Call,
    handler: Handler,
    target: String,
    /// The operation's own path.
    path: String,
    /// What an insert made, to remove if it fails.
    created: Vec<String>,
    /// Whether this operation is what keeps its target from being ready.
    holds_target: bool,
    /// How the operation will fail, if that is already known.
    failure: Option<Error>,
}

/// Accepts or refuses a call, and returns its operation. An `injected` error will end it.
pub fn start(
    cloud: &mut Cloud,
    call: Call,
    handler: Handler,
    injected: Option<Error>,
) -> Result<Value> {
    let request_id = request_id(&call)?;
    let is_remembered =
        request_id.is_none() || !call.api().is_tpu() || cloud.holds(Assumption::TpuRequestRepeat);
    if is_remembered
        && let Some(first) = request_id.as_ref().and_then(|id| cloud.request_ids.get(id))
        && let Some(operation) = cloud.store.get(first)
    {
        return Ok(operation);
    }
    let target = match handler {
        Handler::Insert(..) => call.new_path(),
        _ => call.resource.clone(),
    };
    cloud.rates.admit_operation(call.route.id, &target)?;
    let mut work = Work {
        path: operation_path(cloud, &target),
        target,
        call,
        handler,
        created: Vec::new(),
        holds_target: false,
        failure: None,
    };
    match work.accept(cloud).map_err(|error| timed(cloud, error)) {
        Ok(()) => work.failure = injected.or_else(|| work.stockout(cloud)),
        Err(error) if error.deferred => work.failure = Some(error),
        Err(error) => {
            if work.holds_target {
                cloud.busy.remove(&work.target);
            }
            return Err(error);
        }
    }
    let operation = match work.call.api().is_tpu() {
        true => tpu::operations::begun(cloud, &work.call, &work.path, &work.target),
        false => compute::operations::begun(cloud, &work.call, &work.path, &work.target),
    };
    let path = work.path.clone();
    cloud.store.put(&path, operation);
    if let Some(id) = request_id {
        cloud.request_ids.insert(id, path.clone());
    }
    *cloud.rates.running(work.call.route.id, &work.target) += 1;
    work.schedule(cloud);
    cloud.get(&path)
}

/// Whether a refusal comes at once or in the operation is known for few of them.
fn timed(cloud: &Cloud, mut error: Error) -> Error {
    if matches!(error.status, 400 | 409 | 412) && !cloud.holds(Assumption::RefusalTiming) {
        error.deferred = !error.deferred;
    }
    error
}

fn request_id(call: &Call) -> Result<Option<(String, String)>> {
    let Some(id) = call.query.get("requestId") else {
        return Ok(None);
    };
    let well_formed = id.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && id.chars().all(|it| it == '-' || it.is_ascii_hexdigit())
        && id.chars().any(|it| it != '-' && it != '0');
    valid!(
        well_formed,
        "requestId",
        id,
        "Must be a UUID that is not zero."
    );
    let owner = format!("{} {}", call.api().is_tpu(), call.project());
    Ok(Some((owner, id.to_lowercase())))
}

/// Fails a look at an operation that is too new to show.
pub fn check_visible(cloud: &Cloud, call: &Call) -> Result {
    if path::collection(&call.resource) != "operations"
        || cloud.holds(Assumption::OperationShowsAtOnce)
    {
        return Ok(());
    }
    let begun = path::name(&call.resource)
        .split('-')
        .nth(1)
        .and_then(|it| it.parse::<i64>().ok());
    let is_new = begun.is_some_and(|it| cloud.now.timestamp_millis() - it < 2000);
    ensure!(!is_new, Error::not_found(&call.resource));
    Ok(())
}

fn operation_path(cloud: &mut Cloud, target: &str) -> String {
    // A project's own operations are global.
    let scope = match path::collection(target) {
        "projects" => &format!("{target}/global"),
        _ => path::scope(target),
    };
    let (time, id) = (cloud.now.timestamp_millis(), cloud.new_id());
    let (high, low) = (id >> 32, id as u32);
    format!(
        "{scope}/operations/operation-{time}-{:013x}-{high:08x}-{low:08x}",
        time * 1000
    )
}

fn status(resource: &Value) -> [&Value; 2] {
    [&resource["status"], &resource["state"]]
}

impl Work {
    /// Checks the call, and does whatever is visible from the start.
    fn accept(&mut self, cloud: &mut Cloud) -> Result {
        let (call, target) = (&self.call, &self.target);
        if let Handler::Insert(passing, insert) = self.handler {
            ((), self.created) = cloud.atomically(|cloud| insert(cloud, call))?;
            cloud.busy.insert(target.clone(), passing);
            self.holds_target = true;
            return Ok(());
        }
        let before = cloud.get(target)?;
        let deleting = matches!(self.handler, Handler::Delete(..));
        // A VM that waits for capacity can be given up.
        let waiting = cloud.passing_status(target) == Some("PENDING");
        if cloud.busy.contains_key(target) && !(deleting && waiting) {
            return Err(match call.api().is_tpu() {
                true => Error::new(
                    409,
                    "aborted",
                    format!("'{target}' has an operation running"),
                ),
                false => Error::not_ready(target),
            });
        }
        let outcome = cloud.trial(|cloud| self.apply(cloud).map(|()| cloud.store.get(target)));
        if let Handler::Transition(passing, _) | Handler::Delete(passing, _) = self.handler {
            let moves = match &outcome {
                Ok(Some(after)) => status(after) != status(&before),
                Ok(None) => before["status"] != "TERMINATED",
                Err(error) if error.deferred => false,
                Err(error) => return Err(error.clone()),
            };
            cloud.busy.insert(target.clone(), passing.filter(|_| moves));
            self.holds_target = true;
        }
        outcome.map(drop)
    }

    fn apply(&self, cloud: &mut Cloud) -> Result {
        let edited = |cloud: &mut Cloud, edit: Editor| {
            let mut resource = cloud.get(&self.target)?;
            edit(cloud, &self.call, &mut resource).map(|()| resource)
        };
        match self.handler {
            Handler::Edit(edit) | Handler::Transition(_, edit) => {
                let resource = edited(cloud, edit)?;
                cloud.store.remove(&self.target);
                let renamed = match self.call.action() {
                    "setName" => path::of(resource.text("selfLink")),
                    _ => &self.target,
                };
                cloud.store.put(renamed, resource.clone());
            }
            Handler::Delete(_, release) => {
                edited(cloud, release)?;
                cloud.store.remove(&self.target);
            }
            Handler::Insert(..) | Handler::Reply(_) | Handler::Wait => {}
        }
        Ok(())
    }

    /// The zone and the machine or accelerator type, if the call needs a free machine.
    fn demand(&self, cloud: &Cloud) -> Option<(String, String)> {
        if let Some(shape) = compute::instances::shape_of_dry_run(cloud, &self.call) {
            return Some((path::zone(&self.target)?.to_owned(), shape));
        }
        // Starting a VM that is running needs nothing, and has no passing status.
        if !NEED_CAPACITY.contains(&self.call.route.id) {
            return None;
        }
        cloud.passing_status(&self.target)?;
        let resource = cloud.store.get(&self.target)?;
        let shape = [
            resource.text("machineType"),
            resource.text("acceleratorType"),
        ]
        .concat();
        let zone = path::zone(&self.target)?;
        Some((zone.to_owned(), path::name(&shape).to_owned()))
    }

    fn stockout(&self, cloud: &mut Cloud) -> Option<Error> {
        let (zone, shape) = self.demand(cloud)?;
        faults::stockout(cloud, self.call.route.id, &zone, &shape)
    }

    fn schedule(mut self, cloud: &mut Cloud) {
        let id = self.call.route.id;
        let lacks_quota = self
            .failure
            .as_ref()
            .is_some_and(|it| it.reason == "QUOTA_EXCEEDED");
        let flex_start = id == "compute.instances.insert"
            && (self.failure.is_none() || lacks_quota)
            && (cloud.store.get(&self.target))
                .is_some_and(|vm| vm["scheduling"]["provisioningModel"] == "FLEX_START");
        let queue = |fault: &Fault| flex_start && matches!(fault, Fault::Queue { .. });
        let (wait, fail) = match cloud.faults.fire(id, queue) {
            // It waits for quota as it does for capacity.
            _ if flex_start && lacks_quota => (Some(f64::MAX), true),
            Some(Fault::Queue { seconds, fail }) => (seconds, fail),
            _ => return cloud.after(cloud.operation_time, |cloud| self.finish(cloud)),
        };
        cloud.busy.insert(self.target.clone(), Some("PENDING"));
        let demand = self.demand(cloud);
        let exhausted = demand.map(|(zone, shape)| no_capacity(id, &zone, &shape, None));
        let of_quota = self
            .failure
            .take()
            .filter(|_| cloud.holds(Assumption::FlexStartQuotaError));
        let exhausted = of_quota.or(exhausted);
        self.failure = exhausted.clone().filter(|_| fail);
        let patience = self.call.body["params"]["requestValidForDuration"].int("seconds");
        let patience = seconds(patience.unwrap_or(0) as f64);

        // Capacity and the deadline race; whichever comes first takes the work.
        let contested = Arc::new(std::sync::Mutex::new(Some(self)));
        let contender = |failure: Option<Error>| {
            let contested = Arc::clone(&contested);
            move |cloud: &mut Cloud| {
                if let Some(mut work) = contested.lock().ok().and_then(|mut work| work.take()) {
                    work.failure = failure.or(work.failure);
                    work.finish(cloud);
                }
            }
        };
        match wait {
            Some(wait) => cloud.after(seconds(wait).max(cloud.operation_time), contender(None)),
            None => cloud.held.push(Box::new(contender(None))),
        }
        cloud.after(patience.max(cloud.operation_time), contender(exhausted));
    }

    /// Whether the VM that this insert made was deleted while it waited for capacity.
    fn given_up(&self, cloud: &Cloud) -> bool {
        let made = cloud.store.get(&self.path).unwrap_or_default();
        let current = cloud.store.get(&self.target).unwrap_or_default();
        let deleting = cloud.passing_status(&self.target) == Some("STOPPING");
        let inserted_vm =
            self.call.route.id == "compute.instances.insert" && !self.created.is_empty();
        inserted_vm && (deleting || current["id"] != made["targetId"])
    }

    fn finish(mut self, cloud: &mut Cloud) {
        *cloud.rates.running(self.call.route.id, &self.target) -= 1;
        if self.given_up(cloud) {
            self.created.clear();
            self.failure = Some(Error::not_found(&self.target));
        } else if self.holds_target {
            cloud.busy.remove(&self.target);
        }
        let failure = self.failure.take();
        let failure = failure.or_else(|| cloud.atomically(|cloud| self.apply(cloud)).err());
        if let Some(error) = &failure {
            let stays =
                |fault: &Fault| !self.created.is_empty() && matches!(fault, Fault::Leftover {});
            if cloud.faults.fire(self.call.route.id, stays).is_none() {
                self.created
                    .iter()
                    .for_each(|path| cloud.store.remove(path));
            } else if self.call.route.id == "compute.instances.insert" {
                compute::instances::leave_unstarted(cloud, &self.target);
            } else if error.message.ends_with("PREEMPTED") {
                cloud
                    .store
                    .edit(&self.target, |node| node["state"] = "PREEMPTED".into());
            }
        } else {
            compute::instances::after_operation(cloud, &self.call, &self.target);
            compute::managed::after_operation(cloud, &self.call, &self.target);
            tpu::queued::after_operation(cloud, &self.call, &self.target);
        }
        if let Some(mut operation) = cloud.store.get(&self.path) {
            match self.call.api().is_tpu() {
                true => tpu::operations::end(cloud, &self.call, &mut operation, failure),
                false => compute::operations::end(cloud, &mut operation, failure),
            }
            cloud.store.put(&self.path, operation);
        }
        let (path, request_id) = (self.path, request_id(&self.call).ok().flatten());
        cloud.after(RETENTION, move |cloud| {
            cloud.store.remove(&path);
            request_id.map(|id| cloud.request_ids.remove(&id));
        });
    }
}
