//! The engine's resource monitor, which hands each registration to the test.

use pulumi_provider::rpc;
use rpc::resource_monitor_server::{ResourceMonitor, ResourceMonitorServer};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};

pub type Registration = (
    rpc::RegisterResourceRequest,
    oneshot::Sender<rpc::RegisterResourceResponse>,
);

struct Monitor(mpsc::UnboundedSender<Registration>);

/// Returns the address that it listens on.
pub async fn serve(registrations: mpsc::UnboundedSender<Registration>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let connections = TcpIncoming::from(listener).with_nodelay(Some(true));
    let service = ResourceMonitorServer::new(Monitor(registrations));
    tokio::spawn(tonic::transport::Server::builder().serve_with_incoming(service, connections));
    address
}

type Reply<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl ResourceMonitor for Monitor {
    async fn register_resource(
        &self,
        request: Request<rpc::RegisterResourceRequest>,
    ) -> Reply<rpc::RegisterResourceResponse> {
        let (reply, response) = oneshot::channel();
        let _ = self.0.send((request.into_inner(), reply));
        response
            .await
            .map(Response::new)
            .map_err(|_| Status::aborted("the run is over"))
    }

    async fn register_resource_outputs(
        &self,
        _: Request<rpc::RegisterResourceOutputsRequest>,
    ) -> Reply<()> {
        Ok(Response::new(()))
    }

    async fn supports_feature(
        &self,
        _: Request<rpc::SupportsFeatureRequest>,
    ) -> Reply<rpc::SupportsFeatureResponse> {
        Err(Status::unimplemented(""))
    }

    async fn invoke(
        &self,
        _: Request<rpc::ResourceInvokeRequest>,
    ) -> Reply<rpc::ResourceInvokeResponse> {
        Err(Status::unimplemented(""))
    }

    async fn get_deployment_info(&self, _: Request<()>) -> Reply<rpc::DeploymentInfo> {
        Err(Status::unimplemented(""))
    }

    async fn exists_resource(
        &self,
        _: Request<rpc::ExistsResourceRequest>,
    ) -> Reply<rpc::ExistsResourceResponse> {
        Err(Status::unimplemented(""))
    }

    async fn call(&self, _: Request<rpc::ResourceCallRequest>) -> Reply<rpc::CallResponse> {
        Err(Status::unimplemented(""))
    }

    async fn read_resource(
        &self,
        _: Request<rpc::ReadResourceRequest>,
    ) -> Reply<rpc::ReadResourceResponse> {
        Err(Status::unimplemented(""))
    }

    async fn register_stack_transform(&self, _: Request<rpc::Callback>) -> Reply<()> {
        Err(Status::unimplemented(""))
    }

    async fn register_stack_invoke_transform(&self, _: Request<rpc::Callback>) -> Reply<()> {
        Err(Status::unimplemented(""))
    }

    async fn register_resource_hook(
        &self,
        _: Request<rpc::RegisterResourceHookRequest>,
    ) -> Reply<()> {
        Err(Status::unimplemented(""))
    }

    async fn register_error_hook(&self, _: Request<rpc::RegisterErrorHookRequest>) -> Reply<()> {
        Err(Status::unimplemented(""))
    }

    async fn register_package(
        &self,
        _: Request<rpc::RegisterPackageRequest>,
    ) -> Reply<rpc::RegisterPackageResponse> {
        Err(Status::unimplemented(""))
    }

    async fn signal_and_wait_for_shutdown(&self, _: Request<()>) -> Reply<()> {
        Err(Status::unimplemented(""))
    }
}
