//! One resource in a stack. Its methods make the calls that the engine makes, in the engine's order,
//! and record what the engine would record.

use std::collections::BTreeMap;
use std::time::Duration;

use pulumi_provider::protobuf::{decode, encode};
use pulumi_provider::rpc;
use pulumi_provider::value::{Kind, NULL};
use pulumi_provider::{Path, Value};
use rpc::diff_response::DiffChanges;
use serde_json::Value as Json;

use crate::run::{Answer, checked};
use crate::{Cloud, Program, Refusal, Run};

const KILLED: &str = "the engine was killed";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Same,
    Create,
    Update,
    Replace,
}

#[derive(Debug)]
pub struct Preview {
    pub op: Op,
    /// Each changed path, with its kind as the protocol names it.
    pub changes: BTreeMap<String, String>,
    pub delete_first: bool,
    pub outputs: Value,
    pub log: String,
    /// As Check returned them.
    pub inputs: Value,
}

impl Preview {
    pub fn paths(&self) -> Vec<&str> {
        self.changes.keys().map(String::as_str).collect()
    }
}

#[derive(Clone, Default)]
pub struct Stored {
    pub id: String,
    pub inputs: Value,
    pub state: Value,
    /// The engine reads the resource before each update.
    pub refreshes_first: bool,
    has_init_errors: bool,
    /// Deleted for a replacement that has not been made yet.
    is_pending_replacement: bool,
}

pub struct Resource {
    pub cloud: Cloud,
    pub program: Program,
    pub stored: Stored,
    pub ignore_changes: Vec<String>,
    pub autonaming: Option<rpc::check_request::AutonamingOptions>,
    /// `customTimeouts`, in seconds.
    pub timeout: f64,
    /// `pulumi up --replace`
    pub forces_replacement: bool,
    /// `pulumi up --refresh`
    pub refreshes: bool,
    /// Whether replaced resources wait until their dependants have moved on, as they do in a stack of several resources.
    pub(crate) defers_deletes: bool,
    /// About the last `up`.
    pub(crate) was_refused_in_preview: bool,
    /// Replaced resources that are still to be deleted.
    doomed: Vec<Stored>,
    /// What the engine asks the dependants before it deletes this resource ahead of its replacement.
    probes: Vec<rpc::DiffRequest>,
    urn: String,
    dies_at_last_answer: bool,
}

impl Resource {
    pub fn new(cloud: Cloud, name: &str, program: Program) -> Resource {
        Resource {
            urn: format!("urn:pulumi:dev::tests::{}::{name}", program.token),
            cloud,
            program,
            stored: Stored::default(),
            ignore_changes: Vec::new(),
            autonaming: None,
            timeout: 0.0,
            forces_replacement: false,
            refreshes: false,
            defers_deletes: false,
            was_refused_in_preview: false,
            doomed: Vec::new(),
            probes: Vec::new(),
            dies_at_last_answer: false,
        }
    }

    pub fn id(&self) -> &str {
        &self.stored.id
    }

    /// Whether the stack holds a resource.
    pub fn exists(&self) -> bool {
        !self.id().is_empty() && !self.stored.is_pending_replacement
    }

    pub fn has_pending_delete(&self) -> bool {
        !self.doomed.is_empty()
    }

    /// Panics on a name that the kind does not declare, which would read as null whatever happened.
    pub fn output(&self, path: &str) -> Json {
        let is_declared = self
            .program
            .model()
            .is_none_or(|model| model.field(path).is_some());
        assert!(
            is_declared || path.starts_with("__"),
            "{} has no output {path}",
            self.program.token
        );
        self.stored.state.at(path).to_json()
    }

    pub fn set(&mut self, path: &str, value: impl Into<Value>) -> &mut Resource {
        self.program = self.program.clone().with(path, value);
        self
    }

    pub fn unset(&mut self, path: &str) -> &mut Resource {
        self.set(path, &NULL)
    }

    /// Makes `property` of `user`, as the stack holds it now, depend on this resource. A destroy then stands for
    /// the first half of a delete-first replacement.
    pub fn is_used_by(&mut self, user: &Resource, property: &str) {
        let mut inputs = user.stored.inputs.clone();
        inputs.insert(property, Value::unknown());
        self.probes.push(user.diff_request(&inputs));
    }

    /// What the emulator holds.
    pub async fn actual(&self) -> Json {
        self.cloud.get(self.id()).await
    }

    /// What the emulator holds, with what a plain GET leaves out.
    pub async fn actual_in_full(&self) -> Json {
        let mut actual = self.actual().await;
        if actual["kind"] == "compute#instanceGroup" {
            actual["instances"] = self.cloud.members(self.id()).await.into();
        }
        actual
    }

    /// Whether it is only an entry in something else, such as an attachment or a grant.
    pub fn is_part_of_another(&self) -> bool {
        self.program.is_entry() || self.program.token.contains("TagBinding")
    }

    /// The emulator's own mark of this very resource, which a namesake does not share. A part has none.
    pub async fn identity(&self) -> Option<Json> {
        if self.is_part_of_another() {
            return None;
        }
        let actual = self.actual().await;
        if self.id().contains("/keys/") {
            return Some(actual["name"].clone());
        }
        let marks = ["id", "uniqueId", "createTime"].map(|key| actual[key].clone());
        let mark = marks.into_iter().find(|mark| !mark.is_null());
        Some(mark.unwrap_or_else(|| panic!("nothing identifies {actual}")))
    }

    /// Calls one of the resource's methods as another tool would.
    pub async fn by_hand(&self, method: &str, body: Json) {
        self.cloud
            .by_hand("POST", &format!("{}/{method}", self.id()), body)
            .await;
    }

    /// Edits the program and runs `up`. Returns the writes that this caused.
    pub async fn change(&mut self, path: &str, value: impl Into<Value>) -> Vec<String> {
        self.cloud.forget_requests().await;
        self.set(path, value).up().await.unwrap();
        self.cloud.writes().await
    }

    /// Asserts that nothing is planned and nothing is warned of, before a refresh and after one.
    pub async fn assert_settled(&mut self) {
        for is_refreshed in [false, true] {
            if is_refreshed {
                assert_eq!(
                    self.refresh().await.unwrap(),
                    [""; 0],
                    "refresh shows drift"
                );
            }
            let preview = self.preview().await.unwrap();
            assert_eq!(
                preview.op,
                Op::Same,
                "{:?}, refreshed: {is_refreshed}",
                preview.changes
            );
            assert!(!preview.log.contains("differs"), "{}", preview.log);
        }
    }

    /// Also asserts that a preview calls nothing.
    pub async fn preview(&self) -> Result<Preview, Refusal> {
        self.preview_with(&new_seed()).await
    }

    async fn preview_with(&self, seed: &[u8]) -> Result<Preview, Refusal> {
        self.cloud.take_log();
        self.preview_step(&Run::start(&self.cloud).await?, seed)
            .await
    }

    /// For a preview of several resources.
    pub async fn preview_in(&self, run: &Run) -> Result<Preview, Refusal> {
        self.preview_step(run, &new_seed()).await
    }

    async fn preview_step(&self, run: &Run, seed: &[u8]) -> Result<Preview, Refusal> {
        let calls = self.cloud.requests().await.len();
        let mut preview = self.plan(run, seed).await?;
        preview.outputs = match preview.op {
            Op::Same => self.stored.state.clone(),
            Op::Update => self.call_update(run, &preview.inputs, true).await?.state,
            Op::Create | Op::Replace => self.call_create(run, &preview.inputs, true).await?.state,
        };
        preview.log = self.cloud.take_log();
        for stable in ["name", "selfLink"] {
            let was_known = preview.op == Op::Update && self.stored.state[stable].is_set();
            assert!(
                !(was_known && preview.outputs[stable].is_unknown()),
                "{stable} is unknown in the preview of an update"
            );
        }
        let may_call = self.cloud.config.borrow()["preflight"].is_true();
        assert!(
            may_call || self.cloud.requests().await.len() == calls,
            "the preview called Google"
        );
        Ok(preview)
    }

    /// Previews and then acts. Also asserts that whatever the preview gave as known came true.
    pub async fn up(&mut self) -> Result<Preview, Refusal> {
        self.in_run(Resource::preview_and_up_in).await
    }

    /// Acts in a run of its own, which ends in good order.
    pub async fn in_run<T>(
        &mut self,
        action: impl AsyncFnOnce(&mut Resource, &Run) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let run = Run::start(&self.cloud).await?;
        let result = action(self, &run).await;
        run.close(&self.cloud).await;
        result
    }

    async fn preview_and_up_in(&mut self, run: &Run) -> Result<Preview, Refusal> {
        self.refresh_if_asked(run).await?;
        let seed = new_seed();
        let preview = self.preview_with(&seed).await;
        self.was_refused_in_preview = preview.is_err();
        let preview = preview?;
        let plan = self.plan(run, &seed).await?;
        assert_eq!(plan.op, preview.op);
        self.cloud.take_log();
        self.carry_out(run, &plan).await?;
        assert_predicted(&preview.outputs, &self.stored.state, &Path::default());
        Ok(preview)
    }

    /// `pulumi up --skip-preview`
    pub async fn up_without_preview(&mut self) -> Result<(), Refusal> {
        self.in_run(Resource::up_in).await
    }

    pub async fn up_in(&mut self, run: &Run) -> Result<(), Refusal> {
        self.refresh_if_asked(run).await?;
        let plan = self.plan(run, &new_seed()).await?;
        self.carry_out(run, &plan).await
    }

    /// Only the Read of a refresh.
    pub async fn refresh_in(&mut self, run: &Run) -> Result<(), Refusal> {
        self.stored = self.call_read(run, &self.stored).await?;
        Ok(())
    }

    async fn refresh_if_asked(&mut self, run: &Run) -> Result<(), Refusal> {
        if self.refreshes {
            for index in 0..self.doomed.len() {
                self.doomed[index] = self.call_read(run, &self.doomed[index]).await?;
            }
            self.doomed.retain(|old| !old.id.is_empty());
        }
        if self.exists() && (self.refreshes || self.stored.refreshes_first) {
            self.refresh_in(run).await?;
        }
        Ok(())
    }

    /// Kills the engine and the provider as soon as a fault rule has fired. Returns whether one did.
    pub async fn killed(
        &mut self,
        action: impl AsyncFnOnce(&mut Resource, &Run) -> Result<(), Refusal>,
    ) -> bool {
        let cloud = self.cloud.clone();
        let run = Run::start(&cloud).await.unwrap();
        let whole_run = async {
            action(self, &run).await.unwrap();
            run.cancel().await;
        };
        let was_killed = tokio::select! {
            () = whole_run => false,
            () = until_fault_fires(&cloud) => true,
        };
        drop(run);
        // The provider's side of the call ends when the reset reaches it.
        tokio::time::sleep(Duration::from_millis(100)).await;
        was_killed
    }

    /// Presses Ctrl-C as soon as a fault rule has fired.
    pub async fn cancelled(
        &mut self,
        action: impl AsyncFnOnce(&mut Resource, &Run) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let cloud = self.cloud.clone();
        let run = Run::start(&cloud).await.unwrap();
        let interrupt = async {
            until_fault_fires(&cloud).await;
            tokio::join!(run.cancel(), tokio::time::sleep(Duration::from_secs(5)));
        };
        let result = tokio::select! {
            result = action(self, &run) => result,
            () = interrupt => panic!("no answer within 5 s of Cancel"),
        };
        run.close(&cloud).await;
        result
    }

    /// Kills the engine when it has the provider's last answer, and has not recorded it.
    pub async fn killed_before_checkpoint(
        &mut self,
        action: impl AsyncFnOnce(&mut Resource, &Run) -> Result<(), Refusal>,
    ) {
        let run = Run::start(&self.cloud).await.unwrap();
        self.dies_at_last_answer = true;
        assert_eq!(action(self, &run).await.unwrap_err().message, KILLED);
        self.dies_at_last_answer = false;
        drop(run);
        tokio::time::sleep(Duration::from_millis(100)).await;
    }

    fn checkpoint(&self) -> Result<(), Refusal> {
        let (message, partial) = (KILLED.into(), None);
        match self.dies_at_last_answer {
            true => Err(Refusal { message, partial }),
            false => Ok(()),
        }
    }

    /// Returns the paths that show as drift.
    pub async fn refresh(&mut self) -> Result<Vec<String>, Refusal> {
        if !self.exists() {
            return Ok(Vec::new());
        }
        self.in_run(Resource::refresh_and_diff_in).await
    }

    pub async fn refresh_and_diff_in(&mut self, run: &Run) -> Result<Vec<String>, Refusal> {
        self.refresh_in(run).await?;
        if self.id().is_empty() {
            return Ok(Vec::new());
        }
        let diff = self.call_diff(run, &self.stored.inputs).await?;
        Ok(BTreeMap::from_iter(diff.detailed_diff)
            .into_keys()
            .collect())
    }

    /// `pulumi import`. The stack holds nothing afterwards if there is no such resource.
    pub async fn import(&mut self, id: &str) -> Result<(), Refusal> {
        let wanted = Stored {
            id: id.into(),
            ..Stored::default()
        };
        self.stored = self
            .in_run(async |resource, run| resource.call_read(run, &wanted).await)
            .await?;
        Ok(())
    }

    /// Makes the program what `pulumi import` prints.
    pub fn use_imported_inputs(&mut self) {
        let printed = self
            .stored
            .inputs
            .entries()
            .filter(|(key, _)| !key.starts_with("__"));
        self.program.inputs = printed.map(|(key, value)| (key, value.clone())).collect();
    }

    pub async fn destroy(&mut self) -> Result<(), Refusal> {
        self.in_run(Resource::destroy_in).await
    }

    pub async fn destroy_in(&mut self, run: &Run) -> Result<(), Refusal> {
        self.delete_doomed(run).await?;
        if self.exists() {
            self.probe_dependants(run).await?;
            self.call_delete(run, &self.stored).await?;
            self.checkpoint()?;
        }
        self.stored = Stored::default();
        Ok(())
    }

    async fn probe_dependants(&self, run: &Run) -> Result<(), Refusal> {
        for probe in &self.probes {
            let answer = run.client.clone().diff(probe.clone()).await?.into_inner();
            assert_eq!(
                answer.replaces, [""; 0],
                "{} would be deleted too",
                probe.id
            );
        }
        Ok(())
    }

    async fn plan(&self, run: &Run, seed: &[u8]) -> Result<Preview, Refusal> {
        let mut program = self.program.inputs.clone();
        if !self.id().is_empty() {
            for path in &self.ignore_changes {
                program.set(path.as_str(), self.stored.inputs.at(path.as_str()));
            }
        }
        let olds = if self.forces_replacement {
            &NULL
        } else {
            &self.stored.inputs
        };
        let mut plan = Preview {
            op: Op::Create,
            inputs: self.call_check(run, olds, &program, seed).await?,
            changes: BTreeMap::new(),
            delete_first: false,
            outputs: Value::default(),
            log: String::new(),
        };
        if !self.exists() {
            return Ok(plan);
        }
        plan.op = Op::Replace;
        if !self.forces_replacement {
            let diff = self.call_diff(run, &plan.inputs).await?;
            plan.delete_first = diff.delete_before_replace;
            plan.changes = (diff.detailed_diff.iter())
                .map(|(path, change)| (path.clone(), change.kind().as_str_name().into()))
                .collect();
            if diff.replaces.is_empty() {
                let is_same =
                    diff.changes() == DiffChanges::DiffNone && !self.stored.has_init_errors;
                plan.op = if is_same { Op::Same } else { Op::Update };
                return Ok(plan);
            }
        }
        plan.inputs = self
            .call_check(run, &NULL, &self.program.inputs, seed)
            .await?;
        if plan.delete_first {
            self.probe_dependants(run).await?;
        }
        Ok(plan)
    }

    async fn carry_out(&mut self, run: &Run, plan: &Preview) -> Result<(), Refusal> {
        match plan.op {
            Op::Same => self.stored.inputs = plan.inputs.clone(),
            Op::Update => match self.call_update(run, &plan.inputs, false).await {
                Ok(answer) => {
                    self.checkpoint()?;
                    self.record(answer, plan.inputs.clone(), false)
                }
                Err(refusal) => {
                    if let Some(answer) = refusal.partial.clone() {
                        self.record(answer, self.stored.inputs.clone(), true);
                    }
                    return Err(refusal);
                }
            },
            Op::Create | Op::Replace => {
                if plan.delete_first {
                    self.call_delete(run, &self.stored).await?;
                    self.stored.is_pending_replacement = true;
                }
                let created = self.call_create(run, &plan.inputs, false).await;
                self.checkpoint()?;
                let made = created
                    .as_ref()
                    .map_or_else(|refusal| refusal.partial.as_ref(), Some);
                if let Some(answer) = made.cloned() {
                    if plan.op == Op::Replace && !plan.delete_first {
                        self.doomed.push(self.stored.clone());
                    }
                    self.record(answer, plan.inputs.clone(), created.is_err());
                }
                created?;
            }
        }
        match self.defers_deletes {
            true => Ok(()),
            false => self.delete_doomed(run).await,
        }
    }

    fn record(&mut self, answer: Answer, inputs: Value, has_init_errors: bool) {
        let Answer {
            id,
            state,
            refreshes_first,
        } = answer;
        assert!(
            !state.has_unknown(),
            "a real result holds an unknown: {state:?}"
        );
        self.stored = Stored {
            id,
            inputs,
            state,
            refreshes_first,
            has_init_errors,
            is_pending_replacement: false,
        };
    }

    pub(crate) async fn delete_doomed(&mut self, run: &Run) -> Result<(), Refusal> {
        while let Some(old) = self.doomed.last() {
            self.call_delete(run, old).await?;
            self.doomed.pop();
        }
        Ok(())
    }

    async fn call_check(
        &self,
        run: &Run,
        olds: &Value,
        news: &Value,
        seed: &[u8],
    ) -> Result<Value, Refusal> {
        let request = rpc::CheckRequest {
            urn: self.urn.clone(),
            olds: Some(encode(olds)),
            news: Some(encode(news)),
            random_seed: seed.into(),
            autonaming: self.autonaming.clone(),
            ..Default::default()
        };
        let response = run.client.clone().check(request).await?.into_inner();
        // Outside a preview the engine would report such a value, and not the failures.
        let is_made_unknown = decode(response.inputs.clone()).has_unknown() && !news.has_unknown();
        assert!(response.failures.is_empty() || !is_made_unknown);
        checked(response)
    }

    async fn call_diff(&self, run: &Run, news: &Value) -> Result<rpc::DiffResponse, Refusal> {
        Ok(run
            .client
            .clone()
            .diff(self.diff_request(news))
            .await?
            .into_inner())
    }

    fn diff_request(&self, news: &Value) -> rpc::DiffRequest {
        rpc::DiffRequest {
            id: self.id().into(),
            urn: self.urn.clone(),
            olds: Some(encode(&self.stored.state)),
            old_inputs: Some(encode(&self.stored.inputs)),
            news: Some(encode(news)),
            ignore_changes: self.ignore_changes.clone(),
            ..Default::default()
        }
    }

    async fn call_create(
        &self,
        run: &Run,
        inputs: &Value,
        preview: bool,
    ) -> Result<Answer, Refusal> {
        let request = rpc::CreateRequest {
            urn: self.urn.clone(),
            properties: Some(encode(inputs)),
            timeout: self.timeout,
            preview,
            ..Default::default()
        };
        let response = run.client.clone().create(request).await?.into_inner();
        Ok(Answer {
            id: response.id,
            state: decode(response.properties),
            refreshes_first: response.refresh_before_update,
        })
    }

    async fn call_update(&self, run: &Run, news: &Value, preview: bool) -> Result<Answer, Refusal> {
        let request = rpc::UpdateRequest {
            id: self.id().into(),
            urn: self.urn.clone(),
            olds: Some(encode(&self.stored.state)),
            old_inputs: Some(encode(&self.stored.inputs)),
            news: Some(encode(news)),
            ignore_changes: self.ignore_changes.clone(),
            timeout: self.timeout,
            preview,
            ..Default::default()
        };
        let response = run.client.clone().update(request).await?.into_inner();
        Ok(Answer {
            id: self.id().into(),
            state: decode(response.properties),
            refreshes_first: response.refresh_before_update,
        })
    }

    async fn call_read(&self, run: &Run, stored: &Stored) -> Result<Stored, Refusal> {
        let request = rpc::ReadRequest {
            id: stored.id.clone(),
            urn: self.urn.clone(),
            properties: Some(encode(&stored.state)),
            inputs: Some(encode(&stored.inputs)),
            ..Default::default()
        };
        let response = run.client.clone().read(request).await?.into_inner();
        Ok(Stored {
            id: response.id,
            inputs: decode(response.inputs),
            state: decode(response.properties),
            refreshes_first: response.refresh_before_update,
            ..Stored::default()
        })
    }

    async fn call_delete(&self, run: &Run, stored: &Stored) -> Result<(), Refusal> {
        let request = rpc::DeleteRequest {
            id: stored.id.clone(),
            urn: self.urn.clone(),
            properties: Some(encode(&stored.state)),
            old_inputs: Some(encode(&stored.inputs)),
            timeout: self.timeout,
            ..Default::default()
        };
        run.client.clone().delete(request).await?;
        Ok(())
    }
}

fn new_seed() -> Vec<u8> {
    (0..32).map(|_| fastrand::u8(..)).collect()
}

async fn until_fault_fires(cloud: &Cloud) {
    while !cloud.has_fault_fired().await {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

fn assert_predicted(predicted: &Value, actual: &Value, path: &Path) {
    match (&predicted.kind, &actual.kind) {
        (Kind::Unknown, _) => {}
        _ if path.property().starts_with("__") => {}
        (Kind::Map(_), Kind::Map(_)) => {
            for (key, _) in predicted.entries().chain(actual.entries()) {
                assert_predicted(&predicted[key], &actual[key], &path.key(key));
            }
        }
        (Kind::List(items), Kind::List(others)) if items.len() == others.len() => {
            for index in 0..items.len() {
                assert_predicted(&items[index], &others[index], &path.index(index));
            }
        }
        _ => assert_eq!(
            predicted.to_json(),
            actual.to_json(),
            "the preview was wrong about {path}"
        ),
    }
}
