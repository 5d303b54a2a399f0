//! Links to resources. A link is data: its host is dropped, and never called.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b':')
    .remove(b'@');

/// A URL from `projects/` on. Any other spelling is returned as it is.
pub fn relative(link: &str) -> &str {
    let link = link.trim_end_matches('/');
    match link.find("/projects/") {
        Some(at) if !link.starts_with("projects/") => &link[at + 1..],
        _ => link,
    }
}

pub fn last_segment(link: &str) -> &str {
    link.trim_end_matches('/').rsplit('/').next().unwrap_or("")
}

/// The segment that follows `collection`, such as the project after `projects`.
pub fn segment_after<'a>(link: &'a str, collection: &str) -> Option<&'a str> {
    let mut segments = relative(link).split('/');
    segments.find(|segment| *segment == collection)?;
    segments.next()
}

/// The form in which state holds Compute links, whichever version was called.
pub fn compute_v1(link: &str) -> String {
    link.replacen("/compute/beta/", "/compute/v1/", 1)
}

/// `us-central1` for `us-central1-a`.
pub fn region_of(zone: &str) -> &str {
    zone.rsplit_once('-').map_or(zone, |(region, _)| region)
}

pub fn is_project_number(project: &str) -> bool {
    !project.is_empty() && project.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether two projects may be one. Only a call could tell a number from an id.
pub fn may_be_same_project(a: &str, b: &str) -> bool {
    a == b || is_project_number(a) != is_project_number(b)
}

/// Whether two spellings name one resource, as far as both go: a bare name matches any link that
/// ends in it.
pub fn same(a: &str, b: &str) -> bool {
    let names = |link| {
        let project = segment_after(link, "projects");
        let location = ["zones", "regions", "locations"].map(|scope| segment_after(link, scope));
        (project, location.into_iter().flatten().next())
    };
    let ((project_a, location_a), (project_b, location_b)) = (names(a), names(b));
    last_segment(a) == last_segment(b)
        && (project_a.zip(project_b)).is_none_or(|(a, b)| may_be_same_project(a, b))
        && location_a.zip(location_b).is_none_or(|(a, b)| a == b)
}

/// Text as one segment of a URL's path.
pub fn encode_segment(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn decode_segment(segment: &str) -> String {
    percent_decode_str(segment).decode_utf8_lossy().into()
}

/// A link as the path of a request.
pub fn encode_path(link: &str) -> String {
    let segments: Vec<String> = relative(link).split('/').map(encode_segment).collect();
    segments.join("/")
}
