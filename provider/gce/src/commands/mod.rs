//! What people run by hand.

mod discover;
pub mod doctor;
pub mod drop_in;
mod summary;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use google_client::Environment;
use pulumi_provider::Value;
use pulumi_provider::model::Meaning;
use pulumi_provider::provider::Provider;

use crate::cloud::config::Config;
use crate::cloud::{Cloud, Role};
use crate::package::Gce;
use crate::wire::text::{self, TextType};

const ABOUT: &str = concat!(
    "pulumi-resource-gce is the Pulumi provider for Compute Engine VMs and Cloud TPUs.
It is a plugin: the Pulumi CLI starts it when a program uses the package gce.

To install it:
  pulumi plugin install resource gce ",
    env!("CARGO_PKG_VERSION"),
    " --file PATH_OF_THIS_FILE

To debug it, start it with no argument and pass the port that it prints:
  PULUMI_DEBUG_PROVIDERS=gce:PORT pulumi up"
);

const VARIABLES: &str = "Environment:
  GOOGLE_PROJECT, GOOGLE_CREDENTIALS and the rest  As for the provider
  GCE_EMULATOR_HOST=HOST:PORT                      Talk to gce-emulator in place of Google Cloud
  GCE_LOG=debug                                    Log each request, without its values";

#[derive(Parser)]
#[command(name = "pulumi-resource-gce", version, about = ABOUT, after_help = VARIABLES, args_conflicts_with_subcommands = true)]
pub struct Arguments {
    /// Print the package's schema
    #[arg(long)]
    schema: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Print the file that `pulumi import --file` takes, for a project or for Terraform's state
    #[command(after_help = discover::EXIT_STATUS)]
    Discover(discover::Options),
    /// Check the credentials, the project, the APIs and the usual permissions
    #[command(
        after_help = "It only reads. The exit status is 1 if something would keep the provider from running VMs."
    )]
    Doctor {
        /// The project to check [default: GOOGLE_PROJECT]
        #[arg(long, value_parser = cleaned(&text::PROJECT))]
        project: Option<String>,
    },
    /// Stand in for the gcp plugin of a Pulumi project, whose program stays as it is
    #[command(subcommand)]
    DropIn(DropIn),
}

#[derive(Subcommand)]
enum DropIn {
    /// Make this program the project's gcp plugin
    Enable {
        /// The project's folder
        #[arg(default_value = ".")]
        folder: PathBuf,
    },
    /// Give the project its official gcp plugin back
    Disable {
        /// The project's folder
        #[arg(default_value = ".")]
        folder: PathBuf,
    },
}

/// What a command has to say, and how the process ends.
#[derive(Default)]
pub struct Report {
    /// For standard output.
    pub result: String,
    /// For standard error.
    pub remarks: String,
    pub status: u8,
}

impl From<String> for Report {
    fn from(result: String) -> Report {
        Report {
            result,
            ..Report::default()
        }
    }
}

pub fn help() -> String {
    Arguments::command().render_help().to_string()
}

impl Arguments {
    pub async fn run(self, role: Role, environment: &Environment) -> Result<Report> {
        Ok(match self.command {
            Some(Command::Discover(options)) => discover::run(options, environment).await?,
            Some(Command::Doctor { project }) => {
                doctor::examine(&reader(environment)?, project).await
            }
            Some(Command::DropIn(DropIn::Enable { folder })) => drop_in::enable(&folder)?.into(),
            Some(Command::DropIn(DropIn::Disable { folder })) => drop_in::disable(&folder)?.into(),
            None if self.schema => Gce::new(role, environment.clone(), PathBuf::new())
                .schema()
                .into(),
            None => help().into(),
        })
    }
}

/// The provider as the environment alone configures it, and unable to change anything.
pub fn reader(environment: &Environment) -> Result<Cloud> {
    let settings: Value = [("readOnly", true.into())].into_iter().collect();
    Cloud::new(
        Config::resolve(Role::Gce, &settings, environment)?,
        environment,
        Path::new(""),
        "",
    )
}

fn cleaned(meaning: &'static TextType) -> impl Fn(&str) -> Result<String, String> + Clone {
    |given| {
        meaning
            .clean(given.trim())
            .map_err(|reason| format!("it {reason}"))
    }
}
