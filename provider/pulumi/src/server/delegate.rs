//! Pass-through: which calls go to the other plugin, and starting it when the first one does.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result};
use tokio::sync::OnceCell;
use tonic::Status;

use super::plugin::Plugin;
use super::{Server, rpc};
use crate::provider::Delegation;
use crate::value::Value;

#[derive(Default)]
pub(super) struct Delegate {
    handshake: OnceLock<rpc::ProviderHandshakeRequest>,
    configuration: Mutex<Arc<Configuration>>,
    plugin: OnceCell<Plugin>,
}

#[derive(Default)]
struct Configuration {
    request: Option<rpc::ConfigureRequest>,
    values: Value,
    /// Set once the plugin has been given it.
    sent: OnceCell<()>,
}

impl Delegate {
    pub fn remember_handshake(&self, request: rpc::ProviderHandshakeRequest) {
        self.handshake.get_or_init(|| request);
    }

    pub fn remember_configuration(&self, request: rpc::ConfigureRequest, values: Value) {
        let configuration = Configuration {
            values,
            request: Some(request),
            sent: OnceCell::new(),
        };
        *self
            .configuration
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = configuration.into();
    }

    fn configuration(&self) -> Arc<Configuration> {
        self.configuration
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    pub async fn cancel(&self) {
        if let Some(plugin) = self.plugin.get() {
            plugin.cancel().await;
        }
    }

    pub async fn stop(&self) {
        if let Some(plugin) = self.plugin.get() {
            plugin.stop().await;
        }
    }
}

impl Server {
    /// The configured plugin, if calls about `token` go to it.
    pub(super) async fn delegate_for(
        &self,
        token: &str,
        changes: bool,
    ) -> Result<Option<&Plugin>, Status> {
        let configuration = self.delegate.configuration();
        let Some(delegation) = self
            .provider
            .delegation()
            .filter(|it| it.passes(&configuration.values, token))
        else {
            return Ok(None);
        };
        let run = self.configured()?;
        let ready = async {
            if changes {
                delegation.permit_change(&configuration.values)?;
                // The plugin cannot have heard of a Cancel that came before it was started.
                anyhow::ensure!(!run.cancelled.is_cancelled(), "the run was cancelled");
            }
            let plugin = self.started(delegation, &configuration.values).await?;
            let request = configuration.request.clone().unwrap_or_default();
            configuration
                .sent
                .get_or_try_init(|| plugin.configure(without_own_keys(delegation, request)))
                .await?;
            Ok(Some(plugin))
        };
        ready
            .await
            .with_context(|| token.to_owned())
            .map_err(|error| super::error_status(&error, &run.secrets))
    }

    /// For the calls that we can answer ourselves if we have to.
    pub(super) async fn delegate_if_installed(&self) -> Result<Option<&Plugin>, Status> {
        let config = &self.delegate.configuration().values;
        match self
            .provider
            .delegation()
            .filter(|it| it.locate(config).is_ok())
        {
            Some(delegation) => (self.started(delegation, config).await)
                .map(Some)
                .map_err(|error| Status::unknown(format!("{error:#}"))),
            None => Ok(None),
        }
    }

    async fn started(&self, delegation: &dyn Delegation, config: &Value) -> Result<&Plugin> {
        let starting = async || {
            let (file, variables) = delegation.locate(config)?;
            let mut handshake = self.delegate.handshake.get().cloned().unwrap_or_default();
            handshake.engine_address = self.engine.address.get().cloned().unwrap_or_default();
            let started = Plugin::start(&file, variables, handshake).await;
            started.with_context(|| format!("starting {}", file.display()))
        };
        self.delegate.plugin.get_or_try_init(starting).await
    }
}

#[allow(deprecated)] // Older plugins read `variables`.
fn without_own_keys(
    delegation: &dyn Delegation,
    mut request: rpc::ConfigureRequest,
) -> rpc::ConfigureRequest {
    request
        .variables
        .retain(|name, _| !delegation.withholds(name.rsplit(':').next().unwrap_or(name)));
    if let Some(arguments) = &mut request.args {
        arguments.fields.retain(|key, _| !delegation.withholds(key));
    }
    request
}
