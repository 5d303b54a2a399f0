//! One example of a resource, written out in each language. Each SDK's generator keeps its own.

mod typed;

use serde_json::Value as Json;

use crate::model::{Field, Shape};
use crate::path::snake_case;
pub use typed::Declared;

#[derive(Clone, Copy, PartialEq)]
enum Language {
    TypeScript,
    Python,
    Yaml,
}

const INDENT: &str = "    ";
const SHORT_LINE: usize = 60;

/// The section of a description. `token` comes without the package's name.
pub fn section(
    package: &str,
    token: &str,
    fields: &[Field],
    declared: Declared,
    inputs: &Json,
) -> String {
    let (module, class) = (
        token.split('/').next().unwrap_or(""),
        token.rsplit(':').next().unwrap_or(""),
    );
    let (go, java) = (
        declared.go(module, class, inputs),
        declared.java(module, class, inputs),
    );
    let typescript = literal(Language::TypeScript, Some(fields), None, inputs, "");
    let lines = |language, line: fn(&str, String) -> String, indent: &str| -> String {
        // YAML wants the further lines of a value deeper than its key.
        let hanging = format!(
            "{indent}{}",
            if language == Language::Yaml { "  " } else { "" }
        );
        let entries = entries(language, Some(fields), None, inputs, &hanging);
        entries
            .into_iter()
            .map(|(name, value)| format!("{indent}{}\n", line(name, value)))
            .collect()
    };
    let python = lines(
        Language::Python,
        |name, value| format!("{}={value},", snake_case(name)),
        INDENT,
    );
    let yaml = lines(
        Language::Yaml,
        |name, value| format!("{name}: {value}"),
        "      ",
    );
    format!(
        "{{{{% examples %}}}}\n## Example Usage\n{{{{% example %}}}}\n\n\
         ```typescript\nimport * as {package} from \"pulumi-{package}\";\n\nnew {package}.{module}.{class}(\"example\", {typescript});\n```\n\
         ```python\nimport pulumi_{package} as {package}\n\n{package}.{module}.{class}(\n{INDENT}\"example\",\n{python})\n```\n\
         ```go\n{go}```\n```java\n{java}```\n\
         ```yaml\nresources:\n  example:\n    type: {package}:{module}:{class}\n    properties:\n{yaml}```\n\
         {{{{% /example %}}}}\n{{{{% /examples %}}}}"
    )
}

/// An object has `fields`; a map has only the `shape` of its entries.
fn entries<'a>(
    language: Language,
    fields: Option<&[Field]>,
    shape: Option<&Shape>,
    object: &'a Json,
    indent: &str,
) -> Vec<(&'a str, String)> {
    let written = object
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| {
            let own = fields
                .and_then(|fields| crate::model::find(fields, name))
                .map(|field| &field.shape);
            let (fields, inner) = parts(own.or(shape));
            (
                name.as_str(),
                literal(language, fields, inner, value, indent),
            )
        });
    written.collect()
}

fn parts(shape: Option<&Shape>) -> (Option<&[Field]>, Option<&Shape>) {
    match shape {
        Some(Shape::Object(fields)) => (Some(fields), None),
        Some(Shape::List(inner) | Shape::Map(inner)) => (None, Some(inner)),
        _ => (None, None),
    }
}

fn literal(
    language: Language,
    fields: Option<&[Field]>,
    shape: Option<&Shape>,
    value: &Json,
    indent: &str,
) -> String {
    let deeper = format!("{indent}{INDENT}");
    let (open, items, close): (_, Vec<String>, _) = match value {
        Json::Bool(flag) if language == Language::Python => {
            return if *flag { "True" } else { "False" }.into();
        }
        Json::Array(items) => {
            let (fields, inner) = parts(shape);
            (
                "[",
                items
                    .iter()
                    .map(|item| literal(language, fields, inner, item, &deeper))
                    .collect(),
                "]",
            )
        }
        Json::Object(_) => {
            let entry = |(name, value): (&str, String)| match (language, fields) {
                (_, None) => format!("{}: {value}", Json::from(name)),
                (Language::Python, _) => format!("\"{}\": {value}", snake_case(name)),
                _ => format!("{name}: {value}"),
            };
            (
                "{",
                entries(language, fields, shape, value, &deeper)
                    .into_iter()
                    .map(entry)
                    .collect(),
                "}",
            )
        }
        _ => return value.to_string(),
    };
    match items.join(", ") {
        line if line.len() <= SHORT_LINE
            && !line.contains('\n')
            && (!indent.is_empty() || open == "[") =>
        {
            format!("{open}{line}{close}")
        }
        _ => format!(
            "{open}\n{deeper}{},\n{indent}{close}",
            items.join(&format!(",\n{deeper}"))
        ),
    }
}
