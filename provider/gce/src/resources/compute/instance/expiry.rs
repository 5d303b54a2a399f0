//! A VM whose time is up. Google stops or deletes it as the program asked, so that is no drift, and
//! nothing buys it again unasked.

use pulumi_provider::Value;
use pulumi_provider::diff::{Change, Plan, Properties};
use pulumi_provider::model::Effect;
use serde_json::Value as Json;

use super::power::{self, RUNNING};
use crate::cloud::clock;
use crate::lifecycle::Handle;
use crate::lifecycle::notes::Notes;
use crate::wire::text;

const DELETED: &str = "DELETED";

pub fn read_state(raw: &Json, prior: &Value, state: &mut Value) {
    let ends_at = match text(&raw["resourceStatus"]["scheduling"]["terminationTimestamp"]) {
        // A stopped VM no longer reports it.
        "" if power::settled_state(state) != RUNNING => Notes::of(prior).ends_at,
        time => time.into(),
    };
    Notes::edit(state, |notes| notes.ends_at = ends_at);
}

pub fn is_deleted(state: &Value) -> bool {
    state["currentStatus"].str() == DELETED
}

fn deletes_itself(state: &Value) -> bool {
    state.at("scheduling.instanceTerminationAction").str() == "DELETE"
}

pub fn expired_state(handle: &Handle, state: &Value) -> Option<Value> {
    let is_expired = deletes_itself(state) && clock::has_passed(&Notes::of(state).ends_at);
    (is_expired && !handle.cloud.config.recreates_expired(state)).then(|| {
        let mut state = state.clone();
        state.insert("currentStatus", DELETED);
        state
    })
}

pub fn modify_plan(handle: &Handle, props: &Properties, plan: &mut Plan) {
    let ends_at = Notes::of(&props.state).ends_at;
    let can_run = !clock::has_passed(props.desired.at("scheduling.terminationTime").str());
    if is_deleted(&props.state) {
        if handle.cloud.config.recreates_expired(&props.desired) && can_run {
            plan.changes
                .push(Change::at("currentStatus", Effect::Replace));
        }
        if !plan.replaces() {
            plan.changes.retain(|change| change.effect == Effect::Local);
            plan.warnings.push(format!(
                "Google deleted {handle} when its time was up, at {ends_at}, so no change is made to it. To buy it \
                 again, set onExpiry to recreate; to forget it, remove it from the program"
            ));
        }
    } else if power::settled_state(&props.state) != RUNNING
        && props.desired["desiredStatus"].str() == RUNNING
    {
        if !can_run {
            plan.changes
                .retain(|change| !change.path.is("desiredStatus"));
            plan.warnings.push(format!(
                "{handle} stays stopped, because scheduling.terminationTime has passed: set a later one to start it"
            ));
        } else if clock::has_passed(&ends_at) {
            plan.warnings.push(format!(
                "the time of {handle} was up at {ends_at}. As desiredStatus is RUNNING, it is started for another run"
            ));
        }
    }
}
