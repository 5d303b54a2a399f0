//! Resource ids, such as `projects/{project}/zones/{zone}/instances/{name}`. Each placeholder is
//! the name of a property.

use std::fmt;

use anyhow::{Context, Result, anyhow};
use google_client::links;
use pulumi_provider::Value;
use pulumi_provider::model::Shape;

use crate::config::Config;
use crate::kind::Spec;

#[derive(Clone, PartialEq)]
pub struct Id {
    form: &'static str,
    parts: Vec<(&'static str, String)>,
    /// Free text after the form, such as the role and member of a grant.
    pub tail: String,
    /// For a global resource, the region that bare names inside it refer to.
    pub default_region: String,
}

/// The properties that an id of this form is made of.
pub fn placeholders(form: &'static str) -> impl Iterator<Item = &'static str> {
    form.split('/').filter_map(placeholder)
}

fn placeholder(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}')
}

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

impl Id {
    /// The id of a resource with these inputs. A part that is still unknown is empty.
    pub fn of_inputs(spec: &Spec, inputs: &Value, config: &Config) -> Result<Id> {
        let parts = placeholders(spec.ids[0]).map(|part| {
            let value = given_part(spec, inputs, part).or(config.default_for(part));
            let value = value
                .with_context(|| format!("no {part} is known: {}", config.how_to_set(part)))?;
            Ok((part, links::last_segment(value).to_owned()))
        });
        Ok(Id {
            form: spec.ids[0],
            parts: parts.collect::<Result<_>>()?,
            tail: String::new(),
            default_region: String::new(),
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
        Id::of_inputs(spec, &inputs, config).with_context(|| format!("reading the id {text:?}"))
    }

    /// The part, or `""` if this kind of id has none.
    pub fn part(&self, name: &str) -> &str {
        let found = self.parts.iter().find(|(part, _)| *part == name);
        found.map_or("", |(_, value)| value)
    }

    pub fn parts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.parts
            .iter()
            .map(|(part, value)| (*part, value.as_str()))
    }

    pub fn with(mut self, name: &str, value: &str) -> Id {
        for (_, old) in self.parts.iter_mut().filter(|(part, _)| *part == name) {
            *old = value.into();
        }
        self
    }

    pub fn project(&self) -> &str {
        self.part("project")
    }

    pub fn zone(&self) -> &str {
        self.part("zone")
    }

    pub fn region(&self) -> &str {
        match self.part("region") {
            "" if self.zone().is_empty() => &self.default_region,
            "" => links::region_of(self.zone()),
            region => region,
        }
    }

    pub fn name(&self) -> &str {
        self.parts.last().map_or("", |(_, value)| value)
    }

    /// The id without its tail.
    pub fn head(&self) -> String {
        let tail = String::new();
        Id {
            tail,
            ..self.clone()
        }
        .to_string()
    }

    /// The id without its last segment.
    pub fn collection(&self) -> String {
        let id = self.to_string();
        id.rsplit_once('/')
            .map_or("", |(collection, _)| collection)
            .into()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let segments: Vec<&str> = (self.form.split('/'))
            .map(|segment| placeholder(segment).map_or(segment, |part| self.part(part)))
            .collect();
        f.write_str(&segments.join("/"))?;
        match self.tail.as_str() {
            "" => Ok(()),
            tail => write!(f, "/{tail}"),
        }
    }
}
