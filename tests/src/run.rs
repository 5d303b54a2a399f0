//! One run of Pulumi: a fresh provider, configured, behind a gRPC client.

use std::fmt;
use std::time::Duration;

use google_client::Environment;
use prost::Message;
use pulumi_provider::Value;
use pulumi_provider::protobuf::{decode, encode};
use pulumi_provider::rpc;
use rpc::resource_provider_client::ResourceProviderClient;
use tokio::net::TcpListener;
use tokio::task::AbortHandle;
use tonic::transport::Channel;

use crate::Cloud;

pub struct Run {
    pub client: ResourceProviderClient<Channel>,
    /// Each run has its own, as with the real engine.
    engine_address: String,
    servers: Vec<AbortHandle>,
}

/// What a create or an update gives the engine to record.
#[derive(Clone)]
pub struct Answer {
    pub id: String,
    pub state: Value,
    pub refreshes_first: bool,
}

/// An error from the provider, or its Check failures, one on each line.
pub struct Refusal {
    pub message: String,
    /// The id and state that the engine is to record all the same.
    pub partial: Option<Answer>,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<tonic::Status> for Refusal {
    fn from(status: tonic::Status) -> Refusal {
        let details = tonic_types::Status::decode(status.details())
            .unwrap()
            .details;
        let partial = details.first().map(|detail| {
            let failed = rpc::ErrorResourceInitFailed::decode(&detail.value[..]).unwrap();
            Answer {
                id: failed.id,
                state: decode(failed.properties),
                refreshes_first: failed.refresh_before_update,
            }
        });
        Refusal {
            message: status.message().into(),
            partial,
        }
    }
}

pub(crate) fn checked(response: rpc::CheckResponse) -> Result<Value, Refusal> {
    let reasons: Vec<&str> = response
        .failures
        .iter()
        .map(|failure| failure.reason.as_str())
        .collect();
    match reasons[..] {
        [] => Ok(decode(response.inputs)),
        _ => Err(Refusal {
            message: reasons.join("\n"),
            partial: None,
        }),
    }
}

impl Run {
    pub async fn unconfigured(cloud: &Cloud) -> Run {
        let (engine_address, engine) = cloud.log.serve().await;
        let mut run = Run::for_engine(cloud, engine_address).await;
        run.servers.push(engine);
        run
    }

    /// Another provider of the same run, such as an explicit one.
    pub async fn sibling(&self, cloud: &Cloud) -> Run {
        let run = Run::for_engine(cloud, self.engine_address.clone()).await;
        run.configured(cloud).await.unwrap()
    }

    async fn for_engine(cloud: &Cloud, engine_address: String) -> Run {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let environment = Environment(cloud.environment.borrow().clone());
        let provider = pulumi_gce::Gce::new(cloud.role.get(), environment, "/program".into());
        let server = tokio::spawn(pulumi_provider::server::serve(
            provider,
            listener,
            None,
            std::future::pending(),
        ));
        let mut client = ResourceProviderClient::connect(address).await.unwrap();
        let handshake = rpc::ProviderHandshakeRequest {
            engine_address: engine_address.clone(),
            ..Default::default()
        };
        client.handshake(handshake).await.unwrap();
        Run {
            client,
            engine_address,
            servers: vec![server.abort_handle()],
        }
    }

    /// Returns the provider's inputs as the engine would store them.
    pub async fn check_config(&self, config: &Value) -> Result<Value, Refusal> {
        let request = rpc::CheckRequest {
            news: Some(encode(config)),
            ..Default::default()
        };
        checked(
            self.client
                .clone()
                .check_config(request)
                .await?
                .into_inner(),
        )
    }

    pub async fn start(cloud: &Cloud) -> Result<Run, Refusal> {
        Run::unconfigured(cloud).await.configured(cloud).await
    }

    /// With a provider that is a process of its own.
    pub async fn attach(cloud: &Cloud, port: &str) -> Run {
        let client = ResourceProviderClient::connect(format!("http://127.0.0.1:{port}"))
            .await
            .unwrap();
        Run {
            client,
            engine_address: String::new(),
            servers: Vec::new(),
        }
        .configured(cloud)
        .await
        .unwrap()
    }

    async fn configured(self, cloud: &Cloud) -> Result<Run, Refusal> {
        let mut run = self;
        let config = cloud.config.borrow().clone();
        let request = rpc::ConfigureRequest {
            args: Some(encode(&run.check_config(&config).await?)),
            ..Default::default()
        };
        run.client.configure(request).await?;
        Ok(run)
    }

    /// Ends the run as the engine does, and lets Google finish what the provider asked for last.
    pub async fn close(&self, cloud: &Cloud) {
        self.cancel().await;
        tokio::time::sleep(cloud.operation_time.min(Duration::from_secs(60))).await;
    }

    pub async fn cancel(&self) {
        self.client.clone().cancel(()).await.unwrap();
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.servers.iter().for_each(AbortHandle::abort);
    }
}

/// Without the partial state, which would drown the message in a failed test's output.
impl fmt::Debug for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}
