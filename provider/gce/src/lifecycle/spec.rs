//! The facts about a kind that are data and not code.

use std::sync::LazyLock;

use google_client::Api;
use pulumi_provider::Model;
use pulumi_provider::model::Field;
use pulumi_provider::naming::NameRule;
use schemars::JsonSchema;

use crate::wire::text;

pub struct Spec {
    /// Without the package's name: `compute/instance:Instance`.
    pub token: &'static str,
    /// What messages call it: `VM`.
    pub noun: &'static str,
    pub api: Api,
    /// The id's form, then the other forms that import takes.
    pub ids: &'static [&'static str],
    /// How to generate a name when the program gives none.
    pub naming: Option<NameRule>,
    /// The inputs that its description shows, as JSON. A test runs them.
    pub example: &'static str,
    pub model: LazyLock<Model>,
}

impl Spec {
    /// The end of the token, such as `Instance`.
    pub fn kind_name(&self) -> &'static str {
        self.token.rsplit(':').next().unwrap_or_default()
    }

    /// Panics on a path that the Model lacks, which is a fault in the code and not in any input.
    pub fn field(&self, path: &str) -> &Field {
        self.model.field(path).expect("a declared property")
    }
}

/// How most of Google's resources are named.
pub const DNS_NAME: Option<NameRule> = Some(NameRule {
    property: "name",
    max_length: 63,
});

/// Panics on a faulty declaration, which the test of schema.json finds before any user can.
pub fn resource_model<T: JsonSchema>() -> Model {
    Model::resource::<T>(text::MEANINGS).expect("a valid declaration")
}

pub fn plain_model<T: JsonSchema>() -> Model {
    Model::plain::<T>(text::MEANINGS).expect("a valid declaration")
}
