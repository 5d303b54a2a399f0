//! The reference docs: an index, and one Markdown page for each resource and function.

use serde_json::Value as Json;

use crate::schema::{Member, Property, Schema, text};

pub fn files(schema: &Schema) -> Vec<(String, String)> {
    let members = schema.members();
    let rows = members.iter().map(|member| {
        format!(
            "| [{}]({}) | {} |\n",
            title(member),
            member.file("md"),
            member.summary()
        )
    });
    let index = format!(
        "# pulumi-{} {} reference\n\nProperty names are in snake_case in Python, and begin with a capital in Go.\n\n| Page | What it is |\n|---|---|\n{}",
        text(&schema.0["name"]),
        text(&schema.0["version"]),
        rows.collect::<String>()
    );
    let pages = members
        .iter()
        .map(|member| (member.file("md"), page(schema, member)));
    pages.chain([("README.md".into(), index)]).collect()
}

fn title(member: &Member) -> String {
    format!("{}.{}", member.module, member.name)
        .trim_start_matches('.')
        .into()
}

fn page(schema: &Schema, member: &Member) -> String {
    let prose: Vec<&str> = member
        .description
        .lines()
        .filter(|line| !line.starts_with("{{%"))
        .collect();
    let (mut inputs, mut outputs) = (String::new(), String::new());
    let has_effects = member.inputs.iter().any(|input| effect(input).is_some());
    walk(schema, &member.inputs, "", &mut |path, property| {
        let effect = effect(property);
        if effect != Some("output") {
            let required = if property.is_required {
                ", required"
            } else {
                ""
            };
            let effect = if has_effects {
                format!(" {} |", effect.unwrap_or(""))
            } else {
                String::new()
            };
            inputs += &format!(
                "| `{path}` | {}{required} |{effect} {} |\n",
                type_name(property.json),
                cell(property)
            );
        }
    });
    walk(schema, &member.outputs, "", &mut |path, property| {
        let row = format!("| `{path}` | {}", type_name(property.json));
        if !inputs.contains(&row) {
            outputs += &format!("{row} | {} |\n", cell(property));
        }
    });
    let header = match has_effects {
        true => format!("{LEGEND}\n\n| Input | Type | A change | Meaning |\n|---|---|---|---|"),
        false => "| Input | Type | Meaning |\n|---|---|---|".into(),
    };
    let mut page = format!(
        "# {}\n\n`{}`\n\n{}\n\n## Inputs\n\n{header}\n{inputs}",
        title(member),
        member.token,
        prose.join("\n")
    );
    if !outputs.is_empty() {
        let lead = if has_effects {
            "Every input is an output too.\n\n"
        } else {
            ""
        };
        page +=
            &format!("\n## Outputs\n\n{lead}| Output | Type | Meaning |\n|---|---|---|\n{outputs}");
    }
    page
}

const LEGEND: &str = "A change is **live** (made in place, while it runs), **stops** the VM for a moment, **replaces** the \
                      resource, or is **local** (only recorded). For a list of blocks, that is about adding or removing one.";

fn effect<'a>(property: &Property<'a>) -> Option<&'a str> {
    property.json["language"]["gce"]["change"].as_str()
}

fn walk(
    schema: &Schema,
    properties: &[Property],
    prefix: &str,
    visit: &mut impl FnMut(&str, &Property),
) {
    for property in properties {
        let path = format!("{prefix}{}", property.name);
        visit(&path, property);
        let position = match text(&property.json["type"]) {
            "array" => "[]",
            "object" => ".*",
            _ => "",
        };
        walk(
            schema,
            &schema.fields(property.json),
            &format!("{path}{position}."),
            visit,
        );
    }
}

fn type_name(property: &Json) -> String {
    match text(&property["type"]) {
        "array" => format!("list of {}", type_name(&property["items"])),
        "object" => format!("map of {}", type_name(&property["additionalProperties"])),
        "" if text(&property["$ref"]).starts_with("#/resources/") => text(&property["$ref"])
            .rsplit(':')
            .next()
            .unwrap_or("")
            .into(),
        "" => "block".into(),
        simple => simple.into(),
    }
}

fn cell(property: &Property) -> String {
    let marks = [
        ("secret", " Always secret."),
        ("plain", " It cannot come from an output."),
    ];
    let marks = marks
        .into_iter()
        .filter(|(key, _)| property.json[key] == true)
        .map(|(_, mark)| mark);
    property
        .description()
        .replace('|', "\\|")
        .replace('\n', " ")
        + &marks.collect::<String>()
}
