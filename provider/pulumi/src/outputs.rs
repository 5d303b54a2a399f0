//! Model-guided walks that shape state, previews and imported inputs.

use crate::diff::{counterparts, item_satisfied, satisfied};
use crate::model::{Effect, Field, Shape, Source};
use crate::value::{Kind, Map, NULL, Value};

/// Visits each object inside `value`, a value of `field`, with its counterpart inside `other`.
fn with_counterparts(
    field: &Field,
    value: &mut Value,
    other: &Value,
    mut visit: impl FnMut(&[Field], &mut Value, &Value),
) {
    match &field.shape {
        Shape::Object(fields) => visit(fields, value, other),
        Shape::List(shape) if !shape.fields().is_empty() => {
            let pairs = counterparts(field, other.items(), value.items());
            for (other, pair) in other.items().iter().zip(pairs) {
                if let Some(index) = pair {
                    visit(shape.fields(), &mut value.items_mut()[index], other);
                }
            }
        }
        _ => {}
    }
}

fn nested(fields: &[Field]) -> impl Iterator<Item = &Field> {
    fields
        .iter()
        .filter(|field| matches!(field.shape, Shape::List(_) | Shape::Object(_)))
}

/// Copies into `state` the values that only the program knows.
pub fn keep(fields: &[Field], state: &mut Value, source: &Value) {
    for field in fields {
        let name = field.name.as_str();
        if field.is_kept() {
            state.insert(name, &source[name]);
        } else if !is_leaf(field)
            && !source[name].is_null()
            && let Some(value) = state.get_mut(name)
        {
            with_counterparts(field, value, &source[name], keep);
        }
    }
}

/// Puts the lists of `state` in the program's order, with the items that it does not name last.
pub fn arrange(fields: &[Field], state: &mut Value, inputs: &Value) {
    for field in nested(fields) {
        let given = &inputs[field.name.as_str()];
        let Some(value) = state.get_mut(&field.name) else {
            continue;
        };
        if let Kind::List(items) = &mut value.kind {
            let pairs = counterparts(field, given.items(), items);
            let mut ranks = vec![usize::MAX; items.len()];
            for (rank, index) in pairs.into_iter().enumerate() {
                index.into_iter().for_each(|index| ranks[index] = rank);
            }
            let mut ranked: Vec<_> = items.drain(..).enumerate().collect();
            ranked.sort_by_key(|(index, _)| ranks[*index]);
            items.extend(ranked.into_iter().map(|(_, item)| item));
        }
        with_counterparts(field, value, given, arrange);
    }
}

/// The cloud leaves out a block that holds only zeros, but a program that gave one expects it back.
pub fn restore_blocks(fields: &[Field], state: &mut Value, inputs: &Value) {
    for field in nested(fields) {
        let name = field.name.as_str();
        if matches!(field.shape, Shape::Object(_))
            && matches!(inputs[name].kind, Kind::Map(_))
            && state[name].is_null()
        {
            state.insert(name, Value::new(Kind::Map(Map::default())));
        }
        if let Some(value) = state.get_mut(name) {
            with_counterparts(field, value, &inputs[name], restore_blocks);
        }
    }
}

/// Gives absent fields their zero values, as programs written for pulumi-gcp expect.
pub fn fill(fields: &[Field], state: &mut Value) {
    for field in fields {
        if is_leaf(field) && !field.secret && !state[field.name.as_str()].is_null() {
            continue;
        }
        let mut value = state.remove(&field.name);
        if value.is_null() && !field.is_kept() {
            value = match &field.shape {
                _ if field.has_default => field.unset_means.clone(),
                Shape::Object(_) => continue,
                Shape::Map(_) => Value::new(Kind::Map(Map::default())),
                Shape::List(_) => Value::new(Kind::List(Vec::new())),
                Shape::Text(_) => "".into(),
                Shape::Integer { .. } | Shape::Number => 0.into(),
                Shape::Bool => false.into(),
            };
        }
        match &field.shape {
            _ if value.is_null() => continue,
            Shape::Object(fields) => fill(fields, &mut value),
            shape => (value.items_mut().iter_mut()).for_each(|item| fill(shape.fields(), item)),
        }
        value.secret |= field.secret;
        state.insert(&field.name, value);
    }
}

/// `desired`, with what it leaves to the cloud taken from `state`.
pub fn overlay(fields: &[Field], desired: &Value, state: &Value) -> Value {
    let mut target = desired.clone();
    for field in fields {
        let name = field.name.as_str();
        let mut value = target.remove(name);
        if !value.is_null() {
            let pairs = counterparts(field, value.items(), state[name].items());
            for (item, pair) in value.items_mut().iter_mut().zip(pairs) {
                let current = pair.map_or(&NULL, |index| &state[name][index]);
                *item = overlay(field.shape.fields(), item, current);
            }
            if let Shape::Object(fields) = &field.shape {
                value = overlay(fields, &value, &state[name]);
            }
        } else if matches!(field.source, Source::Computed | Source::Output) {
            value = state[name].clone();
        }
        target.insert(name, value);
    }
    target
}

/// The state that `desired` will lead to. What stays is known, and what the cloud has yet to
/// choose or respell is unknown. `state` is null for something new.
pub fn predict(fields: &[Field], desired: &Value, state: &Value) -> Value {
    let predicted = fields.iter().map(|field| {
        let name = field.name.as_str();
        let (new, current) = (&desired[name], &state[name]);
        let left_to_cloud = !field.is_input() || field.source == Source::Computed && new.is_null();
        let value = match &field.shape {
            _ if left_to_cloud && state.is_null() => Value::unknown(),
            _ if left_to_cloud => current.clone(),
            // A withdrawn value makes way for the cloud's own.
            Shape::Text(_)
                if field.source == Source::Computed
                    && new.is_zero()
                    && (current.is_set() || state.is_null()) =>
            {
                Value::unknown()
            }
            _ if field.is_kept() || new.is_unknown() => new.clone(),
            // An update leaves such a field as it is.
            _ if field.effect == Effect::Replace && !state.is_null() && is_leaf(field) => {
                current.clone()
            }
            _ if new.is_null() && satisfied(field, new, current) => current.clone(),
            Shape::List(shape) if !new.is_null() => {
                let pairs = counterparts(field, new.items(), current.items());
                std::iter::zip(new.items(), pairs)
                    .map(|(item, at)| {
                        predict_item(shape, item, at.map_or(&NULL, |at| &current[at]))
                    })
                    .collect()
            }
            shape => predict_item(shape, new, current),
        };
        (name, value)
    });
    predicted.collect()
}

/// Marks outputs that the cloud has yet to choose.
pub fn mark_unknown(outputs: &mut Value, names: &[&str]) {
    for name in names {
        outputs.insert(name, Value::unknown());
    }
}

fn is_leaf(field: &Field) -> bool {
    field.shape.fields().is_empty()
}

fn predict_item(shape: &Shape, new: &Value, current: &Value) -> Value {
    match shape {
        _ if new.is_null() || new.is_unknown() => new.clone(),
        Shape::Object(fields) => predict(fields, new, current),
        Shape::Map(shape) => (new.entries())
            .map(|(key, entry)| (key, predict_item(shape, entry, &current[key])))
            .collect(),
        _ if !current.is_null() && item_satisfied(shape, new, current) => current.clone(),
        Shape::Text(text) => match text.meaning {
            Some(meaning) => (meaning.reported(new.str())).map_or(Value::unknown(), Value::from),
            None => new.clone(),
        },
        _ => new.clone(),
    }
}

/// The inputs that describe `state`, less defaults, empty values and what only the cloud sets.
pub fn as_inputs(fields: &[Field], state: &Value) -> Value {
    let inputs = fields.iter().filter_map(|field| {
        let value = &state[field.name.as_str()];
        if !field.is_input() || value.is_null() || (says_nothing(field, value) && !field.required) {
            return None;
        }
        let input = match &field.shape {
            Shape::Object(fields) => as_inputs(fields, value),
            Shape::List(shape) if !shape.fields().is_empty() => (value.items().iter())
                .map(|item| as_inputs(shape.fields(), item))
                .collect(),
            _ => value.clone(),
        };
        Some((field.name.as_str(), input))
    });
    inputs.collect()
}

fn says_nothing(field: &Field, value: &Value) -> bool {
    match &field.shape {
        Shape::Object(fields) => (fields.iter())
            .all(|field| !field.is_input() || says_nothing(field, &value[field.name.as_str()])),
        _ if field.unset_means.is_null() => value.is_zero(),
        _ => *field.effective(value) == field.unset_means,
    }
}
