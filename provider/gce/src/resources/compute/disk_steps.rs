//! The steps that change a disk, whether it is a Disk resource or a VM's boot disk.

use anyhow::Result;
use google_client::links::last_segment;
use google_client::{Api, Request};
use pulumi_provider::diff::{Plan, Properties};
use pulumi_provider::model::Effect;
use serde_json::{Value as Json, json};

use super::policies::Policies;
use crate::lifecycle::{Now, RELATED, Work, shared_list, steps};

/// Each figure limits the other, so the state between two requests might be invalid.
pub const PERFORMANCE: &[&str] = &["provisionedIops", "provisionedThroughput"];

/// Which part of a resource a step changes.
#[derive(Clone, Copy)]
pub enum Part {
    Itself,
    BootDisk,
}

impl Part {
    pub fn link(self, now: &Now) -> String {
        match self {
            Part::Itself => now.handle.link(),
            Part::BootDisk => now.state.at("bootDisk.source").str().into(),
        }
    }

    pub fn raw<'a>(self, now: &Now<'a>) -> &'a Json {
        match self {
            Part::Itself => now.raw,
            Part::BootDisk => &now.raw[RELATED],
        }
    }

    /// Where the resource has the part's property `name`.
    pub fn path(self, name: &str) -> String {
        match self {
            Part::Itself => name.into(),
            Part::BootDisk => format!("bootDisk.initializeParams.{name}"),
        }
    }

    pub fn post(self, now: &Now, method: &str) -> Request {
        Request::post(Api::Compute, &format!("{}/{method}", self.link(now)))
    }
}

pub async fn resize(work: &mut Work<'_>, disk: Part) -> Result<()> {
    let size = disk.path("size");
    work.send(|now| {
        let body = json!({ "sizeGb": now.desired_json(&size) });
        now.lacks(&size)
            .then(|| disk.post(now, "resize").body(body))
    })
    .await
}

/// Changes, in one request, those of `properties` that the plan has.
pub async fn patch(work: &mut Work<'_>, disk: Part, properties: &[&str]) -> Result<()> {
    work.send(|now| {
        let link = disk.link(now);
        let (mut body, mut mask) = (json!({ "name": last_segment(&link) }), Vec::new());
        for name in properties {
            let path = disk.path(name);
            if now.plan.touches(&path) && now.lacks(&path) {
                body[name] = now.desired_json(&path);
                mask.push(*name);
            }
        }
        let request = Request::patch(Api::Compute, &link, body).query("updateMask", mask.join(","));
        (!mask.is_empty()).then_some(request)
    })
    .await
}

pub async fn set_labels(work: &mut Work<'_>, disk: Part) -> Result<()> {
    let labels = disk.path("labels");
    work.send(|now| {
        steps::set_labels(
            &disk.link(now),
            disk.raw(now),
            now.desired.at(labels.as_str()),
        )
    })
    .await
}

pub async fn set_policies(work: &mut Work<'_>, disk: Part) -> Result<()> {
    shared_list::update(work, Policies(disk)).await
}

/// Google goes only from one Cloud KMS key, at `path`, to another.
pub fn plan_kms_key(props: &Properties, path: &str, plan: &mut Plan) {
    if props.state.at(path).is_zero() || props.desired.at(path).is_zero() {
        plan.set_effect(path, Effect::Replace);
    }
}

pub async fn set_kms_key(work: &mut Work<'_>, disk: Part, path: &str) -> Result<()> {
    work.send(|now| {
        let body = json!({ "kmsKeyName": now.desired_json(path) });
        now.lacks(path)
            .then(|| disk.post(now, "updateKmsKey").body(body))
    })
    .await
}
