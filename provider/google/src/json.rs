//! Google leaves out whatever is empty, so an absent list or text reads as an empty one.

use serde_json::Value as Json;

pub fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(json: &Json) -> &str {
    json.as_str().unwrap_or("")
}
