//! Property values, with secrets and unknowns at any depth.

use std::ops::Index;
use std::sync::Arc;

use serde_json::Value as Json;

use crate::component::Origin;
pub use crate::map::Map;
use crate::path::{Path, Segment};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Value {
    pub kind: Kind,
    pub secret: bool,
    /// Kept only inside a component.
    pub origin: Option<Arc<Origin>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Kind {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    Text(Arc<str>),
    List(Vec<Value>),
    Map(Map),
    /// Not known until the resources that it comes from have been made.
    Unknown,
}

pub static NULL: Value = Value::new(Kind::Null);
pub static UNKNOWN: Value = Value::new(Kind::Unknown);

impl Value {
    pub const fn new(kind: Kind) -> Value {
        Value {
            kind,
            secret: false,
            origin: None,
        }
    }

    pub const fn unknown() -> Value {
        Value::new(Kind::Unknown)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.kind, Kind::Unknown)
    }

    pub fn is_true(&self) -> bool {
        matches!(self.kind, Kind::Bool(true))
    }

    pub fn is_false(&self) -> bool {
        matches!(self.kind, Kind::Bool(false))
    }

    /// Whether the value says no more than its absence would: `false`, `0`, `""`, an empty list,
    /// or a map with no entries.
    pub fn is_zero(&self) -> bool {
        match &self.kind {
            Kind::Null | Kind::Bool(false) => true,
            Kind::Bool(true) | Kind::Unknown => false,
            Kind::Number(number) => *number == 0.0,
            Kind::Text(text) => text.is_empty(),
            Kind::List(items) => items.is_empty(),
            Kind::Map(entries) => entries.is_empty(),
        }
    }

    /// Whether the value is known and not zero.
    pub fn is_set(&self) -> bool {
        !self.is_zero() && !self.is_unknown()
    }

    /// Whether `test` holds for this value or any value inside it.
    pub fn any(&self, test: &impl Fn(&Value) -> bool) -> bool {
        test(self)
            || self.items().iter().any(|item| item.any(test))
            || self.entries().any(|(_, entry)| entry.any(test))
    }

    pub fn has_unknown(&self) -> bool {
        self.any(&Value::is_unknown)
    }

    /// The text, unless it is empty, unknown or absent.
    pub fn text(&self) -> Option<&str> {
        Some(self.str()).filter(|text| !text.is_empty())
    }

    /// The text, or `""`.
    pub fn str(&self) -> &str {
        match &self.kind {
            Kind::Text(text) => text,
            _ => "",
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self.kind {
            Kind::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Value] {
        match &self.kind {
            Kind::List(items) => items,
            _ => &[],
        }
    }

    pub fn items_mut(&mut self) -> &mut [Value] {
        match &mut self.kind {
            Kind::List(items) => items,
            _ => &mut [],
        }
    }

    /// The paths of the items of the list under `key`.
    pub fn item_paths(&self, key: &str) -> impl Iterator<Item = Path> {
        let list = Path::default().key(key);
        (0..self[key].items().len()).map(move |index| list.index(index))
    }

    /// The known texts of a list.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Value::text)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Value)> {
        let entries = match &self.kind {
            Kind::Map(entries) => Some(entries),
            _ => None,
        };
        entries.into_iter().flat_map(Map::iter)
    }

    /// The items of a list or the entries of a map, each with the segment that leads to it.
    pub fn children_mut(&mut self) -> Vec<(Segment, &mut Value)> {
        match &mut self.kind {
            Kind::List(items) => (0..).map(Segment::Index).zip(items).collect(),
            Kind::Map(entries) => (entries.iter_mut())
                .map(|(key, value)| (Segment::Key(key.into()), value))
                .collect(),
            _ => Vec::new(),
        }
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        match &mut self.kind {
            Kind::Map(entries) => entries.get_mut(key),
            _ => None,
        }
    }

    /// Sets a map's entry, or removes it when `value` is null. An unknown map stays unknown.
    pub fn insert(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        if value.is_null() {
            self.remove(key);
            return;
        }
        if self.is_null() {
            self.kind = Kind::Map(Map::default());
        }
        if let Kind::Map(entries) = &mut self.kind {
            entries.insert(key, value);
        }
    }

    pub fn remove(&mut self, key: &str) -> Value {
        match &mut self.kind {
            Kind::Map(entries) => entries.remove(key).unwrap_or_default(),
            _ => Value::default(),
        }
    }

    /// Appends to a list. An unknown list stays unknown.
    pub fn push(&mut self, item: Value) {
        match &mut self.kind {
            Kind::Null => self.kind = Kind::List(vec![item]),
            Kind::List(items) => items.push(item),
            _ => {}
        }
    }

    /// The value at `path`: null if there is none, unknown if the path enters an unknown.
    pub fn at(&self, path: impl Into<Path>) -> &Value {
        (path.into().0.iter()).fold(self, |value, segment| match segment {
            Segment::Key(key) => &value[key.as_str()],
            Segment::Index(index) => &value[*index],
            Segment::Any => &NULL,
        })
    }

    pub fn at_mut(&mut self, path: impl Into<Path>) -> Option<&mut Value> {
        (path.into().0.iter()).try_fold(self, |value, segment| match segment {
            Segment::Key(key) => value.get_mut(key),
            Segment::Index(index) => value.items_mut().get_mut(*index),
            Segment::Any => None,
        })
    }

    /// Like [`Value::insert`] at any depth. Missing maps are made; missing list items are not.
    pub fn set(&mut self, path: impl Into<Path>, value: impl Into<Value>) {
        self.set_below(&path.into().0, value.into());
    }

    fn set_below(&mut self, path: &[Segment], value: Value) {
        match path {
            [] => *self = value,
            [Segment::Key(key), rest @ ..] => {
                let mut entry = self.remove(key);
                entry.set_below(rest, value);
                self.insert(key, entry);
            }
            [Segment::Index(index), rest @ ..] => {
                if let Some(item) = self.items_mut().get_mut(*index) {
                    item.set_below(rest, value);
                }
            }
            [Segment::Any, rest @ ..] => {
                for (_, child) in self.children_mut() {
                    child.set_below(rest, value.clone());
                }
            }
        }
    }

    /// Changes nothing but memory: the parts that equal those of `other` are kept only once.
    pub fn share_with(&mut self, other: &Value) {
        if self == other {
            *self = other.clone();
        } else if let Kind::Map(entries) = &mut self.kind {
            (entries.iter_mut()).for_each(|(key, entry)| entry.share_with(&other[key]));
        }
    }

    /// The value without its secret marks. Unknowns become null.
    pub fn to_json(&self) -> Json {
        match &self.kind {
            Kind::Null | Kind::Unknown => Json::Null,
            Kind::Bool(flag) => Json::Bool(*flag),
            Kind::Number(number) if *number == (*number as i64) as f64 => (*number as i64).into(),
            Kind::Number(number) => (*number).into(),
            Kind::Text(text) => (**text).into(),
            Kind::List(items) => items.iter().map(Value::to_json).collect(),
            Kind::Map(_) => (self.entries().map(|(key, value)| (key, value.to_json()))).collect(),
        }
    }

    fn absent_child(&self) -> &'static Value {
        if self.is_unknown() { &UNKNOWN } else { &NULL }
    }
}

impl Index<&str> for Value {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        match &self.kind {
            Kind::Map(entries) => entries.get(key).unwrap_or(&NULL),
            _ => self.absent_child(),
        }
    }
}

impl Index<usize> for Value {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        self.items().get(index).unwrap_or(self.absent_child())
    }
}

impl From<&Json> for Value {
    fn from(json: &Json) -> Value {
        match json {
            Json::Null => Value::default(),
            Json::Bool(flag) => (*flag).into(),
            Json::Number(number) => number.as_f64().into(),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => items.iter().map(Value::from).collect(),
            Json::Object(entries) => (entries.iter())
                .map(|(key, value)| (key.as_str(), value.into()))
                .collect(),
        }
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Value {
        Value::from(&json)
    }
}

impl From<&Value> for Value {
    fn from(value: &Value) -> Value {
        value.clone()
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Value {
        Value::new(Kind::Bool(flag))
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Value {
        Value::new(Kind::Number(number))
    }
}

impl From<i32> for Value {
    fn from(number: i32) -> Value {
        f64::from(number).into()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Value {
        text.as_str().into()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::new(Kind::Text(text.into()))
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Value {
        option.map(Into::into).unwrap_or_default()
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Value {
        Value::new(Kind::List(items.into_iter().collect()))
    }
}

impl<K: AsRef<str>> FromIterator<(K, Value)> for Value {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Value {
        let entries = entries.into_iter().filter(|(_, value)| !value.is_null());
        Value::new(Kind::Map(entries.collect()))
    }
}
