//! Components that stand in for widely used Terraform modules.

pub mod compute_vm;
pub mod slurm;

use pulumi_provider::component::Component;

pub const ALL: &[&Component] = &[&compute_vm::COMPONENT, &slurm::COMPONENT];

const TEMPLATE: &str = "compute/instanceTemplate:InstanceTemplate";
