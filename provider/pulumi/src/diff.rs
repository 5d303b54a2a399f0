//! Diff: the list of changes between recorded state and new inputs, under each type's equality.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use crate::model::{Effect, Field, Model, Shape, Source};
use crate::path::{Path, Segment};
use crate::value::{Kind, NULL, Value};

/// Marks inputs that an import wrote, and that no program has declared yet. Check drops it.
pub const IMPORTED: &str = "__imported";

/// One resource's properties, in the forms that a diff compares. A resource may adjust `state` and `desired`
/// first.
#[derive(Clone)]
pub struct Properties {
    pub old_inputs: Value,
    pub state: Value,
    /// The state that the stack holds. In an update, `state` is a later one.
    pub recorded: Value,
    /// The new inputs, with the state's value at each path of `ignoreChanges`.
    pub inputs: Value,
    /// What the cloud should hold. It starts as `inputs`.
    pub desired: Value,
}

impl Properties {
    pub fn new(
        model: &Model,
        old: &Value,
        state: &Value,
        new: &Value,
        ignored: &[Path],
    ) -> Properties {
        let mut inputs = new.clone();
        for path in ignored {
            copy_matching(&path.0, state, &mut inputs);
        }
        if !ignored.is_empty() {
            drop_blanks(&model.fields, &mut inputs);
        }
        let mut desired = inputs.clone();
        unset_empty_computed(&model.fields, &mut desired);
        Properties {
            old_inputs: old.clone(),
            state: state.clone(),
            recorded: state.clone(),
            inputs,
            desired,
        }
    }

    pub fn is_create(&self) -> bool {
        self.state.is_zero()
    }

    pub fn is_after_import(&self) -> bool {
        self.old_inputs[IMPORTED].is_true()
    }

    /// What the program declared last time, which after an import is nothing.
    pub fn declared(&self) -> &Value {
        match self.is_after_import() {
            true => &NULL,
            false => &self.old_inputs,
        }
    }

    /// Asks for no change at `path`.
    pub fn keep(&mut self, path: impl Into<Path>) {
        let path = path.into();
        self.desired.set(&path, self.state.at(&path));
    }
}

fn copy_matching(pattern: &[Segment], from: &Value, to: &mut Value) {
    match pattern {
        [] => *to = from.clone(),
        [Segment::Any] => *to = from.clone(),
        [Segment::Key(key), rest @ ..] => {
            let mut entry = to.remove(key);
            copy_matching(rest, &from[key.as_str()], &mut entry);
            to.insert(key, entry);
        }
        [wanted, rest @ ..] => {
            for (segment, child) in to.children_mut() {
                let source = from.at(Path(vec![segment.clone()]));
                if (*wanted == segment || *wanted == Segment::Any) && !source.is_null() {
                    copy_matching(rest, source, child);
                }
            }
        }
    }
}

/// State has `""` for what is unset, which among inputs would read as a wish.
fn drop_blanks(fields: &[Field], object: &mut Value) {
    for field in fields {
        match (object.get_mut(&field.name), &field.shape) {
            (Some(value), Shape::Text(_)) if value.is_zero() => drop(object.remove(&field.name)),
            (Some(value), Shape::Object(fields)) => drop_blanks(fields, value),
            (Some(value), shape) => {
                (value.items_mut().iter_mut()).for_each(|item| drop_blanks(shape.fields(), item))
            }
            (None, _) => {}
        }
    }
}

fn unset_empty_computed(fields: &[Field], object: &mut Value) {
    for field in fields {
        let Some(value) = object.get_mut(&field.name) else {
            continue;
        };
        match &field.shape {
            _ if field.source == Source::Computed && value.is_zero() && !value.is_false() => {
                object.remove(&field.name);
            }
            Shape::Object(fields) => unset_empty_computed(fields, value),
            shape => (value.items_mut().iter_mut())
                .for_each(|item| unset_empty_computed(shape.fields(), item)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Add,
    Update,
    Remove,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub path: Path,
    pub action: Action,
    pub effect: Effect,
    /// Whether the program changed here. If it did not, the cloud drifted.
    pub edited: bool,
    /// Whether the new value is unknown, and so may turn out to be no change.
    pub uncertain: bool,
    /// Whether no input shows the new value, because it follows from other inputs or from settings.
    pub implied: bool,
}

impl Change {
    /// A change that no input shows, such as work left unfinished.
    pub fn at(path: impl Into<Path>, effect: Effect) -> Change {
        Change {
            path: path.into(),
            action: Action::Update,
            effect,
            edited: true,
            uncertain: false,
            implied: true,
        }
    }
}

/// What Diff reports and Update carries out.
#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    pub delete_first: bool,
    pub warnings: Vec<String>,
}

impl Plan {
    pub fn new(model: &Model, props: &Properties) -> Plan {
        let mut walk = Walk {
            adopts_write_only: props.is_after_import(),
            ..Walk::default()
        };
        let trees = Trees {
            old: &props.old_inputs,
            state: &props.state,
            new: &props.desired,
        };
        walk.object(&model.fields, trees, &Path::default());
        walk.plan
    }

    /// An unchanged program never causes a replacement: such drift becomes a warning.
    pub fn never_replace_for_drift(&mut self) {
        let is_drift = |change: &mut Change| change.effect == Effect::Replace && !change.edited;
        for change in self.changes.extract_if(.., is_drift) {
            self.warnings.push(format!(
                "{} differs from the program, and only a replacement could change it; it is left \
                 as it is. Write its real value into the program, or run `pulumi up --replace`",
                change.path
            ));
        }
    }

    pub fn replaces(&self) -> bool {
        (self.changes.iter()).any(|change| change.effect == Effect::Replace && change.edited)
    }

    pub fn touches(&self, pattern: &str) -> bool {
        (self.changes.iter()).any(|change| change.path.is_within(pattern))
    }

    pub fn within<'a>(&'a mut self, pattern: &'a str) -> impl Iterator<Item = &'a mut Change> {
        (self.changes.iter_mut()).filter(move |change| change.path.is_within(pattern))
    }

    /// The steps of the changes that pass `test`, each once, in the order of their enum. Fails if one of them is
    /// not in `S`, as it would never be carried out.
    pub fn steps<S: DeserializeOwned + Ord>(
        &self,
        test: impl Fn(&Change) -> bool,
    ) -> Result<Vec<S>> {
        let mut steps = Vec::new();
        for change in self.changes.iter().filter(|change| test(change)) {
            if let Effect::Live(name) | Effect::Stopped(name) = &change.effect {
                let step = change.effect.step();
                steps.push(step.with_context(|| {
                    format!("there is no step {name} to change {}", change.path)
                })?);
            }
        }
        steps.sort();
        steps.dedup();
        Ok(steps)
    }

    /// For a change that is made in one way in some cases, and in another in others.
    pub fn set_effect(&mut self, pattern: &str, effect: Effect) {
        self.within(pattern)
            .for_each(|change| change.effect = effect.clone());
    }

    /// The paths of the changes that pass `test`, for a message.
    pub fn paths(&self, test: impl Fn(&Change) -> bool) -> String {
        let changes = self.changes.iter().filter(|change| test(change));
        let paths: Vec<String> = changes.map(|change| change.path.to_string()).collect();
        paths.join(", ")
    }
}

/// Whether `new` asks for nothing that `current` does not already have.
pub fn satisfied(field: &Field, new: &Value, current: &Value) -> bool {
    let mut walk = Walk::default();
    walk.field(field, Trees::pair(new, current), &Path::default());
    walk.plan.changes.is_empty()
}

/// Like [`satisfied`], for an item of a list or an entry of a map.
pub fn item_satisfied(shape: &Shape, new: &Value, current: &Value) -> bool {
    match shape {
        _ if new.is_unknown() => false,
        Shape::Object(fields) => (fields.iter()).all(|field| {
            let name = field.name.as_str();
            satisfied(field, &new[name], &current[name])
        }),
        Shape::Text(text) => match text.meaning {
            Some(meaning) => new.str() == current.str() || meaning.same(new.str(), current.str()),
            None => new.str() == current.str(),
        },
        _ => new.kind == current.kind || (new.is_zero() && current.is_zero()),
    }
}

/// For each item of `new`, the position of its counterpart in `current`: by identity, by value in
/// a set, and otherwise by position.
pub fn counterparts(list: &Field, new: &[Value], current: &[Value]) -> Vec<Option<usize>> {
    let Shape::List(shape) = &list.shape else {
        return Vec::new();
    };
    let identity = shape.fields().iter().find(|field| field.is_identity);
    let matches = |item: &Value, other: &Value| match identity {
        Some(key) => satisfied(key, &item[key.name.as_str()], &other[key.name.as_str()]),
        None => !list.is_set || item_satisfied(shape, item, other),
    };
    let mut by_key = HashMap::new();
    if list.is_set {
        let keyed = current.iter().enumerate().rev();
        by_key.extend(keyed.filter_map(|(index, item)| Some((key_of(shape, item)?, index))));
    }
    let mut pairs: Vec<_> = (new.iter())
        .map(|item| by_key.remove(&key_of(shape, item).filter(|_| list.is_set)?))
        .collect();
    let taken: HashSet<usize> = pairs.iter().flatten().copied().collect();
    let mut free: Vec<usize> = (0..current.len())
        .filter(|index| !taken.contains(index))
        .collect();
    let mut take = |test: &dyn Fn(&Value) -> bool| {
        let found = free.iter().position(|index| test(&current[*index]));
        found.map(|position| free.remove(position))
    };
    for (item, pair) in new
        .iter()
        .zip(&mut pairs)
        .filter(|(_, pair)| pair.is_none())
    {
        *pair = take(&|other| matches(item, other));
    }
    // An item whose identity is not known yet most likely stands for one that is left over.
    for (item, pair) in new.iter().zip(&mut pairs) {
        let key = identity.map_or(item, |key| &item[key.name.as_str()]);
        if pair.is_none() && key.is_unknown() {
            *pair = take(&|_| true);
        }
    }
    pairs
}

#[derive(Clone, Copy)]
struct Trees<'a> {
    old: &'a Value,
    state: &'a Value,
    new: &'a Value,
}

impl<'a> Trees<'a> {
    fn pair(new: &'a Value, state: &'a Value) -> Trees<'a> {
        let old = &NULL;
        Trees { old, state, new }
    }

    fn map(self, pick: impl Fn(&'a Value) -> &'a Value) -> Trees<'a> {
        Trees {
            old: pick(self.old),
            state: pick(self.state),
            new: pick(self.new),
        }
    }
}

#[derive(Default)]
struct Walk {
    plan: Plan,
    adopts_write_only: bool,
}

impl Walk {
    fn object(&mut self, fields: &[Field], trees: Trees, path: &Path) {
        for field in fields.iter().filter(|field| field.is_input()) {
            let name = field.name.as_str();
            // When a whole block goes, what the cloud filled into it goes too.
            let left_to_cloud = field.source == Source::Computed && !trees.new.is_null();
            let says_nothing = trees.new[name].is_null() && trees.state[name].is_null();
            if !(says_nothing || left_to_cloud && trees.new[name].is_null()) {
                self.value(field, trees.map(|tree| &tree[name]), &path.key(name));
            }
        }
    }

    fn field(&mut self, field: &Field, trees: Trees, path: &Path) {
        if field.is_input() && !(field.source == Source::Computed && trees.new.is_null()) {
            self.value(field, trees, path);
        }
    }

    fn value(&mut self, field: &Field, trees: Trees, path: &Path) {
        let trees = trees.map(|tree| field.effective(tree));
        match &field.shape {
            _ if trees.new.is_unknown() => self.record(field, trees, path, true),
            Shape::Object(fields) => self.object(fields, trees, path),
            Shape::List(shape) => self.list(field, shape, trees, path),
            Shape::Map(shape) => {
                let removed = (trees.state.entries()).filter(|(key, _)| trees.new[*key].is_null());
                for (key, _) in trees.new.entries().chain(removed) {
                    let trees = trees.map(|tree| &tree[key]);
                    // In a map an empty value is still an entry.
                    let holds = |other: &Value| {
                        trees.new.is_null() == other.is_null()
                            && item_satisfied(shape, trees.new, other)
                    };
                    if key != "__defaults" && !holds(trees.state) {
                        self.record(field, trees, &path.key(key), !holds(trees.old));
                    }
                }
            }
            shape if item_satisfied(shape, trees.new, trees.state) => {}
            shape => {
                let edited = !item_satisfied(shape, trees.new, trees.old);
                self.record(field, trees, path, edited);
            }
        }
    }

    fn list(&mut self, field: &Field, shape: &Shape, trees: Trees, path: &Path) {
        let (new, state, old) = (trees.new.items(), trees.state.items(), trees.old.items());
        let Shape::Object(fields) = shape else {
            let holds = |other: &[Value]| match field.is_set {
                true => covers(shape, new, other) && covers(shape, other, new),
                false => {
                    new.len() == other.len()
                        && std::iter::zip(new, other).all(|(a, b)| item_satisfied(shape, a, b))
                }
            };
            if !holds(state) {
                self.record(field, trees, path, !holds(old));
            }
            return;
        };
        let in_state = counterparts(field, new, state);
        let in_old = counterparts(field, new, old);
        for (index, item) in new.iter().enumerate() {
            let trees = Trees {
                old: in_old[index].map_or(&NULL, |at| &old[at]),
                state: in_state[index].map_or(&NULL, |at| &state[at]),
                new: item,
            };
            if in_state[index].is_some() && !item.is_unknown() {
                self.object(fields, trees, &path.index(index));
            } else {
                let edited = in_old[index].is_none() || item.is_unknown();
                self.record(field, trees, &path.index(index), edited);
            }
        }
        let once_declared = counterparts(field, old, state);
        for index in (0..state.len()).filter(|index| !in_state.contains(&Some(*index))) {
            let edited = once_declared.contains(&Some(index));
            let trees = Trees::pair(&NULL, &state[index]);
            self.record(field, trees, &path.index(index), edited);
        }
    }

    fn record(&mut self, field: &Field, trees: Trees, path: &Path, edited: bool) {
        let mut effect = field.effect.clone();
        // A checkout on Windows changes every line end.
        let lines = |value: &Value| value.text().map(|text| text.replace("\r\n", "\n"));
        if effect == Effect::Replace
            && trees.new.is_set()
            && lines(trees.new).is_some_and(|new| Some(new) == lines(trees.state))
        {
            return;
        }
        let is_unread = trees.state.is_zero() || *trees.state == field.unset_means;
        if self.adopts_write_only && field.source == Source::WriteOnly && is_unread {
            effect = Effect::Local;
            self.plan.warnings.push(format!(
                "{path} cannot be read from the cloud, so the imported resource is taken to have \
                 this value already"
            ));
        }
        // An empty object in a list is an item, though it is zero.
        let is_absent = |value: &Value| value.is_zero() && !matches!(value.kind, Kind::Map(_));
        let action = match (trees.state, trees.new) {
            (_, new) if new.is_null() => Action::Remove,
            (state, _) if is_absent(state) && !state.is_false() => Action::Add,
            _ => Action::Update,
        };
        self.plan.changes.push(Change {
            path: path.clone(),
            action,
            effect,
            edited,
            uncertain: trees.new.has_unknown(),
            implied: false,
        });
    }
}

/// Whether every item of `items` has an equal in `others`.
pub fn covers(shape: &Shape, items: &[Value], others: &[Value]) -> bool {
    let known: HashSet<_> = others
        .iter()
        .filter_map(|other| key_of(shape, other))
        .collect();
    items.iter().all(|item| {
        key_of(shape, item).is_some_and(|key| known.contains(&key))
            || others
                .iter()
                .any(|other| item_satisfied(shape, item, other))
    })
}

/// Texts that have the same key are equal, which spares a large set from comparing every pair.
fn key_of(shape: &Shape, item: &Value) -> Option<String> {
    let (Shape::Text(rules), Some(text)) = (shape, item.text()) else {
        return None;
    };
    Some(
        rules
            .meaning
            .and_then(|meaning| meaning.reported(text))
            .unwrap_or(text.into()),
    )
}
