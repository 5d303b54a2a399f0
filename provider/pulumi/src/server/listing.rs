//! The List call: checking its query, and cutting the result into pages.

use std::sync::Arc;

use rpc::list_response::{Computed, Continuation, Response};
use tokio::sync::Mutex;
use tonic::Status;

use super::resources::{not_served, without_package};
use super::{Server, error_status, limits, rpc};
use crate::check::{self, Failures};
use crate::protobuf::decode;
use crate::provider::{Call, Listed};
use crate::value::{NULL, Value};

/// The token, the query and the result of the last List, from which its further pages come.
pub(super) type Last = Mutex<Option<(String, Value, Arc<[Listed]>)>>;

pub(super) async fn page(
    server: &Server,
    request: rpc::ListRequest,
) -> Result<Vec<rpc::ListResponse>, Status> {
    let run = server.configured()?;
    limits::admit(&request.query)?;
    let lister = run.package.clone().lister(without_package(&request.token));
    let lister = lister.ok_or_else(|| not_served("list of", &request.token))?;
    let (mut query, mut secrets) = (decode(request.query), run.secrets.clone());
    secrets.take(&mut query);
    let mut failures = Failures::default();
    check::clean(&lister.query().fields, &mut query, &NULL, &mut failures);
    if !failures.0.is_empty() {
        let sentences: Vec<String> = failures.sentences().collect();
        return Err(Status::invalid_argument(
            secrets.scrub(&sentences.join("; ")),
        ));
    }
    let message = |response| rpc::ListResponse {
        response: Some(response),
    };
    if query.has_unknown() {
        return Ok(vec![message(Response::Computed(Computed {}))]);
    }

    // A page begins after the last id of the one before, so any process can serve it.
    let after = request.continuation_token;
    let mut last = run.last_listing.lock().await;
    let all = match &*last {
        Some((token, asked, all))
            if !after.is_empty() && *token == request.token && *asked == query =>
        {
            all.clone()
        }
        _ => {
            let call = Call::new("", 0.0, &run.cancelled);
            let listing = call.bounded(lister.list(&query));
            let all = server
                .engine
                .serve("", secrets.clone().into(), listing)
                .await;
            let mut all = all.map_err(|error| error_status(&error, &secrets))?;
            all.sort_by(|a, b| a.id.cmp(&b.id));
            last.insert((request.token, query, all.into())).2.clone()
        }
    };
    let at_most = |count: i64| {
        usize::try_from(count)
            .ok()
            .filter(|it| *it > 0)
            .unwrap_or(usize::MAX)
    };
    let all = &all[..all.len().min(at_most(request.limit))];
    let rest = &all[all.partition_point(|it| it.id <= after)..];
    let (page, later) = rest.split_at(rest.len().min(at_most(request.page_size)));
    let results = page
        .iter()
        .cloned()
        .map(|Listed { id, name }| Response::Result(rpc::list_response::Result { id, name }));
    let continuation = page.last().filter(|_| !later.is_empty()).map(|it| {
        Response::Continuation(Continuation {
            continuation_token: it.id.clone(),
        })
    });
    Ok(results.chain(continuation).map(message).collect())
}
