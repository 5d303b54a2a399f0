//! Values to and from the engine's protobuf encoding.

use prost_types::value::Kind as Wire;
use prost_types::{ListValue, Struct};

use crate::component::Origin;
use crate::value::{Kind, Value};

/// The key under which a struct says that it is a special value.
pub(crate) const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
pub(crate) const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";
const OUTPUT: &str = "d0e6a833031e9bbcd3f4e8bde6ca49a4";
const REFERENCE: &str = "5cf8f73096256a8f31e491e813e4eb8e";

/// The marker of an unknown, then the older ones for each type.
const UNKNOWNS: [&str; 7] = [
    "04da6b54-80e4-46f7-96ec-b56ff0331ba9",
    "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
    "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
    "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
    "030794c1-ac77-496b-92df-f27374a8bd58",
    "e48ece36-62e2-4504-bad9-02848725956a",
    "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
];

pub fn decode(properties: Option<Struct>) -> Value {
    decode_struct(properties.unwrap_or_default(), false)
}

/// Also keeps the resources that each value depends on.
pub fn decode_with_origins(properties: Option<Struct>) -> Value {
    decode_struct(properties.unwrap_or_default(), true)
}

/// What an SDK turns back into a resource object. `id` is empty while it is unknown.
pub fn reference(urn: &str, id: &str, package_version: &str) -> Value {
    serde_json::json!({ SIGNATURE: REFERENCE, "urn": urn, "id": id, "packageVersion": package_version }).into()
}

fn decode_struct(fields: Struct, keeps_origins: bool) -> Value {
    // An output is unknown only if it lacks the key. Null is a known value.
    let has_value = fields.fields.contains_key("value");
    let mut map: Value = (fields.fields.into_iter())
        .map(|(key, value)| (key, decode_value(value, keeps_origins)))
        .collect();
    let urns: Vec<String> = match map[SIGNATURE].str() {
        OUTPUT if keeps_origins => map["dependencies"].texts().map(String::from).collect(),
        REFERENCE if keeps_origins => vec![map["urn"].str().into()],
        _ => Vec::new(),
    };
    let mut value = match map[SIGNATURE].str() {
        SECRET => Value {
            secret: true,
            ..map.remove("value")
        },
        OUTPUT if !has_value => Value {
            secret: map["secret"].is_true(),
            ..Value::unknown()
        },
        OUTPUT => Value {
            secret: map["secret"].is_true() || map["value"].secret,
            ..map.remove("value")
        },
        REFERENCE if map["id"].is_set() => map.remove("id"),
        REFERENCE => Value::unknown(),
        _ => map,
    };
    if !urns.is_empty() {
        Origin::of_resources(urns).add_to(&mut value);
    }
    value
}

fn decode_value(value: prost_types::Value, keeps_origins: bool) -> Value {
    match value.kind {
        None | Some(Wire::NullValue(_)) => Value::default(),
        Some(Wire::BoolValue(flag)) => flag.into(),
        Some(Wire::NumberValue(number)) => number.into(),
        Some(Wire::StringValue(text)) if UNKNOWNS.contains(&text.as_str()) => Value::unknown(),
        Some(Wire::StringValue(text)) => text.into(),
        Some(Wire::ListValue(list)) => list
            .values
            .into_iter()
            .map(|item| decode_value(item, keeps_origins))
            .collect(),
        Some(Wire::StructValue(fields)) => decode_struct(fields, keeps_origins),
    }
}

pub fn encode(properties: &Value) -> Struct {
    let fields = (properties.entries()).map(|(key, value)| (key.to_owned(), encode_value(value)));
    Struct {
        fields: fields.collect(),
    }
}

fn encode_value(value: &Value) -> prost_types::Value {
    let plain = match &value.kind {
        Kind::Null => Wire::NullValue(0),
        Kind::Bool(flag) => Wire::BoolValue(*flag),
        Kind::Number(number) => Wire::NumberValue(*number),
        Kind::Text(text) => Wire::StringValue(text.to_string()),
        Kind::Unknown => Wire::StringValue(UNKNOWNS[0].into()),
        Kind::Map(_) => Wire::StructValue(encode(value)),
        Kind::List(items) => Wire::ListValue(ListValue {
            values: items.iter().map(encode_value).collect(),
        }),
    };
    if value.secret {
        seal(plain.into())
    } else {
        plain.into()
    }
}

pub(crate) fn seal(plain: prost_types::Value) -> prost_types::Value {
    let fields = [(SIGNATURE.into(), SECRET.into()), ("value".into(), plain)];
    Wire::StructValue(Struct {
        fields: fields.into(),
    })
    .into()
}
