//! Long-running operations: Compute's are awaited with `wait`, the others are polled.

use std::pin::Pin;
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde_json::{Value as Json, json};
use tokio::time::Instant;

use crate::client::Client;
use crate::endpoints::Api;
use crate::error::{ApiError, Cause, LostOperation, cause_of, is_404};
use crate::json::text;
use crate::request::Request;
use crate::{Retries, links};

/// How long Google's reads may fail to show a write that has succeeded.
pub const LAG: Duration = Duration::from_secs(20);

pub struct Operation {
    api: Api,
    location: Option<String>,
    json: Json,
    /// Google answered with the result itself.
    is_immediate: bool,
}

impl Operation {
    /// An entry of a list of operations.
    pub fn listed(api: Api, json: Json) -> Operation {
        Operation {
            api,
            location: None,
            is_immediate: false,
            json,
        }
    }

    pub fn filter_by_target(name: &str) -> String {
        format!("targetLink eq .*/{name}")
    }

    pub fn link(&self) -> &str {
        let link = self.json["selfLink"]
            .as_str()
            .or(self.json["name"].as_str());
        links::relative(link.unwrap_or(""))
    }

    /// Google's latest answer, which is the result itself if the method has no operation.
    pub fn json(&self) -> &Json {
        &self.json
    }

    fn is_done(&self) -> bool {
        self.is_immediate || self.json["status"] == "DONE" || self.json["done"] == true
    }

    /// The numeric id of the resource that the operation worked on.
    pub fn target_id(&self) -> Option<&str> {
        (self.json["targetId"].as_str()).or(self.json["response"]["id"].as_str())
    }

    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        let warnings = self.json["warnings"].as_array().into_iter().flatten();
        warnings.filter_map(|warning| warning["message"].as_str())
    }

    fn next_look(&self) -> Request {
        if self.api != Api::Compute {
            let request = Request::get(self.api, self.json["name"].as_str().unwrap_or(""));
            return request.at(self.location.as_deref().unwrap_or("global"));
        }
        Request::wait_for(self.link())
    }
}

type Checked<'a, T> = Pin<Box<dyn Future<Output = Result<Option<T>>> + Send + 'a>>;

/// Asks `check` until it gives something, for what cannot be awaited. The end is noticed within 2 s or 5% of
/// the time that it took, whichever is more. `check` borrows through `subject`, as the future of an async closure
/// cannot be shown to be `Send`.
pub async fn poll_until<S, T>(
    mut subject: S,
    check: impl for<'a> Fn(&'a mut S) -> Checked<'a, T>,
) -> Result<T> {
    let started = Instant::now();
    loop {
        if let Some(found) = check(&mut subject).await? {
            return Ok(found);
        }
        pause_since(started).await;
    }
}

async fn pause_since(started: Instant) {
    let elapsed = started.elapsed();
    let early = (elapsed / 4).clamp(Duration::from_millis(100), Duration::from_millis(1500));
    tokio::time::sleep(early.max(elapsed / 25)).await;
}

impl Client {
    /// Sends a mutation without waiting for its end.
    pub async fn begin(&self, request: Request, request_id: &str) -> Result<Operation> {
        let request = request.with_id(request_id);
        Ok(Operation {
            api: request.api,
            location: request.location.clone(),
            is_immediate: !request.starts_operation(),
            json: Box::pin(self.send(&request)).await?,
        })
    }

    /// Waits until the operation ends, and fails if it did.
    pub async fn finish(&self, mut operation: Operation) -> Result<Operation> {
        let started = Instant::now();
        let mut returned_early = operation.api != Api::Compute;
        if operation.api == Api::Compute && !operation.is_done() {
            // A thousand may be waiting, and need no more than this until the end.
            let sort = text(&operation.json["operationType"]).to_owned();
            operation.json = json!({ "selfLink": operation.link() });
            if let Some(done) = self.wait_in_crowd(operation.link(), &sort).await {
                operation.json = done;
            }
        }
        while !operation.is_done() {
            if returned_early {
                pause_since(started).await;
            }
            let asked = Instant::now();
            match Box::pin(self.send(&operation.next_look())).await {
                Ok(json) => operation.json = json,
                // The operation goes on through an outage, and so does the wait.
                Err(error)
                    if matches!(
                        cause_of(&error),
                        Some(Cause::Transient | Cause::Unreachable)
                    ) => {}
                Err(error) if is_404(&error) && started.elapsed() < LAG => {}
                // A 404 here is about the operation, and must not pass for one about the resource.
                Err(error) => return Err(anyhow!(LostOperation(format!("{error:#}")))),
            }
            // `wait` may come back at once with the operation unfinished.
            returned_early = operation.api != Api::Compute || asked.elapsed().as_secs() < 1;
        }
        self.count_write();
        match operation.json["error"].is_null() {
            true => Ok(operation),
            false => Err(self
                .new_accounts
                .excuse(ApiError::from_operation(&operation.json), "")
                .into()),
        }
    }

    /// The Compute operation that `request_id` began, unless it expired. `scope` is a project's zone, region or
    /// `global`, as a path. `target` is the name of what the operation worked on, if that is known.
    pub async fn operation_of_request(
        &self,
        scope: &str,
        target: Option<&str>,
        request_id: &str,
    ) -> Result<Option<Operation>> {
        let mut filters = vec![format!("clientOperationId = {}", Json::from(request_id))];
        filters.extend(target.map(Operation::filter_by_target));
        let request = Request::get(Api::Compute, &format!("{scope}/operations"));
        let mut operations = self
            .list_narrowed(request, "items", &filters)
            .await?
            .into_iter();
        let found = operations.find(|json| json["clientOperationId"] == request_id);
        Ok(found.map(|json| Operation::listed(Api::Compute, json)))
    }

    /// Takes an operation off Google's list. Its work stays.
    pub async fn delete_operation(&self, api: Api, link: &str) -> Result<()> {
        let mut retries = Retries::default();
        loop {
            match self.send(&Request::delete(api, link)).await {
                Err(error) if self.pause_before_rebuild(&mut retries, &error).await => {}
                result => return result.map(drop),
            }
        }
    }
}
