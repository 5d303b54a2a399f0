//! Reads a discovery document, keeping the served methods and the types that they reach.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use serde::Deserialize;

use super::{COMMON_PARAMETERS, Members, Method, Surface};

type Schemas = BTreeMap<String, Schema>;

#[derive(Deserialize)]
struct Document {
    version: String,
    parameters: Schemas,
    schemas: Schemas,
    resources: BTreeMap<String, Resource>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resource {
    methods: BTreeMap<String, DocumentedMethod>,
    resources: BTreeMap<String, Resource>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DocumentedMethod {
    id: String,
    http_method: String,
    path: String,
    flat_path: Option<String>,
    parameters: Schemas,
    request: Option<Schema>,
    response: Option<Schema>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Schema {
    #[serde(rename = "$ref")]
    reference: Option<String>,
    r#type: String,
    format: Option<String>,
    r#enum: Vec<String>,
    items: Option<Box<Schema>>,
    additional_properties: Option<Box<Schema>>,
    properties: Schemas,
    read_only: bool,
    description: String,
    required: bool,
    location: String,
    pattern: String,
}

pub(super) fn read(file: &Path) -> io::Result<Surface> {
    let naming_file =
        |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", file.display()));
    let text = std::fs::read_to_string(file).map_err(naming_file)?;
    let document: Document =
        serde_json::from_str(&text).map_err(|error| naming_file(error.into()))?;
    let mut reader = Reader {
        document: &document,
        surface: Surface::default(),
    };
    reader.message(COMMON_PARAMETERS, &document.parameters);
    reader.resources(&document.resources);
    Ok(reader.surface)
}

struct Reader<'d> {
    document: &'d Document,
    surface: Surface,
}

impl Reader<'_> {
    fn resources(&mut self, resources: &BTreeMap<String, Resource>) {
        for resource in resources.values() {
            self.resources(&resource.resources);
            for method in resource.methods.values() {
                if crate::call::handler(&method.id).is_some() {
                    self.method(method);
                }
            }
        }
    }

    fn method(&mut self, documented: &DocumentedMethod) {
        let parameters = &documented.parameters;
        let open_ended = parameters.values().any(|it| it.pattern.ends_with("/.*$"));
        let path = documented.flat_path.as_ref().unwrap_or(&documented.path);
        let version = format!("{}/", self.document.version);
        let mut path = path.strip_prefix(&version).unwrap_or(path).to_owned();
        if let Some(last_variable) = path.rfind('{').filter(|_| open_ended) {
            path.insert(last_variable + 1, '+');
        }
        let in_query = parameters.iter().filter(|(_, it)| it.location == "query");
        let method = Method {
            verb: documented.http_method.clone(),
            path,
            query: self.members("", in_query),
            request: documented.request.as_ref().map(|it| self.kind("", it)),
            response: documented.response.as_ref().map(|it| self.kind("", it)),
        };
        self.surface.methods.insert(documented.id.clone(), method);
    }

    fn members<'s>(
        &mut self,
        owner: &str,
        schemas: impl Iterator<Item = (&'s String, &'s Schema)>,
    ) -> Members {
        let member = |(name, schema): (&String, &Schema)| {
            // Compute marks some output-only fields in prose alone.
            let output_only = schema.read_only || schema.description.starts_with("[Output Only]");
            let mark = match (output_only, schema.required) {
                (true, _) => "=",
                (_, true) => "!",
                _ => "",
            };
            let kind = self.kind(&format!("{owner}.{name}"), schema);
            (name.clone(), format!("{mark}{kind}"))
        };
        schemas.map(member).collect()
    }

    fn message(&mut self, name: &str, properties: &Schemas) {
        if self.surface.types.contains_key(name) {
            return;
        }
        // The empty entry ends the recursion of a type that contains itself.
        self.surface.types.insert(name.to_owned(), Members::new());
        let members = self.members(name, properties.iter());
        self.surface.types.insert(name.to_owned(), members);
    }

    /// The type of a schema. `name` is for a message that is declared in place.
    fn kind(&mut self, name: &str, schema: &Schema) -> String {
        let document = self.document;
        let referenced = schema.reference.as_ref();
        if let Some((name, schema)) = referenced.and_then(|it| document.schemas.get_key_value(it)) {
            self.kind(name, schema)
        } else if let Some(item) = &schema.items {
            format!("[{}]", self.kind(name, item))
        } else if let Some(entry) = &schema.additional_properties {
            format!("{{{}}}", self.kind(name, entry))
        } else if schema.r#type == "object" {
            self.message(name, &schema.properties);
            name.to_owned()
        } else if schema.r#type == "any" {
            schema.r#type.clone()
        } else if !schema.r#enum.is_empty() {
            format!("|{}", schema.r#enum.join("|"))
        } else {
            schema.format.as_ref().unwrap_or(&schema.r#type).clone()
        }
    }
}
