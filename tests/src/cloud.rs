//! An emulator, with the machine that a user runs Pulumi on.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use pulumi_gce::Role;
use pulumi_provider::Value;
use serde_json::{Value as Json, json};
use tempfile::TempDir;
use tokio::net::TcpListener;

use crate::engine_log::EngineLog;
use crate::{Program, Resource};

pub const PROJECT: &str = "test-project";
pub const REGION: &str = "us-central1";
pub const ZONE: &str = "us-central1-a";

const CERTIFICATE: &str = "emulator.pem";
/// With its certificate. One key serves all tests, as making it is slow.
static TLS: std::sync::LazyLock<(gce_emulator::Tls, Vec<u8>)> = std::sync::LazyLock::new(|| {
    let file = tempfile::NamedTempFile::new().unwrap();
    let tls = gce_emulator::Tls::writing_certificate_to(file.path()).unwrap();
    (tls, std::fs::read(file).unwrap())
});

/// A paused clock jumps to its next timer whenever the tasks wait for a socket. With this timer it
/// jumps in small steps, so that no timeout fires while a reply is on its way.
const CLOCK_STEP: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct Cloud(Rc<Parts>);

pub struct Parts {
    /// `host:port` of the emulator.
    pub host: String,
    pub home: TempDir,
    pub environment: RefCell<HashMap<String, String>>,
    pub config: RefCell<Value>,
    /// Which package the provider is.
    pub role: Cell<Role>,
    pub(crate) operation_time: Duration,
    clock_step: tokio::sync::watch::Sender<Duration>,
    pub(crate) log: EngineLog,
    http: reqwest::Client,
}

impl std::ops::Deref for Cloud {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl Cloud {
    pub async fn start() -> Cloud {
        // Keeping the journal in memory takes a fifth off the sweeps.
        let home = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new());
        Cloud::with_home(home.unwrap(), Duration::from_millis(300)).await
    }

    pub async fn with_operation_time(operation_time: Duration) -> Cloud {
        Cloud::with_home(TempDir::new().unwrap(), operation_time).await
    }

    async fn with_home(home: TempDir, operation_time: Duration) -> Cloud {
        let (clock_step, current_step) = tokio::sync::watch::channel(CLOCK_STEP);
        tokio::spawn(async move {
            loop {
                let step = *current_step.borrow();
                tokio::time::sleep(step).await;
            }
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = listener.local_addr().unwrap().to_string();
        std::fs::write(home.path().join(CERTIFICATE), &TLS.1).unwrap();
        let options = gce_emulator::Options {
            operation_time,
            discovery: Some(crate::root().join(".tools/discovery")),
            tls: Some(TLS.0.clone()),
            ..Default::default()
        };
        tokio::spawn(gce_emulator::serve(listener, options));

        let environment = [
            ("GCE_EMULATOR_HOST", host.clone()),
            ("PULUMI_HOME", home.path().display().to_string()),
            // Whatever a test forgets to point at its own servers ends at the emulator, which refuses it.
            ("GCE_METADATA_HOST", host.clone()),
            ("HTTPS_PROXY", format!("http://{host}")),
            ("HTTP_PROXY", format!("http://{host}")),
        ];
        #[allow(deprecated)]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Cloud(Rc::new(Parts {
            environment: RefCell::new(environment.map(|(name, value)| (name.into(), value)).into()),
            config: RefCell::new(json!({ "project": PROJECT }).into()),
            role: Cell::new(Role::Gce),
            log: EngineLog::default(),
            http: reqwest::Client::builder()
                .no_proxy()
                .tls_certs_only([])
                .build()
                .unwrap(),
            host,
            home,
            operation_time,
            clock_step,
        }))
    }

    /// A resource that the program declares and the stack does not hold yet.
    pub fn declare(&self, program: Program) -> Resource {
        Resource::new(self.clone(), "web", program)
    }

    pub async fn create(&self, program: Program) -> Resource {
        let mut resource = self.declare(program);
        resource.up().await.unwrap();
        self.forget_requests().await;
        resource
    }

    /// Longer steps let hours pass quickly.
    pub fn set_clock_step(&self, step: Duration) {
        self.clock_step.send_replace(step);
    }

    pub fn configure(&self, key: &str, value: impl Into<Value>) {
        self.config.borrow_mut().insert(key, value);
    }

    pub fn export(&self, name: &str, value: &str) {
        self.environment
            .borrow_mut()
            .insert(name.into(), value.into());
    }

    /// Makes the provider reach the emulator as it would Google: by HTTP/2 over TLS, and with a token.
    pub fn use_real_transport(&self) {
        self.environment.borrow_mut().remove("GCE_EMULATOR_HOST");
        self.export(
            "SSL_CERT_FILE",
            self.home.path().join(CERTIFICATE).to_str().unwrap(),
        );
        self.export("GOOGLE_OAUTH_ACCESS_TOKEN", "dummy");
        for (api, path) in [("COMPUTE", "compute/beta"), ("TPU_V2", "v2alpha1")] {
            self.export(
                &format!("GOOGLE_{api}_CUSTOM_ENDPOINT"),
                &format!("https://{}/{path}/", self.host),
            );
        }
    }

    /// Makes the emulator give the other answer to these assumptions, and to no others.
    pub async fn contradict(&self, names: &[&str]) {
        self.control("PUT", "assumptions", json!({ "contradicted": names }))
            .await;
    }

    /// The switches under `key`: `all`, those `contradicted`, or those `used` since the requests were forgotten.
    pub async fn switches(&self, key: &str) -> Vec<String> {
        serde_json::from_value(self.control("GET", "assumptions", Json::Null).await[key].take())
            .unwrap()
    }

    /// Without a region, the limit is the whole project's.
    pub async fn set_quota(&self, region: Option<&str>, metric: &str, limit: u32) {
        self.control(
            "POST",
            "quotas",
            json!({ "project": PROJECT, "region": region, "metric": metric, "limit": limit }),
        )
        .await;
    }

    /// Says how many VMs the load on a managed group calls for.
    pub async fn set_load(&self, group: &str, size: u32) {
        self.control("POST", "load", json!({ "name": group, "size": size }))
            .await;
    }

    /// Lifts the limits on how often a disk may be changed or restored, as if hours had passed.
    pub async fn forget_limits(&self) {
        self.control("DELETE", "limits", Json::Null).await;
    }

    /// Makes the engine one that cannot be asked for its version.
    pub fn use_outdated_cli(&self) {
        self.log
            .is_outdated
            .store(true, std::sync::atomic::Ordering::Relaxed);
    }

    pub fn journal(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.home.path().join("gce"))
            .into_iter()
            .flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    /// The next run is on a machine that has kept nothing.
    pub fn change_machine(&self) {
        for entry in self.journal() {
            std::fs::remove_file(entry).unwrap();
        }
    }

    /// Lets the operations end, and Google forget them.
    pub async fn forget_operations(&self) {
        tokio::time::sleep(self.operation_time * 2).await;
        let contradicted = self.switches("contradicted").await;
        self.contradict(&[]).await;
        let compute = self.get("aggregated/operations").await;
        let scopes = compute["items"].as_object().unwrap().values();
        let tpu = self.get("locations/-/operations").await;
        for operation in scopes
            .chain([&tpu])
            .filter_map(|scope| scope["operations"].as_array())
            .flatten()
        {
            let link = operation["selfLink"]
                .as_str()
                .or(operation["name"].as_str());
            let (status, reply) = self
                .send("DELETE", &Cloud::api_path(link.unwrap()), &Json::Null)
                .await;
            assert_eq!(status, 200, "{reply}");
        }
        self.contradict(&Vec::from_iter(contradicted.iter().map(String::as_str)))
            .await;
    }

    /// What the provider has logged since the last call of this, one message on each line.
    pub fn take_log(&self) -> String {
        let messages = std::mem::take(&mut *self.log.messages.lock().unwrap());
        messages
            .iter()
            .map(|entry| format!("{}\n", entry.message))
            .collect()
    }

    /// The status lines among what [`Cloud::take_log`] would give.
    pub fn statuses(&self) -> Vec<String> {
        let messages = self.log.messages.lock().unwrap();
        messages
            .iter()
            .filter(|it| it.ephemeral)
            .map(|it| it.message.clone())
            .collect()
    }

    async fn send(&self, method: &str, path: &str, body: &Json) -> (u16, Json) {
        let mut request = self.http.request(
            method.parse().unwrap(),
            format!("http://{}/{path}", self.host),
        );
        if !body.is_null() {
            request = request.json(body);
        }
        let response = request.send().await.unwrap();
        (
            response.status().as_u16(),
            response.json().await.unwrap_or_default(),
        )
    }

    /// Calls the emulator's control routes.
    pub async fn control(&self, method: &str, route: &str, body: Json) -> Json {
        let (status, reply) = self.send(method, &format!("emulator/{route}"), &body).await;
        assert!(status < 300, "{method} {route}: {reply}");
        reply
    }

    pub async fn fault(&self, rule: Json) {
        self.control("POST", "faults", rule).await;
    }

    pub async fn clear_faults(&self) {
        self.control("DELETE", "faults", Json::Null).await;
    }

    pub async fn preempt(&self, id: &str) {
        self.control("POST", "preempt", json!({ "name": id })).await;
    }

    /// Makes every create or start in the zone fail for lack of capacity.
    pub async fn exhaust(&self, zone: &str) {
        self.fault(json!({ "kind": "stockout", "zone": zone, "count": 1000 }))
            .await;
    }

    /// Whether the rule that was added last has fired.
    pub async fn has_fault_fired(&self) -> bool {
        let rules = self.control("GET", "faults", Json::Null).await;
        rules["faults"]
            .as_array()
            .unwrap()
            .last()
            .is_some_and(|rule| rule["fired"] != 0)
    }

    pub async fn requests(&self) -> Vec<Json> {
        let log = self.control("GET", "requests", Json::Null).await;
        log["requests"].as_array().unwrap().clone()
    }

    pub async fn forget_requests(&self) {
        self.control("DELETE", "requests", Json::Null).await;
    }

    /// The requests for one method, such as `instances.stop`.
    pub async fn requests_for(&self, method: &str) -> Vec<Json> {
        let mut requests = self.requests().await;
        requests.retain(|request| short_method(request) == method);
        requests
    }

    pub async fn write_requests(&self) -> Vec<Json> {
        let mut requests = self.requests().await;
        requests.retain(|request| is_write(&short_method(request)) && !is_dry_run(request));
        requests
    }

    /// Sends a request from the log again, and lets its operation end.
    pub async fn replay(&self, request: &Json) {
        let verb = match short_method(request).split_once('.').unwrap().1 {
            "delete" => "DELETE",
            "patch" => "PATCH",
            _ => "POST",
        };
        let mut url = reqwest::Url::parse("http://emulator").unwrap();
        for (name, value) in request["query"].as_object().unwrap() {
            url.query_pairs_mut()
                .append_pair(name, value.as_str().unwrap());
        }
        let path = format!(
            "{}?{}",
            &request["path"].as_str().unwrap()[1..],
            url.query().unwrap_or("")
        );
        let (status, reply) = self.send(verb, &path, &request["body"]).await;
        assert_eq!(status, 200, "{verb} {path}: {reply}");
        tokio::time::sleep(Duration::from_secs(3)).await;
    }

    /// The methods of the requests that change something, such as `instances.stop`. Those that only put on or
    /// take off one of the provider's marks are left out.
    pub async fn writes(&self) -> Vec<String> {
        let requests = self.write_requests().await;
        let marking = crate::marks::positions(&requests);
        let others = requests
            .iter()
            .enumerate()
            .filter(|(at, _)| !marking.contains(at));
        others.map(|(_, request)| short_method(request)).collect()
    }

    /// A link may be a URL, a path from `projects/` on, or a path inside the test project.
    fn api_path(link: &str) -> String {
        let path = match link.find("projects/") {
            Some(at) => link[at..].to_owned(),
            None => format!("projects/{PROJECT}/{link}"),
        };
        let api = if path.contains("/locations/") {
            "v2alpha1"
        } else if path.contains("/serviceAccounts") {
            "v1"
        } else {
            "compute/beta"
        };
        format!("{api}/{path}")
    }

    /// What the emulator holds at `link`, or null.
    pub async fn get(&self, link: &str) -> Json {
        self.get_raw(&Cloud::api_path(link)).await
    }

    pub async fn project_number(&self) -> String {
        let project = self.get_raw(&format!("v3/projects/{PROJECT}")).await;
        project["name"].as_str().unwrap().replace("projects/", "")
    }

    /// `path` begins with the API's version.
    pub async fn get_raw(&self, path: &str) -> Json {
        match self.send("GET", path, &Json::Null).await {
            (200, resource) => resource,
            (404, _) => Json::Null,
            (_, error) => panic!("GET {path}: {error}"),
        }
    }

    /// For a method that has no operation.
    pub async fn post_raw(&self, path: &str, body: Json) -> Json {
        let (status, reply) = self.send("POST", path, &body).await;
        assert_eq!(status, 200, "POST {path}: {reply}");
        reply
    }

    /// The names in a collection.
    pub async fn names(&self, collection: &str) -> Vec<String> {
        let list = self.get(collection).await;
        let entries = list["items"]
            .as_array()
            .or(list["nodes"].as_array())
            .or(list["queuedResources"].as_array())
            .into_iter()
            .flatten();
        entries
            .map(|entry| {
                entry["name"]
                    .as_str()
                    .unwrap()
                    .rsplit('/')
                    .next()
                    .unwrap()
                    .into()
            })
            .collect()
    }

    /// The links of the VMs in an instance group.
    pub async fn members(&self, group: &str) -> Vec<Json> {
        let members = self.listed_by(group, "listInstances").await;
        members
            .iter()
            .map(|member| member["instance"].clone())
            .collect()
    }

    /// The items of a list that takes a POST.
    pub async fn listed_by(&self, link: &str, method: &str) -> Vec<Json> {
        let path = format!("{}/{method}", Cloud::api_path(link));
        let (status, page) = self.send("POST", &path, &json!({})).await;
        assert_eq!(status, 200, "{page}");
        page["items"].as_array().cloned().unwrap_or_default()
    }

    /// Changes something as another tool would, and waits for the end.
    pub async fn by_hand(&self, method: &str, link: &str, body: Json) {
        let (status, mut operation) = self.send(method, &Cloud::api_path(link), &body).await;
        assert_eq!(status, 200, "{method} {link}: {operation}");
        // An IAM write answers with the policy or the account, and has no operation.
        while operation["status"] != "DONE"
            && operation["done"] != true
            && operation["etag"].is_null()
            && operation["email"].is_null()
        {
            operation = match operation["selfLink"].as_str() {
                Some(link) => {
                    self.send(
                        "POST",
                        &format!("{}/wait", Cloud::api_path(link)),
                        &Json::Null,
                    )
                    .await
                    .1
                }
                None => {
                    tokio::time::sleep(Duration::from_millis(200)).await;
                    self.get(operation["name"].as_str().unwrap()).await
                }
            };
        }
        assert!(operation["error"].is_null(), "{method} {link}: {operation}");
        self.forget_requests().await;
    }

    pub async fn add(&self, collection: &str, body: Json) {
        self.by_hand("POST", collection, body).await;
    }

    pub async fn add_disk(&self, name: &str, settings: Json) {
        let mut body = json!({ "name": name, "sizeGb": "20" });
        body.as_object_mut()
            .unwrap()
            .extend(settings.as_object().unwrap().clone());
        self.add(&format!("zones/{ZONE}/disks"), body).await;
    }

    /// A subnetwork in a network of its own, both called `name`.
    pub async fn add_subnetwork(&self, name: &str, range: &str, settings: Json) {
        let network =
            json!({ "name": name, "autoCreateSubnetworks": false, "enableUlaInternalIpv6": true });
        self.add("global/networks", network).await;
        let mut body = json!({ "name": name, "ipCidrRange": range, "network": format!("global/networks/{name}") });
        body.as_object_mut()
            .unwrap()
            .extend(settings.as_object().unwrap().clone());
        self.add(&format!("regions/{REGION}/subnetworks"), body)
            .await;
    }

    /// Reserves an address, and returns it.
    pub async fn add_address(&self, body: Json) -> String {
        let collection = format!("regions/{REGION}/addresses");
        self.add(&collection, body.clone()).await;
        let address = self
            .get(&format!("{collection}/{}", body["name"].as_str().unwrap()))
            .await;
        address["address"].as_str().unwrap().into()
    }
}

/// `instances.stop` for `compute.instances.stop`.
pub(crate) fn short_method(request: &Json) -> String {
    let parts: Vec<&str> = request["method"]
        .as_str()
        .unwrap_or("")
        .split('.')
        .collect();
    parts[parts.len().saturating_sub(2)..].join(".")
}

/// A request with no method is one that the proxy settings kept from leaving the machine.
pub(crate) fn is_write(method: &str) -> bool {
    let reads = [
        ".get",
        ".list",
        ".aggregatedList",
        ".wait",
        ".testIamPermissions",
    ];
    !method.is_empty() && !reads.iter().any(|verb| method.contains(verb))
}

pub(crate) fn is_dry_run(request: &Json) -> bool {
    request["query"]["mostDisruptiveAllowedAction"] == "NO_EFFECT"
}
