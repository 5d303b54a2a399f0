//! Networks, and what lives in them.

use crate::kind::Kind;

pub const KINDS: &[&dyn Kind] = &[];
