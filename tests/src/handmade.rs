//! A project with every kind that discovery finds, made by plain calls to the API, as gcloud or the console would.

use serde_json::{Value as Json, json};

use crate::{Cloud, PROJECT};

const ZONE: &str = "zones/us-central1-a";
const REGION: &str = "regions/us-central1";
const SUBNETWORK: &str = "regions/us-central1/subnetworks/office";
const ACCOUNT: &str = "builder@test-project.iam.gserviceaccount.com";

/// The body of a VM's insert, with `changes` laid over it.
pub fn plain_vm(name: &str, changes: Json) -> Json {
    let mut body = json!({
        "name": name,
        "machineType": format!("{ZONE}/machineTypes/e2-small"),
        "disks": [boot_disk()],
        "networkInterfaces": [{ "network": "global/networks/default" }],
    });
    let changes = changes.as_object().unwrap().clone();
    body.as_object_mut().unwrap().extend(changes);
    body
}

fn boot_disk() -> Json {
    json!({ "boot": true, "autoDelete": true, "initializeParams": { "sourceImage": "projects/debian-cloud/global/images/family/debian-12" } })
}

fn policy(role: &str, member: &str) -> Json {
    json!({ "policy": { "bindings": [{ "role": role, "members": [member] }] } })
}

impl Cloud {
    pub async fn make_everything_by_hand(&self) {
        self.make_accounts().await;
        self.make_networking().await;
        self.make_storage().await;
        self.make_machines().await;
        for scope in [ZONE, REGION] {
            self.make_groups(scope).await;
        }
        self.make_balancers().await;
        self.forget_requests().await;
    }

    async fn make_accounts(&self) {
        let project = format!("v1/projects/{PROJECT}");
        let account = format!("{project}/serviceAccounts/{ACCOUNT}");
        self.post_raw(
            &format!("{project}/serviceAccounts"),
            json!({ "accountId": "builder" }),
        )
        .await;
        self.post_raw(&format!("{account}/keys"), json!({})).await;
        self.post_raw(
            &format!("{account}:setIamPolicy"),
            policy("roles/iam.serviceAccountUser", "user:ada@example.com"),
        )
        .await;
        self.post_raw(
            &format!("{project}:setIamPolicy"),
            policy(
                "roles/logging.logWriter",
                &format!("serviceAccount:{ACCOUNT}"),
            ),
        )
        .await;
        self.post_raw(
            &format!("{project}/services/storage.googleapis.com:enable"),
            json!({}),
        )
        .await;
        let fingerprint = self.get(&format!("projects/{PROJECT}")).await["commonInstanceMetadata"]
            ["fingerprint"]
            .take();
        let metadata = json!({ "fingerprint": fingerprint, "items": [{ "key": "enable-oslogin", "value": "TRUE" }] });
        self.add(
            &format!("projects/{PROJECT}/setCommonInstanceMetadata"),
            metadata,
        )
        .await;
    }

    async fn make_networking(&self) {
        let network = "global/networks/office";
        self.add_subnetwork("office", "10.9.0.0/20", json!({}))
            .await;
        let rule = json!({ "name": "ssh", "network": network, "sourceRanges": ["192.0.2.0/24"], "allowed": [{ "IPProtocol": "tcp", "ports": ["22"] }] });
        self.add("global/firewalls", rule).await;
        let route = json!({ "name": "out", "network": network, "destRange": "198.51.100.0/24", "nextHopGateway": "global/gateways/default-internet-gateway" });
        self.add("global/routes", route).await;
        let nat = json!({ "name": "all", "natIpAllocateOption": "AUTO_ONLY", "sourceSubnetworkIpRangesToNat": "ALL_SUBNETWORKS_ALL_IP_RANGES" });
        self.add(
            &format!("{REGION}/routers"),
            json!({ "name": "egress", "network": network, "nats": [nat] }),
        )
        .await;
    }

    async fn make_storage(&self) {
        let schedule =
            json!({ "schedule": { "dailySchedule": { "daysInCycle": 1, "startTime": "03:00" } } });
        self.add(
            &format!("{REGION}/resourcePolicies"),
            json!({ "name": "daily", "snapshotSchedulePolicy": schedule }),
        )
        .await;
        let daily = json!([format!("{REGION}/resourcePolicies/daily")]);
        self.add_disk("data", json!({ "resourcePolicies": daily }))
            .await;
        self.add_disk("golden", json!({})).await;
        let mirrored = json!({ "name": "mirrored", "sizeGb": "200", "replicaZones": [ZONE, "zones/us-central1-b"], "resourcePolicies": daily });
        self.add(&format!("{REGION}/disks"), mirrored).await;
        self.add(
            "global/images",
            json!({ "name": "base", "sourceDisk": format!("{ZONE}/disks/golden") }),
        )
        .await;
        self.add(
            &format!("{ZONE}/disks/golden/createSnapshot"),
            json!({ "name": "before" }),
        )
        .await;
    }

    async fn make_machines(&self) {
        let address = self.add_address(json!({ "name": "front" })).await;
        let settings = json!({
            "labels": { "team": "web" },
            "metadata": { "items": [{ "key": "startup-script", "value": "echo \"${HOME}\"" }] },
            "disks": [boot_disk(), { "source": format!("{ZONE}/disks/data") }],
            "networkInterfaces": [{ "subnetwork": SUBNETWORK, "accessConfigs": [{ "natIP": address }] }],
            "serviceAccounts": [{ "email": ACCOUNT, "scopes": ["https://www.googleapis.com/auth/cloud-platform"] }],
        });
        let vm = format!("{ZONE}/instances/web-1");
        self.add(&format!("{ZONE}/instances"), plain_vm("web-1", settings))
            .await;
        self.add(
            &format!("{vm}/setIamPolicy"),
            policy("roles/compute.osLogin", "user:ada@example.com"),
        )
        .await;
        let id = self.get(&vm).await["id"].take();
        let parent = format!(
            "//compute.googleapis.com/projects/{}/{ZONE}/instances/{}",
            self.project_number().await,
            id.as_str().unwrap()
        );
        self.post_raw(
            "v3/tagBindings",
            json!({ "parent": parent, "tagValue": "tagValues/123" }),
        )
        .await;
        self.add(
            &format!("{ZONE}/instanceGroups"),
            json!({ "name": "pets", "network": "global/networks/office" }),
        )
        .await;
        self.add(
            &format!("{ZONE}/instanceGroups/pets/addInstances"),
            json!({ "instances": [{ "instance": vm }] }),
        )
        .await;
        let shape =
            json!({ "count": "1", "instanceProperties": { "machineType": "n2-standard-2" } });
        self.add(
            &format!("{ZONE}/reservations"),
            json!({ "name": "spare", "specificReservation": shape }),
        )
        .await;

        let location = format!("projects/{PROJECT}/locations/us-central1-c");
        let node = json!({ "acceleratorType": "v2-8", "runtimeVersion": "tpu-ubuntu2204-base" });
        self.add(&format!("{location}/nodes?nodeId=alone"), node.clone())
            .await;
        let queued = json!({ "tpu": { "nodeSpec": [{ "parent": location, "nodeId": "of-queue", "node": node }] } });
        self.add(
            &format!("{location}/queuedResources?queuedResourceId=queue"),
            queued,
        )
        .await;
    }

    async fn make_groups(&self, scope: &str) {
        let properties = json!({
            "machineType": "n2-standard-2", "disks": [boot_disk()], "networkInterfaces": [{ "subnetwork": SUBNETWORK }],
            "scheduling": { "onHostMaintenance": "TERMINATE" }, "reservationAffinity": { "consumeReservationType": "NO_RESERVATION" },
        });
        let templates = format!(
            "{}/instanceTemplates",
            if scope == ZONE { "global" } else { scope }
        );
        self.add(
            &templates,
            json!({ "name": "worker", "properties": properties }),
        )
        .await;
        let groups = format!("{scope}/instanceGroupManagers");
        for (name, size) in [("scaled", 2), ("brokers", 0), ("batch", 0)] {
            let mut group = json!({ "name": name, "baseInstanceName": name, "targetSize": size, "instanceTemplate": format!("{templates}/worker") });
            if name == "batch" {
                group["instanceLifecyclePolicy"] =
                    json!({ "defaultActionOnFailure": "DO_NOTHING" });
            }
            if scope == REGION && name != "scaled" {
                group["distributionPolicy"] = json!({ "targetShape": "ANY_SINGLE_ZONE" });
                group["updatePolicy"] = json!({ "instanceRedistributionType": "NONE" });
            }
            self.add(&groups, group).await;
        }
        let scaling = json!({ "minNumReplicas": 2, "maxNumReplicas": 4, "cpuUtilization": { "utilizationTarget": 0.5 } });
        let autoscaler = json!({ "name": "scaled", "target": format!("{groups}/scaled"), "autoscalingPolicy": scaling });
        self.add(&format!("{scope}/autoscalers"), autoscaler).await;
        let broker = json!({ "name": format!("broker-{}", scope.len()), "preservedState": { "metadata": { "number": "1" } } });
        self.add(
            &format!("{groups}/brokers/createInstances"),
            json!({ "instances": [broker] }),
        )
        .await;
        self.add(
            &format!("{groups}/batch/resizeRequests"),
            json!({ "name": "more", "resizeBy": 1 }),
        )
        .await;
    }

    async fn make_balancers(&self) {
        for scope in ["global", REGION] {
            let check = json!({ "name": "ready", "type": "TCP", "tcpHealthCheck": { "port": 80 } });
            self.add(&format!("{scope}/healthChecks"), check).await;
        }
        self.add("global/httpHealthChecks", json!({ "name": "legacy" }))
            .await;
        let pool = json!({ "name": "pool", "healthChecks": ["global/httpHealthChecks/legacy"] });
        self.add(&format!("{REGION}/targetPools"), pool).await;
        let rule = json!({ "name": "front", "IPProtocol": "TCP", "portRange": "80", "target": format!("{REGION}/targetPools/pool") });
        self.add(&format!("{REGION}/forwardingRules"), rule).await;
        let service = json!({
            "name": "inner", "loadBalancingScheme": "INTERNAL", "protocol": "TCP", "healthChecks": [format!("{REGION}/healthChecks/ready")],
            "backends": [{ "group": format!("{REGION}/instanceGroups/scaled"), "balancingMode": "CONNECTION" }],
        });
        self.add(&format!("{REGION}/backendServices"), service)
            .await;
    }
}
