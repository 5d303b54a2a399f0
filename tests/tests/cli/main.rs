//! A few whole journeys through the real Pulumi CLI. `make test` builds what they need.

mod accelerators;
mod automation;
mod components;
mod groups;
mod histories;
mod import;
mod install;
mod interruptions;
mod journey;
mod losses;
mod migrating;
mod process_limits;
mod real_project;
mod stack;
mod supporting;
mod terraform;
mod yaml;
