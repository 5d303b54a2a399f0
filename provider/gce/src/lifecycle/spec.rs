//! The facts about a kind that are data and not code.

use std::sync::LazyLock;

use google_client::Api;
use pulumi_provider::Model;
use pulumi_provider::model::Field;
use pulumi_provider::naming::NameRule;
use pulumi_provider::provider::Checking;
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
const DNS_RULE: NameRule = NameRule {
    property: "name",
    max_length: 63,
};
pub const DNS_NAME: Option<NameRule> = Some(DNS_RULE);

/// Names a part of another resource, such as a router's NAT. It has no [`Spec::naming`], as no operation names it.
pub fn name_part(checking: &mut Checking) {
    let Checking {
        inputs,
        recorded,
        namer,
        failures,
    } = checking;
    namer.apply(DNS_RULE, recorded["name"].text(), inputs, failures);
}

/// Panics on a faulty declaration, which the test of schema.json finds before any user can.
pub fn resource_model<T: JsonSchema>() -> Model {
    Model::resource::<T>(text::MEANINGS).expect("a valid declaration")
}

pub fn plain_model<T: JsonSchema>() -> Model {
    Model::plain::<T>(text::MEANINGS).expect("a valid declaration")
}
