//! Resource ids, such as `projects/{project}/zones/{zone}/instances/{name}`. Each placeholder is
//! the name of a property.

use std::fmt;

use anyhow::Result;
use google_client::links;

#[derive(Clone, PartialEq)]
pub struct Id {
    form: &'static str,
    parts: Vec<(&'static str, String)>,
    /// Free text after the form, such as the role and member of a grant.
    pub suffix: String,
    /// For a global resource, the region that bare names inside it refer to.
    pub default_region: String,
}

/// The properties that an id of this form is made of.
pub fn placeholders(form: &'static str) -> impl Iterator<Item = &'static str> {
    form.split('/').filter_map(placeholder)
}

pub fn placeholder(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}')
}

impl Id {
    /// `part_of` gives the value of each placeholder in `form`.
    pub fn new(form: &'static str, part_of: impl Fn(&'static str) -> Result<String>) -> Result<Id> {
        let parts = placeholders(form).map(|part| Ok((part, part_of(part)?)));
        Ok(Id {
            form,
            parts: parts.collect::<Result<_>>()?,
            suffix: String::new(),
            default_region: String::new(),
        })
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

    /// The zone, the region or `global`, as a path from `projects/` on.
    pub fn scope(&self) -> String {
        let place = match (self.zone(), self.part("region")) {
            ("", "") => "global".into(),
            ("", region) => format!("regions/{region}"),
            (zone, _) => format!("zones/{zone}"),
        };
        format!("projects/{}/{place}", self.project())
    }

    /// The id without its suffix.
    pub fn without_suffix(&self) -> String {
        let suffix = String::new();
        Id {
            suffix,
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
        match self.suffix.as_str() {
            "" => Ok(()),
            suffix => write!(f, "/{suffix}"),
        }
    }
}
