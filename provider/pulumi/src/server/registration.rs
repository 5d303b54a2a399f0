//! Registering a component and its children with the engine, each child as soon as those that it names are done.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, anyhow};
use futures_util::future::try_join_all;
use prost_types::value::Kind as Wire;
use rpc::register_resource_request as registration;
use rpc::resource_monitor_client::ResourceMonitorClient;
use tokio::sync::SetOnce;
use tonic::transport::Channel;

use super::{Configured, MAX_MESSAGE_BYTES, rpc};
use crate::component::{Children, Component, Declaration, Link, Origin};
use crate::path::{Path, Segment};
use crate::protobuf::{decode, encode, reference};
use crate::value::{Kind, Value};

struct Registered {
    urn: String,
    id: String,
    state: Value,
}

pub(super) struct Construction<'a> {
    run: &'a Configured,
    request: &'a rpc::ConstructRequest,
    monitor: ResourceMonitorClient<Channel>,
    urn: String,
    children: Vec<SetOnce<Registered>>,
}

impl<'a> Construction<'a> {
    /// Registers the component itself.
    pub async fn begin(
        run: &'a Configured,
        request: &'a rpc::ConstructRequest,
        children: usize,
    ) -> Result<Construction<'a>> {
        let monitor =
            ResourceMonitorClient::connect(format!("http://{}", request.monitor_endpoint)).await;
        let mut construction = Construction {
            run,
            request,
            monitor: monitor
                .context("connecting to the engine")?
                .max_decoding_message_size(MAX_MESSAGE_BYTES),
            urn: String::new(),
            children: (0..children).map(|_| SetOnce::new()).collect(),
        };
        let hooks =
            request
                .resource_hooks
                .clone()
                .map(|hooks| registration::ResourceHooksBinding {
                    before_create: hooks.before_create,
                    after_create: hooks.after_create,
                    before_update: hooks.before_update,
                    after_update: hooks.after_update,
                    before_delete: hooks.before_delete,
                    after_delete: hooks.after_delete,
                    on_error: hooks.on_error,
                });
        let own = rpc::RegisterResourceRequest {
            r#type: request.r#type.clone(),
            name: request.name.clone(),
            parent: request.parent.clone(),
            providers: request.providers.clone(),
            dependencies: request.dependencies.clone(),
            aliases: request.aliases.clone(),
            protect: request.protect,
            retain_on_delete: request.retain_on_delete,
            deleted_with: request.deleted_with.clone(),
            replace_with: request.replace_with.clone(),
            replacement_trigger: request.replacement_trigger.clone(),
            ignore_changes: request.ignore_changes.clone(),
            replace_on_changes: request.replace_on_changes.clone(),
            additional_secret_outputs: request.additional_secret_outputs.clone(),
            hooks,
            ..construction.registration()
        };
        construction.urn = construction.register(own).await?.urn;
        Ok(construction)
    }

    fn registration(&self) -> rpc::RegisterResourceRequest {
        rpc::RegisterResourceRequest {
            accept_secrets: true,
            accept_resources: true,
            supports_partial_values: true,
            alias_specs: true,
            supports_result_reporting: true,
            version: self.run.plugin.version.clone(),
            plugin_download_url: self.run.plugin.download_url.clone(),
            parent_stack_trace_handle: self.request.stack_trace_handle.clone(),
            ..Default::default()
        }
    }

    async fn register(&self, request: rpc::RegisterResourceRequest) -> Result<Registered> {
        let name = request.name.clone();
        let response = self.monitor.clone().register_resource(request).await;
        let mut response = response
            .map_err(|status| anyhow!("{name}: {}", status.message()))?
            .into_inner();
        // Under `--continue-on-error` a child that failed or was skipped has no outputs, and its dependants are skipped.
        if response.result() != rpc::Result::Success {
            (response.id, response.object) = Default::default();
        }
        Ok(Registered {
            urn: response.urn,
            id: response.id,
            state: decode(response.object),
        })
    }

    pub async fn finish(
        self,
        component: &Component,
        children: Children,
        mut outputs: Value,
    ) -> Result<rpc::ConstructResponse> {
        let registrations =
            children
                .0
                .into_iter()
                .zip(&self.children)
                .map(async |(child, slot)| {
                    let registered = self.register_child(child).await?;
                    slot.set(registered)
                        .map_err(|_| anyhow!("a child was registered twice"))
                });
        try_join_all(registrations).await?;

        self.resolve(&mut outputs).await;
        outputs
            .children_mut()
            .into_iter()
            .for_each(|(_, output)| join_lists(output));
        for name in &self.request.additional_secret_outputs {
            outputs
                .get_mut(name)
                .into_iter()
                .for_each(|output| output.secret = true);
        }
        let mut state = encode(&outputs);
        let recorded = rpc::RegisterResourceOutputsRequest {
            urn: self.urn.clone(),
            outputs: Some(state.clone()),
        };
        self.monitor
            .clone()
            .register_resource_outputs(recorded)
            .await?;
        // An SDK would fill a missing output with the input of the same name.
        for field in &component.outputs.fields {
            state
                .fields
                .entry(field.name.clone())
                .or_insert(Wire::NullValue(0).into());
        }
        let state_dependencies = dependencies_of(&outputs)
            .map(|(name, urns)| (name, rpc::construct_response::PropertyDependencies { urns }))
            .collect();
        Ok(rpc::ConstructResponse {
            urn: self.urn,
            state: Some(state),
            state_dependencies,
        })
    }

    async fn register_child(&self, mut child: Declaration) -> Result<Registered> {
        self.resolve(&mut child.inputs).await;
        let mut dependencies = Origin::within(&child.inputs).urns;
        for other in &child.after {
            dependencies.insert(self.children[*other].wait().await.urn.clone());
        }
        let package = self.request.r#type.split(':').next().unwrap_or("");
        let property_dependencies: HashMap<_, _> = dependencies_of(&child.inputs)
            .map(|(name, urns)| (name, registration::PropertyDependencies { urns }))
            .collect();
        let timeouts = self.request.custom_timeouts.clone();
        self.register(rpc::RegisterResourceRequest {
            r#type: format!("{package}:{}", child.token),
            name: format!("{}-{}", self.request.name, child.suffix),
            parent: self.urn.clone(),
            custom: true,
            provider: self
                .request
                .providers
                .get(package)
                .cloned()
                .unwrap_or_default(),
            object: Some(encode(&child.inputs)),
            dependencies: dependencies.into_iter().collect(),
            property_dependencies,
            delete_before_replace: child.deletes_first,
            delete_before_replace_defined: child.deletes_first,
            custom_timeouts: timeouts.map(|it| registration::CustomTimeouts {
                read: it.read.clone(),
                create: it.create,
                update: it.update,
                delete: it.delete,
            }),
            ..self.registration()
        })
        .await
    }

    /// Waits for the children that `tree` refers to, and puts their outputs in.
    async fn resolve(&self, tree: &mut Value) {
        let mut awaited = BTreeSet::new();
        visit_links(tree, &mut |link, _| awaited.extend([link.child]));
        for child in awaited {
            self.children[child].wait().await;
        }
        visit_links(tree, &mut |link, value| {
            if let Some(child) = self.children[link.child].get() {
                let output = self.output(child, link.output.as_ref());
                (value.kind, value.secret) = (output.kind, value.secret || output.secret);
                Origin::of_resources([child.urn.clone()]).add_to(value);
            }
        });
        drop_nulls(tree);
    }

    fn output(&self, child: &Registered, path: Option<&Path>) -> Value {
        // A child has no id in the preview of its create, nor when `--target` leaves it out.
        let is_pending = child.id.is_empty();
        match path {
            None => reference(&child.urn, &child.id, &self.run.plugin.version),
            Some(path) if is_pending && (path.is("id") || child.state.is_zero()) => {
                Value::unknown()
            }
            Some(path) if path.is("id") => child.id.as_str().into(),
            Some(path) => select(&child.state, &path.0),
        }
    }
}

fn dependencies_of(object: &Value) -> impl Iterator<Item = (String, Vec<String>)> {
    (object.entries()).map(|(name, value)| {
        (
            name.into(),
            Origin::within(value).urns.into_iter().collect(),
        )
    })
}

fn visit_links(value: &mut Value, visit: &mut impl FnMut(Link, &mut Value)) {
    match value.origin.as_ref().and_then(|origin| origin.link.clone()) {
        Some(link) => visit(link, value),
        None => (value.children_mut().into_iter()).for_each(|(_, child)| visit_links(child, visit)),
    }
}

fn join_lists(lists: &mut Value) {
    if lists.origin.as_ref().is_some_and(|origin| origin.is_joined) {
        let mut joined = match lists.items().iter().any(Value::is_unknown) {
            true => Value::unknown(),
            false => lists
                .items()
                .iter()
                .flat_map(Value::items)
                .cloned()
                .collect(),
        };
        joined.secret = lists.items().iter().any(|list| list.secret);
        Origin::within(lists).add_to(&mut joined);
        *lists = joined;
    }
}

fn drop_nulls(object: &mut Value) {
    if let Kind::Map(entries) = &mut object.kind {
        entries.retain(|_, value| !value.is_null());
    }
}

/// The value at `path`, which is secret if anything on the way is. `[*]` makes a list.
fn select(value: &Value, path: &[Segment]) -> Value {
    let mut selected = match path {
        _ if value.is_unknown() => Value::unknown(),
        [] => value.clone(),
        [Segment::Any, rest @ ..] => value
            .items()
            .iter()
            .map(|item| select(item, rest))
            .collect(),
        [Segment::Key(key), rest @ ..] => select(&value[key.as_str()], rest),
        [Segment::Index(index), rest @ ..] => select(&value[*index], rest),
    };
    selected.secret |= value.secret && !selected.is_null();
    selected
}
