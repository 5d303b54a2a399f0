//! Regions and zones.

use crate::error::{Result, valid};
use crate::state::path;

/// Each region, the letters of its zones, and the second byte of its range in an automatic network.
const REGIONS: [(&str, &str, u8); 43] = [
    ("africa-south1", "abc", 218),
    ("asia-east1", "abc", 140),
    ("asia-east2", "abc", 170),
    ("asia-northeast1", "abc", 146),
    ("asia-northeast2", "abc", 174),
    ("asia-northeast3", "abc", 178),
    ("asia-south1", "abc", 160),
    ("asia-south2", "abc", 190),
    ("asia-southeast1", "abc", 148),
    ("asia-southeast2", "abc", 184),
    ("australia-southeast1", "abc", 152),
    ("australia-southeast2", "abc", 192),
    ("europe-central2", "abc", 186),
    ("europe-north1", "abc", 166),
    ("europe-north2", "abc", 226),
    ("europe-southwest1", "abc", 204),
    ("europe-west1", "bcd", 132),
    ("europe-west10", "abc", 214),
    ("europe-west12", "abc", 210),
    ("europe-west2", "abc", 154),
    ("europe-west3", "abc", 156),
    ("europe-west4", "abc", 164),
    ("europe-west6", "abc", 172),
    ("europe-west8", "abc", 198),
    ("europe-west9", "abc", 200),
    ("me-central1", "abc", 212),
    ("me-central2", "abc", 216),
    ("me-west1", "abc", 208),
    ("northamerica-northeast1", "abc", 162),
    ("northamerica-northeast2", "abc", 188),
    ("northamerica-south1", "abc", 224),
    ("southamerica-east1", "abc", 158),
    ("southamerica-west1", "abc", 194),
    ("us-central1", "abcf", 128),
    ("us-central2", "ab", 130),
    ("us-east1", "bcd", 142),
    ("us-east4", "abc", 150),
    ("us-east5", "abc", 202),
    ("us-south1", "abc", 206),
    ("us-west1", "abc", 138),
    ("us-west2", "abc", 168),
    ("us-west3", "abc", 180),
    ("us-west4", "abc", 182),
];

pub fn regions() -> impl Iterator<Item = &'static str> {
    REGIONS.iter().map(|(region, ..)| *region)
}

pub fn zones_of(region: &str) -> impl Iterator<Item = String> {
    let found = REGIONS.iter().filter(move |(name, ..)| *name == region);
    found.flat_map(|(name, letters, _)| letters.chars().map(move |it| format!("{name}-{it}")))
}

pub fn zones() -> impl Iterator<Item = String> {
    regions().flat_map(zones_of)
}

pub fn automatic_ranges() -> impl Iterator<Item = (&'static str, String)> {
    REGIONS
        .iter()
        .map(|(region, _, byte)| (*region, format!("10.{byte}.0.0/20")))
}

/// Checks the zone or region in a path, if it has one.
pub fn check(at: &str) -> Result {
    let region = path::region(at);
    if let Some(zone) = path::zone(at) {
        valid!(
            zones_of(region.unwrap_or_default()).any(|it| it == zone),
            "zone",
            zone,
            "Unknown zone."
        );
    } else if let Some(region) = region {
        valid!(
            regions().any(|it| it == region),
            "region",
            region,
            "Unknown region."
        );
    }
    Ok(())
}
