//! A Pulumi provider for Compute Engine VMs and Cloud TPUs.
