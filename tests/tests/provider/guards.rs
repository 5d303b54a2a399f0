//! Settings and variables that must not harm a real stack.

use gce_tests::*;

/// From here on the provider takes the emulator for Google.
pub fn treat_as_google(cloud: &Cloud) {
    cloud.export("GCE_EMULATOR_HOST", "");
    cloud.export(
        "GOOGLE_COMPUTE_CUSTOM_ENDPOINT",
        &format!("http://{}/compute/beta/", cloud.host),
    );
    cloud.export(
        "GOOGLE_TPU_V2_CUSTOM_ENDPOINT",
        &format!("http://{}/v2alpha1", cloud.host),
    );
}

#[tokio::test(start_paused = true)]
async fn each_run_on_the_emulator_says_so_and_sends_no_token() {
    let cloud = Cloud::start().await;
    cloud.export("GCE_EMULATOR_HOST", &format!("http://{}/", cloud.host));
    cloud.export("GOOGLE_OAUTH_ACCESS_TOKEN", "a-real-token");
    assert_says!(
        cloud.declare(instance()).up().await.unwrap().log,
        "talks to the emulator"
    );
    assert!(
        !Json::from(cloud.requests().await)
            .to_string()
            .contains("a-real-token")
    );
}

#[tokio::test(start_paused = true)]
async fn what_was_made_or_imported_on_the_emulator_is_refused_elsewhere() {
    let cloud = Cloud::start().await;
    let made = cloud.create(instance()).await;
    let mut imported = Resource::new(cloud.clone(), "imported", instance());
    imported.import(made.id()).await.unwrap();
    treat_as_google(&cloud);
    cloud.forget_requests().await;
    for mut vm in [made, imported] {
        assert_says!(vm.refresh().await.unwrap_err(), "was made on the emulator");
        assert_says!(vm.destroy().await.unwrap_err(), "was made on the emulator");
        assert_says!(
            vm.set("tags", json!(["a"])).up().await.unwrap_err(),
            "was made on the emulator"
        );
    }
    assert_eq!(cloud.requests().await.len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_real_resource_that_the_emulator_lacks_is_not_dropped_from_state() {
    let google = Cloud::start().await;
    treat_as_google(&google);
    google.export("GOOGLE_OAUTH_ACCESS_TOKEN", "token");
    let mut vm = google.create(instance()).await;
    vm.cloud = Cloud::start().await;
    assert_says!(vm.refresh().await.unwrap_err(), "unset GCE_EMULATOR_HOST");
    assert_says!(vm.destroy().await.unwrap_err(), "unset GCE_EMULATOR_HOST");
    assert_says!(
        vm.set("tags", json!(["a"])).up().await.unwrap_err(),
        "unset GCE_EMULATOR_HOST"
    );
}

#[tokio::test(start_paused = true)]
async fn a_custom_endpoint_wins_over_the_emulator_for_its_api() {
    let (cloud, other) = (Cloud::start().await, Cloud::start().await);
    cloud.configure(
        "computeCustomEndpoint",
        format!("http://{}/compute/beta/", other.host),
    );
    cloud.configure("accessToken", "token");
    let (vm, node) = (cloud.create(instance()).await, cloud.create(tpu()).await);
    assert_eq!(vm.actual().await, Json::Null);
    assert_eq!(other.get(vm.id()).await["status"], "RUNNING");
    assert_eq!(node.actual().await["state"], "READY");
}

#[tokio::test(start_paused = true)]
async fn read_only_refuses_every_change_and_allows_every_look() {
    for program in [instance().stoppable(), tpu()] {
        let cloud = Cloud::start().await;
        let mut resource = cloud.create(program.clone()).await;
        cloud.configure("readOnly", "true");
        resource.assert_settled().await;
        let refusals = [
            Resource::new(cloud.clone(), "new", program)
                .up()
                .await
                .unwrap_err(),
            resource.destroy().await.unwrap_err(),
            resource.set("description", "new").up().await.unwrap_err(),
        ];
        for refusal in refusals {
            assert_says!(refusal, "readOnly is set");
            assert!(refusal.partial.is_none());
        }
        assert_eq!(cloud.writes().await, [""; 0]);
        assert_eq!(cloud.journal().len(), 0);
    }
}
