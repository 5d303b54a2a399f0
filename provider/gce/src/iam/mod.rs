//! Identities, access and tags.

use crate::kind::Kind;

pub const KINDS: &[&dyn Kind] = &[];
