//! The parts of a Pulumi schema that both generators read.

use serde_json::Value as Json;

pub struct Schema(pub Json);

/// A resource, a component, a function or the provider.
pub struct Member<'a> {
    pub token: String,
    /// Empty for the provider.
    pub module: &'a str,
    pub name: &'a str,
    pub is_function: bool,
    pub description: &'a str,
    pub inputs: Vec<Property<'a>>,
    pub outputs: Vec<Property<'a>>,
}

pub struct Property<'a> {
    pub name: &'a str,
    pub is_required: bool,
    pub json: &'a Json,
}

impl Property<'_> {
    pub fn description(&self) -> &str {
        text(&self.json["description"])
    }
}

impl Member<'_> {
    pub fn summary(&self) -> &str {
        self.description.lines().next().unwrap_or("")
    }

    pub fn file(&self, extension: &str) -> String {
        format!("{}/{}.{extension}", self.module, self.name)
            .trim_start_matches('/')
            .into()
    }
}

pub fn text(json: &Json) -> &str {
    json.as_str().unwrap_or("")
}

/// The required ones come first.
fn properties<'a>(all: &'a Json, required: &Json) -> Vec<Property<'a>> {
    let is_required = |name: &str| {
        required
            .as_array()
            .is_some_and(|names| names.iter().any(|it| it == name))
    };
    let mut properties: Vec<Property> = (all.as_object().into_iter().flatten())
        .map(|(name, json)| Property {
            name,
            is_required: is_required(name),
            json,
        })
        .collect();
    properties.sort_by_key(|property| !property.is_required);
    properties
}

impl Schema {
    pub fn members(&self) -> Vec<Member<'_>> {
        let declared = |section: &str| self.0[section].as_object().into_iter().flatten();
        let mut members = vec![Member {
            token: format!("pulumi:providers:{}", text(&self.0["name"])),
            name: "Provider",
            ..member("", &self.0["provider"])
        }];
        members.extend(
            declared("resources")
                .chain(declared("functions"))
                .map(|(token, json)| member(token, json)),
        );
        members
    }

    /// The fields of a block, or of the blocks in a list or a map.
    pub fn fields<'a>(&'a self, property: &'a Json) -> Vec<Property<'a>> {
        match property
            .get("items")
            .or(property.get("additionalProperties"))
        {
            Some(inner) => self.fields(inner),
            None => {
                let declared =
                    &self.0["types"][text(&property["$ref"]).trim_start_matches("#/types/")];
                properties(&declared["properties"], &declared["required"])
            }
        }
    }
}

fn member<'a>(token: &'a str, json: &'a Json) -> Member<'a> {
    let (inputs, outputs) = (&json["inputs"], &json["outputs"]);
    let is_function = inputs.is_object();
    Member {
        token: token.into(),
        module: token.split([':', '/']).nth(1).unwrap_or(""),
        name: token.rsplit(':').next().unwrap_or(""),
        is_function,
        description: text(&json["description"]),
        inputs: match is_function {
            true => properties(&inputs["properties"], &inputs["required"]),
            false => properties(&json["inputProperties"], &json["requiredInputs"]),
        },
        outputs: properties(
            if is_function {
                &outputs["properties"]
            } else {
                &json["properties"]
            },
            &Json::Null,
        ),
    }
}
