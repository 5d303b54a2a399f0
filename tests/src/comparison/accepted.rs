//! The table of accepted differences, tests/terraform/accepted.md.

use crate::root;

/// The indented lines of the table. Each is a pattern in which `*` stands for any text, and begins with its kinds
/// and its inputs, which are lists with commas.
fn patterns(title: &str) -> Vec<String> {
    let table = std::fs::read_to_string(root().join("tests/terraform/accepted.md")).unwrap();
    let rows = table
        .lines()
        .filter_map(|line| line.strip_prefix("    ")?.split_once(' '));
    let own = rows.filter(|(kinds, _)| kinds.split(',').any(|kind| kind == title));
    own.flat_map(|(_, row)| {
        let (inputs, rest) = row.split_once(' ').unwrap();
        inputs
            .split(',')
            .map(move |input| format!("{input} {rest}"))
    })
    .collect()
}

fn fits(pattern: &str, text: &str) -> bool {
    match pattern.split_once('*') {
        None => pattern == text,
        Some((start, rest)) => text.strip_prefix(start).is_some_and(|text| {
            (0..=text.len()).any(|skipped| text.get(skipped..).is_some_and(|end| fits(rest, end)))
        }),
    }
}

/// The differences that the table lacks, and its rows for this kind that no difference needs.
pub fn complaints(title: &str, differences: &[String]) -> Vec<String> {
    let patterns = patterns(title);
    let new = (differences.iter()).filter(|it| !patterns.iter().any(|pattern| fits(pattern, it)));
    let stale = (patterns.iter()).filter(|pattern| !differences.iter().any(|it| fits(pattern, it)));
    let stale = stale.map(|pattern| format!("no longer occurs: {title} {pattern}"));
    new.map(|it| format!("not accepted: {title} {it}"))
        .chain(stale)
        .collect()
}
