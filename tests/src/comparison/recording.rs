//! What Terraform's provider did in each case: recording it with OpenTofu, and the committed files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value as Json, json};
use tokio::io::AsyncWriteExt;

use super::cases;
use super::facts::{self, Facts};
use super::{DESTROYED, Outcome, start};
use crate::{Subject, root};

/// The outcomes of each case's steps, by the name of the case.
pub type Recording = BTreeMap<String, Vec<Outcome>>;

fn file(title: &str) -> PathBuf {
    root().join(format!("tests/terraform/{title}.txt"))
}

/// The facts that a step's changes are counted from. To keep the files short, a case's first step and its destroy
/// count from those of the file's first case.
fn starting_point(step: &str, so_far: &[Outcome], first_case: Option<&[Outcome]>) -> Facts {
    let earlier = match first_case {
        Some(first) if so_far.is_empty() => first.first(),
        Some(first) if step == DESTROYED => first.last(),
        _ => so_far.last(),
    };
    earlier.map(|it| it.facts.clone()).unwrap_or_default()
}

/// A case begins with `# name`. A step is `label: what was done`, and then its changes to the facts.
fn save(title: &str, recording: &[(String, Vec<Outcome>)]) {
    let mut lines = Vec::new();
    for (number, (name, outcomes)) in recording.iter().enumerate() {
        lines.push(format!("# {name}"));
        let first_case = (number > 0).then_some(&recording[0].1[..]);
        for (
            index,
            Outcome {
                step,
                did,
                error,
                facts,
            },
        ) in outcomes.iter().enumerate()
        {
            lines.push(format!("{step}: {did} {error}").trim_end().into());
            lines.extend(facts::changes(
                &starting_point(step, &outcomes[..index], first_case),
                facts,
            ));
        }
    }
    std::fs::write(file(title), lines.join("\n") + "\n").unwrap();
}

pub fn load(title: &str) -> Recording {
    let text = format!("\n{}", std::fs::read_to_string(file(title)).unwrap());
    let mut recording: Vec<(String, Vec<Outcome>)> = Vec::new();
    for section in text.split("\n# ").skip(1) {
        let mut lines = section.lines().peekable();
        let (name, mut outcomes) = (lines.next().unwrap(), Vec::new());
        while let Some((step, rest)) = lines.next().and_then(|line| line.split_once(": ")) {
            let mut facts =
                starting_point(step, &outcomes, recording.first().map(|(_, it)| &it[..]));
            let changes = std::iter::from_fn(|| lines.next_if(|line| line.starts_with(['+', '-'])));
            facts::apply(&mut facts, changes);
            let (did, error) = rest.split_once(' ').unwrap_or((rest, ""));
            outcomes.push(Outcome {
                step: step.into(),
                did: did.into(),
                error: error.into(),
                facts,
            });
        }
        recording.push((name.into(), outcomes));
    }
    recording.into_iter().collect()
}

/// The provider sleeps for seconds after most writes, so all the cases take each step together.
pub async fn record(title: &str, subject: &impl Subject) {
    // Every case has its emulator open at once.
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let all = cases::all(subject, &subject.samples(&start().await).await);
    let mut lives = Vec::new();
    for case in &all {
        let cloud = start().await;
        cloud.set_clock_step(Duration::from_secs(3600));
        let case = cases::again(case, subject, &subject.samples(&cloud).await);
        lives.push((cloud, case, Vec::<Outcome>::new()));
    }
    let folder = tempfile::tempdir().unwrap();
    for index in 0..=lives
        .iter()
        .map(|(_, case, _)| case.steps.len())
        .max()
        .unwrap()
    {
        let job = lives.iter().map(|(cloud, case, outcomes)| {
            let is_outside = outcomes.iter().any(Outcome::is_lacking);
            let inputs = case
                .steps
                .get(index)
                .filter(|_| !is_outside)
                .map(|(_, program)| program.inputs.to_json());
            let port: u16 = cloud.host.rsplit(':').next().unwrap().parse().unwrap();
            json!({ "port": port, "token": case.steps[0].1.token, "inputs": inputs })
        });
        let answers = run_step(folder.path(), job.collect()).await;
        let notes = lives
            .iter_mut()
            .zip(answers)
            .map(async |((cloud, case, outcomes), answer)| {
                if index > case.steps.len() || outcomes.iter().any(Outcome::is_lacking) {
                    return;
                }
                let program = &case.steps[index.min(case.steps.len() - 1)].1;
                // Only the emulator's part of an error is kept.
                let error = answer["error"]
                    .as_str()
                    .and_then(|it| it.split_once("googleapi: "));
                let error = error
                    .map_or("", |(_, ours)| ours)
                    .split_whitespace()
                    .take(30);
                outcomes.push(Outcome {
                    step: case
                        .steps
                        .get(index)
                        .map_or(DESTROYED, |(step, _)| step)
                        .into(),
                    did: answer["did"].as_str().unwrap().into(),
                    error: Vec::from_iter(error.map(facts::plain)).join(" "),
                    facts: facts::of(cloud, program, case.path == "project").await,
                });
            });
        join_all(notes).await;
    }
    let recording = lives.into_iter().map(|(_, case, mut outcomes)| {
        // Nothing of such a case is compared.
        if outcomes.iter().any(Outcome::is_lacking) {
            outcomes.retain(Outcome::is_lacking);
        }
        (case.name(), outcomes)
    });
    let (outside, mut inside): (Vec<_>, Vec<_>) =
        recording.partition(|(_, outcomes)| outcomes[0].is_lacking());
    let likeness = |it: &[Outcome]| {
        inside
            .iter()
            .filter(|(_, other)| other[0].facts == it[0].facts)
            .count()
    };
    let typical = (0..inside.len())
        .rev()
        .max_by_key(|index| likeness(&inside[*index].1));
    inside[..=typical.unwrap()].rotate_right(1);
    let first = inside[0].1[0].facts.clone();
    inside.extend(outside.into_iter().map(|(name, mut outcomes)| {
        outcomes[0].facts = first.clone();
        (name, outcomes)
    }));
    save(title, &inside);
}

async fn run_step(folder: &Path, job: Json) -> Vec<Json> {
    let mut child = tokio::process::Command::new("python3")
        .arg(root().join("emulator/witnesses/terraform_step.py"))
        .arg(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(job.to_string().as_bytes())
        .await
        .unwrap();
    let output = child.wait_with_output().await.unwrap();
    assert!(output.status.success(), "OpenTofu failed");
    serde_json::from_slice(&output.stdout).unwrap()
}
