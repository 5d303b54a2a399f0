//! One resource in one cloud.

use anyhow::Result;
use google_client::{Client, Request, links};
use pulumi_provider::Model;
use serde_json::Value as Json;

use super::{Kind, Spec};
use crate::cloud::Cloud;
use crate::wire::Id;

/// Where [`Kind::fetch`] puts the JSON of another resource that it reads too, such as a VM's boot disk.
pub const RELATED: &str = "(related)";

/// What is needed to call Google about a resource, which may not exist. It holds none of its properties.
#[derive(Clone)]
pub struct Handle<'a> {
    pub cloud: &'a Cloud,
    pub kind: &'static dyn Kind,
    pub id: Id,
    pub(super) reuse: Reuse<'a>,
}

/// The earlier answers that a handle may give in place of a call.
#[derive(Clone, Copy)]
pub(super) enum Reuse<'a> {
    Nothing,
    /// A listing that is some seconds old, which only a refresh may use.
    Listing,
    /// The [`RELATED`] resource, which nothing has written to since it was read.
    Related(&'a Json),
    /// A delete has no use for the related resource, which then counts as absent.
    NothingRelated,
}

impl<'a> Handle<'a> {
    pub fn new(cloud: &'a Cloud, kind: &'static dyn Kind, id: Id) -> Handle<'a> {
        let reuse = Reuse::Nothing;
        Handle {
            cloud,
            kind,
            id,
            reuse,
        }
    }

    pub fn with_id(&self, id: Id) -> Handle<'a> {
        Handle::new(self.cloud, self.kind, id)
    }

    /// Another resource of the kind, unless `link` is not the id of one.
    pub(super) fn at(&self, link: &str) -> Option<Handle<'a>> {
        let mut id = self.kind.parse_id(&self.cloud.config, link).ok()?;
        if links::may_be_same_project(id.project(), self.id.project()) {
            id = id.with("project", self.id.project());
        }
        Some(self.with_id(id))
    }

    pub fn spec(&self) -> &'static Spec {
        self.kind.spec()
    }

    pub fn model(&self) -> &'static Model {
        &self.spec().model
    }

    pub fn client(&self) -> &'a Client {
        &self.cloud.client
    }

    pub fn link(&self) -> String {
        self.id.to_string()
    }

    /// `None` for what is only an entry in another resource.
    pub(super) fn own_name(&self) -> Option<&str> {
        self.spec().naming.map(|_| self.id.name())
    }

    pub fn is_for_delete(&self) -> bool {
        matches!(self.reuse, Reuse::NothingRelated)
    }

    pub async fn fetch(&self) -> Result<Option<Json>> {
        self.kind.fetch(self).await
    }

    /// What `request` answers. It reads the resource, or what that is a part of.
    pub async fn find(&self, request: Request) -> Result<Option<Json>> {
        match self.reuse {
            Reuse::Listing => Box::pin(self.cloud.read_for_refresh(&request)).await,
            _ => match self.client().find_in_crowd(&request).await {
                None => self.client().find(&request).await,
                found => Ok(found),
            },
        }
    }

    /// Reads what is likely to be the [`RELATED`] resource, if that takes no call of its own.
    pub async fn guess_related(&self, link: &str) -> Option<Json> {
        let request = Request::get(self.spec().api, link);
        match self.reuse {
            Reuse::Nothing => self.client().find_in_crowd(&request).await,
            _ => None,
        }
    }

    pub fn knowing<'b>(&self, related: Option<&'b Json>) -> Handle<'b>
    where
        'a: 'b,
    {
        Handle {
            reuse: related.map_or(self.reuse, Reuse::Related),
            ..self.clone()
        }
    }

    /// The [`RELATED`] resource.
    pub async fn find_related(&self, link: &str) -> Result<Option<Json>> {
        match self.reuse {
            Reuse::Related(json) if json["selfLink"] == link && json["status"] == "READY" => {
                Ok(Some(json.clone()))
            }
            Reuse::NothingRelated => Ok(None),
            _ => self.find(Request::get(self.spec().api, link)).await,
        }
    }

    /// A call of one of the resource's own methods, such as `setLabels`.
    pub fn post(&self, method: &str) -> Request {
        Request::post(self.spec().api, &format!("{}/{method}", self.id))
    }

    pub fn is_emulated(&self) -> bool {
        let endpoints = &self.client().settings.endpoints;
        endpoints.is_emulated(self.spec().api)
    }
}

/// `the VM web-1`
impl std::fmt::Display for Handle<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(format!("the {} {}", self.spec().noun, self.id.name()).trim_end())
    }
}
