//! Reading JSON. Google leaves out whatever is empty, so an absent list or text reads as an empty one.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value as Json;

pub fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(json: &Json) -> &str {
    json.as_str().unwrap_or("")
}

/// The entries under `key` of one page of a list, or of every scope on a page of an aggregated list.
pub fn entries<'a>(page: &'a Json, key: &'a str) -> impl Iterator<Item = &'a Json> {
    let scopes = page["items"]
        .as_object()
        .into_iter()
        .flat_map(|all| all.values());
    scopes
        .chain([page])
        .flat_map(move |scope| items(&scope[key]))
}

/// A file that a person saved: PowerShell writes a byte-order mark, and often UTF-16. No error quotes the content.
pub fn read_file(path: &Path) -> Result<Json> {
    from_saved(&std::fs::read(path)?)
}

pub fn from_saved(bytes: &[u8]) -> Result<Json> {
    serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0).context("it is not valid JSON")
}
