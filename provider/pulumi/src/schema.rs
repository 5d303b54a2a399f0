//! The Pulumi package schema, written from the Models.

use serde_json::{Map, Value as Json, json};

use crate::component::Component;
use crate::example::{self, Declared};
use crate::model::{Effect, Field, Model, Shape, Text};

pub struct ResourceSchema<'a> {
    /// `compute/instance:Instance`
    pub token: &'a str,
    /// What a description calls the resource: `VM`.
    pub noun: &'a str,
    pub model: &'a Model,
    /// Inputs to show in the description.
    pub example: &'a Json,
    pub import_forms: &'a [&'a str],
    /// Whole tokens under which state may hold the same resource.
    pub aliases: Vec<String>,
    /// What narrows a list of such resources, if they can be listed.
    pub list_query: Option<&'a Model>,
}

pub struct PackageSchema {
    name: String,
    schema: Json,
}

/// Where a property is declared, which names its nested types as pulumi-gcp names them.
struct Owner<'a> {
    module: &'a str,
    type_name: String,
    noun: Option<&'a str>,
    /// Whether known values are offered as enums. Configuration and results have plain strings.
    has_enums: bool,
}

impl<'a> Owner<'a> {
    fn of(token: &'a str, noun: Option<&'a str>) -> Owner<'a> {
        Owner {
            module: token.split('/').next().unwrap_or(""),
            type_name: token.rsplit(':').next().unwrap_or("").into(),
            noun,
            has_enums: token
                .rsplit(':')
                .next()
                .is_some_and(|name| name != "Provider" && name.starts_with(char::is_uppercase)),
        }
    }

    fn nested(&self, property: &str) -> Owner<'a> {
        let (initial, rest) = property.split_at(1);
        Owner {
            type_name: match self.type_name.as_str() {
                "" => property.into(),
                outer => format!("{outer}{}{rest}", initial.to_uppercase()),
            },
            ..*self
        }
    }
}

impl PackageSchema {
    /// `header` holds the name and whatever else describes the package as a whole.
    pub fn new(header: Json, config: &Model) -> PackageSchema {
        let mut package = PackageSchema {
            name: header["name"].as_str().unwrap_or("").into(),
            schema: header,
        };
        package.schema["meta"] = json!({ "moduleFormat": "(.*)(?:/[^/]*)" });
        let variables = package.properties(config.fields.iter(), &Owner::of("config/:", None));
        let inputs = package.properties(config.fields.iter(), &Owner::of("index/:Provider", None));
        let texts = (config.fields.iter()).filter(|field| matches!(field.shape, Shape::Text(_)));
        let outputs = package.properties(texts, &Owner::of("index/:Provider", None));
        package.schema["config"] = json!({ "variables": variables });
        package.schema["provider"] = json!({
            "description": config.description,
            "inputProperties": inputs,
            "properties": outputs,
        });
        package
    }

    pub fn add_resource(&mut self, resource: &ResourceSchema) {
        let owner = Owner::of(resource.token, Some(resource.noun));
        let fields = &resource.model.fields;
        let inputs = fields.iter().filter(|field| field.is_input());
        let forms = resource
            .import_forms
            .iter()
            .map(|form| format!("\n- `{form}`"));
        let aliases = resource
            .aliases
            .iter()
            .map(|token| json!({ "type": token }));
        let outputs = self.properties(fields.iter(), &owner);
        let inputs = json!({ "properties": self.properties(inputs, &owner), "required": names(fields, |field| field.required && field.is_input()) });
        let declared = Declared {
            schema: &self.schema,
            inputs: &inputs,
        };
        let mut declaration = json!({
            "description": format!(
                "{}\n\n{}\n\n## Import\n\n```sh\npulumi import {}:{} NAME ID\n```\n\nThe id may take these forms:\n{}",
                resource.model.description,
                example::section(&self.name, resource.token, fields, declared, resource.example),
                self.name,
                resource.token,
                forms.collect::<String>()
            ),
            "aliases": aliases.collect::<Json>(),
            "inputProperties": inputs["properties"],
            "requiredInputs": inputs["required"],
            "properties": outputs,
            "required": names(fields, |field| field.is_always_reported),
            "stateInputs": { "type": "object", "properties": outputs },
        });
        if let Some(query) = resource.list_query {
            let properties = self.properties(query.fields.iter(), &Owner::of(resource.token, None));
            declaration["listInputs"] = json!({ "type": "object", "properties": properties });
        }
        self.schema["resources"][format!("{}:{}", self.name, resource.token)] = declaration;
    }

    pub fn add_component(&mut self, component: &Component, example: &Json) {
        let owner = Owner::of(component.token, None);
        let (inputs, outputs) = (&component.inputs.fields, &component.outputs.fields);
        let declared_inputs = json!({ "properties": self.properties(inputs.iter(), &owner), "required": names(inputs, |field| field.required) });
        let declared = Declared {
            schema: &self.schema,
            inputs: &declared_inputs,
        };
        let example = example::section(&self.name, component.token, inputs, declared, example);
        let declaration = json!({
            "isComponent": true,
            "description": format!("{}\n\n{example}", component.inputs.description),
            "inputProperties": declared_inputs["properties"],
            "requiredInputs": declared_inputs["required"],
            "properties": self.properties(outputs.iter(), &owner),
            "required": names(outputs, |field| field.required),
        });
        self.schema["resources"][format!("{}:{}", self.name, component.token)] = declaration;
    }

    /// The result repeats the arguments, so one Model describes both.
    pub fn add_function(&mut self, token: &str, model: &Model) {
        let owner = Owner::of(token, None);
        let fields = &model.fields;
        let inputs = fields.iter().filter(|field| field.is_input());
        let declaration = json!({
            "description": model.description,
            "inputs": {
                "type": "object",
                "properties": self.properties(inputs, &owner),
                "required": names(fields, |field| field.required && field.is_input()),
            },
            "outputs": {
                "type": "object",
                "properties": self.properties(fields.iter(), &owner),
                "required": names(fields, |field| field.is_always_reported),
            },
        });
        self.schema["functions"][format!("{}:{token}", self.name)] = declaration;
    }

    pub fn finish(self) -> String {
        format!("{:#}\n", self.schema)
    }

    fn properties<'a>(&mut self, fields: impl Iterator<Item = &'a Field>, owner: &Owner) -> Json {
        let properties = fields.map(|field| {
            let mut property = match &field.resource {
                Some(token) => json!({ "$ref": format!("#/resources/{}:{}", self.name, token.replace('/', "%2F")) }),
                None => self.type_of(&field.shape, &field.name, owner),
            };
            if field.is_plain {
                make_plain(&mut property);
            }
            property["description"] = describe(field, owner.noun).into();
            if owner.noun.is_some() {
                property["language"] = json!({ self.name.clone(): { "change": change(field) } });
            }
            if field.secret {
                property["secret"] = true.into();
            }
            if field.effect == Effect::Replace && field.shape.fields().is_empty() {
                property["willReplaceOnChanges"] = true.into();
            }
            (field.name.clone(), property)
        });
        properties.collect::<Map<String, Json>>().into()
    }

    fn token_of(&self, owner: &Owner) -> String {
        format!("{}:{}/{2}:{2}", self.name, owner.module, owner.type_name)
    }

    /// Any string is taken too, so that a value that Google adds never waits for a release.
    fn open_enum(&mut self, text: &Text, owner: &Owner) -> Json {
        let token = self.token_of(owner);
        let values: Json = text
            .choices
            .iter()
            .map(|choice| json!({ "value": choice }))
            .collect();
        self.schema["types"][&token] = json!({ "type": "string", "enum": values });
        json!({ "type": "string", "oneOf": [{ "type": "string" }, { "$ref": format!("#/types/{token}") }] })
    }

    fn type_of(&mut self, shape: &Shape, name: &str, owner: &Owner) -> Json {
        match shape {
            Shape::Bool => json!({ "type": "boolean" }),
            Shape::Integer { .. } => json!({ "type": "integer" }),
            Shape::Number => json!({ "type": "number" }),
            Shape::Text(text) if owner.has_enums && !text.choices.is_empty() => {
                self.open_enum(text, &owner.nested(name))
            }
            Shape::Text(_) => json!({ "type": "string" }),
            Shape::List(item) => {
                json!({ "type": "array", "items": self.type_of(item, &singular(name), owner) })
            }
            Shape::Map(entry) => {
                json!({ "type": "object", "additionalProperties": self.type_of(entry, name, owner) })
            }
            Shape::Object(fields) => {
                let nested = owner.nested(name);
                let token = self.token_of(&nested);
                let reported = names(fields, |field| field.is_always_reported);
                self.schema["types"][&token] = json!({
                    "type": "object",
                    "properties": self.properties(fields.iter(), &nested),
                    "required": names(fields, |field| field.required && field.is_input()),
                    "language": { "nodejs": { "requiredOutputs": reported } },
                });
                json!({ "$ref": format!("#/types/{token}") })
            }
        }
    }
}

/// The objects in a plain list or map are plain too. Their own fields say whether they are.
fn make_plain(property: &mut Json) {
    property["plain"] = true.into();
    for key in ["items", "additionalProperties"] {
        if let Some(inner) = property
            .get_mut(key)
            .filter(|inner| inner["$ref"].is_string())
        {
            make_plain(inner);
        }
    }
}

fn names(fields: &[Field], test: impl Fn(&Field) -> bool) -> Json {
    let chosen = fields.iter().filter(|field| test(field));
    chosen.map(|field| field.name.as_str()).collect()
}

fn singular(plural: &str) -> String {
    match plural.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None if plural.ends_with("sses") || plural.ends_with("tatuses") => {
            plural[..plural.len() - 2].into()
        }
        None => plural.strip_suffix('s').unwrap_or(plural).into(),
    }
}

/// For the reference docs.
fn change(field: &Field) -> &'static str {
    match field.effect {
        _ if !field.is_input() => "output",
        Effect::Local => "local",
        Effect::Live(_) => "live",
        Effect::Stopped(_) => "stops",
        Effect::Replace => "replaces",
    }
}

/// The doc comment, followed by what the field's rules say.
fn describe(field: &Field, noun: Option<&str>) -> String {
    let mut sentences = vec![field.description.clone()];
    if let Shape::Text(text) = &field.shape
        && !text.choices.is_empty()
    {
        let lead = if text.closed {
            "One of"
        } else {
            "Known values:"
        };
        sentences.push(format!("{lead} `{}`.", text.choices.join("`, `")));
    }
    if !field.unset_means.is_null() && !matches!(field.shape, Shape::Object(_)) {
        let default = field.unset_means.to_json().to_string();
        sentences.push(format!("Defaults to `{}`.", default.trim_matches('"')));
    }
    if !field.excludes.is_empty() {
        sentences.push(format!("Excludes `{}`.", field.excludes.join("` and `")));
    }
    let speaks_for_itself = field.is_input() && !matches!(field.shape, Shape::Object(_));
    if let Some(noun) = noun.filter(|_| speaks_for_itself) {
        let subject = match field.shape.fields() {
            [] => "A change",
            _ => "Adding or removing one",
        };
        sentences.push(match field.effect {
            Effect::Local => format!("{subject} leaves the {noun} untouched."),
            Effect::Live(_) => format!("{subject} is made in place."),
            Effect::Stopped(_) => format!("{subject} stops the {noun}."),
            Effect::Replace => format!("{subject} replaces the {noun}."),
        });
    }
    sentences.join(" ")
}
