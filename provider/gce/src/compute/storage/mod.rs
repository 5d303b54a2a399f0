//! Disks, images and their schedules.

use crate::kind::Kind;

pub const KINDS: &[&dyn Kind] = &[];
