use futures_util::future::join_all;
use gce_tests::*;

use crate::attachments::add_vm;

const LOGIN: &str = "roles/compute.osLogin";
const ADA: &str = "user:ada@example.com";
const OPS: &str = "group:ops@example.com";

pub fn member() -> Program {
    let inputs = json!({ "zone": ZONE, "instanceName": "bastion", "role": LOGIN, "member": OPS });
    Program::new("gce:compute/instanceIAMMember:InstanceIAMMember", inputs)
}

pub fn binding() -> Program {
    let program = member().without("member").with("members", json!([OPS]));
    Program {
        token: "gce:compute/instanceIAMBinding:InstanceIAMBinding",
        ..program
    }
}

fn policy_data(who: &str) -> String {
    json!({ "bindings": [{ "role": LOGIN, "members": [who] }] }).to_string()
}

pub fn policy() -> Program {
    let inputs = json!({ "zone": ZONE, "instanceName": "bastion", "policyData": policy_data(OPS) });
    Program::new("gce:compute/instanceIAMPolicy:InstanceIAMPolicy", inputs)
}

async fn bindings_of(cloud: &Cloud, vm: &str) -> Json {
    cloud
        .get(&format!(
            "{vm}/getIamPolicy?optionsRequestedPolicyVersion=3"
        ))
        .await["bindings"]
        .take()
}

async fn bindings(cloud: &Cloud) -> Json {
    bindings_of(cloud, &format!("zones/{ZONE}/instances/bastion")).await
}

async fn with_bastion() -> (Cloud, Resource) {
    let cloud = Cloud::start().await;
    let vm = add_vm(&cloud, "bastion", json!({})).await;
    (cloud, vm)
}

#[tokio::test(start_paused = true)]
async fn twenty_members_that_two_runs_add_at_once_all_arrive() {
    let (cloud, _) = with_bastion().await;
    let runs = [
        Run::start(&cloud).await.unwrap(),
        Run::start(&cloud).await.unwrap(),
    ];
    let grant = |n| {
        Resource::new(
            cloud.clone(),
            &format!("m{n}"),
            member().with("member", format!("user:u{n}@example.com")),
        )
    };
    let mut grants: Vec<Resource> = (0..20).map(grant).collect();
    let results = join_all(
        grants
            .iter_mut()
            .enumerate()
            .map(|(n, grant)| grant.up_in(&runs[n % 2])),
    )
    .await;
    assert!(results.iter().all(Result::is_ok), "{results:?}");
    assert_eq!(
        bindings(&cloud).await[0]["members"]
            .as_array()
            .unwrap()
            .len(),
        20
    );
    let writes = cloud.requests_for("instances.setIamPolicy").await;
    assert!(
        writes.iter().any(|write| write["status"] != 200),
        "the runs never met"
    );
}

#[tokio::test(start_paused = true)]
async fn other_peoples_bindings_and_conditions_survive() {
    for program in [member(), binding()] {
        let (cloud, _) = with_bastion().await;
        let condition =
            json!({ "title": "office hours", "expression": "request.time.getHours('UTC') < 18" });
        let mut theirs = Resource::new(
            cloud.clone(),
            "theirs",
            member().with("member", ADA).with("condition", &condition),
        );
        theirs.up().await.unwrap();
        let mut ours = cloud.create(program).await;
        assert_eq!(bindings(&cloud).await.as_array().unwrap().len(), 2);
        ours.destroy().await.unwrap();
        assert_eq!(
            bindings(&cloud).await,
            json!([{ "role": LOGIN, "members": [ADA], "condition": condition }])
        );
        theirs
            .import(&format!(
                "{ZONE}/bastion {LOGIN} user:Ada@example.com office hours"
            ))
            .await
            .unwrap();
        theirs.assert_settled().await;
    }
}

#[tokio::test(start_paused = true)]
async fn members_are_a_set_whatever_their_case() {
    let (cloud, _) = with_bastion().await;
    let mut bound = cloud
        .create(binding().with("members", json!(["user:Ada@Example.com", OPS])))
        .await;
    bound.assert_settled().await;
    bound
        .set("members", json!([OPS, ADA, OPS]))
        .assert_settled()
        .await;
    Resource::new(
        cloud.clone(),
        "intruder",
        member().with("member", "user:eve@example.com"),
    )
    .up()
    .await
    .unwrap();
    assert_eq!(bound.refresh().await.unwrap(), ["members"]);
    bound.up().await.unwrap();
    assert_eq!(bindings(&cloud).await[0]["members"], json!([OPS, ADA]));
}

#[tokio::test(start_paused = true)]
async fn access_that_a_rebuilt_vm_lost_is_seen_by_a_refresh_and_given_again() {
    for program in [member(), binding(), policy()] {
        let (cloud, mut vm) = with_bastion().await;
        let mut access = cloud.create(program.clone()).await;
        // So the engine gives it again in the same run, if the name comes from the VM.
        let preview = access
            .set("instanceName", unknown())
            .preview()
            .await
            .unwrap();
        assert!(preview.op == Op::Replace && preview.delete_first);

        vm.change("hostname", "new.example.com").await;
        access.program = program;
        access.refresh().await.unwrap();
        access.up().await.unwrap();
        assert_eq!(bindings(&cloud).await[0]["members"], json!([OPS]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_role_member_or_policy_fails_the_preview() {
    let cloud = Cloud::start().await;
    let cases = [
        (
            member().with("role", "compute.osLogin"),
            "role is \"compute.osLogin\", but must be roles/NAME",
        ),
        (
            member().with("member", "ada@example.com"),
            "member is \"ada@example.com\", but must start with its kind",
        ),
        (
            binding().with("members", json!([OPS, "ada"])),
            "members[1] is \"ada\"",
        ),
        (
            policy().with("policyData", "bindings"),
            "policyData is \"bindings\", but must be a JSON object",
        ),
        (
            policy().with("policyData", r#"{"binding": []}"#),
            "policyData has the key \"binding\"",
        ),
        (
            policy().with("policyData", policy_data("ada")),
            "policyData has a binding whose",
        ),
    ];
    for (program, expected) in cases {
        assert_says!(
            cloud.declare(program).preview().await.unwrap_err(),
            expected
        );
    }
    assert_says!(
        cloud.declare(member()).up().await.unwrap_err(),
        "instances/bastion does not exist"
    );
}

pub struct Access(pub fn() -> Program);

impl Subject for Access {
    fn program(&self) -> Program {
        self.0()
    }

    async fn samples(&self, cloud: &Cloud) -> Json {
        self.prepare(cloud).await;
        add_vm(cloud, "bastion", json!({ "project": "other-project" })).await;
        add_vm(cloud, "bastion", json!({ "zone": "us-central1-b" })).await;
        let conditional = json!({ "condition": { "title": "always", "expression": "true" } });
        json!({
            "instanceName": [{}, "second"],
            "project": [{}, "other-project"],
            "zone": [{}, "us-central1-b"],
            "role": [{}, "roles/compute.viewer"],
            "member": [{}, ADA],
            "members": [{}, [ADA, OPS]],
            "policyData": [{}, policy_data(ADA)],
            "condition.title": [conditional, "ever/more"],
            "condition.expression": [conditional, "1 < 2"],
            "condition.description": [conditional, "for now"],
        })
    }

    async fn held(&self, access: &Resource) -> Json {
        let vm = access.output("instanceName");
        let bindings = bindings_of(&access.cloud, vm.as_str().unwrap()).await;
        assert!(bindings.is_array());
        json!([vm, { "bindings": bindings }])
    }
}

impl Swept for Access {
    fn program(&self) -> Program {
        self.0()
    }

    fn naming(&self) -> Json {
        json!({})
    }

    fn updates(&self) -> Json {
        let updates = [
            ("members", json!([ADA])),
            ("policyData", json!(policy_data(ADA))),
        ];
        let update = updates
            .into_iter()
            .find(|(key, _)| self.0().inputs[*key].is_set());
        update
            .into_iter()
            .map(|(key, value)| json!([{}, { key: value }]))
            .collect()
    }

    fn replacement(&self) -> Json {
        json!({ "instanceName": "second" })
    }

    async fn prepare(&self, cloud: &Cloud) {
        add_vm(cloud, "bastion", json!({})).await;
        add_vm(cloud, "second", json!({})).await;
    }

    async fn count(&self, cloud: &Cloud) -> usize {
        let second = bindings_of(cloud, &format!("zones/{ZONE}/instances/second")).await;
        [bindings(cloud).await, second]
            .iter()
            .filter(|bindings| bindings.is_array())
            .count()
    }
}

#[test]
fn each_input_has_the_effect_that_it_declares() {
    for program in [member, binding, policy] {
        assert_every_input(&Access(program));
    }
}
