//! The gRPC server that the engine talks to.

mod config;
mod construct;
mod resources;

use std::sync::{Arc, RwLock};

use pulumi_gestalt_proto::pulumi::pulumirpc as rpc;
use rpc::resource_provider_server::{ResourceProvider, ResourceProviderServer};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};

use crate::check::Failures;
use crate::engine::Engine;
use crate::provider::{Package, Provider};
use crate::secrets::Secrets;

/// The engine's own limit; tonic's is 4 MiB.
const MAX_MESSAGE_BYTES: usize = 400 << 20;

pub async fn serve(
    provider: impl Provider,
    listener: TcpListener,
    engine_address: Option<&str>,
) -> anyhow::Result<()> {
    let server = Server {
        provider: Box::new(provider),
        configured: RwLock::default(),
        engine: Engine::default(),
    };
    if let Some(address) = engine_address {
        server.engine.connect(address);
    }
    let service = ResourceProviderServer::new(server).max_decoding_message_size(MAX_MESSAGE_BYTES);
    let connections = TcpIncoming::from(listener).with_nodelay(Some(true));
    Ok(tonic::transport::Server::builder()
        .serve_with_incoming(service, connections)
        .await?)
}

struct Server {
    provider: Box<dyn Provider>,
    configured: RwLock<Option<Arc<Configured>>>,
    engine: Engine,
}

/// One run. A provider that is attached for debugging serves several.
struct Configured {
    package: Arc<dyn Package>,
    /// What the program's SDK asked for. A child that asked for anything else would get another default provider.
    plugin: Plugin,
    secrets: Secrets,
    cancelled: CancellationToken,
}

struct Plugin {
    version: String,
    download_url: String,
}

impl Server {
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

#[tonic::async_trait]
impl ResourceProvider for Server {
    async fn handshake(
        &self,
        request: Request<rpc::ProviderHandshakeRequest>,
    ) -> Reply<rpc::ProviderHandshakeResponse> {
        self.engine.connect(&request.get_ref().engine_address);
        Ok(Response::new(rpc::ProviderHandshakeResponse {
            accept_secrets: true,
            accept_resources: true,
            accept_outputs: true,
            supports_autonaming_configuration: true,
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

    async fn get_schema(&self, _: Request<rpc::GetSchemaRequest>) -> Reply<rpc::GetSchemaResponse> {
        let schema = self.provider.schema();
        Ok(Response::new(rpc::GetSchemaResponse { schema }))
    }

    async fn cancel(&self, _: Request<()>) -> Reply<()> {
        if let Ok(run) = self.configured() {
            run.cancelled.cancel();
        }
        Ok(Response::new(()))
    }

    async fn check_config(&self, request: Request<rpc::CheckRequest>) -> Reply<rpc::CheckResponse> {
        Ok(Response::new(
            config::check(self, request.into_inner()).await,
        ))
    }

    async fn diff_config(&self, request: Request<rpc::DiffRequest>) -> Reply<rpc::DiffResponse> {
        Ok(Response::new(config::diff(request.into_inner())))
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
        resources::check(self, request.into_inner())
            .await
            .map(Response::new)
    }

    async fn diff(&self, request: Request<rpc::DiffRequest>) -> Reply<rpc::DiffResponse> {
        resources::diff(self, request.into_inner())
            .await
            .map(Response::new)
    }

    async fn create(&self, request: Request<rpc::CreateRequest>) -> Reply<rpc::CreateResponse> {
        resources::create(self, request.into_inner())
            .await
            .map(Response::new)
    }

    async fn read(&self, request: Request<rpc::ReadRequest>) -> Reply<rpc::ReadResponse> {
        resources::read(self, request.into_inner())
            .await
            .map(Response::new)
    }

    async fn update(&self, request: Request<rpc::UpdateRequest>) -> Reply<rpc::UpdateResponse> {
        resources::update(self, request.into_inner())
            .await
            .map(Response::new)
    }

    async fn delete(&self, request: Request<rpc::DeleteRequest>) -> Reply<()> {
        resources::delete(self, request.into_inner())
            .await
            .map(Response::new)
    }

    async fn invoke(&self, request: Request<rpc::InvokeRequest>) -> Reply<rpc::InvokeResponse> {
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

    async fn call(&self, _: Request<rpc::CallRequest>) -> Reply<rpc::CallResponse> {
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
        _: Request<rpc::GetMappingRequest>,
    ) -> Reply<rpc::GetMappingResponse> {
        Ok(Response::new(Default::default()))
    }

    async fn get_mappings(
        &self,
        _: Request<rpc::GetMappingsRequest>,
    ) -> Reply<rpc::GetMappingsResponse> {
        Ok(Response::new(Default::default()))
    }
}
