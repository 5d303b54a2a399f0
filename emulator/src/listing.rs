//! Pages, filters and partial responses.

use std::cmp::Ordering;
use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use regex_lite::Regex;
use serde_json::{Value, json};

use crate::Assumption;
use crate::call::Call;
use crate::error::{Error, Result, ensure, valid};
use crate::faults::Fault;
use crate::json::{Fields, merge};
use crate::state::{Cloud, path};

const LARGEST_PAGE: usize = 500;
/// Makes the token after an empty page a new one.
const AFTER_EMPTY_PAGE: char = '~';

/// One page of a list: its items, and the token for the next.
pub struct Page {
    pub items: Vec<Value>,
    pub next: Option<String>,
}

impl Page {
    /// The page that a call asks for, of items that come sorted by key.
    ///
    /// `items_after` gives those after a key, so that a page costs the same however long the list.
    pub fn of<I: Iterator<Item = (String, Value)>>(
        call: &Call,
        items_after: impl FnOnce(&str) -> I,
    ) -> Result<Self> {
        let size = page_size(call)?;
        let filter = Filter::parse(call.parameter("filter"))?;
        let token = call.parameter("pageToken");
        let after = URL_SAFE_NO_PAD
            .decode(token.trim_start_matches(AFTER_EMPTY_PAGE))
            .ok();
        let Some(after) = after.and_then(|key| String::from_utf8(key).ok()) else {
            return Err(Error::invalid(
                "pageToken",
                token,
                "Not a token of this list.",
            ));
        };
        let mut matching = items_after(&after).filter(|(_, item)| filter.accepts(item));
        let (keys, items): (Vec<_>, _) = matching.by_ref().take(size).unzip();
        let last = keys.last().filter(|_| matching.next().is_some());
        let next = last.map(|key| URL_SAFE_NO_PAD.encode(key));
        Ok(Self { items, next })
    }

    /// A page of the resources below a path, each as `view` shows it.
    pub fn stored(
        cloud: &Cloud,
        call: &Call,
        parent: &str,
        view: impl Fn(&str, Value) -> Value,
    ) -> Result<Self> {
        // The location `-` stands for all of them.
        let (parent, collection) = parent.split_once("/-/").unwrap_or((parent, ""));
        let names = listed_names(call.parameter("filter"));
        Self::of(call, |after| {
            let paths = cloud.store.paths_after(parent, after);
            let is_nested =
                |at: &str| path::collection(at) == "resizeRequests" && path::parent(at) != parent;
            let paths = paths.filter(move |at| {
                names
                    .as_ref()
                    .is_none_or(|names| names.contains(path::name(at)))
                    && (collection.is_empty() || path::collection(at) == collection)
                    && !is_nested(at)
            });
            paths.filter_map(|path| Some((path.to_owned(), view(path, cloud.store.get(path)?))))
        })
    }

    /// A page of items that are already in order.
    pub fn fixed(call: &Call, items: impl IntoIterator<Item = Value>) -> Result<Self> {
        let keyed = items.into_iter().enumerate();
        let keyed = keyed.map(|(index, item)| (format!("{index:09}"), item));
        Self::of(call, |after| {
            let after = after.to_owned();
            keyed.skip_while(move |(key, _)| *key <= after)
        })
    }

    /// The response, with the items under `field`.
    pub fn into_response(self, field: &str) -> Value {
        json!({field: self.items, "nextPageToken": self.next})
    }
}

/// The names in a filter such as `name eq "(a|b)"`. Knowing them spares a list from opening every resource.
fn listed_names(filter: &str) -> Option<HashSet<&str>> {
    let names = filter.strip_prefix("name eq \"(")?.strip_suffix(")\"")?;
    let is_literal = names
        .bytes()
        .all(|it| it.is_ascii_alphanumeric() || b"-|".contains(&it));
    is_literal.then(|| names.split('|').collect())
}

pub fn empty_page(token: Option<&String>) -> Value {
    json!({"nextPageToken": format!("{AFTER_EMPTY_PAGE}{}", token.map_or("", String::as_str))})
}

/// Takes a place that a rule makes unreachable out of a list of all places.
pub fn hide_unreachable(cloud: &mut Cloud, call: &Call, response: &mut Value) -> Result {
    let is_aggregated = call.action() == "aggregatedList";
    if !is_aggregated && !call.path.contains("/locations/-/") {
        return Ok(());
    }
    let Some(Fault::Unreachable { place }) = cloud
        .faults
        .fire(call.route.id, |it| matches!(it, Fault::Unreachable { .. }))
    else {
        return Ok(());
    };
    if !is_aggregated {
        if let Value::Array(entries) = &mut response[path::name(&call.path)] {
            entries.retain(|it| !it.text("name").contains(&format!("/locations/{place}/")));
        }
        response["unreachable"] = json!([place]);
        return Ok(());
    }
    let message = format!("The scope {place} is unreachable.");
    ensure!(
        call.switch("returnPartialSuccess") == Some(true),
        Error::new(503, "backendError", message.clone())
    );
    for scope in ["zones", "regions"].map(|sort| format!("{sort}/{place}")) {
        if response["items"].has(&scope) {
            response["items"][&scope] =
                json!({"warning": {"code": "UNREACHABLE", "message": message}});
            response["unreachables"] = json!([scope]);
        }
    }
    Ok(())
}

/// No recording shows a filter on these fields.
pub fn check_filter(cloud: &Cloud, call: &Call) -> Result {
    let filter = call.parameter("filter");
    let doubted = [
        ("clientOperationId", Assumption::OperationIdFilter),
        ("labels.", Assumption::LabelFilter),
    ];
    for (field, assumption) in doubted {
        valid!(
            !filter.contains(field) || cloud.holds(assumption),
            "filter",
            filter,
            "Invalid list filter expression."
        );
    }
    Ok(())
}

fn page_size(call: &Call) -> Result<usize> {
    let name = if call.api().is_compute() {
        "maxResults"
    } else {
        "pageSize"
    };
    let asked = call.parameter(name);
    let size: i64 = asked.parse().unwrap_or(0);
    let allowed = size >= 0 && (size <= LARGEST_PAGE as i64 || name == "pageSize");
    valid!(allowed, name, asked, "Must be from 0 to {LARGEST_PAGE}.");
    Ok(match size {
        0 => LARGEST_PAGE,
        size => LARGEST_PAGE.min(size as usize),
    })
}

/// Clauses that must all hold, each a choice of comparisons. In Google's filters OR binds tighter.
struct Filter(Vec<Vec<Comparison>>);

struct Comparison {
    pointer: String,
    test: Test,
    negated: bool,
}

enum Test {
    Matches(Regex),
    IsAny(HashSet<String>),
    /// Numbers are ordered by value, and anything else as text.
    Is(Ordering, String),
}

impl Filter {
    fn parse(filter: &str) -> Result<Self> {
        const TERM: &str = r#"(?x)
            ^[\s(]* (AND\b|OR\b)? [\s(]*
            ([\w.-]+)
            (?: \s*(!=|<=|>=|[=:<>])\s* | \s+(eq|ne)\s+ )
            ("[^"]*" | '[^']*' | [^\s()]+) [\s)]*"#;
        let mut clauses: Vec<Vec<Comparison>> = Vec::new();
        let mut rest = filter.trim();
        if rest.is_empty() {
            return Ok(Self(clauses));
        }
        if let Some(names) = listed_names(rest) {
            let test = Test::IsAny(names.into_iter().map(String::from).collect());
            return Ok(Self(vec![vec![Comparison {
                pointer: "/name".into(),
                test,
                negated: false,
            }]]));
        }
        let nested = rest.replace(' ', "").contains("((");
        ensure!(
            !nested,
            Error::unimplemented("filters with nested parentheses")
        );
        let invalid = || Error::invalid("filter", filter, "Invalid list filter expression.");
        let term = Regex::new(TERM).map_err(|_| invalid())?;
        while !rest.is_empty() {
            let parts = term.captures(rest).ok_or_else(invalid)?;
            let part = |index| parts.get(index).map_or("", |part| part.as_str());
            let literal = part(5).trim_matches(['"', '\'']);
            let pattern = match part(4) {
                "" if literal == "*" => ".+".to_owned(),
                "" => regex_lite::escape(literal).replace(r"\*", ".*"),
                _ => literal.to_owned(),
            };
            let comparison = Comparison {
                pointer: format!("/{}", part(2).replace('.', "/")),
                test: match part(3) {
                    "<" | ">=" => Test::Is(Ordering::Less, literal.into()),
                    ">" | "<=" => Test::Is(Ordering::Greater, literal.into()),
                    _ => Test::Matches(
                        Regex::new(&format!("^(?:{pattern})$")).map_err(|_| invalid())?,
                    ),
                },
                negated: ["!=", "<=", ">="].contains(&part(3)) || part(4) == "ne",
            };
            match clauses.last_mut() {
                Some(clause) if part(1) == "OR" => clause.push(comparison),
                _ => clauses.push(vec![comparison]),
            }
            rest = &rest[part(0).len()..];
        }
        Ok(Self(clauses))
    }

    fn accepts(&self, item: &Value) -> bool {
        let holds = |comparison: &Comparison| {
            let value = item.pointer(&comparison.pointer).unwrap_or(&Value::Null);
            comparison.matches(value) != comparison.negated
        };
        self.0.iter().all(|clause| clause.iter().any(holds))
    }
}

impl Comparison {
    fn matches(&self, value: &Value) -> bool {
        match value {
            Value::Null => self.test.passes(""),
            Value::String(text) => self.test.passes(text),
            Value::Array(items) => items.iter().any(|item| self.matches(item)),
            other => self.test.passes(&other.to_string()),
        }
    }
}

impl Test {
    fn passes(&self, text: &str) -> bool {
        match self {
            Test::Matches(pattern) => pattern.is_match(text),
            Test::IsAny(texts) => texts.contains(text),
            Test::Is(order, bound) => match (text.parse::<f64>(), bound.parse::<f64>()) {
                (Ok(number), Ok(bound)) => number.total_cmp(&bound) == *order,
                _ => text.cmp(bound) == *order,
            },
        }
    }
}

/// The part of a response that a `fields` parameter such as `a,b/c,d(e,f)` selects.
pub fn select_fields(response: &Value, selection: &str) -> Result<Value> {
    let mut paths: Vec<Vec<&str>> = Vec::new();
    let mut groups: Vec<Vec<&str>> = Vec::new();
    let mut balanced = true;
    for piece in selection.split_inclusive([',', '(', ')']) {
        let mut path = groups.last().cloned().unwrap_or_default();
        let names = piece.trim_end_matches([',', '(', ')']).trim();
        path.extend(names.split(['/', '.']));
        if piece.ends_with('(') {
            groups.push(path);
        } else if !names.is_empty() {
            paths.push(path);
        }
        if piece.ends_with(')') {
            balanced &= groups.pop().is_some();
        }
    }
    valid!(
        balanced && groups.is_empty(),
        "fields",
        selection,
        "Invalid field selection."
    );
    let paths: Vec<&[&str]> = paths.iter().map(Vec::as_slice).collect();
    let mut selected = json!({});
    merge(&mut selected, &select(response, &paths));
    Ok(selected)
}

fn select(value: &Value, paths: &[&[&str]]) -> Value {
    match value {
        _ if paths.iter().any(|path| path.is_empty()) => value.clone(),
        Value::Array(items) => items.iter().map(|item| select(item, paths)).collect(),
        Value::Object(fields) => {
            let chosen = fields.iter().filter_map(|(name, field)| {
                let through = paths
                    .iter()
                    .filter(|path| path[0] == name || path[0] == "*");
                let rests: Vec<_> = through.map(|path| &path[1..]).collect();
                (!rests.is_empty()).then(|| (name.clone(), select(field, &rests)))
            });
            Value::Object(chosen.collect())
        }
        _ => Value::Null,
    }
}
