//! One change to one resource, and what must hold after it has met a fault.

use serde_json::Value as Json;

use super::Swept;
use super::faults::{Fault, Point};
use super::holdings::Holdings;
use crate::{Cloud, Program, Refusal, Resource, Run, assert_says};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Create,
    Update,
    Replace,
    Repair,
    Delete,
    DeleteInUse,
}

#[derive(Clone)]
pub struct Scenario {
    pub name: String,
    pub action: Action,
    pub before: Program,
    pub after: Program,
    pub has_fixed_name: bool,
    pub faults_per_request: usize,
}

pub fn scenarios(subject: &impl Swept) -> Vec<Scenario> {
    let generated = subject.program();
    let named = generated.clone().with_all(&subject.naming());
    let scenario = |action, before: &Program, changes: &Json| {
        let has_fixed_name = subject
            .naming()
            .as_object()
            .unwrap()
            .keys()
            .all(|key| before.inputs[key.as_str()].is_set());
        Scenario {
            name: format!("{action:?}{}", if has_fixed_name { "" } else { " unnamed" }),
            action,
            before: before.clone(),
            after: before.clone().with_all(changes),
            has_fixed_name,
            faults_per_request: subject.faults_per_request(),
        }
    };
    let (unchanged, replacement) = (serde_json::json!({}), subject.replacement());
    let mut namings = vec![&named];
    if named.inputs != generated.inputs {
        namings.push(&generated);
    }
    let mut scenarios = Vec::new();
    for program in namings {
        scenarios.push(scenario(Action::Create, program, &unchanged));
        if !replacement.is_null() {
            scenarios.push(scenario(Action::Replace, program, &replacement));
        }
    }
    if !replacement.is_null() {
        scenarios.push(scenario(Action::Delete, &named, &unchanged));
    }
    if subject.user().is_some() {
        scenarios.push(scenario(Action::DeleteInUse, &named, &unchanged));
    }
    if subject.is_preemptible() {
        scenarios.push(scenario(Action::Repair, &generated, &unchanged));
    }
    for (index, update) in subject.updates().as_array().unwrap().iter().enumerate() {
        let mut scenario = scenario(
            Action::Update,
            &named.clone().with_all(&update[0]),
            &update[1],
        );
        scenario.name = format!("Update {index}");
        if index > 0 {
            scenario.faults_per_request = subject.faults_in_later_updates();
        }
        scenarios.push(scenario);
    }
    scenarios
}

impl Scenario {
    /// The resource as it is just before the change, with the changed program.
    pub async fn prepare(&self, subject: &impl Swept) -> Resource {
        let cloud = Cloud::start().await;
        subject.prepare(&cloud).await;
        subject
            .prepare_for(&cloud, [&self.before, &self.after])
            .await;
        subject.hamper(&cloud).await;
        let mut resource = cloud.declare(self.before.clone());
        if self.action != Action::Create {
            resource.up_without_preview().await.unwrap();
        }
        if self.action == Action::Repair {
            cloud.preempt(resource.id()).await;
        }
        if let (Action::DeleteInUse, Some(user)) = (self.action, subject.user()) {
            let mut vm = Resource::new(cloud.clone(), "user", user(&resource));
            vm.up_without_preview().await.unwrap();
            for property in ["attachedDisks", "networkInterfaces"] {
                resource.is_used_by(&vm, property);
            }
        }
        resource.program = self.after.clone();
        cloud.forget_requests().await;
        resource
    }

    fn deletes(&self) -> bool {
        matches!(self.action, Action::Delete | Action::DeleteInUse)
    }

    async fn act(&self, resource: &mut Resource, run: &Run) -> Result<(), Refusal> {
        match self.deletes() {
            true => resource.destroy_in(run).await,
            false => resource.up_in(run).await,
        }
    }

    async fn run(&self, resource: &mut Resource) -> Result<(), Refusal> {
        self.act(resource, &Run::start(&resource.cloud).await?)
            .await
    }

    pub async fn points(&self, subject: &impl Swept) -> Vec<Point> {
        let mut resource = self.prepare(subject).await;
        self.run(&mut resource).await.unwrap();
        Point::all(&resource.cloud.requests().await)
    }

    async fn meet(&self, resource: &mut Resource, fault: Fault, at: &Point) -> Result<(), Refusal> {
        resource.cloud.fault(fault.rule(at)).await;
        let act = async |resource: &mut Resource, run: &Run| self.act(resource, run).await;
        let outcome = match fault {
            Fault::CancelBefore | Fault::CancelAfter => resource.cancelled(act).await,
            Fault::KillBefore | Fault::KillAfter | Fault::KillAndLoseJournal => {
                resource.killed(act).await;
                Ok(())
            }
            _ => self.run(resource).await,
        };
        match &outcome {
            Err(refusal) => assert!(!fault.is_absorbed(), "{refusal}"),
            Ok(()) => assert!(
                !(fault.is_refusal() && at.is_write),
                "a refused write went unreported"
            ),
        }
        resource.cloud.clear_faults().await;
        outcome
    }

    pub async fn survive(self, subject: &impl Swept, fault: Fault, at: Point, refreshes: bool) {
        let mut resource = self.prepare(subject).await;
        let cloud = resource.cloud.clone();
        let id = resource.id().to_owned();
        let identity = match self.action {
            Action::Update => resource.identity().await,
            _ => None,
        };
        // A delete that Google has accepted cannot be undone, so only its refused writes count.
        let must_undo =
            fault.is_refusal() && (self.action == Action::Update || self.deletes() && at.is_write);
        let before = match must_undo {
            true => Some(Holdings::around(&resource).await),
            false => None,
        };

        let _ = self.meet(&mut resource, fault, &at).await;
        let refused = match before {
            Some(before) => Some((before, Holdings::around(&resource).await)),
            None => None,
        };

        subject.hamper(&cloud).await;
        let kept_journal = fault != Fault::KillAndLoseJournal;
        if !kept_journal {
            for entry in cloud.journal() {
                std::fs::remove_file(entry).unwrap();
            }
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

        match refused {
            Some((before, left)) if self.deletes() => left.assert_between(&before, &before),
            Some((before, left)) => {
                left.assert_between(&before, &Holdings::around(&resource).await)
            }
            None => {}
        }
        assert_eq!(resource.exists(), !self.deletes());
        let count = subject.count(&cloud).await;
        assert_eq!(
            count,
            usize::from(resource.exists()),
            "an orphan or a duplicate"
        );
        // The VM that lost the resource has an entry until its own next update.
        let entries = usize::from(self.action == Action::DeleteInUse);
        assert!(cloud.journal().len() <= entries, "{:?}", cloud.journal());
        subject.verify(&resource, kept_journal).await;
        // Without the journal, a repair that had deleted the resource is like a deletion by someone else.
        if self.action == Action::Repair && kept_journal {
            assert_eq!(resource.id(), id);
        }
        if self.action == Action::Update {
            assert_eq!(resource.identity().await, identity, "it was made again");
        }
        if resource.exists() {
            resource.assert_settled().await;
        }
    }
}
