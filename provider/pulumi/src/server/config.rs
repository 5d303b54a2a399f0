//! The calls about the provider's own configuration.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{anyhow, bail};
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::{Configured, RequestedPlugin, Server, check_failures, error_status, rpc};
use crate::check::{self, Failures};
use crate::diff::Change;
use crate::model::{Effect, find};
use crate::path::Path;
use crate::protobuf::{decode, encode};
use crate::secrets::{Secrets, unmark};
use crate::value::{NULL, Value};

/// An older CLI gives Construct no aliases, so renaming a component would replace all that it holds.
const OLDEST_CLI: &str = "3.217.0";

/// What the engine keeps among a provider's inputs.
const ENGINE_KEYS: [&str; 3] = ["version", "pluginDownloadURL", "__internal"];

/// The configuration with its JSON text parsed and its secrets marked.
fn parse(server: &Server, given: &Value) -> (Value, Secrets) {
    let fields = &server.provider.config().fields;
    let mut config = given.clone();
    for key in ENGINE_KEYS {
        config.remove(key);
    }
    for (key, _) in given
        .entries()
        .filter(|(key, _)| find(fields, key).is_none() && server.provider.tolerates(key))
    {
        config.remove(key);
    }
    for (key, value) in server
        .provider
        .inherited_config()
        .entries()
        .filter(|(key, _)| given[*key].is_null())
    {
        config.insert(key, value);
    }
    check::parse_json_text(fields, &mut config);
    check::complete(fields, &mut config);
    let mut secrets = Secrets::default();
    secrets.learn(&config);
    (config, secrets)
}

fn clean(server: &Server, config: &mut Value) -> Failures {
    let mut failures = Failures::default();
    let fields = &server.provider.config().fields;
    check::clean(fields, config, &NULL, &mut failures);
    unmark(config);
    server.provider.check_config(config, &mut failures);
    failures
}

/// Returns the configuration as it was given, with credentials marked secret.
pub async fn check(server: &Server, request: rpc::CheckRequest) -> rpc::CheckResponse {
    let mut inputs = decode(request.news);
    let (mut config, secrets) = parse(server, &inputs);
    for (key, value) in config.entries() {
        if let Some(input) = inputs.get_mut(key) {
            input.secret |= value.any(&|inner| inner.secret);
        }
    }
    server.provider.record_config(&mut inputs);
    let secrets = Arc::new(secrets);
    let cleaning = async { clean(server, &mut config) };
    let failures = server
        .engine
        .serve(&request.urn, secrets.clone(), cleaning)
        .await;
    rpc::CheckResponse {
        inputs: Some(encode(&inputs)),
        failures: check_failures(&failures, &secrets),
    }
}

/// Never a replacement, which would replace every resource. Every difference is reported, because
/// after "no change" the engine configures the provider with the old values.
pub async fn diff(server: &Server, request: rpc::DiffRequest) -> Result<rpc::DiffResponse, Status> {
    let mut old = decode(request.old_inputs.or(request.olds));
    let mut new = decode(request.news);
    let mut secrets = Secrets::default();
    secrets.take(&mut old);
    secrets.take(&mut new);
    let reviewing = async { server.provider.review_config(&old, &new) };
    let reviewed = server
        .engine
        .serve("", secrets.clone().into(), reviewing)
        .await;
    reviewed.map_err(|error| error_status(&error, &secrets))?;
    let keys: BTreeSet<&str> = (old.entries().chain(new.entries()))
        .map(|(key, _)| key)
        .collect();
    let changes: Vec<Change> = (keys.into_iter())
        .filter(|key| old[*key] != new[*key] && !key.starts_with("__"))
        .map(|key| Change::at(Path::default().key(key), Effect::Local))
        .collect();
    Ok(super::resources::diff_response(&changes, false))
}

pub async fn configure(
    server: &Server,
    request: rpc::ConfigureRequest,
) -> Result<rpc::ConfigureResponse, Status> {
    let mut given = decode(request.args.clone());
    let name = request.name();
    let is_default = name == "default" || name.starts_with("default_");
    server.provider.renew_config(&mut given, is_default);
    server
        .delegate
        .remember_configuration(request, given.clone());
    let (mut config, secrets) = parse(server, &given);
    let download_url = given
        .at("__internal.pluginDownloadURL")
        .text()
        .or(given["pluginDownloadURL"].text());
    let plugin = RequestedPlugin {
        version: given["version"].str().into(),
        download_url: download_url.unwrap_or("").into(),
    };
    let configuring = async {
        if !server.engine.has_version(&format!(">={OLDEST_CLI}")).await {
            bail!("this provider needs Pulumi {OLDEST_CLI} or later: upgrade the CLI");
        }
        let failures: Vec<String> = clean(server, &mut config).sentences().collect();
        if !failures.is_empty() {
            bail!(
                "the provider's configuration is invalid: {}",
                failures.join("; ")
            );
        }
        let engine_address = server.engine.address.get().map_or("", String::as_str);
        server.provider.configure(&config, engine_address)
    };
    let package = server
        .engine
        .serve("", secrets.clone().into(), configuring)
        .await;
    let configured = Configured {
        package: package.map_err(|error| error_status(&error, &secrets))?,
        plugin,
        secrets: secrets.clone(),
        cancelled: CancellationToken::new(),
        last_listing: Default::default(),
    };
    let poisoned = |_| error_status(&anyhow!("an earlier Configure failed"), &secrets);
    *server.configured.write().map_err(poisoned)? = Some(configured.into());
    Ok(rpc::ConfigureResponse {
        accept_secrets: true,
        supports_preview: true,
        accept_resources: server.takes_rich_values(),
        accept_outputs: server.takes_rich_values(),
        supports_autonaming_configuration: true,
    })
}
