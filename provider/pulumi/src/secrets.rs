//! Secrets are taken off the trees when a call arrives, and put back once when it is answered.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::check::Failures;
use crate::path::Path;
use crate::value::{Kind, NULL, Value};

/// Shorter texts occur by chance inside other words, so only whole values and quotations count.
const DISTINCTIVE_LENGTH: usize = 4;
/// The same for the secrets of other resources, which meet far more text.
const DISTINCTIVE_IN_RUN: usize = 8;

#[derive(Clone, Default)]
pub struct Secrets {
    paths: Vec<Path>,
    /// Longest first, so that scrubbing one does not break up another.
    texts: Vec<String>,
    /// Texts that count only as a whole value.
    exact: Vec<Arc<str>>,
    /// Secret outputs of the last update that no input accounts for.
    inherited: Vec<(Path, Kind)>,
    /// The secret inputs of every call so far. Clones share it.
    of_run: Arc<Mutex<BTreeSet<Arc<str>>>>,
}

impl Secrets {
    /// Unmarks `inputs`. Outputs at the same paths, and outputs that repeat the text, are secret.
    pub fn take(&mut self, inputs: &mut Value) {
        self.learn(inputs);
        self.take_paths(inputs);
    }

    /// Unmarks `tree`. Outputs at the same paths are secret.
    pub fn take_paths(&mut self, tree: &mut Value) {
        self.paths.extend(unmark(tree));
    }

    /// Remembers the secret texts of `tree`.
    pub fn learn(&mut self, tree: &Value) {
        self.collect_texts(tree, false);
        self.texts.sort_by(|a, b| (b.len(), a).cmp(&(a.len(), b)));
        self.texts.dedup();
    }

    /// Unmarks `state`. What is secret there stays so while it is unchanged, unless `inputs` give it openly.
    pub fn take_inherited(&mut self, state: &mut Value, inputs: &Value) {
        for path in unmark(state) {
            let kind = &state.at(&path).kind;
            if inputs.at(&path).is_null() && !inputs.any(&|input| input.kind == *kind) {
                self.inherited.push((path, kind.clone()));
            }
        }
    }

    fn of_run(&self) -> MutexGuard<'_, BTreeSet<Arc<str>>> {
        self.of_run.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For a call that reads back what other resources wrote.
    pub fn learn_from_run(&mut self) {
        let known: Vec<Arc<str>> = self.of_run().iter().cloned().collect();
        let distinctive = known.iter().filter(|text| text.len() >= DISTINCTIVE_IN_RUN);
        self.texts.extend(distinctive.map(|text| text.to_string()));
        self.exact.extend(
            known
                .into_iter()
                .filter(|text| text.len() >= DISTINCTIVE_LENGTH),
        );
        self.learn(&NULL);
    }

    fn collect_texts(&mut self, value: &Value, inside_secret: bool) {
        let secret = inside_secret || value.secret;
        match &value.kind {
            Kind::Text(text) if secret && !text.is_empty() => {
                // A message may quote the text trimmed or with escapes, or quote one line of it.
                for form in [text, text.trim()]
                    .into_iter()
                    .filter(|form| !form.is_empty())
                {
                    let quoted = [
                        serde_json::Value::from(form).to_string(),
                        format!("{form:?}"),
                    ];
                    self.texts
                        .extend(quoted.map(|it| it[1..it.len() - 1].to_owned()));
                    self.texts.push(form.into());
                }
                self.of_run().insert(text.clone());
                let lines = text.lines().map(str::trim).filter(|line| line.len() >= 16);
                self.texts.extend(lines.map(String::from));
            }
            Kind::Number(number) if value.secret => self.texts.push(number.to_string()),
            Kind::List(items) => (items.iter()).for_each(|item| self.collect_texts(item, secret)),
            _ => (value.entries()).for_each(|(_, entry)| self.collect_texts(entry, secret)),
        }
    }

    pub fn restore(&self, outputs: &mut Value) {
        for path in &self.paths {
            if let Some(value) = outputs.at_mut(path) {
                value.secret = true;
            }
        }
        for (path, kind) in &self.inherited {
            if let Some(value) = outputs.at_mut(path) {
                value.secret |= value.kind == *kind && value.is_set();
            }
        }
        if !(self.texts.is_empty() && self.exact.is_empty()) {
            self.mark_copies(outputs);
        }
    }

    fn mark_copies(&self, value: &mut Value) {
        let repeats = |secret: &String| {
            value.str() == secret
                || (secret.len() >= DISTINCTIVE_LENGTH && value.str().contains(secret))
        };
        let is_known = self.exact.iter().any(|secret| **secret == *value.str());
        if value.secret || is_known || self.texts.iter().any(repeats) {
            value.secret = true;
            return;
        }
        for (_, child) in value.children_mut() {
            self.mark_copies(child);
        }
    }

    /// Whether `state` still holds in clear text the value of a path that is secret now.
    pub fn is_exposed_in(&self, state: &Value) -> bool {
        let is_exposed = |path: &Path| {
            let mut enclosing = (1..path.0.len()).map(|end| Path(path.0[..end].to_vec()));
            let value = state.at(path);
            value.is_set()
                && !value.any(&|inner| inner.secret)
                && !enclosing.any(|outer| state.at(outer).secret)
        };
        self.paths.iter().any(is_exposed)
    }

    pub fn scrub(&self, message: &str) -> String {
        let of_run = self.of_run();
        let of_others = of_run
            .iter()
            .map(|text| &**text)
            .filter(|text| text.len() >= DISTINCTIVE_IN_RUN);
        (self.texts.iter().map(String::as_str).chain(of_others)).fold(
            message.to_owned(),
            |message, secret| {
                if secret.len() >= DISTINCTIVE_LENGTH {
                    return message.replace(secret, "[secret]");
                }
                message
                    .replace(&format!("'{secret}'"), "[secret]")
                    .replace(&format!("\"{secret}\""), "[secret]")
            },
        )
    }
}

/// A refusal may quote a part of a value, or a respelling. So one about a secret keeps none of its quotations.
pub fn redact_failures(inputs: &Value, failures: &mut Failures) {
    for (path, reason) in &mut failures.0 {
        let mut enclosing = (1..=path.0.len()).map(|end| Path(path.0[..end].to_vec()));
        if let (Some(first), Some(last)) = (reason.find('"'), reason.rfind('"'))
            && enclosing.any(|outer| inputs.at(outer).secret)
        {
            reason.replace_range(first..=last, "[secret]");
        }
    }
}

/// Clears the secret marks of `tree`, and returns where they were.
pub fn unmark(tree: &mut Value) -> Vec<Path> {
    fn walk(value: &mut Value, path: &mut Path, found: &mut Vec<Path>) {
        if std::mem::take(&mut value.secret) {
            found.push(path.clone());
        }
        for (segment, child) in value.children_mut() {
            path.0.push(segment);
            walk(child, path, found);
            path.0.pop();
        }
    }
    let mut found = Vec::new();
    if tree.any(&|value| value.secret) {
        walk(tree, &mut Path::default(), &mut found);
    }
    found
}
