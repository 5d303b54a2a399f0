//! Property paths in the engine's notation: `a.b[0].c` and `labels["x.y"]`.

use std::fmt;

use compact_str::CompactString;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Segment {
    Key(CompactString),
    Index(usize),
    /// `*`: every key or index.
    Any,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path(pub Vec<Segment>);

impl Path {
    /// Returns `None` for text that is not a path.
    pub fn parse(text: &str) -> Option<Path> {
        let mut segments = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            let (segment, tail) = if let Some(quoted) = rest.strip_prefix("[\"") {
                quoted_key(quoted)?
            } else if let Some(bracketed) = rest.strip_prefix('[') {
                match bracketed.split_once(']')? {
                    ("*", tail) => (Segment::Any, tail),
                    (index, tail) => (Segment::Index(index.parse().ok()?), tail),
                }
            } else {
                match rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())) {
                    ("", _) => return None,
                    ("*", tail) => (Segment::Any, tail),
                    (key, tail) => (Segment::Key(key.into()), tail),
                }
            };
            segments.push(segment);
            rest = tail.strip_prefix('.').unwrap_or(tail);
        }
        Some(Path(segments))
    }

    pub fn join(&self, segment: Segment) -> Path {
        Path(self.0.iter().cloned().chain([segment]).collect())
    }

    pub fn key(&self, key: &str) -> Path {
        self.join(Segment::Key(key.into()))
    }

    pub fn index(&self, index: usize) -> Path {
        self.join(Segment::Index(index))
    }

    /// The top-level property that the path lies in.
    pub fn property(&self) -> &str {
        match self.0.first() {
            Some(Segment::Key(key)) => key,
            _ => "",
        }
    }

    /// The first list position on the path.
    pub fn position(&self) -> Option<usize> {
        self.0.iter().find_map(|segment| match segment {
            Segment::Index(index) => Some(*index),
            _ => None,
        })
    }

    /// Whether this is `pattern` or lies below it.
    pub fn is_within(&self, pattern: &str) -> bool {
        let Path(pattern) = Path::from(pattern);
        pattern.len() <= self.0.len()
            && std::iter::zip(&pattern, &self.0).all(|(a, b)| a == b || *a == Segment::Any)
    }

    /// Whether this is exactly `pattern`.
    pub fn is(&self, pattern: &str) -> bool {
        self.is_within(pattern) && Path::from(pattern).0.len() == self.0.len()
    }
}

/// A property's name as Python spells it.
pub fn snake_case(name: &str) -> String {
    name.chars().fold(String::new(), |mut snake, letter| {
        snake.extend(letter.is_uppercase().then_some('_'));
        snake + &letter.to_lowercase().to_string()
    })
}

fn quoted_key(text: &str) -> Option<(Segment, &str)> {
    let (end, _) = text
        .match_indices("\"]")
        .find(|(at, _)| !text[..*at].ends_with('\\'))?;
    let key = text[..end].replace("\\\"", "\"");
    Some((Segment::Key(key.into()), &text[end + 2..]))
}

/// For paths written in code. Text that is not a path stands for a single key.
impl From<&str> for Path {
    fn from(text: &str) -> Path {
        Path::parse(text).unwrap_or_else(|| Path::default().key(text))
    }
}

impl From<&Path> for Path {
    fn from(path: &Path) -> Path {
        path.clone()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_plain = |key: &str| {
            key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Key(key) if is_plain(key) && position == 0 => f.write_str(key)?,
                Segment::Key(key) if is_plain(key) => write!(f, ".{key}")?,
                Segment::Key(key) => write!(f, "[\"{}\"]", key.replace('"', "\\\""))?,
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Any => f.write_str("[*]")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_prints_as_it_was_written() {
        for text in ["a.b[0].c", r#"labels["x.y"]"#, r#"m["a\"b"].c"#, "a[*].b"] {
            assert_eq!(Path::parse(text).unwrap().to_string(), text);
        }
    }

    #[test]
    fn malformed_text_is_no_path() {
        for text in ["a[", "a[x]", "a..b", r#"a["b"#] {
            assert_eq!(Path::parse(text), None, "{text}");
        }
    }
}
