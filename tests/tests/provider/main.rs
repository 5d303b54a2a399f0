//! The provider, through its gRPC surface, against the emulator.

#![recursion_limit = "512"]

mod as_written;
mod attachments;
mod comparison;
mod components;
mod conformance;
mod credentials;
mod discovery;
mod fallback;
mod fault_sweep;
mod fleet;
mod functions;
mod golden;
mod groups;
mod guards;
mod iam;
mod inputs;
mod instance;
mod interruptions;
mod laws;
mod layout;
mod limits;
mod networking;
mod on_google;
mod peer;
mod plain;
mod preflight;
mod project;
mod protocol;
mod recovery;
mod reservations;
mod retries;
mod secrets;
mod storage;
mod stored;
mod templates;
mod tpu;
mod writes;
