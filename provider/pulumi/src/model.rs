//! The Model: what a declaration says about each property, read once from schemars' output.

use std::any::Any;

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::path::{Path, Segment};
use crate::value::Value;

/// What a kind of text means: which spellings are valid, and which stand for the same thing.
pub trait Meaning: Any + Sync {
    fn name(&self) -> &'static str;
    /// The form to record, or what is wrong and how to put it right.
    fn clean(&self, text: &str) -> Result<String, String>;
    /// Either text may be empty.
    fn same(&self, a: &str, b: &str) -> bool;
    /// How the cloud will report this input, if that can be told beforehand.
    fn reported(&self, text: &str) -> Option<String>;
}

#[derive(Clone)]
pub struct Model {
    pub description: String,
    pub fields: Vec<Field>,
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub description: String,
    pub shape: Shape,
    pub required: bool,
    /// Whether state always holds a value.
    pub is_always_reported: bool,
    pub source: Source,
    pub effect: Effect,
    pub secret: bool,
    pub is_set: bool,
    pub refuses_blanks: bool,
    pub is_identity: bool,
    pub is_plain: bool,
    /// The token of the resource that the field holds.
    pub resource: Option<String>,
    /// What the field means when unset; null for the zero value.
    pub unset_means: Value,
    /// Whether Check writes `unset_means` into the inputs.
    pub has_default: bool,
    pub excludes: Vec<String>,
    pub wire: Option<Wire>,
}

#[derive(Clone)]
pub enum Shape {
    Bool,
    Integer {
        min: f64,
        max: f64,
        /// Declared with 64 bits, which JSON APIs spell as text.
        wide: bool,
    },
    Number,
    Text(Text),
    List(Box<Shape>),
    Map(Box<Shape>),
    Object(Vec<Field>),
}

#[derive(Clone)]
pub struct Text {
    pub meaning: Option<&'static dyn Meaning>,
    pub choices: Vec<String>,
    /// Whether a value outside `choices` is refused.
    pub closed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub enum Source {
    #[default]
    Input,
    Computed,
    Output,
    WriteOnly,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub enum Effect {
    Local,
    Live(String),
    Stopped(String),
    Replace,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub enum Wire {
    Api(String),
    Mapped(String),
}

impl Effect {
    pub fn live(step: impl serde::Serialize) -> Effect {
        Effect::Live(step_name(step))
    }

    pub fn stopped(step: impl serde::Serialize) -> Effect {
        Effect::Stopped(step_name(step))
    }

    /// The step that makes the change, as the resource's own enum.
    pub fn step<S: DeserializeOwned>(&self) -> Option<S> {
        match self {
            Effect::Live(step) | Effect::Stopped(step) => {
                serde_json::from_value(step.as_str().into()).ok()
            }
            Effect::Local | Effect::Replace => None,
        }
    }

    pub fn stops(&self) -> bool {
        matches!(self, Effect::Stopped(_))
    }
}

fn step_name(step: impl serde::Serialize) -> String {
    Value::from(serde_json::json!(step)).str().to_owned()
}

impl Field {
    pub fn is_input(&self) -> bool {
        self.source != Source::Output
    }

    /// Whether only the program knows the value, so that state keeps it from the inputs.
    pub fn is_kept(&self) -> bool {
        self.source == Source::WriteOnly || (self.is_input() && self.effect == Effect::Local)
    }

    /// `value`, or what the field means without one.
    pub fn effective<'a>(&'a self, value: &'a Value) -> &'a Value {
        let is_unset = value.is_null() || *value == Value::from("");
        if is_unset { &self.unset_means } else { value }
    }
}

impl Shape {
    /// The fields of an object, or of the objects in a list.
    pub fn fields(&self) -> &[Field] {
        match self {
            Shape::Object(fields) => fields,
            Shape::List(item) => item.fields(),
            _ => &[],
        }
    }
}

pub fn find<'a>(fields: &'a [Field], name: &str) -> Option<&'a Field> {
    fields.iter().find(|field| field.name == name)
}

impl Model {
    /// The Model of a resource. Fails if an input has no change rule, so that a forgotten
    /// attribute cannot destroy anything.
    pub fn resource<T: JsonSchema>(meanings: &[&'static dyn Meaning]) -> Result<Model> {
        Model::read::<T>(meanings, None)
    }

    /// The Model of configuration or of a function's arguments, which have no change rules.
    pub fn plain<T: JsonSchema>(meanings: &[&'static dyn Meaning]) -> Result<Model> {
        Model::read::<T>(meanings, Some(&Effect::Local))
    }

    fn read<T: JsonSchema>(
        meanings: &[&'static dyn Meaning],
        effect: Option<&Effect>,
    ) -> Result<Model> {
        let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<T>();
        let reader = Reader {
            meanings,
            effect,
            source: Source::Input,
        };
        Ok(Model {
            description: description(schema.as_value()),
            fields: (reader.fields(schema.as_value())).with_context(T::schema_name)?,
        })
    }

    /// Lets a resource that borrows another's types adjust them. `edit` sees every field at any depth,
    /// with its path, and returns whether to keep it.
    pub fn adjust(&mut self, edit: impl Fn(&str, &mut Field) -> bool) {
        fn walk(fields: &mut Vec<Field>, parent: &Path, edit: &impl Fn(&str, &mut Field) -> bool) {
            fields.retain_mut(|field| {
                let path = parent.key(&field.name);
                let mut shape = &mut field.shape;
                while let Shape::List(item) = shape {
                    shape = item;
                }
                if let Shape::Object(nested) = shape {
                    walk(nested, &path, edit);
                }
                edit(&path.to_string(), field)
            });
        }
        walk(&mut self.fields, &Path::default(), &edit);
    }

    pub fn has(&self, name: &str) -> bool {
        find(&self.fields, name).is_some()
    }

    /// The innermost field on `path`. List positions may be left out.
    pub fn field(&self, path: impl Into<Path>) -> Option<&Field> {
        let mut found: Option<&Field> = None;
        for segment in path.into().0 {
            let fields = found.map_or(&self.fields[..], |field| field.shape.fields());
            if let (Segment::Key(name), false) = (segment, fields.is_empty()) {
                found = Some(find(fields, &name)?);
            }
        }
        found
    }

    /// Every field at any depth, with `[*]` for list positions.
    pub fn all_fields(&self) -> Vec<(Path, &Field)> {
        fn walk<'a>(fields: &'a [Field], parent: &Path, all: &mut Vec<(Path, &'a Field)>) {
            for field in fields {
                let path = parent.key(&field.name);
                all.push((path.clone(), field));
                match &field.shape {
                    Shape::List(item) => walk(item.fields(), &path.join(Segment::Any), all),
                    shape => walk(shape.fields(), &path, all),
                }
            }
        }
        let mut all = Vec::new();
        walk(&self.fields, &Path::default(), &mut all);
        all
    }
}

/// Reads one level of a schema, with the rules that it inherits.
struct Reader<'a> {
    meanings: &'a [&'static dyn Meaning],
    effect: Option<&'a Effect>,
    source: Source,
}

impl Reader<'_> {
    fn fields(&self, object: &Json) -> Result<Vec<Field>> {
        let required: Vec<String> = rule(object, "required")?.unwrap_or_default();
        let properties = object["properties"].as_object().into_iter().flatten();
        let fields = properties.map(|(name, schema)| {
            (self.field(name, schema, required.contains(name))).with_context(|| name.clone())
        });
        let fields = fields.collect::<Result<Vec<Field>>>()?;
        for sibling in fields.iter().flat_map(|field| &field.excludes) {
            ensure!(find(&fields, sibling).is_some(), "no field {sibling}");
        }
        Ok(fields)
    }

    fn field(&self, name: &str, schema: &Json, required: bool) -> Result<Field> {
        let source = match (self.source, rule(schema, "x-source")?) {
            (Source::Output, _) => Source::Output,
            (_, Some(own)) => own,
            (Source::WriteOnly, None) => Source::WriteOnly,
            (_, None) => Source::Input,
        };
        let effect = match rule(schema, "x-effect")?.or_else(|| self.effect.cloned()) {
            _ if source == Source::Output => Effect::Local,
            Some(effect) => effect,
            None => bail!("an input needs a change rule: Replace, live, stopped or Local"),
        };
        let description = description(schema);
        ensure!(!description.is_empty(), "a field needs a doc comment");
        let nested = Reader {
            meanings: self.meanings,
            effect: Some(&effect),
            source,
        };
        let default = schema.get("x-default");
        Ok(Field {
            name: name.into(),
            description,
            shape: nested.shape(schema, rule(schema, "x-known")?.unwrap_or_default())?,
            required,
            is_always_reported: required || matches!(source, Source::Computed | Source::Output),
            source,
            effect,
            secret: schema["x-secret"] == true,
            is_set: schema["x-set"] == true,
            refuses_blanks: schema["x-no-blanks"] == true,
            is_identity: schema["x-identity"] == true,
            is_plain: schema["x-plain"] == true,
            resource: rule(schema, "x-resource")?,
            unset_means: default.or(schema.get("x-assumed")).into(),
            has_default: default.is_some(),
            excludes: rule(schema, "x-excludes")?.unwrap_or_default(),
            wire: rule(schema, "x-wire")?,
        })
    }

    fn shape(&self, schema: &Json, known: Vec<String>) -> Result<Shape> {
        // An optional field has the type `[T, "null"]`.
        let type_name = schema["type"].as_str().or(schema["type"][0].as_str());
        Ok(match type_name {
            Some("boolean") => Shape::Bool,
            Some("number") => Shape::Number,
            Some("integer") => {
                let wide = schema["format"].as_str().is_some_and(|f| f.ends_with("64"));
                let limit = if wide { 2f64.powi(53) } else { i32::MAX.into() };
                Shape::Integer {
                    min: schema["minimum"].as_f64().unwrap_or(-limit),
                    max: schema["maximum"].as_f64().unwrap_or(limit),
                    wide,
                }
            }
            Some("string") => Shape::Text(self.text(schema, known)?),
            Some("array") => Shape::List(self.shape(&schema["items"], known)?.into()),
            Some("object") if schema["additionalProperties"].is_object() => {
                Shape::Map(self.shape(&schema["additionalProperties"], known)?.into())
            }
            Some("object") => Shape::Object(self.fields(schema)?),
            _ => bail!("Pulumi has no such type; variants of an enum take no doc comments"),
        })
    }

    fn text(&self, schema: &Json, known: Vec<String>) -> Result<Text> {
        let meaning = schema["x-meaning"].as_str().map(|name| {
            let meaning = self.meanings.iter().find(|meaning| meaning.name() == name);
            meaning
                .copied()
                .with_context(|| format!("no meaning {name}"))
        });
        let variants: Option<Vec<Option<String>>> = rule(schema, "enum")?;
        Ok(Text {
            meaning: meaning.transpose()?,
            closed: variants.is_some(),
            choices: variants.map_or(known, |variants| variants.into_iter().flatten().collect()),
        })
    }
}

fn rule<T: DeserializeOwned>(schema: &Json, key: &str) -> Result<Option<T>> {
    Ok(schema.get(key).map(T::deserialize).transpose()?)
}

/// A doc comment with its lines joined and its paragraphs kept.
fn description(schema: &Json) -> String {
    let paragraphs = schema["description"].as_str().unwrap_or("").split("\n\n");
    let joined: Vec<String> = paragraphs.map(|text| text.replace('\n', " ")).collect();
    joined.join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_without_a_change_rule_is_refused() {
        #[derive(JsonSchema)]
        #[allow(dead_code)]
        struct Machine {
            /// Forgotten.
            size: u32,
        }
        let error = Model::resource::<Machine>(&[]).err().unwrap();
        assert!(format!("{error:#}").starts_with("Machine: size: an input needs a change rule"));
    }
}
