//! The process that stands in for the official pulumi-gcp plugin.

use std::path::PathBuf;

use serde_json::Value as Json;

use crate::{Cloud, root};

pub fn stand_in() -> PathBuf {
    root().join("tests/official-stand-in.mjs")
}

impl Cloud {
    /// Makes the provider the package `gcp`.
    pub fn drop_in(&self) {
        self.role.set(pulumi_gce::Role::Gcp);
        self.export(
            "STAND_IN_LOG",
            self.home.path().join("stand-in.log").to_str().unwrap(),
        );
    }

    /// What each call of this name carried, in every process so far. Each begins with `start`.
    pub fn stand_in_calls(&self, name: &str) -> Vec<Json> {
        let log =
            std::fs::read_to_string(self.home.path().join("stand-in.log")).unwrap_or_default();
        let calls = log
            .lines()
            .map(|line| serde_json::from_str::<Json>(line).unwrap());
        calls
            .filter(|call| call["call"] == name)
            .map(|call| call["values"].clone())
            .collect()
    }
}
