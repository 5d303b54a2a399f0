//! Check: brings inputs to their clean form, and reports everything that is wrong with them.

use std::collections::HashSet;

use crate::engine;
use crate::model::{Field, Shape, Text, find};
use crate::path::{Path, snake_case};
use crate::protobuf::SIGNATURE;
use crate::value::{Kind, Map, Value};

/// Lists are matched item against item, so their length is bounded.
pub const MAX_LIST_ITEMS: usize = 5000;

const MAX_SHOWN: usize = 50;
const UNKNOWN_PROPERTY: &str = "is not a known property";

#[derive(Default)]
pub struct Failures(pub Vec<(Path, String)>);

impl Failures {
    /// `reason` continues a sentence that begins with the property's path.
    pub fn add(&mut self, path: impl Into<Path>, reason: impl Into<String>) {
        self.0.push((path.into(), reason.into()));
    }

    /// Adds a sentence to each failure about a property that the Model lacks.
    pub fn advise_on_unknown(&mut self, advice: &str) {
        for (_, reason) in self
            .0
            .iter_mut()
            .filter(|(_, reason)| reason.starts_with(UNKNOWN_PROPERTY))
        {
            *reason = format!("{reason} {advice}");
        }
    }

    pub fn sentences(&self) -> impl Iterator<Item = String> {
        let more = (self.0.len() > MAX_SHOWN)
            .then(|| format!("{} more problems are not shown", self.0.len() - MAX_SHOWN));
        (self.0.iter().take(MAX_SHOWN))
            .map(|(path, reason)| format!("{path} {reason}"))
            .chain(more)
    }
}

/// Converts what people ordinarily type, drops what stands for "unset", and reports the rest.
/// A value that fails becomes unknown, so that later rules do not report it again.
///
/// `recorded` are the last checked inputs: a conflict that they already hold was left there by
/// another provider's import, and passes.
pub fn clean(fields: &[Field], inputs: &mut Value, recorded: &Value, failures: &mut Failures) {
    Cleaner { recorded, failures }.object(fields, inputs, &Path::default());
}

/// Writes each default into the objects that are present, and marks what is always secret.
pub fn complete(fields: &[Field], object: &mut Value) {
    for field in fields {
        if field.has_default && object[field.name.as_str()].is_null() {
            object.insert(&field.name, &field.unset_means);
        }
        let Some(value) = object.get_mut(&field.name) else {
            continue;
        };
        value.secret |= field.secret;
        match &field.shape {
            Shape::Object(fields) => complete(fields, value),
            Shape::List(inner) | Shape::Map(inner) if !inner.fields().is_empty() => {
                (value.children_mut().into_iter())
                    .for_each(|(_, child)| complete(inner.fields(), child));
            }
            _ => {}
        }
    }
}

/// Stack configuration spells lists and objects as JSON text.
pub fn parse_json_text(fields: &[Field], config: &mut Value) {
    for field in fields {
        // A list is often written without its brackets.
        if let (Shape::List(_), Some(value)) = (&field.shape, config.get_mut(&field.name))
            && value
                .text()
                .is_some_and(|text| !text.trim_start().starts_with('[') && text != "null")
        {
            value.kind = value
                .str()
                .split(',')
                .map(|item| Value::from(item.trim()))
                .collect::<Value>()
                .kind;
        }
        if let (Shape::List(_) | Shape::Map(_) | Shape::Object(_), Some(value)) =
            (&field.shape, config.get_mut(&field.name))
            && let Ok(json) = serde_json::from_str::<serde_json::Value>(value.str())
        {
            value.kind = Value::from(json).kind;
            // Python's SDKs keep their own spelling of a block's fields.
            for inner in field.shape.fields() {
                let snake = value.remove(&snake_case(&inner.name));
                if !snake.is_null() {
                    value.insert(&inner.name, snake);
                }
            }
        }
    }
}

struct Cleaner<'a> {
    recorded: &'a Value,
    failures: &'a mut Failures,
}

impl Cleaner<'_> {
    fn object(&mut self, fields: &[Field], object: &mut Value, path: &Path) {
        let Kind::Map(entries) = &mut object.kind else {
            return;
        };
        entries.retain(|name, value| self.entry(fields, name, value, path));
        for field in fields.iter().filter(|field| field.is_input()) {
            if field.required && entries.get(&field.name).is_none() {
                let about = field.description.split(". ").next().unwrap_or("");
                let reason = format!("is required. {}", about.trim_end_matches('.'));
                self.failures.add(path.key(&field.name), reason);
            }
            self.conflicts(field, entries, path);
        }
    }

    /// Returns whether to keep the entry.
    fn entry(&mut self, fields: &[Field], name: &str, value: &mut Value, parent: &Path) -> bool {
        let path = parent.key(name);
        match find(fields, name) {
            None if is_bookkeeping(name) => false,
            None => {
                // Finding the nearest name is slow, and no use for one that is not shown.
                let candidates = if self.failures.0.len() < MAX_SHOWN {
                    fields
                } else {
                    &[]
                };
                self.failures.add(path, unknown_property(name, candidates));
                false
            }
            // Nested input types list their outputs too, and pulumi-gcp leaves them in inputs.
            Some(field) if !field.is_input() => {
                if parent.0.is_empty() {
                    (self.failures).add(path, "is an output and cannot be set: remove it");
                }
                false
            }
            Some(field) if field.refuses_blanks && self.report_blanks(value, &path) => {
                value.kind = Kind::Unknown;
                true
            }
            Some(_) if is_blank(value) => false,
            Some(Field {
                shape: Shape::Integer { min, .. },
                required: false,
                ..
            }) if *min > 0.0 && value.number() == Some(0.0) => false,
            Some(field) => {
                self.value(&field.shape, value, &path);
                if let (true, Kind::List(items)) = (field.is_set, &mut value.kind) {
                    let mut seen = HashSet::new();
                    items.retain(|item| {
                        item.has_unknown()
                            || item.any(&|it| it.secret)
                            || seen.insert(item.to_json())
                    });
                }
                true
            }
        }
    }

    /// Returns whether there are any.
    fn report_blanks(&mut self, list: &Value, path: &Path) -> bool {
        let items = list.items().iter().enumerate();
        let mut blanks: Vec<Path> = items
            .filter(|(_, item)| is_blank(item))
            .map(|(index, _)| path.index(index))
            .collect();
        blanks.extend((is_blank(list) && !list.is_null()).then(|| path.clone()));
        for blank in &blanks {
            let reason = "is blank, as an unset variable would leave it, and ignoring it would ask for something else: fill it in, or remove it";
            self.failures.add(blank, reason);
        }
        !blanks.is_empty()
    }

    fn conflicts(&mut self, field: &Field, entries: &Map, parent: &Path) {
        let is_set = |name: &str| {
            let says_something = |value: &Value| value.is_set() && value.entries().count() == 0;
            (entries.get(name)).is_some_and(|value| value.any(&says_something))
        };
        let was_set = |name: &str| self.recorded.at(parent.key(name)).is_set();
        for other in &field.excludes {
            if is_set(&field.name) && is_set(other) && !(was_set(&field.name) && was_set(other)) {
                let reason = format!("cannot be set together with {other}: remove one of them");
                self.failures.add(parent.key(&field.name), reason);
            }
        }
    }

    fn value(&mut self, shape: &Shape, value: &mut Value, path: &Path) {
        if let Err(reason) = self.convert(shape, value, path) {
            self.failures.add(path, reason);
            value.kind = Kind::Unknown;
        }
    }

    fn convert(&mut self, shape: &Shape, value: &mut Value, path: &Path) -> Result<(), String> {
        if value[SIGNATURE].is_set() {
            return Err(format!(
                "must be {}, not an asset or archive: read the file and pass its text",
                expected(shape)
            ));
        }
        match (shape, &mut value.kind) {
            (_, Kind::Unknown) => {}
            (Shape::Object(fields), Kind::Map(_)) => self.object(fields, value, path),
            (Shape::List(_), Kind::List(items)) if items.len() > MAX_LIST_ITEMS => {
                let count = items.len();
                return Err(format!("has {count} items; the limit is {MAX_LIST_ITEMS}"));
            }
            (Shape::List(shape), Kind::List(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    if !is_blank(item) {
                        self.value(shape, item, &path.index(index));
                    }
                }
                items.retain(|item| !is_blank(item));
            }
            (Shape::Map(shape), Kind::Map(entries)) => {
                entries.retain(|key, entry| key != "__defaults" && !entry.is_null());
                for (key, entry) in entries.iter_mut() {
                    self.value(shape, entry, &path.key(key));
                }
            }
            // YAML reads an unquoted TRUE as a flag, and `pulumi import` prints it so.
            (Shape::Text(_), Kind::Bool(flag))
                if self
                    .recorded
                    .at(path)
                    .str()
                    .eq_ignore_ascii_case(&flag.to_string()) =>
            {
                value.kind = self.recorded.at(path).kind.clone();
            }
            _ => {
                value.kind = scalar(shape, value, path)?;
            }
        }
        Ok(())
    }
}

/// Keys such as `__defaults` belong to a provider, not to the program.
fn is_bookkeeping(key: &str) -> bool {
    key.starts_with("__")
}

fn is_blank(value: &Value) -> bool {
    matches!(&value.kind, Kind::Text(text) if text.is_empty()) || value.is_null()
}

fn scalar(shape: &Shape, value: &Value, path: &Path) -> Result<Kind, String> {
    // `535.10` has become 535.1 by now, and a long number has been rounded.
    if let (Shape::Text(_), Kind::Number(number)) = (shape, &value.kind)
        && (number.fract() != 0.0 || number.abs() >= 2f64.powi(53))
    {
        return Err(
            "must be a string, and as a number it may have lost digits: put it in quotes".into(),
        );
    }
    let spelling = match &value.kind {
        Kind::Text(text) => Some(text.to_string()),
        Kind::Bool(_) | Kind::Number(_) => Some(value.to_json().to_string()),
        _ => None,
    };
    let number = (spelling.as_ref())
        .and_then(|text| text.trim().parse::<f64>().ok())
        .filter(|number| number.is_finite());
    let converted = match (shape, spelling) {
        (Shape::Text(rules), Some(text)) => Some(Kind::Text(clean_text(rules, text, path)?.into())),
        (Shape::Bool, Some(text)) => text.trim().to_lowercase().parse().ok().map(Kind::Bool),
        (Shape::Number, _) => number.map(Kind::Number),
        (Shape::Integer { min, max, .. }, _) => number
            .filter(|number| number.fract() == 0.0 && (min..=max).contains(&number))
            .map(Kind::Number),
        _ => None,
    };
    converted.ok_or_else(|| format!("must be {}, not {}", expected(shape), found(value)))
}

fn clean_text(rules: &Text, text: String, path: &Path) -> Result<String, String> {
    let choices = &rules.choices;
    if let Some(choice) = (choices.iter()).find(|choice| choice.eq_ignore_ascii_case(text.trim())) {
        return Ok(choice.clone());
    }
    if rules.closed {
        return Err(format!(
            "must be one of {}, not {text:?}",
            choices.join(", ")
        ));
    }
    if !choices.is_empty() {
        engine::warn(format!(
            "{path} is {text:?}, which is none of {}; it is passed on as it is",
            choices.join(", ")
        ));
    }
    match rules.meaning {
        Some(meaning) => meaning.clean(text.trim()),
        None => Ok(text),
    }
}

fn expected(shape: &Shape) -> String {
    match shape {
        Shape::Bool => "true or false".into(),
        Shape::Integer { min, max, .. } => format!("a whole number from {min} to {max}"),
        Shape::Number => "a number".into(),
        Shape::Text(_) => "a string".into(),
        Shape::List(_) => "a list".into(),
        Shape::Map(_) => "a map of keys to values".into(),
        Shape::Object(_) => "an object".into(),
    }
}

fn found(value: &Value) -> String {
    match &value.kind {
        Kind::List(_) => "a list".into(),
        Kind::Map(_) => "an object".into(),
        Kind::Text(text) if text.len() > 60 => "a long string".into(),
        Kind::Number(number) => number.to_string(),
        _ => value.to_json().to_string(),
    }
}

fn unknown_property(name: &str, fields: &[Field]) -> String {
    let inputs = || fields.iter().filter(|field| field.is_input());
    let typed: String = (name.chars().filter(|c| c.is_alphanumeric()).take(100)).collect();
    let likeness =
        |field: &Field| strsim::jaro_winkler(&typed.to_lowercase(), &field.name.to_lowercase());
    match inputs().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) => format!("{UNKNOWN_PROPERTY}; did you mean {}?", nearest.name),
        None => format!("{UNKNOWN_PROPERTY}: remove it."),
    }
}
