//! Sends requests: credentials, headers, retries and the read-only guard.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value as Json;
use tokio::time::Instant;

use crate::auth::{Credentials, Token, Tokens};
use crate::connections::{Connections, Stream};
use crate::crowds::Crowds;
use crate::endpoints::{Api, Endpoints};
use crate::environment::Environment;
use crate::error::{ApiError, Cause, OutcomeUnknown, cause_of};
use crate::pacing::Pacing;
use crate::request::Request;
use crate::retry::{NewAccounts, Retries};
use crate::{http, json, links};

/// Google holds a `wait` call for up to about two minutes.
const LONG_POLL: Duration = Duration::from_secs(120);

pub struct Settings {
    pub environment: Environment,
    pub endpoints: Endpoints,
    pub credentials: Credentials,
    /// Whether calls count against `billing_project`, or else against the resource's project.
    pub user_project_override: bool,
    pub billing_project: Option<String>,
    pub request_reason: Option<String>,
    pub request_timeout: Duration,
    pub read_only: bool,
    /// Tells the user why a call is taking long.
    pub report: fn(&str),
}

pub struct Client {
    pub settings: Settings,
    connections: Connections,
    writes: AtomicU64,
    tokens: Tokens,
    pacing: Pacing,
    pub(crate) crowds: Crowds,
    pub(crate) new_accounts: NewAccounts,
}

impl Client {
    /// Does no work: connections and tokens are made on first use.
    pub fn new(settings: Settings) -> Client {
        Client {
            settings,
            connections: Connections::new(),
            writes: AtomicU64::new(0),
            tokens: Tokens::default(),
            pacing: Pacing::default(),
            crowds: Crowds::default(),
            new_accounts: NewAccounts::default(),
        }
    }

    /// The answer to a request that changes nothing. Changes go through [`Client::begin`].
    pub async fn read(&self, request: &Request) -> Result<Json> {
        ensure!(!request.mutates, "{request} is not a read");
        // Boxed, or each caller would hold room for the whole exchange for as long as it lives.
        Box::pin(self.send(request)).await
    }

    /// Sends the request, again and again if the reason of its failure allows that.
    ///
    /// A write is repeated only under a `requestId` that Google may have seen. Otherwise its body may be out of
    /// date by now, so the caller gets the error and builds it again.
    pub(crate) async fn send(&self, request: &Request) -> Result<Json> {
        if request.mutates && self.settings.read_only {
            bail!(
                "readOnly is set, so {} {} was not sent: set readOnly to false to make changes. On an explicit provider, that takes effect with the next `pulumi up`",
                request.method,
                request.path
            );
        }
        let mut retries = Retries::default();
        let mut may_have_acted = false;
        let mut may_renew_token = true;
        let failure = loop {
            let must_be_fresh = request.needs_fresh_read() && !may_have_acted;
            self.pacing.wait_turn(request, must_be_fresh).await?;
            let token = match self.token(request).await {
                Ok(token) => token,
                Err(error) => break error,
            };
            let stream = self.stream_for(request).await?;
            // Boxed, so that a call that waits for its turn holds no room for this.
            let result = Box::pin(self.attempt(&stream.client, request, token.as_ref())).await;
            drop(stream);
            if request.mutates {
                self.count_write();
            }
            let exists = result
                .as_ref()
                .err()
                .is_none_or(|error| error.cause == Cause::AlreadyExists);
            if let (Some(email), true) = (&request.new_account, exists) {
                self.new_accounts.add(email);
            }
            let mut error = match result {
                Ok(reply) => return Ok(reply),
                Err(error) => self.new_accounts.excuse(error, &request.path),
            };
            may_have_acted |= request.mutates && error.cause == Cause::Transient;
            if let (Cause::Unauthenticated, Some(token)) = (error.cause, &token)
                && std::mem::take(&mut may_renew_token)
                && self.tokens.discard(token).await
            {
                continue;
            }
            let is_repeat = may_have_acted && request.has_id() && error.cause != Cause::Stale;
            if request.mutates && !is_repeat {
                error.may_rebuild = true;
                break error.into();
            }
            match retries.after(&error) {
                Some(delay) => self.pause(delay, &error).await,
                None => break error.into(),
            }
        };
        Err(match may_have_acted {
            true => failure.context(OutcomeUnknown),
            false => failure,
        })
    }

    async fn stream_for(&self, request: &Request) -> Result<Stream> {
        self.connections
            .stream(request.is_long_poll, || self.new_http())
            .await
    }

    /// One try at a read that can be done without.
    pub(crate) async fn try_once(&self, request: &Request) -> Result<Json> {
        let (token, stream) = (self.token(request).await?, self.stream_for(request).await?);
        Ok(self
            .attempt(&stream.client, request, token.as_ref())
            .await?)
    }

    /// The resource, or `None` if Google says that it does not exist.
    pub async fn find(&self, request: &Request) -> Result<Option<Json>> {
        match self.read(request).await {
            Err(error) if cause_of(&error) == Some(Cause::NotFound) => Ok(None),
            result => result.map(Some),
        }
    }

    /// Hands each page of a list to `take`. Only the lack of a token ends a list: a page may well be empty.
    pub async fn pages(&self, mut request: Request, mut take: impl FnMut(&Json)) -> Result<()> {
        let mut tokens = HashSet::new();
        loop {
            let page = self.read(&request).await?;
            take(&page);
            let token = json::text(&page["nextPageToken"]);
            if token.is_empty() {
                return Ok(());
            }
            ensure!(
                tokens.insert(token.to_owned()),
                "the pages of {} go round in a circle",
                request.path
            );
            request = request.query("pageToken", token);
        }
    }

    /// The entries under `key` of every page.
    pub async fn list(&self, request: Request, key: &str) -> Result<Vec<Json>> {
        let mut all = Vec::new();
        self.pages(request, |page| {
            all.extend(json::entries(page, key).cloned())
        })
        .await?;
        Ok(all)
    }

    /// Like [`Client::list`], with the first of `filters` that Google takes, or else with none. So the caller has to
    /// look at each entry. See the assumptions `operation-id-filter` and `label-filter`.
    pub async fn list_narrowed(
        &self,
        request: Request,
        key: &str,
        filters: &[String],
    ) -> Result<Vec<Json>> {
        for filter in filters {
            match self
                .list(request.clone().query("filter", filter), key)
                .await
            {
                Err(error) if cause_of(&error) == Some(Cause::Other) => {}
                listed => return listed,
            }
        }
        self.list(request, key).await
    }

    /// After a failed write: whether to build it from a fresh read and send it again. If so, this waits first.
    pub async fn pause_before_rebuild(&self, retries: &mut Retries, error: &anyhow::Error) -> bool {
        let refusal = error
            .downcast_ref::<ApiError>()
            .filter(|error| error.may_rebuild);
        let Some((delay, refusal)) = refusal.and_then(|error| Some((retries.after(error)?, error)))
        else {
            return false;
        };
        self.pause(delay, refusal).await;
        true
    }

    async fn pause(&self, delay: Duration, error: &ApiError) {
        (self.settings.report)(&match error.limit {
            Some(_) => format!("trying again when Google has room: {error}"),
            None => format!("trying again in {}s: {error}", delay.as_secs()),
        });
        tokio::time::sleep(delay).await;
    }

    /// A number that changes whenever a write of ours may have taken effect.
    pub fn writes(&self) -> u64 {
        self.writes.load(Ordering::Relaxed)
    }

    pub(crate) fn count_write(&self) {
        self.writes.fetch_add(1, Ordering::Relaxed);
    }

    fn new_http(&self) -> Result<reqwest::Client> {
        let Settings {
            endpoints,
            environment,
            ..
        } = &self.settings;
        let only_emulator = endpoints.emulator.is_some() && endpoints.custom.is_empty();
        http::builder(environment, !only_emulator)?
            .build()
            .context("setting up HTTP")
    }

    /// The token that calls to Compute carry. On the emulator there is none.
    pub async fn access_token(&self) -> Result<Option<String>> {
        let token = self.token(&Request::get(Api::Compute, "")).await?;
        Ok(token.map(|token| token.value.to_string()))
    }

    /// The emulator gets no token: it needs none, and a real one must not travel in clear text.
    async fn token(&self, request: &Request) -> Result<Option<Token>> {
        if self.settings.endpoints.is_emulated(request.api) {
            return Ok(None);
        }
        let http = self.connections.client(|| self.new_http()).await?;
        Box::pin(self.tokens.get(&http, &self.settings))
            .await
            .map(Some)
    }

    async fn attempt(
        &self,
        http: &reqwest::Client,
        request: &Request,
        token: Option<&Token>,
    ) -> Result<Json, ApiError> {
        let settings = &self.settings;
        let url =
            (settings.endpoints).base_at(request.api, request.location.as_deref()) + &request.path;
        let hold = if request.is_long_poll {
            LONG_POLL
        } else {
            Duration::ZERO
        };
        let mut builder = (http.request(request.method.clone(), url))
            .query(&request.query)
            .timeout(settings.request_timeout.saturating_add(hold));
        builder = match &request.body {
            Some(body) => builder.json(body),
            // Google's front end answers 411 to a POST of no stated length.
            None if request.method == reqwest::Method::POST => builder.header("content-length", 0),
            None => builder,
        };
        if let Some(token) = token {
            builder = builder.bearer_auth(&token.value);
        }
        if let Some(project) = self.quota_project(request, token) {
            builder = builder.header("x-goog-user-project", project);
        }
        if let Some(reason) = &settings.request_reason {
            builder = builder.header("x-goog-request-reason", reason);
        }

        let started = Instant::now();
        let result = http::exchange(builder)
            .await
            .and_then(|reply| parse(reply, request));
        let elapsed = started.elapsed().as_millis();
        match &result {
            Ok(_) => {
                tracing::debug!("{request} -> ok in {elapsed} ms");
                self.pacing.note_success(request, started);
            }
            Err(error) => {
                tracing::debug!(
                    "{request} -> {:?} {} in {elapsed} ms",
                    error.cause,
                    error.code
                );
                self.pacing.note_refusal(request, started, error);
            }
        }
        result
    }

    /// The project that calls about `project` count against, if they name one.
    pub async fn quota_project_for(&self, project: &str) -> Result<Option<String>> {
        let request = Request::get(Api::Compute, &format!("projects/{project}"));
        let token = self.token(&request).await?;
        Ok(self
            .quota_project(&request, token.as_ref())
            .map(String::from))
    }

    fn quota_project<'a>(
        &'a self,
        request: &'a Request,
        token: Option<&'a Token>,
    ) -> Option<&'a str> {
        let settings = &self.settings;
        let exported = settings.environment.get("GOOGLE_CLOUD_QUOTA_PROJECT");
        // gcloud fills in a login's quota project unasked, perhaps with one that the identity may not use.
        if !settings.user_project_override {
            return exported;
        }
        let of_login = exported.or(token.and_then(|token| token.quota_project.as_deref()));
        // Nobody may bill the project of a public image.
        let is_image_look_up = !request.mutates && request.path.contains("/global/images/");
        let of_resource =
            links::segment_after(&request.path, "projects").filter(|_| !is_image_look_up);
        settings
            .billing_project
            .as_deref()
            .or(of_login)
            .or(of_resource)
    }
}

fn parse(reply: http::Reply, request: &Request) -> Result<Json, ApiError> {
    if !(200..300).contains(&reply.status) {
        let mut error = ApiError::from_reply(reply.status, &reply.body, &request.path);
        error.retry_after = reply.retry_after;
        error.limit = error.limit_in(&reply.body);
        return Err(error);
    }
    match serde_json::from_slice(&reply.body) {
        Ok(object @ Json::Object(_)) => Ok(object),
        _ => Err(ApiError::new(
            Cause::Transient,
            "the reply was not a JSON object",
        )),
    }
}
