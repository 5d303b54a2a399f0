//! The engine's side of logging.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use pulumi_provider::rpc;
use rpc::engine_server::{Engine, EngineServer};
use tokio::net::TcpListener;
use tokio::task::AbortHandle;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};

#[derive(Clone, Default)]
pub struct EngineLog {
    pub messages: Arc<Mutex<Vec<rpc::LogRequest>>>,
    pub is_outdated: Arc<AtomicBool>,
}

impl EngineLog {
    /// Returns the address that it listens on, and the way to stop it.
    pub async fn serve(&self) -> (String, AbortHandle) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let connections = TcpIncoming::from(listener).with_nodelay(Some(true));
        let server = tonic::transport::Server::builder();
        let serving = server.serve_with_incoming(EngineServer::new(self.clone()), connections);
        (address, tokio::spawn(serving).abort_handle())
    }
}

type Reply<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl Engine for EngineLog {
    async fn log(&self, request: Request<rpc::LogRequest>) -> Reply<()> {
        self.messages.lock().unwrap().push(request.into_inner());
        Ok(Response::new(()))
    }

    async fn get_root_resource(
        &self,
        _: Request<rpc::GetRootResourceRequest>,
    ) -> Reply<rpc::GetRootResourceResponse> {
        Err(Status::unimplemented(""))
    }

    async fn set_root_resource(
        &self,
        _: Request<rpc::SetRootResourceRequest>,
    ) -> Reply<rpc::SetRootResourceResponse> {
        Err(Status::unimplemented(""))
    }

    async fn start_debugging(&self, _: Request<rpc::StartDebuggingRequest>) -> Reply<()> {
        Err(Status::unimplemented(""))
    }

    async fn require_pulumi_version(
        &self,
        _: Request<rpc::RequirePulumiVersionRequest>,
    ) -> Reply<rpc::RequirePulumiVersionResponse> {
        match self.is_outdated.load(Relaxed) {
            true => Err(Status::unimplemented("")),
            false => Ok(Response::new(Default::default())),
        }
    }
}
