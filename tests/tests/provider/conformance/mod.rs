//! The tests that read other people's recordings in `../shared`. `make conformance` runs them.

mod fabric;
mod peer_state;
mod pulumi_gcp;

fn recordings() -> std::path::PathBuf {
    gce_tests::root().join("../shared/recordings")
}
