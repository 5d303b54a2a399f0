//! Environment variables, passed as a value so that one process can hold several.

use std::collections::HashMap;
use std::path::Path;

#[derive(Clone, Default)]
pub struct Environment(pub HashMap<String, String>);

impl Environment {
    pub fn of_process() -> Environment {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            // Names on Windows have no case.
            let name = if cfg!(windows) {
                name.to_ascii_uppercase()
            } else {
                name
            };
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Environment(variables.collect())
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        let value = self.0.get(name).map(|value| value.trim());
        value.filter(|value| !value.is_empty())
    }

    /// As Pulumi and gcloud find it. On Windows they pass over the HOME that some shells set.
    pub fn home(&self) -> Option<&Path> {
        self.get(if cfg!(windows) { "USERPROFILE" } else { "HOME" })
            .map(Path::new)
    }

    /// The first of `names` that is set.
    pub fn first(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name))
    }
}
