use std::process::Stdio;
use std::time::Duration;

use futures_util::future::join_all;
use gce_tests::*;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::stack::{emulator, provider_binary};

/// The real program, under the limit that these flags of `ulimit` set.
async fn limited(cloud: &Cloud, flags: &str) -> (Child, Run) {
    let mut provider = Command::new("bash");
    provider
        .args(["-c", &format!("ulimit {flags} && exec \"$0\"")])
        .arg(provider_binary());
    provider
        .env_clear()
        .envs(cloud.environment.borrow().clone())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut provider = provider.kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(provider.stdout.take().unwrap()).lines();
    let port = lines.next_line().await.unwrap().unwrap();
    (provider, Run::attach(cloud, &port).await)
}

#[tokio::test]
async fn oversized_input_is_refused_within_256_mib() {
    let cloud = emulator().await;
    let (_provider, run) = limited(&cloud, "-d 262144").await;
    let cases = [
        ("metadata", nested_maps(60), "30 levels deep"),
        (
            "metadata.big",
            json!("x".repeat(15 << 20)),
            "make metadata smaller",
        ),
        (
            "metadata.big",
            json!("x".repeat(17 << 20)),
            "16777216 bytes",
        ),
        ("tags", json!(vec![""; 2_000_000]), "make tags smaller"),
        ("attachedDisks", many_disks(4000), "Google allows 127"),
    ];
    for (path, value, words) in cases {
        let refusal = cloud
            .declare(instance().with(path, value))
            .up_in(&run)
            .await;
        assert_says!(refusal.unwrap_err(), words);
    }
    cloud.declare(instance()).up_in(&run).await.unwrap();
}

#[tokio::test]
async fn a_thousand_creates_at_once_fit_in_500_open_files() {
    let cloud = Cloud::with_operation_time(Duration::from_millis(500)).await;
    assert!(*google_client::OPEN_FILES > 1000, "the emulator needs them");
    let (_provider, run) = limited(&cloud, "-n 500").await;
    let disk = |index| {
        Resource::new(
            cloud.clone(),
            &format!("disk-{index}"),
            example("compute/disk:Disk"),
        )
    };
    let mut disks: Vec<_> = (0..1000).map(disk).collect();
    join_all(disks.iter_mut().map(|disk| disk.up_in(&run)))
        .await
        .into_iter()
        .for_each(Result::unwrap);
    assert_eq!(cloud.requests_for("disks.insert").await.len(), 1000);
    assert!(disks.iter().all(|disk| disk.output("diskId").is_string()));
}
