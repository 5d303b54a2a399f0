//! A component in a stack: the engine's side of Construct.

use pulumi_provider::Value;
use pulumi_provider::protobuf::{decode, encode};
use pulumi_provider::rpc;
use tokio::sync::mpsc;

use crate::monitor::{self, Registration};
use crate::{Cloud, Op, Program, Refusal, Resource, Run};

pub const COMPUTE_VM: &str = "gce:components/computeVm:ComputeVm";
pub const GPU_CLUSTER: &str = "gce:components/gpuCluster:GpuCluster";
pub const TPU_SLICE: &str = "gce:components/tpuSlice:TpuSlice";
pub const SLURM_TEMPLATE: &str = "gce:components/slurmInstanceTemplate:SlurmInstanceTemplate";

pub struct Component {
    pub cloud: Cloud,
    pub program: Program,
    /// The options of the call.
    pub options: rpc::ConstructRequest,
    /// In the order in which they were first registered.
    pub children: Vec<(String, Resource)>,
    /// What the last run registered, the component first, with the step that each child took.
    pub registered: Vec<(rpc::RegisterResourceRequest, Option<Op>)>,
    /// The most registrations that were ever waiting at once.
    pub most_at_once: usize,
    pub outputs: Value,
    pub log: String,
    /// `customTimeouts`, in seconds.
    pub timeout: f64,
    /// The suffix of the child in whose step Ctrl-C is pressed, once a fault rule has fired.
    pub cancels: Option<&'static str>,
}

impl Component {
    pub fn new(cloud: &Cloud, program: Program) -> Component {
        Component {
            cloud: cloud.clone(),
            program,
            options: rpc::ConstructRequest::default(),
            children: Vec::new(),
            registered: Vec::new(),
            most_at_once: 0,
            outputs: Value::default(),
            log: String::new(),
            timeout: 0.0,
            cancels: None,
        }
    }

    pub fn set(&mut self, path: &str, value: impl Into<Value>) -> &mut Component {
        self.program.inputs.set(path, value);
        self
    }

    pub fn child(&self, suffix: &str) -> &Resource {
        let found = self
            .children
            .iter()
            .find(|(name, _)| *name == format!("app-{suffix}"));
        &found.unwrap_or_else(|| panic!("no child {suffix}")).1
    }

    pub fn registration(&self, suffix: &str) -> &rpc::RegisterResourceRequest {
        let found = self
            .registered
            .iter()
            .find(|(it, _)| it.name == format!("app-{suffix}"));
        &found.unwrap_or_else(|| panic!("no child {suffix}")).0
    }

    pub fn inputs_of(&self, suffix: &str) -> Value {
        decode(self.registration(suffix).object.clone())
    }

    /// The children that the last run changed, or would: `Update app-vm`.
    pub fn steps(&self) -> Vec<String> {
        let changed = self
            .registered
            .iter()
            .filter(|(_, op)| op.is_some_and(|op| op != Op::Same));
        changed
            .map(|(it, op)| format!("{:?} {}", op.unwrap(), it.name))
            .collect()
    }

    pub async fn preview(&mut self) -> Result<(), Refusal> {
        self.construct(true).await
    }

    pub async fn up(&mut self) -> Result<(), Refusal> {
        self.construct(false).await?;
        let registered: Vec<String> = self
            .registered
            .iter()
            .map(|(it, _)| it.name.clone())
            .collect();
        self.delete_children(|name| !registered.contains(name))
            .await
    }

    pub async fn destroy(&mut self) -> Result<(), Refusal> {
        self.delete_children(|_| true).await
    }

    pub async fn assert_settled(&mut self) {
        for (name, child) in &mut self.children {
            assert_eq!(
                child.refresh().await.unwrap(),
                [""; 0],
                "{name} shows drift"
            );
        }
        self.preview().await.unwrap();
        assert_eq!(self.steps(), [""; 0]);
        assert!(!self.log.contains("differs"), "{}", self.log);
    }

    async fn delete_children(
        &mut self,
        is_doomed: impl Fn(&String) -> bool,
    ) -> Result<(), Refusal> {
        for (name, child) in self.children.iter_mut().rev() {
            match is_doomed(name) {
                true => child.destroy().await?,
                false if child.has_pending_delete() => {
                    child.in_run(Resource::delete_doomed).await?
                }
                false => {}
            }
        }
        self.children.retain(|(name, _)| !is_doomed(name));
        Ok(())
    }

    async fn construct(&mut self, dry_run: bool) -> Result<(), Refusal> {
        let mut run = Run::start(&self.cloud).await?;
        let (sender, mut registrations) = mpsc::unbounded_channel();
        let request = rpc::ConstructRequest {
            r#type: self.program.token.into(),
            name: "app".into(),
            inputs: Some(encode(&self.program.inputs)),
            monitor_endpoint: monitor::serve(sender).await,
            dry_run,
            ..self.options.clone()
        };
        self.registered.clear();
        self.log.clear();
        let serving = async {
            while let Some(registration) = registrations.recv().await {
                // The others that are ready arrive meanwhile.
                tokio::time::sleep(std::time::Duration::from_millis(50)).await;
                self.most_at_once = self.most_at_once.max(1 + registrations.len());
                self.register(registration, dry_run).await?;
            }
            Ok::<(), Refusal>(())
        };
        let response = tokio::select! {
            response = run.client.construct(request) => response?,
            Err(refusal) = serving => return Err(refusal),
        };
        self.outputs = decode(response.into_inner().state);
        self.log += &self.cloud.take_log();
        Ok(())
    }

    async fn register(
        &mut self,
        (request, reply): Registration,
        dry_run: bool,
    ) -> Result<(), Refusal> {
        let mut response = rpc::RegisterResourceResponse {
            urn: format!("urn:{}", request.name),
            ..Default::default()
        };
        let mut op = None;
        if request.custom {
            let program = Program {
                token: request.r#type.clone().leak(),
                inputs: decode(request.object.clone()),
            };
            if !self.children.iter().any(|(name, _)| *name == request.name) {
                let child = Resource::new(self.cloud.clone(), &request.name, program.clone());
                self.children.push((request.name.clone(), child));
            }
            let child = &mut self
                .children
                .iter_mut()
                .find(|(name, _)| *name == request.name)
                .unwrap()
                .1;
            (child.program, child.timeout, child.defers_deletes) = (program, self.timeout, true);
            if self
                .cancels
                .is_some_and(|suffix| request.name == format!("app-{suffix}"))
            {
                child.cancelled(Resource::up_in).await?;
            }
            self.log += &self.cloud.take_log();
            let step = if dry_run {
                child.preview().await?
            } else {
                child.up().await?
            };
            self.log += &step.log;
            let is_pending = dry_run && [Op::Create, Op::Replace].contains(&step.op);
            response.id = if is_pending {
                String::new()
            } else {
                child.id().into()
            };
            response.object = Some(encode(if dry_run {
                &step.outputs
            } else {
                &child.stored.state
            }));
            op = Some(step.op);
        }
        self.registered.push((request, op));
        reply.send(response).unwrap();
        Ok(())
    }
}
