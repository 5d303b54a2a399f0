//! `discover`, List and `doctor`.

mod doctor;
mod list;
mod project;
mod terraform;

use clap::Parser;
use gce_tests::*;
use google_client::Environment;
use pulumi_gce::Role;
use pulumi_gce::commands::{Arguments, Report};

async fn command(cloud: &Cloud, line: &str) -> Result<Report, String> {
    let words = ["pulumi-resource-gce"]
        .into_iter()
        .chain(line.split_whitespace());
    let arguments = Arguments::try_parse_from(words).map_err(|error| error.to_string())?;
    let environment = Environment(cloud.environment.borrow().clone());
    let report = Box::pin(arguments.run(Role::Gce, &environment)).await;
    report.map_err(|error| format!("{error:#}"))
}

async fn discover(cloud: &Cloud, flags: &str) -> Report {
    command(cloud, &format!("discover --project {PROJECT} {flags}"))
        .await
        .unwrap()
}

/// One field of each entry in an import file, sorted.
fn each(report: &Report, field: &str) -> Vec<String> {
    let file: Json = serde_json::from_str(&report.result).unwrap();
    let entries = file["resources"].as_array().unwrap().iter();
    let mut values: Vec<String> = entries
        .map(|it| it[field].as_str().unwrap().into())
        .collect();
    values.sort();
    values
}

fn save(cloud: &Cloud, content: impl AsRef<[u8]>) -> String {
    let file = cloud.home.path().join("saved.json");
    std::fs::write(&file, content).unwrap();
    file.display().to_string()
}

async fn add_vm(cloud: &Cloud, zone: &str, name: &str, changes: Json) {
    let mut body = plain_vm(name, changes);
    body["machineType"] = format!("zones/{zone}/machineTypes/e2-small").into();
    cloud.add(&format!("zones/{zone}/instances"), body).await;
}
