use gce_tests::*;

use super::{command, each, save};

fn resource(module: &str, sort: &str, name: &str, instances: Json) -> Json {
    json!({ "module": module, "mode": "managed", "type": sort, "name": name, "instances": instances })
}

fn vm(key: Json, name: &str) -> Json {
    let id = format!("projects/{PROJECT}/zones/{ZONE}/instances/{name}");
    json!({ "index_key": key, "attributes": { "id": id, "metadata": { "password": "hunter2" } } })
}

#[tokio::test(start_paused = true)]
async fn names_follow_the_addresses_and_no_value_is_printed() {
    let cloud = Cloud::start().await;
    let mut deposed = vm(json!(0), "old");
    deposed["deposed"] = "abc".into();
    let mut looked_up = resource(
        "",
        "google_compute_instance",
        "seen",
        json!([vm(Json::Null, "seen")]),
    );
    looked_up["mode"] = "data".into();
    let short_id = json!([{ "attributes": { "id": "data", "project": PROJECT, "zone": ZONE } }]);
    let state = json!({ "version": 4, "outputs": { "key": { "value": "hunter2" } }, "resources": [
        resource("", "google_compute_instance", "web", json!([vm(json!(0), "a"), vm(json!(1), "b"), deposed])),
        resource("module.site[\"eu\"].module.db", "google_compute_instance", "this", json!([vm(json!("first one"), "c")])),
        resource("", "google_compute_disk", "data", short_id),
        resource("", "google_compute_firewall", "odd", json!([{ "attributes": { "id": "hunter2 / ?" } }])),
        resource("", "random_password", "root", json!([{ "attributes": { "id": "hunter2" } }])),
        looked_up,
    ] });
    let file = save(&cloud, state.to_string());
    let report = command(&cloud, &format!("discover --from-tfstate {file}"))
        .await
        .unwrap();
    assert_eq!(
        each(&report, "name"),
        [
            "disk_data",
            "instance_web_0",
            "instance_web_1",
            "site_eu_db_instance_this_first_one"
        ]
    );
    assert_says!(
        report.result,
        format!("projects/{PROJECT}/zones/{ZONE}/disks/data")
    );
    assert_says!(
        report.remarks,
        "Not served by this provider: 1 random_password",
        "INCOMPLETE: could not read google_compute_firewall.odd"
    );
    assert_eq!(report.status, 3);
    assert!(!(report.result + &report.remarks).contains("hunter2"));
    assert_eq!(cloud.requests().await.len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_file_that_is_not_known_is_refused_and_not_quoted() {
    let cloud = Cloud::start().await;
    for (content, expected) in [
        (
            r#"{"version": 5, "resources": []}"#,
            "only version 4 is known",
        ),
        (r#"{"version": "hunter2"}"#, "not a state file"),
        (r#"{"encrypted_data": "hunter2"}"#, "encrypted"),
        (r#"{"version": 4, "resources": ["hunter2"#, "saved.json"),
        ("", "saved.json"),
    ] {
        let line = format!("discover --from-tfstate {}", save(&cloud, content));
        let error = command(&cloud, &line).await.err().unwrap();
        assert_says!(error, expected);
        assert!(!error.contains("hunter2"), "{error}");
    }
}
