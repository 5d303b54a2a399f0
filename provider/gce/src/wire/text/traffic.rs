//! Addresses, ranges, protocols and ports.

use std::net::IpAddr;

use ipnet::IpNet;

use super::syntax::{Cleaned, require};

const PROTOCOLS: [(&str, &str); 7] = [
    ("icmp", "1"),
    ("ipip", "94"),
    ("tcp", "6"),
    ("udp", "17"),
    ("esp", "50"),
    ("ah", "51"),
    ("sctp", "132"),
];

fn parse_range(text: &str) -> Option<IpNet> {
    (text.parse().ok()).or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
}

pub fn address(text: &str) -> Cleaned {
    let wanted = "an IP address with no prefix length, such as 10.0.0.5";
    require(text, text.parse::<IpAddr>().is_ok(), wanted)
}

pub fn block(text: &str) -> Cleaned {
    match text.parse::<IpNet>() {
        Ok(block) => {
            let wanted = format!("the start of its block: write {}", block.trunc());
            require(text, block == block.trunc(), &wanted)
        }
        Err(_) => require(text, false, "a CIDR block, such as 10.8.0.0/24"),
    }
}

pub fn range(text: &str) -> Cleaned {
    let wanted = "a CIDR block or an address, such as 10.8.0.0/24";
    require(text, parse_range(text).is_some(), wanted)
}

pub fn same_range(a: &str, b: &str) -> bool {
    parse_range(a).is_some() && parse_range(a) == parse_range(b)
}

/// Google writes out the zeros of an IPv6 range.
pub fn reported(text: &str) -> Option<String> {
    (!text.contains(':')).then(|| text.into())
}

pub fn protocol(text: &str) -> Cleaned {
    let text = text.to_lowercase();
    let is_named = text == "all" || PROTOCOLS.iter().any(|(name, _)| *name == text);
    let wanted = "tcp, udp, icmp, esp, ah, sctp, ipip, all, or a protocol number up to 255";
    require(&text, is_named || text.parse::<u8>().is_ok(), wanted)
}

/// `tcp` for `TCP` and for `6`.
pub fn protocol_name(text: &str) -> String {
    let named = PROTOCOLS.iter().find(|(_, number)| *number == text);
    named.map_or(text, |(name, _)| name).to_lowercase()
}

/// The first and the last port.
pub fn port_range(text: &str) -> Option<(u16, u16)> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some((first.parse().ok()?, last.parse().ok()?)).filter(|(first, last)| first <= last)
}

pub fn ports(text: &str) -> Cleaned {
    let wanted = "one port up to 65535, or a rising range such as 8000-8080";
    require(text, port_range(text).is_some(), wanted)
}
