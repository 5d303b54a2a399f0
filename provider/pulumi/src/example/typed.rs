//! The example in Go and in Java, which spell out the name of each type.

use serde_json::Value as Json;

const SHORT_LINE: usize = 60;

/// What the schema says of a resource.
#[derive(Clone, Copy)]
pub struct Declared<'a> {
    pub schema: &'a Json,
    /// Its inputs, in the form of a nested type.
    pub inputs: &'a Json,
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

fn capitalized(name: &str) -> String {
    let (initial, rest) = name.split_at(1);
    initial.to_uppercase() + rest
}

fn entries(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flatten()
}

/// Each line of each part, one level deeper.
fn indented(parts: impl Iterator<Item = String>, indent: &str, ending: &str) -> String {
    let deeper = format!("\n{indent}");
    parts
        .map(|part| format!("{deeper}{}{ending}", part.replace('\n', &deeper)))
        .collect()
}

fn go_braces(parts: Vec<String>) -> String {
    match &parts[..] {
        [] => "{}".into(),
        [one] if one.len() <= SHORT_LINE && !one.contains('\n') => format!("{{{one}}}"),
        _ => format!("{{{}\n}}", indented(parts.into_iter(), "\t", ",")),
    }
}

impl<'a> Declared<'a> {
    /// The name and the declaration of a nested type.
    fn block(self, property: &'a Json) -> Option<(&'a str, &'a Json)> {
        let token = property["$ref"].as_str()?.strip_prefix("#/types/")?;
        Some((token.rsplit(':').next()?, &self.schema["types"][token]))
    }

    pub(super) fn go(self, module: &str, class: &str, inputs: &Json) -> String {
        let base = text(&self.schema["language"]["go"]["importBasePath"]);
        let arguments = self
            .go_fields(module, self.inputs, inputs)
            .replace('\n', "\n\t\t");
        format!(
            "package main\n\nimport (\n\t\"github.com/pulumi/pulumi/sdk/v3/go/pulumi\"\n\t\"{base}/{module}\"\n)\n\n\
             func main() {{\n\tpulumi.Run(func(ctx *pulumi.Context) error {{\n\
             \t\t_, err := {module}.New{class}(ctx, \"example\", &{module}.{class}Args{arguments})\n\t\treturn err\n\t}})\n}}\n"
        )
    }

    fn go_fields(self, module: &str, block: &'a Json, object: &Json) -> String {
        let field = |(name, value): (&String, &Json)| {
            let property = &block["properties"][name];
            let is_required = block["required"]
                .as_array()
                .is_some_and(|all| all.iter().any(|it| it == name));
            let is_bare =
                is_required && property["plain"] == true && !value.is_array() && !value.is_object();
            let value = if is_bare {
                value.to_string()
            } else {
                self.go_value(module, property, value)
            };
            format!("{}: {value}", capitalized(name))
        };
        go_braces(entries(object).map(field).collect())
    }

    /// Such as `pulumi.String`, to which `Array` or `Map` may be added.
    fn go_stem(self, module: &str, property: &'a Json) -> String {
        match (self.block(property), text(&property["type"])) {
            (Some((name, _)), _) => format!("{module}.{name}"),
            (_, "array") => self.go_stem(module, &property["items"]) + "Array",
            (_, "object") => self.go_stem(module, &property["additionalProperties"]) + "Map",
            (_, "boolean") => "pulumi.Bool".into(),
            (_, "integer") => "pulumi.Int".into(),
            (_, "number") => "pulumi.Float64".into(),
            _ => "pulumi.String".into(),
        }
    }

    fn go_value(self, module: &str, property: &'a Json, value: &Json) -> String {
        let (stem, is_plain) = (self.go_stem(module, property), property["plain"] == true);
        let collection = |start: &str, inner: &'a Json| match (is_plain, self.block(inner)) {
            (false, _) => stem.clone(),
            (true, Some(_)) => format!("{start}{}Args", self.go_stem(module, inner)),
            (true, None) => format!("{start}{}Input", self.go_stem(module, inner)),
        };
        match (self.block(property), value) {
            (Some((_, block)), _) => {
                format!("&{stem}Args{}", self.go_fields(module, block, value))
            }
            (_, Json::Array(items)) => {
                let inner = &property["items"];
                let items = items.iter().map(|item| {
                    self.go_value(module, inner, item)
                        .trim_start_matches('&')
                        .into()
                });
                collection("[]", inner) + &go_braces(items.collect())
            }
            (_, Json::Object(_)) => {
                let inner = &property["additionalProperties"];
                let entry = |(key, value): (&String, &Json)| {
                    format!(
                        "{key:?}: {}",
                        self.go_value(module, inner, value).trim_start_matches('&')
                    )
                };
                collection("map[string]", inner) + &go_braces(entries(value).map(entry).collect())
            }
            // A plain value that may be left out is a pointer.
            _ if is_plain => format!("{stem}Ref({value})"),
            _ => format!("{stem}({value})"),
        }
    }

    pub(super) fn java(self, module: &str, class: &str, inputs: &Json) -> String {
        let base = format!(
            "{}.{}.{module}",
            text(&self.schema["language"]["java"]["basePackage"]),
            text(&self.schema["name"])
        );
        let arguments = self
            .java_builder(class, self.inputs, inputs)
            .replace('\n', "\n        ");
        let imports = [
            (true, "com.pulumi.Pulumi".into()),
            (arguments.contains("Map.of("), "java.util.Map".into()),
            (true, format!("{base}.*")),
            (
                arguments.matches(".builder()").count() > 1,
                format!("{base}.inputs.*"),
            ),
        ];
        let imports: String = imports
            .iter()
            .filter(|it| it.0)
            .map(|(_, name): &(bool, String)| format!("import {name};\n"))
            .collect();
        format!(
            "{imports}\nclass App {{\n    public static void main(String[] args) {{\n        \
             Pulumi.run(ctx -> new {class}(\"example\", {arguments}));\n    }}\n}}\n"
        )
    }

    fn java_builder(self, class: &str, block: &'a Json, object: &Json) -> String {
        let calls = entries(object).map(|(name, value)| {
            format!(
                ".{name}({})",
                self.java_value(&block["properties"][name], value)
            )
        });
        format!(
            "{class}Args.builder(){}",
            indented(calls.chain([".build()".into()]), "    ", "")
        )
    }

    fn java_value(self, property: &'a Json, value: &Json) -> String {
        match (self.block(property), value) {
            (Some((class, block)), _) => self.java_builder(class, block, value),
            (_, Json::Array(items)) => Vec::from_iter(
                items
                    .iter()
                    .map(|item| self.java_value(&property["items"], item)),
            )
            .join(", "),
            (_, Json::Object(_)) => {
                let entry = |(key, value): (&String, &Json)| {
                    format!(
                        "{key:?}, {}",
                        self.java_value(&property["additionalProperties"], value)
                    )
                };
                format!(
                    "Map.of({})",
                    Vec::from_iter(entries(value).map(entry)).join(", ")
                )
            }
            (_, Json::Number(number)) if property["type"] == "number" => {
                format!("{:?}", number.as_f64().unwrap_or_default())
            }
            _ => value.to_string(),
        }
    }
}
