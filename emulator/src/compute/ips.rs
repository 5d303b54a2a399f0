//! Hands out IP addresses and ranges.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net};
use serde_json::Value;

use crate::error::{Error, Result, ensure, valid};
use crate::json::Fields;
use crate::state::claims::{INTERNET, parse_range};
use crate::state::{Cloud, bounds, path};

/// Ephemeral and reserved external addresses come from the range set aside for benchmarks, so that
/// a program that connects to one reaches nobody.
const EXTERNAL: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(198, 18, 0, 0), 15);

pub fn overlap(a: IpNet, b: IpNet) -> bool {
    a.contains(&b) || b.contains(&a)
}

/// Reads a range in CIDR notation, which must start at its own first address.
pub fn cidr(field: &str, text: &str) -> Result<IpNet> {
    let range = text
        .parse::<IpNet>()
        .ok()
        .filter(|range| *range == range.trunc());
    range.ok_or_else(|| Error::invalid(field, text, "Invalid IPCidrRange."))
}

/// Google writes every group of an IPv6 address, zero or not.
pub fn address_text(range: IpNet) -> String {
    match range.network() {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => address.segments().map(|it| format!("{it:x}")).join(":"),
    }
}

pub fn range_text(range: IpNet) -> String {
    format!("{}/{}", address_text(range), range.prefix_len())
}

/// A range of one address space, from which one holder takes addresses.
pub struct Pool<'a> {
    pub space: &'a str,
    pub range: IpNet,
    pub holder: &'a str,
    /// Whether Google keeps the first two and the last two addresses.
    pub keeps_ends: bool,
    /// What the holder has taken so far and not yet stored.
    pub taken: &'a mut Vec<IpNet>,
}

impl Pool<'_> {
    fn usable(&self, wanted: IpNet) -> bool {
        let ((low, high), (first, last)) = (bounds(self.range), bounds(wanted));
        let kept = self.keeps_ends && (first < low + 2 || last > high - 2);
        self.range.contains(&wanted) && !kept
    }

    /// Takes a free range of this length, searching from the start or from the last one taken.
    pub fn take_free(&mut self, cloud: &mut Cloud, length: u8, from_start: bool) -> Result<IpNet> {
        let exhausted = || {
            let message = format!("IP space of '{}' is exhausted.", self.space);
            Error::failed("IP_SPACE_EXHAUSTED", message)
        };
        let widest = self.range.max_prefix_len();
        ensure!(
            (self.range.prefix_len()..=widest).contains(&length),
            exhausted()
        );
        let (low, host_bits) = (bounds(self.range).0, u32::from(widest - length));
        let count = 1u128 << (length - self.range.prefix_len()).min(32);
        let cursor = format!("{} {}", self.space, self.range);
        let start = cloud.address_cursors.get(&cursor).filter(|_| !from_start);
        let start = start.copied().unwrap_or(0);
        let mut step = 0;
        while step < count {
            let index = (start + step) % count;
            let first = low + (index << host_bits);
            let address = Ipv6Addr::from_bits(first).to_canonical();
            let candidate = IpNet::new(address, length).map_err(|_| exhausted())?;
            let own = self
                .taken
                .iter()
                .filter(|taken| overlap(**taken, candidate));
            let others = cloud.store.leases(self.space, candidate).take(1);
            let ends = own
                .map(|it| bounds(*it).1)
                .chain(others.map(|(end, _)| end));
            match ends.max() {
                // A wide range is passed in one step, not address by address.
                Some(end) => step += ((end - first) >> host_bits) + 1,
                None if !self.usable(candidate) => step += 1,
                None => {
                    if !from_start {
                        cloud.address_cursors.insert(cursor, index + 1);
                    }
                    self.taken.push(candidate);
                    return Ok(candidate);
                }
            }
        }
        Err(exhausted())
    }

    /// Takes a given range, which an Address may have reserved.
    pub fn take(&mut self, cloud: &Cloud, field: &str, wanted: IpNet) -> Result {
        let text = address_text(wanted);
        valid!(
            self.usable(wanted),
            field,
            text,
            "Requested IP is not within the usable range {}.",
            self.range
        );
        let repeated = self.taken.iter().any(|taken| overlap(*taken, wanted));
        valid!(
            !repeated,
            field,
            text,
            "The range overlaps another of this interface."
        );
        self.taken.push(wanted);
        reservation(cloud, self.space, self.holder, wanted).map(drop)
    }
}

/// The Address that reserves a range, if any. Fails if anyone else but `holder` has part of it.
pub fn reservation(
    cloud: &Cloud,
    space: &str,
    holder: &str,
    range: IpNet,
) -> Result<Option<Value>> {
    let mut reservation = None;
    for lessee in cloud.store.lessees(space, range).filter(|it| *it != holder) {
        let address = cloud.store.get(lessee).filter(|address| {
            parse_range(address.text("address"), address.int("prefixLength")) == Some(range)
        });
        let message = format!(
            "IP '{}' is already being used by another resource.",
            address_text(range)
        );
        // An Address may take over the ephemeral address of a VM, and a VM may use an Address.
        let promotes =
            path::collection(holder) == "addresses" && path::collection(lessee) == "instances";
        let uses = path::collection(holder) != "addresses" && address.is_some();
        ensure!(
            promotes || uses,
            Error::failed("IP_IN_USE_BY_ANOTHER_RESOURCE", message)
        );
        reservation = address.or(reservation);
    }
    Ok(reservation)
}

/// An external IPv4 address that nobody has, nor had lately.
pub fn external(cloud: &mut Cloud) -> Result<String> {
    let mut pool = Pool {
        space: INTERNET,
        range: EXTERNAL.into(),
        holder: "",
        keeps_ends: true,
        taken: &mut Vec::new(),
    };
    Ok(address_text(pool.take_free(cloud, 32, false)?))
}
