//! The Jsonnet library: a file for each resource and function, around the hand-written `core.libsonnet`.

use std::collections::BTreeMap;

use crate::schema::{Member, Property, Schema, text};

const KEYWORDS: [&str; 18] = [
    "assert",
    "else",
    "error",
    "false",
    "for",
    "function",
    "if",
    "import",
    "importbin",
    "importstr",
    "in",
    "local",
    "null",
    "self",
    "super",
    "tailstrict",
    "then",
    "true",
];

pub fn files(schema: &Schema) -> Vec<(String, String)> {
    let members = schema.members();
    let mut modules: BTreeMap<&str, String> = BTreeMap::new();
    for member in &members {
        *modules.entry(member.module).or_default() +=
            &format!("{}: import '{}',\n", member.name, member.file("libsonnet"));
    }
    let imports = modules.iter().map(|(module, imports)| match *module {
        "" => imports.clone(),
        _ => format!("{module}: {{\n{}}},\n", indented(imports)),
    });
    let main = format!(
        "// pulumi-gce {}. Generated from schema.json.\nlocal core = import 'core.libsonnet';\n\n{{\n{}{}}}\n",
        text(&schema.0["version"]),
        indented(
            "config:: core.config,\noutput:: core.output,\nsecret:: core.secret,\nexpression:: core.expression,\n"
        ),
        indented(&imports.collect::<String>())
    );
    let fixed = [
        ("main.libsonnet".into(), main),
        (
            "core.libsonnet".into(),
            include_str!("core.libsonnet").into(),
        ),
    ];
    let generated = members
        .iter()
        .map(|member| (member.file("libsonnet"), library(schema, member)));
    generated.chain(fixed).collect()
}

fn indented(lines: &str) -> String {
    lines
        .lines()
        .map(|line| {
            if line.is_empty() {
                "\n".into()
            } else {
                format!("  {line}\n")
            }
        })
        .collect()
}

fn comment(text: &str) -> String {
    text.lines().map(|line| format!("// {line}\n")).collect()
}

fn parameter(property: &Property) -> String {
    format!(
        "{}{}",
        property.name,
        if KEYWORDS.contains(&property.name) {
            "_"
        } else {
            ""
        }
    )
}

/// One parameter on each line, under its description.
fn parameters(properties: &[Property]) -> String {
    let declared = properties.iter().map(|property| {
        let default = if property.is_required { "" } else { "=null" };
        format!(
            "{}{}{default},\n",
            comment(property.description()),
            parameter(property)
        )
    });
    indented(&declared.collect::<String>())
}

fn attributes(properties: &[Property]) -> String {
    let fields = properties
        .iter()
        .map(|property| format!("'{}': {},\n", property.name, parameter(property)));
    format!(
        "core.withoutNulls({{\n{}}})",
        indented(&fields.collect::<String>())
    )
}

fn library(schema: &Schema, member: &Member) -> String {
    let (parameters, attributes) = (parameters(&member.inputs), attributes(&member.inputs));
    let declare = if member.is_function {
        "invoke"
    } else {
        "resource"
    };
    let mut body = format!(
        "new(\n  resourceLabel,\n{parameters}  // Pulumi's resource options, such as protect, dependsOn and provider.\n  _meta={{}},\n):: \
         core.{declare}(kind, resourceLabel, {attributes}, _meta),\n\nnewAttrs(\n{parameters}):: {attributes},\n\n\
         withResourceOptions(resourceLabel, value):: core.mixOptions(kind, resourceLabel, value),\n"
    );
    for input in &member.inputs {
        let (initial, rest) = input.name.split_at(1);
        let with = format!("with{}{rest}", initial.to_uppercase());
        let mixer = match text(&input.json["type"]) {
            "array" => Some("append"),
            "object" | "" => Some("merge"),
            _ => None,
        };
        for (suffix, function) in [("", "set")]
            .into_iter()
            .chain(mixer.map(|mixer| ("Mixin", mixer)))
        {
            body += &format!(
                "{with}{suffix}(resourceLabel, value):: core.{function}(kind, resourceLabel, '{}', value),\n",
                input.name
            );
        }
    }
    let outputs = member
        .outputs
        .iter()
        .map(|output| format!("'{}'", output.name));
    let path = [member.module, member.name]
        .into_iter()
        .filter(|part| !part.is_empty())
        .map(|part| format!("'{part}'"));
    format!(
        "{}local core = import '{}core.libsonnet';\nlocal kind = {{\n  token: '{}',\n  path: [{}],\n  outputs: [{}],\n}};\n\n{{\n{}}}\n",
        comment(member.summary()),
        if member.module.is_empty() { "" } else { "../" },
        member.token,
        Vec::from_iter(path).join(", "),
        Vec::from_iter(outputs).join(", "),
        indented(&(body + &blocks(schema, &member.inputs)))
    )
}

/// A `new` for each nested block, under the name of its property.
fn blocks(schema: &Schema, properties: &[Property]) -> String {
    let blocks = properties.iter().filter_map(|property| {
        let mut fields = schema.fields(property.json);
        fields.retain(|field| field.json["language"]["gce"]["change"] != "output");
        let new = format!(
            "new(\n{}):: {},\n",
            parameters(&fields),
            attributes(&fields)
        );
        (!fields.is_empty()).then(|| {
            format!(
                "\n'{}':: {{\n{}}},\n",
                property.name,
                indented(&(new + &blocks(schema, &fields)))
            )
        })
    });
    blocks.collect()
}
