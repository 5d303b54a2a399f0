//! How much input is taken. Past these limits a call is refused before any work grows with its size.

use prost_types::value::Kind;
use prost_types::{Struct, Value};
use tonic::Status;
use tonic::codegen::http::{HeaderValue, Response};

/// The engine's own limit, for a plugin that passes calls on. tonic's is 4 MiB.
pub const MAX_MESSAGE_BYTES: usize = 400 << 20;
/// Holds a resource's old inputs, new inputs and state at the limits below.
pub const MAX_OWN_MESSAGE_BYTES: usize = 16 << 20;
const MAX_VALUES: usize = 50_000;
const MAX_TEXT_BYTES: usize = 4 << 20;

/// Refuses the inputs of a resource, a component or a function if they are too large.
pub fn admit(inputs: &Option<Struct>) -> Result<(), Status> {
    let sizes = inputs
        .iter()
        .flat_map(|inputs| &inputs.fields)
        .map(|(name, value)| (size(value), name));
    let (values, bytes) = sizes
        .clone()
        .fold((0, 0), |sum, (size, _)| (sum.0 + size.0, sum.1 + size.1));
    let (largest, problem) = match (values > MAX_VALUES, bytes > MAX_TEXT_BYTES) {
        (true, _) => (
            sizes.max_by_key(|(size, _)| size.0),
            format!("{values} values, and the limit is {MAX_VALUES}"),
        ),
        (_, true) => (
            sizes.max_by_key(|(size, _)| size.1),
            format!("{bytes} bytes of text, and the limit is {MAX_TEXT_BYTES}"),
        ),
        _ => return Ok(()),
    };
    let name: String = largest
        .into_iter()
        .flat_map(|(_, name)| name.chars().take(100))
        .collect();
    Err(Status::invalid_argument(format!(
        "the inputs hold {problem}: make {name} smaller"
    )))
}

/// How many values, and how many bytes of text.
fn size(value: &Value) -> (usize, usize) {
    let add = |sum: (usize, usize), size: (usize, usize)| (sum.0 + size.0, sum.1 + size.1);
    match &value.kind {
        Some(Kind::StringValue(text)) => (1, text.len()),
        Some(Kind::ListValue(list)) => list.values.iter().map(size).fold((1, 0), add),
        Some(Kind::StructValue(map)) => map
            .fields
            .iter()
            .map(|(key, entry)| add((0, key.len()), size(entry)))
            .fold((1, 0), add),
        _ => (1, 0),
    }
}

/// The decoder refuses deep nesting before any code of ours runs, in words that are hard to follow.
pub fn explain_depth<B>(mut response: Response<B>) -> Response<B> {
    const EXPLANATION: &str = "the inputs are nested more than 30 levels deep, and no property takes that: look for a value that contains itself";
    if let Some(message) = response.headers_mut().get_mut("grpc-message")
        && message.as_bytes().ends_with(b"recursion%20limit%20reached")
    {
        *message = HeaderValue::from_static(EXPLANATION);
    }
    response
}
