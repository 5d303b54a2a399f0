//! The emulator through HTTP, with every request and response held to the discovery documents.

mod accounts;
mod cloud;
mod disks;
mod faults;
mod fuzz;
mod instances;
mod networking;
mod peer;
mod product;
mod requests;
mod supporting;
mod tpus;
