use std::process::Stdio;
use std::time::Duration;

use futures_util::future::join_all;
use gce_tests::*;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::stack::provider_binary;

#[tokio::test]
async fn a_thousand_creates_at_once_fit_in_500_open_files() {
    let cloud = Cloud::with_operation_time(Duration::from_millis(500)).await;
    assert!(*google_client::OPEN_FILES > 1000, "the emulator needs them");
    let mut provider = Command::new("bash");
    provider
        .args(["-c", "ulimit -n 500 && exec \"$0\""])
        .arg(provider_binary());
    provider
        .env_clear()
        .envs(cloud.environment.borrow().clone())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut provider = provider.kill_on_drop(true).spawn().unwrap();
    let port = BufReader::new(provider.stdout.take().unwrap())
        .lines()
        .next_line()
        .await
        .unwrap()
        .unwrap();
    let run = Run::attach(&cloud, &port).await;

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
    assert_eq!(cloud.requests().await.len(), 3 * 1000);
}
