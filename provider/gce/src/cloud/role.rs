//! Which package the provider is: `gce` beside pulumi-gcp, or `gcp` in its place.

/// The package that this process is.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Gce,
    /// The user changed nothing but the plugin, so nothing is spent or deleted that pulumi-gcp would not.
    Gcp,
}

/// The newest pulumi-gcp SDK that is known to work. The engine warns of a plugin that is older than the SDK.
pub const PEER_VERSION: &str = "10.2.0";
pub const PEER_PLUGIN: &str = "pulumi-resource-gcp";

impl Role {
    pub fn of_program(path: &std::path::Path) -> Role {
        if path.file_stem().is_some_and(|name| name == PEER_PLUGIN) {
            Role::Gcp
        } else {
            Role::Gce
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Role::Gce => "gce",
            Role::Gcp => "gcp",
        }
    }

    pub fn version(self) -> &'static str {
        match self {
            Role::Gce => env!("CARGO_PKG_VERSION"),
            Role::Gcp => PEER_VERSION,
        }
    }
}
