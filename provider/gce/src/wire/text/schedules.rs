//! Times at which something recurs.

use super::syntax::{Cleaned, require};

/// Each field of a cron line: its name, its limits, and the words that stand for its values.
const FIELDS: [(&str, u32, u32, &str); 5] = [
    ("minute", 0, 59, ""),
    ("hour", 0, 23, ""),
    ("day of the month", 1, 31, ""),
    (
        "month",
        1,
        12,
        "jan feb mar apr may jun jul aug sep oct nov dec",
    ),
    ("day of the week", 0, 7, "sun mon tue wed thu fri sat"),
];

pub fn cron(text: &str) -> Cleaned {
    let fields: Vec<&str> = text.split_whitespace().collect();
    let wanted = "a cron line of five fields, such as `0 8 * * 1-5`";
    require(text, fields.len() == FIELDS.len(), wanted)?;
    for (field, (name, least, most, words)) in fields.into_iter().zip(FIELDS) {
        let is_value = |value: &str| match value.parse::<u32>() {
            Ok(number) => (least..=most).contains(&number),
            Err(_) => (words.split_whitespace())
                .any(|word| (value.get(..3)).is_some_and(|start| start.eq_ignore_ascii_case(word))),
        };
        let is_term = |term: &str| {
            let (span, step) = term.split_once('/').unwrap_or((term, "1"));
            step.parse::<u32>().is_ok_and(|step| step > 0)
                && (span == "*" || span.splitn(2, '-').all(is_value))
        };
        let wanted = format!("a cron line whose {name} is from {least} to {most}");
        require(text, field.split(',').all(is_term), &wanted)?;
    }
    Ok(text.into())
}

/// `04:00` for `4:00` too.
pub fn whole_hour(text: &str) -> Cleaned {
    match text.strip_suffix(":00").map(str::parse::<u8>) {
        Some(Ok(hour @ 0..24)) => Ok(format!("{hour:02}:00")),
        _ => require(text, false, "a whole hour in UTC, such as 04:00"),
    }
}
