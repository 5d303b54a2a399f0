//! Makes the id of a resource from its inputs, or from the text of an import.

use anyhow::{Context, Result, anyhow};
use google_client::links;
use pulumi_provider::Value;
use pulumi_provider::model::Shape;

use super::Spec;
use crate::cloud::config::Config;
use crate::wire::id::{Id, placeholder, placeholders};

/// The part as the inputs give it: by its own property, or inside the link that another part is given as.
/// It is empty while it is unknown.
pub fn given_part<'a>(spec: &Spec, inputs: &'a Value, part: &str) -> Option<&'a str> {
    if !inputs[part].is_null() {
        return Some(inputs[part].str());
    }
    let others = || {
        placeholders(spec.ids[0])
            .filter(|other| !["project", "region", "zone", "name"].contains(other))
    };
    let linked =
        others().find_map(|other| links::segment_after(inputs[other].str(), &format!("{part}s")));
    linked.or(others()
        .any(|other| inputs[other].is_unknown())
        .then_some(""))
}

/// The id of a resource with these inputs. A part that is still unknown is empty.
pub fn of_inputs(spec: &Spec, inputs: &Value, config: &Config) -> Result<Id> {
    Id::new(spec.ids[0], |part| {
        let value = given_part(spec, inputs, part).or(config.default_for(part));
        let value =
            value.with_context(|| format!("no {part} is known: {}", config.how_to_set(part)))?;
        Ok(links::last_segment(value).to_owned())
    })
}

/// Reads any of the resource's import forms, or its self link.
pub fn parse(spec: &Spec, text: &str, config: &Config) -> Result<Id> {
    let malformed = |why: String| {
        anyhow!(
            "{text:?} is not the id of a {}{why}. Use one of: {}",
            spec.noun,
            spec.ids.join(", ")
        )
    };
    let segments: Vec<&str> = links::relative(text.trim()).split('/').collect();
    let fits = |form: &&&str| {
        form.split('/').count() == segments.len()
            && std::iter::zip(form.split('/'), &segments)
                .all(|(wanted, given)| placeholder(wanted).is_some() || wanted == *given)
    };
    let form = spec
        .ids
        .iter()
        .find(fits)
        .ok_or_else(|| malformed(String::new()))?;
    let mut inputs = Value::default();
    for (wanted, given) in std::iter::zip(form.split('/'), segments) {
        let Some(part) = placeholder(wanted) else {
            continue;
        };
        let meaning = match spec.model.field(part).map(|field| &field.shape) {
            Some(Shape::Text(text)) => text.meaning,
            _ => None,
        };
        let cleaned = meaning.map_or(Ok(given.into()), |meaning| meaning.clean(given));
        inputs.insert(
            part,
            cleaned.map_err(|why| malformed(format!(": its {part} {why}")))?,
        );
    }
    of_inputs(spec, &inputs, config).with_context(|| format!("reading the id {text:?}"))
}
