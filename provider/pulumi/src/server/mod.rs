//! The gRPC server that the engine talks to.

mod config;
mod construct;
mod delegate;
mod limits;
mod listing;
mod plugin;
mod registration;
mod resources;
mod sealing;

use std::sync::{Arc, RwLock};
use std::time::Duration;

use crate::rpc;
use futures_util::stream::{self, BoxStream, StreamExt};
use rpc::resource_provider_server::{ResourceProvider, ResourceProviderServer};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};

use crate::check::Failures;
use crate::engine::Engine;
use crate::provider::{Package, Provider, token_of};
use crate::secrets::Secrets;
use delegate::Delegate;
use limits::{MAX_MESSAGE_BYTES, MAX_OWN_MESSAGE_BYTES};

/// The engine gives Cancel five seconds.
const CANCEL_TIME: Duration = Duration::from_secs(4);

/// Serves until `end`, and then stops any plugin that it started.
pub async fn serve(
    provider: impl Provider,
    listener: TcpListener,
    engine_address: Option<&str>,
    end: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let server = Arc::new(Server {
        provider: Box::new(provider),
        configured: RwLock::default(),
        engine: Engine::default(),
        delegate: Delegate::default(),
    });
    if let Some(address) = engine_address {
        server.engine.connect(address);
    }
    let limit = if server.provider.delegation().is_some() {
        MAX_MESSAGE_BYTES
    } else {
        MAX_OWN_MESSAGE_BYTES
    };
    let service = ResourceProviderServer::from_arc(server.clone()).max_decoding_message_size(limit);
    let service = tower::util::MapResponse::new(service, limits::explain_depth);
    let connections = TcpIncoming::from(listener).with_nodelay(Some(true));
    let served = tokio::select! {
        served = tonic::transport::Server::builder().serve_with_incoming(service, connections) => served,
        () = end => Ok(()),
    };
    server.delegate.stop().await;
    Ok(served?)
}

struct Server {
    provider: Box<dyn Provider>,
    configured: RwLock<Option<Arc<Configured>>>,
    engine: Engine,
    delegate: Delegate,
}

/// One run. A provider that is attached for debugging serves several.
struct Configured {
    package: Arc<dyn Package>,
    /// What the program's SDK asked for. A child that asked for anything else would get another default provider.
    plugin: RequestedPlugin,
    secrets: Secrets,
    cancelled: CancellationToken,
    last_listing: listing::Last,
}

struct RequestedPlugin {
    version: String,
    download_url: String,
}

impl Server {
    /// Resource references and outputs serve only components, and another plugin may not take them.
    fn takes_rich_values(&self) -> bool {
        self.provider.delegation().is_none()
    }

    fn advise(&self, token: &str, failures: &mut Failures) {
        if let Some(delegation) = self.provider.delegation() {
            failures.advise_on_unknown(&delegation.way_out(token));
        }
    }

    fn configured(&self) -> Result<Arc<Configured>, Status> {
        let configured = self.configured.read().ok().and_then(|run| run.clone());
        configured.ok_or_else(|| Status::failed_precondition("Configure must be called first"))
    }
}

fn error_status(error: &anyhow::Error, secrets: &Secrets) -> Status {
    Status::unknown(secrets.scrub(&format!("{error:#}")))
}

/// Each sentence names its property. Given the name apart, the engine would print the property's whole
/// value too, in clear text even if it is secret.
fn check_failures(failures: &Failures, secrets: &Secrets) -> Vec<rpc::CheckFailure> {
    let failure = |sentence: String| rpc::CheckFailure {
        property: String::new(),
        reason: secrets.scrub(&sentence),
    };
    failures.sentences().map(failure).collect()
}

type Reply<T> = Result<Response<T>, Status>;

/// Returns the other plugin's answer to the call, if `$plugin` finds one for it.
macro_rules! pass_on {
    ($method:ident, $request:ident, $plugin:expr) => {
        // Boxed, so that the calls that we answer ourselves hold no room for all this.
        if let Some(plugin) = Box::pin($plugin).await? {
            let call = async |client: &mut plugin::Client, request| client.$method(request).await;
            return Box::pin(plugin.forward($request, call)).await;
        }
    };
}

#[tonic::async_trait]
impl ResourceProvider for Server {
    async fn handshake(
        &self,
        request: Request<rpc::ProviderHandshakeRequest>,
    ) -> Reply<rpc::ProviderHandshakeResponse> {
        self.engine.connect(&request.get_ref().engine_address);
        self.delegate.remember_handshake(request.into_inner());
        Ok(Response::new(rpc::ProviderHandshakeResponse {
            accept_secrets: true,
            accept_resources: self.takes_rich_values(),
            accept_outputs: self.takes_rich_values(),
            supports_autonaming_configuration: true,
            ..Default::default()
        }))
    }

    async fn attach(&self, request: Request<rpc::PluginAttach>) -> Reply<()> {
        self.engine.connect(&request.get_ref().address);
        Ok(Response::new(()))
    }

    async fn get_plugin_info(&self, _: Request<()>) -> Reply<rpc::PluginInfo> {
        let version = self.provider.version().into();
        Ok(Response::new(rpc::PluginInfo { version }))
    }

    async fn get_schema(
        &self,
        request: Request<rpc::GetSchemaRequest>,
    ) -> Reply<rpc::GetSchemaResponse> {
        pass_on!(get_schema, request, self.delegate_if_installed());
        let schema = self.provider.schema();
        Ok(Response::new(rpc::GetSchemaResponse { schema }))
    }

    async fn cancel(&self, _: Request<()>) -> Reply<()> {
        let own = async {
            if let Ok(run) = self.configured() {
                run.cancelled.cancel();
                let _ = tokio::time::timeout(CANCEL_TIME, run.package.close()).await;
            }
        };
        tokio::join!(own, self.delegate.cancel());
        Ok(Response::new(()))
    }

    async fn check_config(&self, request: Request<rpc::CheckRequest>) -> Reply<rpc::CheckResponse> {
        Ok(Response::new(
            config::check(self, request.into_inner()).await,
        ))
    }

    async fn diff_config(&self, request: Request<rpc::DiffRequest>) -> Reply<rpc::DiffResponse> {
        config::diff(self, request.into_inner())
            .await
            .map(Response::new)
    }

    async fn configure(
        &self,
        request: Request<rpc::ConfigureRequest>,
    ) -> Reply<rpc::ConfigureResponse> {
        config::configure(self, request.into_inner())
            .await
            .map(Response::new)
    }

    async fn check(&self, request: Request<rpc::CheckRequest>) -> Reply<rpc::CheckResponse> {
        pass_on!(
            check,
            request,
            self.delegate_for(token_of(&request.get_ref().urn), false)
        );
        resources::check(self, request.into_inner())
            .await
            .map(Response::new)
    }

    async fn diff(&self, request: Request<rpc::DiffRequest>) -> Reply<rpc::DiffResponse> {
        pass_on!(
            diff,
            request,
            self.delegate_for(token_of(&request.get_ref().urn), false)
        );
        resources::diff(self, request.into_inner())
            .await
            .map(Response::new)
    }

    async fn create(&self, request: Request<rpc::CreateRequest>) -> Reply<rpc::CreateResponse> {
        pass_on!(
            create,
            request,
            self.delegate_for(token_of(&request.get_ref().urn), !request.get_ref().preview)
        );
        resources::create(self, request.into_inner())
            .await
            .map(Response::new)
    }

    async fn read(&self, request: Request<rpc::ReadRequest>) -> Reply<rpc::ReadResponse> {
        pass_on!(
            read,
            request,
            self.delegate_for(token_of(&request.get_ref().urn), false)
        );
        resources::read(self, request.into_inner())
            .await
            .map(Response::new)
    }

    type ListStream = BoxStream<'static, Result<rpc::ListResponse, Status>>;

    async fn list(&self, request: Request<rpc::ListRequest>) -> Reply<Self::ListStream> {
        if let Some(plugin) = self.delegate_for(&request.get_ref().token, false).await? {
            let call = async |client: &mut plugin::Client, request| client.list(request).await;
            return Ok(plugin.forward(request, call).await?.map(StreamExt::boxed));
        }
        let page = listing::page(self, request.into_inner()).await?;
        Ok(Response::new(stream::iter(page).map(Ok).boxed()))
    }

    async fn update(&self, request: Request<rpc::UpdateRequest>) -> Reply<rpc::UpdateResponse> {
        pass_on!(
            update,
            request,
            self.delegate_for(token_of(&request.get_ref().urn), !request.get_ref().preview)
        );
        resources::update(self, request.into_inner())
            .await
            .map(Response::new)
    }

    async fn delete(&self, request: Request<rpc::DeleteRequest>) -> Reply<()> {
        pass_on!(
            delete,
            request,
            self.delegate_for(token_of(&request.get_ref().urn), true)
        );
        resources::delete(self, request.into_inner())
            .await
            .map(Response::new)
    }

    async fn invoke(&self, request: Request<rpc::InvokeRequest>) -> Reply<rpc::InvokeResponse> {
        pass_on!(
            invoke,
            request,
            self.delegate_for(&request.get_ref().tok, false)
        );
        resources::invoke(self, request.into_inner())
            .await
            .map(Response::new)
    }

    async fn construct(
        &self,
        request: Request<rpc::ConstructRequest>,
    ) -> Reply<rpc::ConstructResponse> {
        construct::construct(self, request.into_inner())
            .await
            .map(Response::new)
    }

    async fn call(&self, request: Request<rpc::CallRequest>) -> Reply<rpc::CallResponse> {
        pass_on!(
            call,
            request,
            self.delegate_for(&request.get_ref().tok, false)
        );
        Err(Status::unimplemented("this package has no methods"))
    }

    async fn parameterize(
        &self,
        _: Request<rpc::ParameterizeRequest>,
    ) -> Reply<rpc::ParameterizeResponse> {
        Err(Status::unimplemented("this package has no sub-packages"))
    }

    async fn get_mapping(
        &self,
        request: Request<rpc::GetMappingRequest>,
    ) -> Reply<rpc::GetMappingResponse> {
        pass_on!(get_mapping, request, self.delegate_if_installed());
        Ok(Response::new(Default::default()))
    }

    async fn get_mappings(
        &self,
        request: Request<rpc::GetMappingsRequest>,
    ) -> Reply<rpc::GetMappingsResponse> {
        pass_on!(get_mappings, request, self.delegate_if_installed());
        Ok(Response::new(Default::default()))
    }
}
