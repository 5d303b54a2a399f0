//! Every served method, with well-typed nonsense: no panic, and no response outside the documents.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::cloud::{Cloud, DEBIAN, OPERATION_SECONDS, boot_disk, pass, vm};

const ROUNDS: u64 = 10;
const APIS: [(&str, &str); 6] = [
    ("/compute/beta/", "compute.beta"),
    ("/compute/v1/", "compute.v1"),
    ("/v2alpha1/", "tpu.v2alpha1"),
    ("/v2/", "tpu.v2"),
    ("/v1/", "iam.v1"),
    ("/v3/", "cloudresourcemanager.v3"),
];
/// Separated by spaces. The first is the empty string.
const TEXTS: &str = " x nic0 persistent-disk-0 default / projects projects/ é/é a.b _ /0 /32 \
    /128 :: 0.0.0.0/0 10.128.0.9 10.128.1.0/24 02:00 global/networks/x \
    zones/us-central1-a/disks/x regions/us-central1/subnetworks/x \
    zones/us-central1-a/instances/x global/snapshots/x regions/us-central1/resourcePolicies/x \
    zones/us-central1-a/machineTypes/n1-standard-1";
const NUMBERS: [i64; 7] = [0, 1, 2, 96, -1, i32::MAX as i64, i64::MAX];

/// A valid resource named `x` of each kind, in an order in which they can be made.
fn resources() -> Vec<(&'static str, Value)> {
    let node = json!({"acceleratorType": "v2-8", "runtimeVersion": "tpu-vm-base"});
    let spec = json!({"parent": "projects/p/locations/us-central1-a", "nodeId": "q", "node": node});
    let properties =
        json!({"machineType": "e2-small", "disks": [boot_disk()], "networkInterfaces": [{}]});
    let machines = json!({"count": 1, "instanceProperties": {"machineType": "e2-small"}});
    let schedule = json!({"schedule": {"dailySchedule": {"daysInCycle": 1, "startTime": "02:00"}}});
    let zones = ["zones/us-central1-a", "zones/us-central1-b"];
    vec![
        (
            "global/networks",
            json!({"name": "x", "autoCreateSubnetworks": false}),
        ),
        (
            "region/subnetworks",
            json!({"name": "x", "network": "global/networks/x", "ipCidrRange": "10.0.0.0/24"}),
        ),
        (
            "global/firewalls",
            json!({"name": "x", "allowed": [{"IPProtocol": "all"}]}),
        ),
        ("region/addresses", json!({"name": "x"})),
        ("global/addresses", json!({"name": "x"})),
        ("instances", vm(json!({"name": "x"}))),
        ("region/disks", json!({"name": "x", "replicaZones": zones})),
        (
            "global/images",
            json!({"name": "x", "family": "x", "sourceImage": DEBIAN}),
        ),
        (
            "global/snapshots",
            json!({"name": "x", "sourceDisk": "zones/us-central1-a/disks/x"}),
        ),
        (
            "global/instanceTemplates",
            json!({"name": "x", "properties": properties}),
        ),
        ("instanceGroups", json!({"name": "x"})),
        (
            "reservations",
            json!({"name": "x", "specificReservation": machines}),
        ),
        (
            "region/resourcePolicies",
            json!({"name": "x", "snapshotSchedulePolicy": schedule}),
        ),
        ("tpu/nodes?nodeId=x", node),
        (
            "tpu/queuedResources?queuedResourceId=x",
            json!({"tpu": {"nodeSpec": [spec]}}),
        ),
    ]
}

struct Fuzzer {
    random: Rng,
    types: Value,
}

impl Fuzzer {
    fn value(&mut self, kind: &str) -> Value {
        let kind = kind.trim_start_matches(['=', '!']);
        let mut pick = |choices: &str, separator| {
            let choices: Vec<_> = choices.split(separator).collect();
            json!(self.random.choice(choices))
        };
        match kind.split_at(1) {
            ("|", values) => pick(values, '|'),
            ("[", item) => json!([self.value(&item[..item.len() - 1])]),
            ("{", entry) => json!({"key": self.value(&entry[..entry.len() - 1])}),
            _ if kind == "boolean" => self.random.bool().into(),
            _ if kind.contains("int") && kind.len() <= 6 => self.random.choice(NUMBERS).into(),
            _ if kind == "google-duration" => pick("0s 60s 1e18s", ' '),
            _ if kind.starts_with(char::is_uppercase) => {
                let mut message = json!({});
                (0..2).for_each(|_| self.mutate(kind, &mut message));
                message
            }
            _ => pick(TEXTS, ' '),
        }
    }

    /// Sets one field, often deep inside what is already there.
    fn mutate(&mut self, kind: &str, value: &mut Value) {
        let kind = kind.trim_matches(['=', '[', ']']);
        let Some(fields) = self.types[kind].as_object().cloned() else {
            return;
        };
        let nested = fields
            .iter()
            .filter(|(name, _)| value[name].is_object() || value[name][0].is_object());
        let nested = self.random.choice(nested.collect::<Vec<_>>());
        if let Some((name, kind)) = nested.filter(|_| self.random.bool()) {
            let inner = if value[name].is_array() {
                &mut value[name][0]
            } else {
                &mut value[name]
            };
            self.mutate(kind.as_str().unwrap(), inner);
        } else if let Some((name, kind)) = self.random.choice(&fields) {
            value[name] = self.value(kind.as_str().unwrap());
        }
    }

    fn query(&mut self, method: &Value, new_name: &str) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        for (name, kind) in method["query"].as_object().unwrap() {
            let kind = kind.as_str().unwrap();
            if ["nodeId", "queuedResourceId"].contains(&name.as_str()) {
                query.append_pair(name, new_name);
            } else if name == "networkInterface" {
                query.append_pair(name, "nic0");
            } else if kind.starts_with('!') || self.random.u8(..4) == 0 {
                query.append_pair(name, self.value(kind).to_string().trim_matches('"'));
            }
        }
        query.finish()
    }
}

fn fill_path(template: &str) -> String {
    let fill = |segment: &str| match segment.split_once('}') {
        Some(("{project" | "{projectsId", _)) => "p".to_owned(),
        Some(("{zone" | "{locationsId", _)) => "us-central1-a".to_owned(),
        Some(("{region", _)) => "us-central1".to_owned(),
        Some((_, verb)) => format!("x{verb}"),
        None => segment.to_owned(),
    };
    template.split('/').map(fill).collect::<Vec<_>>().join("/")
}

#[tokio::test(start_paused = true)]
async fn no_method_panics_or_breaks_the_documents() {
    let seed = std::env::var("FUZZ_SEED").map_or(0, |seed| seed.parse().unwrap());
    for (prefix, name) in APIS {
        let file = format!("{}/surface/{name}.json", env!("CARGO_MANIFEST_DIR"));
        let mut surface: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        let mut fuzzer = Fuzzer {
            random: Rng::with_seed(seed),
            types: surface["types"].take(),
        };
        let cloud = Cloud::start().await;
        for (collection, body) in resources() {
            cloud.does(&format!("POST {collection}"), body).await;
        }
        let mut methods: Vec<_> = surface["methods"].as_object().unwrap().values().collect();
        fuzzer.random.shuffle(&mut methods);
        methods.sort_by_key(|method| method["verb"] == "DELETE");
        for (method, round) in methods
            .iter()
            .flat_map(|it| (0..ROUNDS).map(move |round| (it, round)))
        {
            let path = format!("{prefix}{}", fill_path(method["path"].as_str().unwrap()));
            let new_name = format!("new-{round}");
            let mut body = starting_body(&cloud, method, &path, &new_name).await;
            fuzzer.mutate(method["request"].as_str().unwrap_or_default(), &mut body);
            let request = format!(
                "{} {path}?{}",
                method["verb"].as_str().unwrap(),
                fuzzer.query(method, &new_name)
            );
            let answer = cloud.raw(&request, body.to_string()).await;
            assert!(
                answer.as_ref().is_ok_and(|it| it.status() != 500),
                "{request} {body}: {answer:?}"
            );
            pass(OPERATION_SECONDS).await;
        }
    }
}

/// A body that gets past the first checks: a valid new resource, or else the present one.
async fn starting_body(cloud: &Cloud, method: &Value, path: &str, new_name: &str) -> Value {
    let collection = |path: &str| {
        path.split('?')
            .next()
            .unwrap()
            .rsplit('/')
            .next()
            .unwrap()
            .to_owned()
    };
    let mut known = resources().into_iter();
    match known.find(|(at, _)| collection(at) == collection(path)) {
        Some((_, mut body)) if method["verb"] == "POST" => {
            body["name"] = new_name.into();
            body
        }
        _ if method["request"].is_string() && path.ends_with("/x") => {
            cloud.send(&format!("GET {path}"), Value::Null).await.1
        }
        _ => json!({}),
    }
}
