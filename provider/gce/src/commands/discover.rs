//! `discover`.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use google_client::{Environment, json};
use serde_json::{Value as Json, json};

use super::{Report, cleaned, reader, summary};
use crate::discovery::stack::Held;
use crate::discovery::{Selection, kinds_called, names, survey, terraform};
use crate::wire::text;

const INCOMPLETE: u8 = 3;
pub const EXIT_STATUS: &str = "It only reads. What a chosen resource stands on comes along, and what something else owns is left out.

Exit status:
  0  The file is complete
  1  Nothing was printed
  2  The arguments are wrong
  3  The file is incomplete, and the summary says what is missing";

#[derive(clap::Args)]
pub struct Options {
    /// The project to search [default: GOOGLE_PROJECT]
    #[arg(long, value_parser = cleaned(&text::PROJECT))]
    project: Option<String>,
    /// Read Terraform's or OpenTofu's state in place of a project, with no credentials. `-` is standard input
    #[arg(long, value_name = "FILE")]
    from_tfstate: Option<PathBuf>,
    /// Only what is in these zones
    #[arg(long, value_delimiter = ',', value_parser = cleaned(&text::ZONE))]
    zone: Vec<String>,
    /// Only what is in these regions or their zones
    #[arg(long, value_delimiter = ',', value_parser = cleaned(&text::REGION))]
    region: Vec<String>,
    /// Only what has all these labels
    #[arg(long, value_name = "KEY[=VALUE]", value_delimiter = ',', value_parser = label)]
    label: Vec<(String, Option<String>)>,
    /// Only these types, such as Instance or gce:compute/disk:Disk
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',', value_parser = type_name)]
    types: Vec<String>,
    /// Leave out what a stack holds, given the file that `pulumi stack export` writes
    #[arg(long, value_name = "FILE")]
    except_stack: Option<PathBuf>,
    /// Look for grants on VMs and tag bindings even in a large project, at a call for each VM and disk
    #[arg(long, conflicts_with = "from_tfstate")]
    thorough: bool,
}

fn label(given: &str) -> Result<(String, Option<String>), String> {
    let (key, value) = given
        .split_once('=')
        .map_or((given, None), |(key, value)| (key, Some(value.trim())));
    let is_legal = |text: &str| {
        text.chars()
            .all(|it| !it.is_uppercase() && (it.is_alphanumeric() || "-_".contains(it)))
    };
    match key.trim() {
        key if !key.is_empty() && is_legal(key) && value.is_none_or(is_legal) => {
            Ok((key.into(), value.map(String::from)))
        }
        _ => Err(
            "write KEY or KEY=VALUE, in lower-case letters, digits, dashes and underscores".into(),
        ),
    }
}

fn type_name(given: &str) -> Result<String> {
    kinds_called(given).map(|_| given.into())
}

fn read(file: &Path) -> Result<Json> {
    if file != Path::new("-") {
        return json::read_file(file);
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    json::from_saved(&bytes)
}

pub async fn run(options: Options, environment: &Environment) -> Result<Report> {
    let kinds = options
        .types
        .iter()
        .map(|name| kinds_called(name))
        .collect::<Result<Vec<_>>>()?;
    let mut selection = Selection {
        zones: options.zone,
        regions: options.region,
        labels: options.label,
        kinds: kinds.concat(),
        brings_needs: true,
        is_thorough: options.thorough,
        held: Held::default(),
    };
    let about =
        |flag: &str, file: &Path| format!("reading {}, which --{flag} names", file.display());
    let held = |project: Option<&str>| match &options.except_stack {
        Some(file) => read(file)
            .and_then(|export| Held::of_export(&export, project))
            .with_context(|| about("except-stack", file)),
        None => Ok(Held::default()),
    };
    let inventory = match &options.from_tfstate {
        Some(file) => {
            selection.held = held(None)?;
            read(file)
                .and_then(|state| terraform::read(&state, options.project.as_deref(), &selection))
                .with_context(|| about("from-tfstate", file))?
        }
        None => {
            let cloud = reader(environment)?;
            let project = options
                .project
                .as_deref()
                .or(cloud.config.project.as_deref());
            let project =
                project.context("no project is known: pass --project, or export GOOGLE_PROJECT")?;
            selection.held = held(Some(project))?;
            survey(&cloud, project, &selection).await?
        }
    };
    let outcome = selection.choose(&inventory);
    let names = names::of(&outcome.chosen, &inventory.found, &selection.held.names);
    // One line for each resource, so that a person can strike some out.
    let lines = outcome.chosen.iter().zip(names).map(|(found, name)| {
        let token = format!("gce:{}", found.kind.spec().token);
        format!(
            "\n    {{ \"type\": {}, \"name\": {}, \"id\": {} }}",
            json!(token),
            json!(name),
            json!(found.id)
        )
    });
    Ok(Report {
        result: format!(
            "{{\n  \"resources\": [{}\n  ]\n}}\n",
            lines.collect::<Vec<_>>().join(",")
        ),
        remarks: summary::of(&outcome, &inventory),
        status: if outcome.gaps.is_empty() {
            0
        } else {
            INCOMPLETE
        },
    })
}
