//! Letting many reads in one collection, or many waits in one zone, share a list that is filtered by their names.
//!
//! A list is sent only after each of its names was asked for, so it is as fresh as a single read. It is never more than a
//! short cut: whoever it does not serve makes their own call.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::Value as Json;
use tokio::sync::oneshot::{self, error::TryRecvError};
use tokio::time::{Instant, timeout};

use crate::client::Client;
use crate::endpoints::Api;
use crate::json::{items, text};
use crate::links;
use crate::request::Request;

/// So many others within [`MOMENT`] make a crowd.
const CROWD: usize = 8;
const MOMENT: Duration = Duration::from_secs(1);
/// How long the first of a crowd waits for others to read with.
const GATHERING: Duration = Duration::from_millis(15);
/// Operations that begin so close together are expected to end together.
const STRAGGLE: Duration = Duration::from_millis(25);
/// Keeps a URL under 4 KiB.
const NAMES_IN_A_LIST: usize = 50;
/// A list that takes longer is no short cut.
const LIST_TIME: Duration = Duration::from_secs(10);
/// How long nothing is shared after a list has failed.
const REST: Duration = Duration::from_secs(60);
/// How often all operations are looked at, and not only the oldest.
const SWEEP: Duration = Duration::from_secs(5);
/// An operation that takes longer is cheaper to wait for alone.
const LONGEST_SHARED_WAIT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Crowds(Mutex<HashMap<String, Arc<Crowd>>>);

#[derive(Default)]
struct Crowd {
    state: Mutex<State>,
    /// Whoever holds it watches the operations of all.
    lead: tokio::sync::Mutex<Watch>,
}

#[derive(Default)]
struct State {
    arrivals: VecDeque<(String, Instant)>,
    /// Oldest first.
    members: Vec<Member>,
    failed_at: Option<Instant>,
}

/// Dropping it sends the member off to make its own call.
struct Member {
    name: String,
    joined: Instant,
    answer: oneshot::Sender<Json>,
}

#[derive(Default)]
struct Watch {
    /// When to list next, if operations have just ended and more may follow.
    look_at: Option<Instant>,
    swept_at: Option<Instant>,
}

/// Frees the members if the one who was to read for them is cancelled.
struct Gathering<'a>(&'a Crowd);

impl Drop for Gathering<'_> {
    fn drop(&mut self) {
        self.0.state().members.clear();
    }
}

impl Crowds {
    fn get(&self, key: String) -> Arc<Crowd> {
        let mut crowds = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        crowds.entry(key).or_default().clone()
    }
}

impl Crowd {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn join(&self, name: &str) -> Option<oneshot::Receiver<Json>> {
        let mut state = self.state();
        state
            .arrivals
            .retain(|(other, at)| other != name && at.elapsed() < MOMENT);
        let is_crowded = state.arrivals.len() >= CROWD;
        state.arrivals.push_front((name.into(), Instant::now()));
        state.arrivals.truncate(CROWD + 1);
        // Any other character could mean something in a filter.
        let is_plain = name
            .bytes()
            .all(|it| it.is_ascii_alphanumeric() || it == b'-');
        if !is_crowded || !is_plain || state.failed_at.is_some_and(|at| at.elapsed() < REST) {
            return None;
        }
        let (answer, receiver) = oneshot::channel();
        state.members.push(Member {
            name: name.into(),
            joined: Instant::now(),
            answer,
        });
        Some(receiver)
    }

    /// Waits for the answer. `Err` has the lead, for one who must now make a round of calls.
    async fn answer_or_lead(
        &self,
        answer: &mut oneshot::Receiver<Json>,
    ) -> Result<Option<Json>, tokio::sync::MutexGuard<'_, Watch>> {
        match answer.try_recv() {
            Err(TryRecvError::Empty) => {}
            settled => return Ok(settled.ok()),
        }
        tokio::select! {
            biased;
            json = answer => Ok(json.ok()),
            lead = self.lead.lock() => Err(lead),
        }
    }

    /// Answers the members whose entry `is_final`, and returns the others that the list has.
    async fn serve(
        &self,
        client: &Client,
        list: &Request,
        members: Vec<Member>,
        is_final: fn(&Json) -> bool,
    ) -> Vec<Member> {
        let names: Vec<&str> = members.iter().map(|it| it.name.as_str()).collect();
        let ask = |request: Request, count: usize| async move {
            let page = timeout(LIST_TIME, client.try_once(&request))
                .await
                .ok()
                .and_then(Result::ok);
            // A filter that finds none of many may have been misunderstood.
            let is_of_use = page
                .as_ref()
                .is_some_and(|page| count < CROWD || !items(&page["items"]).is_empty());
            if !is_of_use {
                self.state().failed_at = Some(Instant::now());
            }
            match page.map(|mut page| page["items"].take()) {
                Some(Json::Array(entries)) => entries,
                _ => Vec::new(),
            }
        };
        let mut asking = Vec::new();
        for names in names.chunks(NAMES_IN_A_LIST) {
            let filter = format!("name eq \"({})\"", names.join("|"));
            asking.push(ask(list.clone().query("filter", filter), names.len()));
        }
        let pages = join_all(asking).await;
        let entries = pages.into_iter().flatten();
        let mut by_name: HashMap<String, Json> =
            entries.map(|it| (text(&it["name"]).into(), it)).collect();
        let mut unfinished = Vec::new();
        for member in members {
            match by_name.remove(&member.name) {
                Some(entry) if is_final(&entry) => drop(member.answer.send(entry)),
                Some(_) => unfinished.push(member),
                None => {}
            }
        }
        unfinished
    }

    /// Operations mostly end in the order in which they began. So this waits for the oldest, and then looks at those behind it.
    async fn watch(&self, client: &Client, list: &Request, watch: &mut Watch) {
        let is_done = |operation: &Json| operation["status"] == "DONE";
        let swept_at = *watch.swept_at.get_or_insert_with(Instant::now);
        let Some(look_at) = watch
            .look_at
            .or((swept_at.elapsed() >= SWEEP).then(Instant::now))
        else {
            let Some(oldest) = self.state().members.first().map(|it| it.name.clone()) else {
                return;
            };
            let wait = Request::wait_for(&format!("{}/{oldest}", list.path));
            if let Ok(answer) = timeout(SWEEP, client.try_once(&wait)).await {
                let mut state = self.state();
                let member = state.members.remove(0);
                let is_next_close = state
                    .members
                    .first()
                    .is_some_and(|next| next.joined < member.joined + STRAGGLE);
                watch.look_at = is_next_close.then(|| Instant::now() + STRAGGLE);
                if let Some(operation) = answer.ok().filter(is_done) {
                    let _ = member.answer.send(operation);
                }
            }
            return;
        };
        tokio::time::sleep_until(look_at).await;
        let mut asked = std::mem::take(&mut self.state().members);
        asked.retain(|it| !it.answer.is_closed() && it.joined.elapsed() < LONGEST_SHARED_WAIT);
        if swept_at.elapsed() < SWEEP {
            self.state().members = asked.split_off(asked.len().min(NAMES_IN_A_LIST));
        } else {
            watch.swept_at = None;
        }
        let count = asked.len();
        let unfinished = self.serve(client, list, asked, is_done).await;
        watch.look_at = (unfinished.len() + 1 < count).then(Instant::now);
        let mut state = self.state();
        state.members.splice(..0, unfinished);
        if state.members.is_empty() {
            *watch = Watch::default();
        }
    }
}

impl Client {
    /// What the GET of one resource would answer, if that could be learnt together with others.
    pub async fn find_in_crowd(&self, request: &Request) -> Option<Json> {
        let (list, name) = request.as_entry().filter(|_| request.api == Api::Compute)?;
        let crowd = self.crowds.get(list.to_string());
        let answer = crowd.join(name)?;
        if crowd.state().members.len() == 1 {
            let gathering = Gathering(&crowd);
            tokio::time::sleep(GATHERING).await;
            let members = std::mem::take(&mut crowd.state().members);
            drop(gathering);
            Box::pin(crowd.serve(self, &list, members, |_| true)).await;
        }
        answer.await.ok()
    }

    /// A Compute operation once it is done, if that could be learnt together with others.
    pub(crate) async fn wait_in_crowd(&self, link: &str, sort: &str) -> Option<Json> {
        let (collection, name) = links::relative(link).rsplit_once('/')?;
        let crowd = self.crowds.get(format!("{collection} {sort}"));
        let mut answer = crowd.join(name)?;
        loop {
            match crowd.answer_or_lead(&mut answer).await {
                Ok(operation) => return operation,
                Err(mut lead) => {
                    Box::pin(crowd.watch(self, &Request::get(Api::Compute, collection), &mut lead))
                        .await
                }
            }
        }
    }
}
