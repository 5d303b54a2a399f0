//! What an edit withdraws. Leaving out a value that the cloud fills in is no change, unless the program itself had one
//! there: then the resource gets what a new one would.

use crate::check;
use crate::diff::{Properties, counterparts, satisfied};
use crate::model::{Field, Shape, Source};
use crate::naming::CHOSEN;
use crate::path::Path;
use crate::value::{Kind, Map, NULL, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Withdrawal {
    Removed,
    /// The program now says `0`, `[]` or `{}`.
    Zeroed,
}

/// Says whether the field at this path keeps its value all the same.
pub type Keeps<'a> = &'a dyn Fn(&Path, &Field, Withdrawal) -> bool;

#[derive(Clone, Copy)]
struct Trees<'a> {
    declared: &'a Value,
    inputs: &'a Value,
    state: &'a Value,
}

/// Puts into `desired` what takes the place of each withdrawn value.
pub fn apply(fields: &[Field], props: &mut Properties, keeps: Keeps) {
    if props.is_after_import() {
        return;
    }
    // A resource that has just been made may have got values from elsewhere, such as a template.
    let declared = if props.recorded.is_null() {
        &NULL
    } else {
        &props.old_inputs
    };
    let (inputs, state) = (&props.inputs, &props.state);
    if declared != inputs {
        let trees = Trees {
            declared,
            inputs,
            state,
        };
        object(fields, &mut props.desired, trees, &Path::default(), keeps);
    }
}

fn object(fields: &[Field], desired: &mut Value, trees: Trees, parent: &Path, keeps: Keeps) {
    for field in fields.iter().filter(|field| field.is_input()) {
        let name = field.name.as_str();
        let is_chosen = trees.declared[CHOSEN].texts().any(|chosen| chosen == name);
        let own = Trees {
            declared: if is_chosen {
                &NULL
            } else {
                &trees.declared[name]
            },
            inputs: &trees.inputs[name],
            state: &trees.state[name],
        };
        if own.declared == own.inputs {
            continue;
        }
        let path = parent.key(name);
        if let Some(how) = withdrawal(field, own).filter(|how| !keeps(&path, field, *how)) {
            desired.insert(name, fresh_value(field, own, how));
        }
        let Some(value) = desired.get_mut(name) else {
            continue;
        };
        if let Shape::Object(fields) = &field.shape {
            object(fields, value, own, &path, keeps);
        } else if !field.shape.fields().is_empty() && !own.inputs.is_zero() {
            let pairs = |other: &Value| counterparts(field, own.inputs.items(), other.items());
            let (in_declared, in_state) = (pairs(own.declared), pairs(own.state));
            for (index, item) in value.items_mut().iter_mut().enumerate() {
                let trees = Trees {
                    declared: in_declared[index].map_or(&NULL, |at| &own.declared[at]),
                    inputs: &own.inputs[index],
                    state: in_state[index].map_or(&NULL, |at| &own.state[at]),
                };
                object(field.shape.fields(), item, trees, &path.index(index), keeps);
            }
        }
    }
}

fn withdrawal(field: &Field, trees: Trees) -> Option<Withdrawal> {
    let had_value = trees.declared.is_set() || trees.declared.is_false();
    match trees.inputs {
        _ if field.source != Source::Computed => None,
        new if new.is_null() => had_value.then_some(Withdrawal::Removed),
        new if new.is_zero() && !new.is_false() => Some(Withdrawal::Zeroed),
        _ => None,
    }
}

fn fresh_value(field: &Field, trees: Trees, how: Withdrawal) -> Value {
    match &field.shape {
        _ if !field.unset_means.is_null() => field.unset_means.clone(),
        Shape::Object(fields) => {
            let mut block = Value::new(Kind::Map(Map::default()));
            check::complete(fields, &mut block);
            block
        }
        // What others put there stays.
        Shape::List(_) if how == Withdrawal::Removed => {
            let ours = counterparts(field, trees.declared.items(), trees.state.items());
            let held = trees.state.items().iter().enumerate();
            let foreign = held.filter(|(index, _)| !ours.contains(&Some(*index)));
            foreign.map(|(_, item)| item.clone()).collect()
        }
        Shape::List(_) => Value::new(Kind::List(Vec::new())),
        Shape::Map(_) => Value::new(Kind::Map(Map::default())),
        Shape::Bool => false.into(),
        // The cloud picks the next value, so any but the program's old one will do.
        _ if !satisfied(field, trees.declared, trees.state) => Value::default(),
        Shape::Text(_) => "".into(),
        Shape::Integer { .. } | Shape::Number => 0.into(),
    }
}
