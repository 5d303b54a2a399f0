use gce_tests::*;

use super::{command, save};

async fn as_google() -> Cloud {
    let cloud = Cloud::start().await;
    crate::guards::treat_as_google(&cloud);
    for api in ["IAM", "RESOURCE_MANAGER", "SERVICE_USAGE"] {
        cloud.export(
            &format!("GOOGLE_{api}_CUSTOM_ENDPOINT"),
            &format!("http://{}/v1/", cloud.host),
        );
    }
    cloud.export("GOOGLE_PROJECT", PROJECT);
    cloud
}

#[tokio::test(start_paused = true)]
async fn it_says_what_a_run_would_use_and_only_reads() {
    let cloud = as_google().await;
    cloud.export("GOOGLE_OAUTH_ACCESS_TOKEN", "hunter2");
    cloud.export("GOOGLE_CLOUD_QUOTA_PROJECT", "payer");
    let report = command(&cloud, "doctor").await.unwrap();
    assert_eq!(report.status, 0, "{}", report.result);
    assert_says!(
        report.result,
        "an access token, from GOOGLE_OAUTH_ACCESS_TOKEN",
        "Project: test-project, from GOOGLE_PROJECT",
        "Quota project: payer",
        "ok       API tpu.googleapis.com answers",
        "ok       Permissions for VMs"
    );
    assert!(!report.result.contains("hunter2"));
    assert_eq!(cloud.write_requests().await.len(), 0);
}

#[tokio::test(start_paused = true)]
async fn each_problem_comes_with_its_cure() {
    let cloud = as_google().await;
    let findings = async |status: u8| {
        let report = command(&cloud, "doctor").await.unwrap();
        assert_eq!(report.status, status, "{}", report.result);
        report.result
    };
    assert_says!(
        findings(1).await,
        "PROBLEM  Credentials",
        "gcloud auth application-default login"
    );
    cloud.export(
        "GOOGLE_CREDENTIALS",
        &save(&cloud, r#"{"private_key": "hunter2"#),
    );
    assert!(!findings(1).await.contains("hunter2"));

    cloud.export("GOOGLE_OAUTH_ACCESS_TOKEN", "token");
    let message = "Cloud TPU API has not been used in project 1 before or it is disabled.";
    cloud.fault(json!({ "kind": "error", "status": 403, "reason": "accessNotConfigured", "message": message, "method": "tpu.projects.locations.nodes.list" })).await;
    assert_says!(
        findings(0).await,
        "gcloud services enable tpu.googleapis.com --project test-project"
    );
    cloud
        .fault(json!({ "kind": "lacks", "permissions": ["compute.instances.stop"] }))
        .await;
    assert_says!(
        findings(1).await,
        "does not grant compute.instances.stop.",
        "--role roles/compute.instanceAdmin.v1"
    );
    cloud.export("GOOGLE_PROJECT", "");
    assert_says!(findings(1).await, "PROBLEM  Project: none is known");
}
