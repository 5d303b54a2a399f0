//! The rules that a field declares beside itself, as schemars transforms.
//!
//! ```
//! use pulumi_provider::rules::*;
//!
//! #[derive(serde::Serialize)]
//! enum Step {
//!     Resize,
//! }
//!
//! #[derive(schemars::JsonSchema)]
//! struct Disk {
//!     /// Size in GB.
//!     #[schemars(transform = Computed, transform = live(Step::Resize), transform = ApiName("sizeGb"))]
//!     size: Option<u64>,
//! }
//! ```
//!
//! The vocabulary is closed: a new rule needs three fields that want it.

use schemars::Schema;
use schemars::transform::Transform;
use serde::Serialize;
use serde_json::json;

/// A rule that takes arguments.
pub struct Rule(&'static str, serde_json::Value);

impl Transform for Rule {
    fn transform(&mut self, schema: &mut Schema) {
        schema.insert(self.0.into(), self.1.clone());
    }
}

macro_rules! plain_rules {
    ($($(#[$doc:meta])* $name:ident: $key:literal = $value:expr;)*) => {$(
        $(#[$doc])*
        pub struct $name;

        impl Transform for $name {
            fn transform(&mut self, schema: &mut Schema) {
                Rule($key, json!($value)).transform(schema);
            }
        }
    )*};
}

plain_rules! {
    /// A change replaces the resource. Nested fields inherit a change rule.
    Replace: "x-effect" = "Replace";
    /// A change is only recorded in state. The field is sent only if it is [`WriteOnly`] or names an [`ApiName`].
    Local: "x-effect" = "Local";
    /// The cloud fills the field in when it is unset, so leaving it out is never a change.
    Computed: "x-source" = "Computed";
    /// Only the cloud sets the field.
    Output: "x-source" = "Output";
    /// The cloud does not report the field, so state keeps it from the inputs.
    WriteOnly: "x-source" = "WriteOnly";
    /// Always encrypted in state.
    Secret: "x-secret" = true;
    /// A component's input that decides which children exist, and so cannot come from an output.
    Plain: "x-plain" = true;
    /// The order of the list means nothing.
    Set: "x-set" = true;
    /// A blank list or item is refused instead of dropped, because a list without it means more, or something else.
    NoBlanks: "x-no-blanks" = true;
    /// Items of the enclosing list are matched by this field instead of by position.
    Identity: "x-identity" = true;
}

/// A change is made by `step` while the resource runs.
pub fn live(step: impl Serialize) -> Rule {
    Rule("x-effect", json!({ "Live": step }))
}

/// A change is made by `step`, which needs the resource stopped.
pub fn stopped(step: impl Serialize) -> Rule {
    Rule("x-effect", json!({ "Stopped": step }))
}

/// Check writes `value` into the inputs when the field is unset.
pub fn default(value: impl Serialize) -> Rule {
    Rule("x-default", json!(value))
}

/// The field means `value` when it is unset, but nothing is written or sent.
pub fn assumed(value: impl Serialize) -> Rule {
    Rule("x-assumed", json!(value))
}

/// The values that we know. Any other is passed on with a warning; a Rust enum refuses it.
pub fn known(values: &[&str]) -> Rule {
    Rule("x-known", json!(values))
}

/// The field cannot be set together with these siblings.
pub fn excludes(siblings: &[&str]) -> Rule {
    Rule("x-excludes", json!(siblings))
}

/// A component's output that is a resource of this package, such as `compute/instance:Instance`.
pub fn resource(token: &str) -> Rule {
    Rule("x-resource", json!(token))
}

/// Where the field lies in the API's JSON, relative to its parent, if not under its own name:
/// `tags.items`, `serviceAccounts[0]`, `guestOsFeatures[*].type`, or `""` for the parent itself.
pub struct ApiName(pub &'static str);

impl Transform for ApiName {
    fn transform(&mut self, schema: &mut Schema) {
        Rule("x-wire", json!({ "Api": self.0 })).transform(schema);
    }
}

/// The resource's own code maps the field, to the part of the API that is named here.
pub struct Mapped(pub &'static str);

impl Transform for Mapped {
    fn transform(&mut self, schema: &mut Schema) {
        Rule("x-wire", json!({ "Mapped": self.0 })).transform(schema);
    }
}

/// The schema of a text type whose [`Meaning`](crate::model::Meaning) has this name.
pub fn text_meaning(name: &str) -> Schema {
    schemars::json_schema!({ "type": "string", "x-meaning": name })
}
