//! Logical names, such as `instance_web_1`. The type's words keep them clear of every language's keywords.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use super::inventory::Found;
use super::kinds::terraform_type;

const LONGEST_STEM: usize = 100;

/// With the most `detail` the name is all but sure to be unique.
fn candidate(found: &Found, detail: usize) -> String {
    let sort = terraform_type(found.kind)
        .replace("google_compute_", "")
        .replace("google_", "");
    let hash = format!(
        "{:.1$x}",
        Sha256::digest(format!("{} {}", found.kind.spec().token, found.id)),
        6 << detail.saturating_sub(2)
    );
    let stem: String = format!("{} {sort} {}", found.module, found.name)
        .chars()
        .take(LONGEST_STEM)
        .collect();
    let text = match detail {
        0 => stem,
        1 => format!("{stem} {}", found.place),
        _ => format!("{stem} {} {hash}", found.place),
    };
    let words = text
        .split(|it: char| !it.is_ascii_alphanumeric())
        .filter(|it| !it.is_empty());
    let name = words.collect::<Vec<_>>().join("_").to_lowercase();
    if name.starts_with(|first: char| first.is_ascii_digit()) {
        format!("module_{name}")
    } else {
        name
    }
}

/// Some languages' generators drop underscores and change case.
fn folded(name: &str) -> String {
    name.chars()
        .filter(char::is_ascii_alphanumeric)
        .collect::<String>()
        .to_lowercase()
}

/// A name for each of `chosen`. All namesakes among `everything` get longer names, so that no name depends on
/// the order of a list or on what was asked for.
pub fn of(chosen: &[&Found], everything: &[Found], taken: &[String]) -> Vec<String> {
    const DETAILS: usize = 4;
    let counts = std::array::from_fn::<_, { DETAILS - 1 }, _>(|detail| {
        let mut counts: HashMap<String, usize> =
            taken.iter().map(|name| (folded(name), 1)).collect();
        for found in everything.iter().filter(|it| it.owner.is_none()) {
            // A name at one level of detail must not be another resource's at a lower one.
            let mut names: Vec<String> = (0..=detail)
                .map(|lower| folded(&candidate(found, lower)))
                .collect();
            names.dedup();
            for name in names {
                *counts.entry(name).or_default() += 1;
            }
        }
        counts
    });
    let name = |found: &&Found| {
        let is_unique = |detail: &usize| counts[*detail][&folded(&candidate(found, *detail))] == 1;
        candidate(
            found,
            (0..DETAILS - 1).find(is_unique).unwrap_or(DETAILS - 1),
        )
    };
    chosen.iter().map(name).collect()
}
