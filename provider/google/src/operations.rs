//! Long-running operations: Compute's are awaited with `wait`, the others are polled.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value as Json;
use tokio::time::Instant;

use crate::client::Client;
use crate::endpoints::Api;
use crate::error::{ApiError, Cause, cause_of};
use crate::links;
use crate::request::{Request, new_request_id};
use crate::retry::Retries;

pub struct Operation {
    api: Api,
    location: Option<String>,
    json: Json,
}

impl Operation {
    fn is_done(&self) -> bool {
        match self.api {
            Api::Compute => self.json["status"] == "DONE",
            // IAM answers with the resource itself.
            Api::Iam | Api::IamCredentials | Api::SecurityToken => true,
            Api::Tpu | Api::ResourceManager => self.json["done"] == true,
        }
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
        let link = self.json["selfLink"].as_str().unwrap_or("");
        let mut request = Request::post(self.api, &format!("{link}/wait")).reading();
        request.is_long_poll = true;
        request
    }
}

/// Paces a look at something that cannot be awaited: its end is noticed within 2 s or 5% of the
/// time that it took, whichever is more.
pub struct Poll(Instant);

impl Poll {
    pub fn start() -> Poll {
        Poll(Instant::now())
    }

    pub fn elapsed(&self) -> Duration {
        self.0.elapsed()
    }

    pub async fn pause(&self) {
        let elapsed = self.elapsed();
        let early = (elapsed / 4).clamp(Duration::from_millis(100), Duration::from_millis(1500));
        tokio::time::sleep(early.max(elapsed / 25)).await;
    }
}

impl Client {
    /// Sends a mutation without waiting for its end.
    pub async fn begin(&self, request: Request, request_id: &str) -> Result<Operation> {
        let request = request.with_id(request_id);
        Ok(Operation {
            api: request.api,
            location: request.location.clone(),
            json: self.send(&request).await?,
        })
    }

    /// Waits until the operation ends, and fails if it did.
    pub async fn finish(&self, mut operation: Operation) -> Result<Operation> {
        let poll = Poll::start();
        let mut returned_early = operation.api != Api::Compute;
        while !operation.is_done() {
            if returned_early {
                poll.pause().await;
            }
            let asked = Instant::now();
            match self.send(&operation.next_look()).await {
                Ok(json) => operation.json = json,
                // The operation goes on through an outage, and so does the wait.
                Err(error)
                    if matches!(
                        cause_of(&error),
                        Some(Cause::Transient | Cause::Unreachable)
                    ) => {}
                // A 404 here is about the operation, and must not pass for one about the resource.
                Err(error) => return Err(anyhow::anyhow!("waiting for the operation: {error:#}")),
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

    /// Sends a mutation and waits for its end. An operation that failed for a passing reason had
    /// no effect, and is sent again as a new request.
    pub async fn mutate(&self, request: Request) -> Result<Operation> {
        let mut retries = Retries::new();
        loop {
            let operation = self.begin(request.clone(), &new_request_id()).await?;
            let result = self.finish(operation).await;
            let failure = result.as_ref().err().and_then(|error| error.downcast_ref());
            match failure.and_then(|error| Some((retries.after(error)?, error))) {
                Some((delay, error)) => self.pause(delay, error).await,
                None => return result,
            }
        }
    }

    /// The Compute operation that `request_id` began on the resource at `link`, unless it expired.
    pub async fn operation_of_request(
        &self,
        link: &str,
        request_id: &str,
    ) -> Result<Option<Operation>> {
        let scope = links::relative(link).rsplitn(3, '/').last().unwrap_or("");
        let filter = format!("clientOperationId = {}", Json::from(request_id));
        let request =
            Request::get(Api::Compute, &format!("{scope}/operations")).query("filter", filter);
        let mut operations = self.list(request, "items").await?.into_iter();
        let found = operations.find(|json| json["clientOperationId"] == request_id);
        Ok(found.map(|json| Operation {
            api: Api::Compute,
            location: None,
            json,
        }))
    }
}
