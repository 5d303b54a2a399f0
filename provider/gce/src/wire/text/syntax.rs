//! What each kind of text must look like. An error continues a sentence about the property.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use base64::prelude::*;
use google_client::links::{last_segment, relative};
use ipnet::IpNet;
use serde_json::Value as Json;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

pub(super) type Cleaned = Result<String, String>;

pub(super) fn require(text: &str, is_valid: bool, wanted: &str) -> Cleaned {
    match is_valid {
        true => Ok(text.into()),
        false => Err(format!("is {text:?}, but must be {wanted}")),
    }
}

fn is_label(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    (1..=63).contains(&text.len()) && text.chars().all(is_allowed) && text.trim_matches('-') == text
}

pub fn name(text: &str) -> Cleaned {
    let is_valid = is_label(text) && text.starts_with(|c: char| c.is_ascii_lowercase());
    let wanted = "1 to 63 lower-case letters, digits and dashes, starting with a letter and not ending in a dash";
    require(text, is_valid, wanted)
}

pub fn project(text: &str) -> Cleaned {
    let project = last_segment(text);
    // Older projects have a domain in front: `example.com:name`.
    require(
        project,
        project.split(['.', ':']).all(is_label),
        "a project's id or number, not its display name",
    )
}

pub fn region(text: &str) -> Cleaned {
    let region = last_segment(text);
    require(
        region,
        is_label(region) && region.ends_with(|c: char| c.is_ascii_digit()),
        "a region, such as us-central1",
    )
}

pub fn zone(text: &str) -> Cleaned {
    let zone = last_segment(text);
    require(
        zone,
        is_label(zone) && zone.matches('-').count() >= 2,
        "a zone, such as us-central1-a",
    )
}

pub fn hostname(text: &str) -> Cleaned {
    let is_valid = text.len() <= 253 && text.contains('.') && text.split('.').all(is_label);
    require(
        text,
        is_valid,
        "a full host name in lower case, such as web.example.com",
    )
}

pub fn url(text: &str) -> Cleaned {
    let is_valid = (text.starts_with("https://") || text.starts_with("http://"))
        && !text.contains([' ', '?', '#']);
    require(
        text,
        is_valid,
        "a URL that ends with the API's version, such as https://host/compute/beta/",
    )
}

pub fn header_value(text: &str) -> Cleaned {
    require(text, !text.contains(char::is_control), "one line of text")
}

pub fn duration(text: &str) -> Cleaned {
    require(
        text,
        humantime::parse_duration(text).is_ok(),
        "a duration with its unit, such as 90s or 5m",
    )
}

/// A bare number counts seconds.
pub fn span(text: &str) -> Option<std::time::Duration> {
    let seconds = text.parse().ok().map(std::time::Duration::from_secs);
    seconds.or_else(|| humantime::parse_duration(text).ok())
}

pub fn span_text(text: &str) -> Cleaned {
    require(
        text,
        span(text).is_some(),
        "a length of time, such as 90s, 30m or 6h",
    )
}

pub fn digits(text: &str) -> Cleaned {
    require(text, text.parse::<u32>().is_ok(), "a whole number")
}

pub fn parse_timestamp(text: &str) -> Option<OffsetDateTime> {
    OffsetDateTime::parse(text, &Rfc3339).ok()
}

pub fn timestamp(text: &str) -> Cleaned {
    require(
        text,
        parse_timestamp(text).is_some(),
        "an RFC 3339 time, such as 2030-01-31T18:00:00Z",
    )
}

pub fn same_timestamp(a: &str, b: &str) -> bool {
    parse_timestamp(a).is_some() && parse_timestamp(a) == parse_timestamp(b)
}

pub fn parse_json(text: &str) -> Json {
    serde_json::from_str(text).unwrap_or_default()
}

pub fn json_object(text: &str) -> Cleaned {
    require(
        text,
        parse_json(text).is_object(),
        "a JSON object, written as a string",
    )
}

pub fn raw_key(text: &str) -> Cleaned {
    match BASE64_STANDARD_NO_PAD.decode(text.trim_end_matches('=')) {
        Ok(key) if key.len() == 32 => Ok(BASE64_STANDARD.encode(key)),
        _ => Err("must be 32 bytes in base64, as `openssl rand -base64 32` prints".into()),
    }
}

pub fn kms_key(text: &str) -> Cleaned {
    let is_valid = relative(text).starts_with("projects/") && text.contains("/cryptoKeys/");
    require(
        text,
        is_valid,
        "projects/P/locations/L/keyRings/R/cryptoKeys/K",
    )
}

/// Also takes the account's resource name, and the form that IAM members have.
pub fn account_email(text: &str) -> Cleaned {
    let email = last_segment(text).trim_start_matches("serviceAccount:");
    require(
        email,
        email == "default" || email.contains('@'),
        "a service account's e-mail address, or `default`",
    )
}

/// Whether `text` is a collection and a number, such as `tagKeys/123`.
pub fn is_numbered(text: &str, collection: &str) -> bool {
    (text.split_once('/')).is_some_and(|(head, id)| {
        head == collection && !id.is_empty() && id.bytes().all(|it| it.is_ascii_digit())
    })
}

pub fn tag_value(text: &str) -> Cleaned {
    let is_namespaced = text.split('/').count() == 3 && !text.split('/').any(str::is_empty);
    require(
        text,
        is_numbered(text, "tagValues") || is_namespaced,
        "tagValues/NUMBER, or OWNER/KEY/VALUE",
    )
}

pub fn ipv4_address(text: &str) -> Cleaned {
    let is_valid = text.parse::<Ipv4Addr>().is_ok();
    require(
        text,
        is_valid,
        "an IPv4 address; for a reserved one, pass the `address` output",
    )
}

fn parse_ipv6(text: &str) -> Option<Ipv6Addr> {
    text.split('/').next()?.parse().ok()
}

pub fn ipv6_address(text: &str) -> Cleaned {
    require(text, parse_ipv6(text).is_some(), "an IPv6 address")
}

pub fn same_ipv6_address(a: &str, b: &str) -> bool {
    parse_ipv6(a).is_some() && parse_ipv6(a) == parse_ipv6(b)
}

pub fn cidr(text: &str) -> Cleaned {
    require(
        text,
        text.parse::<IpNet>().is_ok(),
        "a CIDR block, such as 10.8.0.0/24",
    )
}

/// The address, if there is one, and the prefix length.
fn parse_alias_range(text: &str) -> Option<(Option<IpAddr>, u8)> {
    if let Some(length) = text.strip_prefix('/') {
        return Some((None, length.parse().ok().filter(|length| *length <= 128)?));
    }
    let range = text
        .parse()
        .ok()
        .or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))?;
    Some((Some(range.addr()), range.prefix_len()))
}

pub fn alias_range(text: &str) -> Cleaned {
    require(
        text,
        parse_alias_range(text).is_some(),
        "a CIDR block, an address, or a size such as /24",
    )
}

pub fn same_alias_range(a: &str, b: &str) -> bool {
    (parse_alias_range(a).zip(parse_alias_range(b))).is_some_and(
        |((a, a_length), (b, b_length))| {
            a_length == b_length && a.zip(b).is_none_or(|(a, b)| a == b)
        },
    )
}
