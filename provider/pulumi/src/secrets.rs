//! Secrets are taken off the trees when a call arrives, and put back once when it is answered.

use crate::path::Path;
use crate::value::{Kind, Value};

/// Shorter texts occur by chance inside other words, so only whole values and quotations count.
const DISTINCTIVE_LENGTH: usize = 4;

#[derive(Clone, Default)]
pub struct Secrets {
    paths: Vec<Path>,
    /// Longest first, so that scrubbing one does not break up another.
    texts: Vec<String>,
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

    fn collect_texts(&mut self, value: &Value, inside_secret: bool) {
        let secret = inside_secret || value.secret;
        match &value.kind {
            Kind::Text(text) if secret && !text.is_empty() => {
                // A message may quote the text with escapes, or quote one line of it.
                let escaped = serde_json::Value::from(&**text).to_string();
                self.texts.push(escaped[1..escaped.len() - 1].to_owned());
                self.texts.push(text.to_string());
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
        if !self.texts.is_empty() {
            self.mark_copies(outputs);
        }
    }

    fn mark_copies(&self, value: &mut Value) {
        let repeats = |secret: &String| {
            value.str() == secret
                || (secret.len() >= DISTINCTIVE_LENGTH && value.str().contains(secret))
        };
        if value.secret || self.texts.iter().any(repeats) {
            value.secret = true;
            return;
        }
        for (_, child) in value.children_mut() {
            self.mark_copies(child);
        }
    }

    /// The paths that are secret now, but whose value `state` still holds in clear text.
    pub fn exposed_in(&self, state: &Value) -> Vec<Path> {
        let is_exposed = |path: &&Path| {
            let mut enclosing = (1..path.0.len()).map(|end| Path(path.0[..end].to_vec()));
            let value = state.at(*path);
            value.is_set()
                && !value.any(&|inner| inner.secret)
                && !enclosing.any(|outer| state.at(outer).secret)
        };
        self.paths.iter().filter(is_exposed).cloned().collect()
    }

    pub fn scrub(&self, message: &str) -> String {
        (self.texts.iter()).fold(message.to_owned(), |message, secret| {
            if secret.len() >= DISTINCTIVE_LENGTH {
                return message.replace(secret, "[secret]");
            }
            message
                .replace(&format!("'{secret}'"), "[secret]")
                .replace(&format!("\"{secret}\""), "[secret]")
        })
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
