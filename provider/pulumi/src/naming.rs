//! Auto-naming, for resources whose program gives no name.

use serde_json::json;

use crate::check::Failures;
use crate::value::Value;

/// Lists the inputs that the provider chose. pulumi-gcp uses the same key.
pub(crate) const CHOSEN: &str = "__defaults";
const RANDOM_DIGITS: usize = 7;

/// The stack's `pulumi:autonaming` setting.
pub enum Mode {
    Default,
    Propose(String),
    Enforce(String),
    Disable,
}

pub struct Namer {
    pub logical_name: String,
    pub seed: Vec<u8>,
    pub mode: Mode,
}

/// Names are DNS labels: lower-case letters, digits and inner dashes, starting with a letter.
#[derive(Clone, Copy)]
pub struct NameRule {
    pub property: &'static str,
    pub max_length: usize,
}

impl NameRule {
    /// Whether a replacement would get a new name.
    pub fn is_generated(&self, inputs: &Value) -> bool {
        inputs[CHOSEN].texts().any(|name| name == self.property)
    }
}

impl Namer {
    /// Names the resource unless the program does. `earlier` is a name that it already has.
    pub fn apply(
        &self,
        rule: NameRule,
        earlier: Option<&str>,
        inputs: &mut Value,
        failures: &mut Failures,
    ) {
        if !inputs[rule.property].is_null() {
            return;
        }
        match earlier.map_or_else(|| self.generate(rule), |name| Ok(name.into())) {
            Ok(name) => {
                inputs.insert(rule.property, name);
                inputs.insert(CHOSEN, json!([rule.property]));
            }
            Err(reason) => failures.add(rule.property, reason),
        }
    }

    fn generate(&self, rule: NameRule) -> Result<String, String> {
        let limit = rule.max_length;
        match &self.mode {
            Mode::Default => Ok(self.with_suffix(&self.logical_name, limit)),
            // Cutting a proposal short would cut off what makes it unique.
            Mode::Propose(name) if dns_label(name, usize::MAX).len() > limit => {
                Ok(self.with_suffix(name, limit))
            }
            Mode::Propose(name) => Ok(dns_label(name, limit)),
            Mode::Enforce(name) if *name == dns_label(name, limit) => Ok(name.clone()),
            Mode::Enforce(name) => Err(format!(
                "would be {name:?}, which pulumi:autonaming enforces, but a name has up to {limit} \
                 lower-case letters, digits and dashes: change the pattern, or set the name"
            )),
            Mode::Disable => Err("is required, because pulumi:autonaming is disabled".into()),
        }
    }

    fn with_suffix(&self, stem: &str, limit: usize) -> String {
        format!(
            "{}-{}",
            dns_label(stem, limit - RANDOM_DIGITS - 1),
            self.suffix()
        )
    }

    pub fn suffix(&self) -> String {
        let digit = |at: usize| self.seed.get(at).map_or_else(|| fastrand::u8(..), |b| *b) % 16;
        (0..RANDOM_DIGITS)
            .map(|at| format!("{:x}", digit(at)))
            .collect()
    }
}

fn dns_label(text: &str, limit: usize) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let mut label = words.join("-").to_ascii_lowercase();
    if !label.starts_with(|c: char| c.is_ascii_lowercase()) {
        label.insert_str(0, "r-");
    }
    label.truncate(limit);
    label.trim_end_matches('-').to_owned()
}
