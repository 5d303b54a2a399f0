//! A run dies, and the next one, on any machine, puts it right. The fault sweep does this at every request.

mod answers;
mod proof;
mod sequels;

const INSERT: &str = "compute.instances.insert";
