//! Injects each fault at each request of a scenario in turn, then runs again without faults. Every
//! run must converge: no orphan, no duplicate, no lost disk, and no VM left off.

use serde_json::{Value as Json, json};

use crate::{
    Cloud, Program, Refusal, Resource, Run, assert_each_passes, assert_says, on_paused_clock, root,
};

const FEW_FAULTS: usize = 2;
const SEED: u64 = 20;
pub const ALL_FAULTS: usize = 13;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    ServerError,
    /// Server errors that outlast the retries.
    Outage,
    RateLimit,
    LostBefore,
    LostAfter,
    Truncated,
    NotJson,
    FailedOperation,
    CancelBefore,
    CancelAfter,
    KillBefore,
    KillAfter,
    KillAndLoseJournal,
}

use Fault::*;

const FAULTS: [Fault; ALL_FAULTS] = [
    ServerError,
    Outage,
    RateLimit,
    LostBefore,
    LostAfter,
    Truncated,
    NotJson,
    FailedOperation,
    CancelBefore,
    CancelAfter,
    KillBefore,
    KillAfter,
    KillAndLoseJournal,
];

impl Fault {
    fn rule(self, skip: usize) -> Json {
        let mut rule = match self {
            ServerError => json!({ "kind": "error", "status": 503 }),
            Outage => json!({ "kind": "error", "status": 500, "count": 11 }),
            RateLimit => json!({ "kind": "rateLimit" }),
            LostBefore => json!({ "kind": "dropBefore" }),
            LostAfter => json!({ "kind": "dropAfter" }),
            Truncated => json!({ "kind": "truncate" }),
            NotJson => json!({ "kind": "garbage" }),
            FailedOperation => json!({ "kind": "failOperation" }),
            CancelBefore | KillBefore => json!({ "kind": "hangBefore" }),
            CancelAfter | KillAfter | KillAndLoseJournal => json!({ "kind": "hangAfter" }),
        };
        rule["skip"] = skip.into();
        rule
    }

    /// Whether the run that meets the fault must succeed all the same.
    fn is_absorbed(self) -> bool {
        [
            ServerError,
            RateLimit,
            LostBefore,
            LostAfter,
            Truncated,
            NotJson,
        ]
        .contains(&self)
    }
}

/// A kind of resource to sweep.
#[allow(async_fn_in_trait)]
pub trait Swept {
    /// Its row in docs/reliability.md.
    fn title(&self) -> String {
        self.program().token.rsplit(':').next().unwrap().into()
    }

    /// With a generated name, if the kind has one.
    fn program(&self) -> Program;

    /// Changes to the program that give it a fixed name. Empty if its id is fixed anyway.
    fn naming(&self) -> Json {
        json!({ "name": "worker" })
    }

    /// Changes that are made in place. Null if there are none.
    fn update(&self) -> Json;

    /// Changes that replace. Null to sweep only the create.
    fn replacement(&self) -> Json;

    /// Makes what the programs refer to.
    async fn prepare(&self, _cloud: &Cloud) {}

    /// Whether to sweep the repair after a preemption too.
    fn is_preemptible(&self) -> bool {
        false
    }

    /// The faults that hold in every run, such as a zone's lack of capacity.
    async fn hamper(&self, _cloud: &Cloud) {}

    /// How many of this kind the emulator holds, apart from what `prepare` made.
    async fn count(&self, cloud: &Cloud) -> usize;

    /// Further checks, once the stack has converged. `kept_journal` is false if it was wiped.
    async fn verify(&self, _resource: &Resource, _kept_journal: bool) {}

    /// How many of the faults, drawn by the seed, to try at each request. Beyond two, one is always a kill.
    fn faults_per_request(&self) -> usize {
        FEW_FAULTS
    }
}

#[derive(Clone)]
struct Scenario {
    name: &'static str,
    before: Option<Program>,
    /// `None` for a destroy.
    after: Option<Program>,
    has_fixed_name: bool,
}

fn scenarios(subject: &impl Swept) -> Vec<Scenario> {
    let generated = subject.program();
    let named = generated.clone().with_all(&subject.naming());
    let scenario = |name, has_fixed_name, before: Option<&Program>, after| Scenario {
        name,
        before: before.cloned(),
        after,
        has_fixed_name,
    };
    if subject.replacement().is_null() {
        return vec![
            scenario("create", true, None, Some(named.clone())),
            scenario("create unnamed", false, None, Some(generated.clone())),
        ];
    }
    let replaced = |program: &Program| Some(program.clone().with_all(&subject.replacement()));
    let mut scenarios = vec![
        scenario("create", true, None, Some(named.clone())),
        scenario("replace", true, Some(&named), replaced(&named)),
        scenario("delete", true, Some(&named), None),
    ];
    if subject.update().is_object() {
        scenarios.push(scenario(
            "update",
            true,
            Some(&named),
            Some(named.clone().with_all(&subject.update())),
        ));
    }
    if subject.is_preemptible() {
        scenarios.push(scenario(
            "repair",
            true,
            Some(&generated),
            Some(generated.clone()),
        ));
    }
    if named.inputs != generated.inputs {
        scenarios.push(scenario(
            "create unnamed",
            false,
            None,
            Some(generated.clone()),
        ));
        scenarios.push(scenario(
            "replace unnamed",
            false,
            Some(&generated),
            replaced(&generated),
        ));
    }
    scenarios
}

impl Scenario {
    async fn prepare(&self, subject: &impl Swept) -> Resource {
        let cloud = Cloud::start().await;
        subject.prepare(&cloud).await;
        subject.hamper(&cloud).await;
        let mut resource = cloud.declare(self.before.clone().or(self.after.clone()).unwrap());
        if self.before.is_some() {
            resource.up_without_preview().await.unwrap();
        }
        if self.name == "repair" {
            cloud.preempt(resource.id()).await;
        }
        resource.program = self.after.clone().unwrap_or(resource.program.clone());
        cloud.forget_requests().await;
        resource
    }

    async fn act(&self, resource: &mut Resource, run: &Run) -> Result<(), Refusal> {
        match self.after {
            Some(_) => resource.up_in(run).await,
            None => resource.destroy_in(run).await,
        }
    }

    async fn run(&self, resource: &mut Resource) -> Result<(), Refusal> {
        self.act(resource, &Run::start(&resource.cloud).await?)
            .await
    }

    async fn count_requests(&self, subject: &impl Swept) -> usize {
        let mut resource = self.prepare(subject).await;
        self.run(&mut resource).await.unwrap();
        resource.cloud.requests().await.len()
    }

    async fn survive(self, subject: &impl Swept, fault: Fault, at: usize, refreshes: bool) {
        let mut resource = self.prepare(subject).await;
        let cloud = resource.cloud.clone();
        let (id, numeric_id) = (resource.id().to_owned(), resource.output("instanceId"));
        cloud.fault(fault.rule(at)).await;
        let act = async |resource: &mut Resource, run: &Run| self.act(resource, run).await;
        let first = match fault {
            CancelBefore | CancelAfter => resource.cancelled(act).await,
            KillBefore | KillAfter | KillAndLoseJournal => {
                resource.killed(act).await;
                Ok(())
            }
            _ => self.run(&mut resource).await,
        };
        assert!(
            first.is_ok() || !fault.is_absorbed(),
            "{}",
            first.unwrap_err()
        );
        cloud.clear_faults().await;
        subject.hamper(&cloud).await;
        let kept_journal = fault != KillAndLoseJournal;
        if !kept_journal {
            cloud
                .journal()
                .iter()
                .for_each(|entry| std::fs::remove_file(entry).unwrap());
        }
        if refreshes {
            resource.refresh().await.unwrap();
        }

        match self.run(&mut resource).await {
            Err(refusal) if !kept_journal => {
                assert_says!(refusal, "pulumi import");
                // A replacement under another id leaves the old resource in the stack.
                let tracked = usize::from(resource.exists());
                return assert_eq!(subject.count(&cloud).await, tracked + 1);
            }
            second => second.unwrap(),
        }
        assert_eq!(resource.exists(), self.after.is_some());
        assert_eq!(
            subject.count(&cloud).await,
            usize::from(resource.exists()),
            "an orphan or a duplicate"
        );
        assert_eq!(cloud.journal().len(), 0);
        subject.verify(&resource, kept_journal).await;
        // Without the journal, a repair that had deleted the resource is like a deletion by someone else.
        if self.name == "repair" && kept_journal {
            assert_eq!(resource.id(), id);
        }
        if self.name == "update" {
            assert_eq!(resource.output("instanceId"), numeric_id);
        }
        if resource.exists() {
            resource.assert_settled().await;
        }
    }
}

/// Also holds docs/reliability.md to the number of fault points. With the variable `ALL_FAULTS` set, every
/// resource meets every fault.
pub fn sweep(subject: &impl Swept) {
    let mut random = fastrand::Rng::with_seed(SEED);
    let is_thorough = std::env::var_os("ALL_FAULTS").is_some();
    let per_request = if is_thorough {
        ALL_FAULTS
    } else {
        subject.faults_per_request()
    };
    let mut cases = Vec::new();
    for scenario in scenarios(subject) {
        for at in 0..on_paused_clock(scenario.count_requests(subject)) {
            // A generated name is lost with the journal, which is a documented limit.
            let faults = FAULTS
                .into_iter()
                .filter(|fault| scenario.has_fixed_name || *fault != KillAndLoseJournal);
            let mut drawn = random.choose_multiple(faults, per_request);
            if subject.faults_per_request() > FEW_FAULTS && !drawn.contains(&KillAfter) {
                drawn[0] = KillAfter;
            }
            for fault in drawn {
                let (scenario, refreshes) = (scenario.clone(), random.bool());
                let name = format!(
                    "{}: {fault:?} at request {at}, refresh: {refreshes}",
                    scenario.name
                );
                cases.push((name, move || {
                    scenario.survive(subject, fault, at, refreshes)
                }));
            }
        }
    }
    let fault_points = assert_each_passes(cases.into_iter());
    let row = format!("| {} | {fault_points} |", subject.title());
    let page = std::fs::read_to_string(root().join("docs/reliability.md")).unwrap();
    assert!(
        is_thorough || page.contains(&row),
        "docs/reliability.md needs the row {row}"
    );
}
