use gce_tests::*;

use crate::attachments::add_vm;

fn parent(zone: &str, vm: &str) -> String {
    format!("//compute.googleapis.com/projects/{PROJECT}/zones/{zone}/instances/{vm}")
}

fn tag_binding() -> Program {
    let inputs = json!({ "parent": parent(ZONE, "host"), "tagValue": "tagValues/11" });
    Program::new("gce:tags/locationTagBinding:LocationTagBinding", inputs)
}

async fn bound(cloud: &Cloud, zone: &str, vm: &str) -> Vec<Json> {
    let number = cloud.get(&format!("zones/{zone}/instances/{vm}")).await["id"].take();
    let list = cloud
        .get_raw(&format!(
            "v3/tagBindings?parent={}",
            parent(zone, number.as_str().unwrap())
        ))
        .await;
    list["tagBindings"].as_array().cloned().unwrap_or_default()
}

#[tokio::test(start_paused = true)]
async fn a_tag_is_bound_by_its_name_to_a_vm_that_is_given_by_its_link() {
    let cloud = Cloud::start().await;
    let vm = add_vm(&cloud, "host", json!({})).await;
    let program = tag_binding()
        .with("parent", vm.output("selfLink"))
        .with("tagValue", format!("{PROJECT}/env/dev"));
    let mut binding = cloud.create(program).await;
    assert_eq!(
        binding.id(),
        format!(
            "{ZONE}/{}",
            bound(&cloud, ZONE, "host").await[0]["name"]
                .as_str()
                .unwrap()
        )
    );
    binding.assert_settled().await;
    binding.destroy().await.unwrap();
    assert_eq!(bound(&cloud, ZONE, "host").await.len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_malformed_tag_parent_or_location_fails_the_preview() {
    let cloud = Cloud::start().await;
    for (property, value) in [
        ("tagValue", "env/dev"),
        ("parent", "host"),
        ("location", "evil.example.com#"),
    ] {
        let refusal = cloud
            .declare(tag_binding().with(property, value))
            .preview()
            .await
            .unwrap_err();
        assert_says!(refusal, format!("{property} is {value:?}, but must be"));
    }
}

pub struct TagBinding;

impl Subject for TagBinding {
    fn program(&self) -> Program {
        tag_binding()
    }

    async fn samples(&self, cloud: &Cloud) -> Json {
        self.prepare(cloud).await;
        add_vm(cloud, "host", json!({ "zone": "us-central1-b" })).await;
        add_vm(cloud, "second", json!({})).await;
        // Terraform's provider runs these too, and takes only this form.
        let numbered = async |zone: &str, vm: &str| {
            let number = cloud.get(&format!("zones/{zone}/instances/{vm}")).await["id"].take();
            parent(zone, number.as_str().unwrap()).replace(PROJECT, &cloud.project_number().await)
        };
        let host = json!({ "parent": numbered(ZONE, "host").await, "location": ZONE });
        json!({
            "parent": [host, numbered(ZONE, "second").await],
            "tagValue": [host, "tagValues/12"],
            "location": [host, "us-central1-b", { "parent": numbered("us-central1-b", "host").await }],
            "deletionPolicy": [host, "ABANDON"],
        })
    }

    async fn held(&self, binding: &Resource) -> Json {
        let mut all = Vec::new();
        for (zone, vm) in [(ZONE, "host"), (ZONE, "second"), ("us-central1-b", "host")] {
            all.extend(bound(&binding.cloud, zone, vm).await);
        }
        all.into()
    }
}

impl Swept for TagBinding {
    fn program(&self) -> Program {
        tag_binding()
    }

    fn naming(&self) -> Json {
        json!({})
    }

    fn replacement(&self) -> Json {
        json!({ "tagValue": "tagValues/12" })
    }

    async fn prepare(&self, cloud: &Cloud) {
        add_vm(cloud, "host", json!({})).await;
    }

    async fn count(&self, cloud: &Cloud) -> usize {
        bound(cloud, ZONE, "host").await.len()
    }
}

#[test]
fn each_input_has_the_effect_that_it_declares() {
    assert_every_input(&TagBinding);
}

#[tokio::test(start_paused = true)]
async fn a_binding_is_sent_to_the_endpoint_of_its_location() {
    // HTTPS goes to the rig's proxy, which refuses it.
    let cloud = Cloud::start().await;
    crate::guards::treat_as_google(&cloud);
    cloud.configure("universeDomain", "sovereign.invalid");
    cloud.configure("accessToken", "token");
    let program = tag_binding().with("parent", parent(ZONE, "2").replace(PROJECT, "1"));
    let refusal = cloud.declare(program).up().await.unwrap_err();
    assert_says!(
        refusal,
        format!("https://{ZONE}-cloudresourcemanager.sovereign.invalid")
    );
}
