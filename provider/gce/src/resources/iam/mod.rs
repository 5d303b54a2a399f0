//! Identities, access and tags.

pub mod account;
pub mod instance_access;
mod policy;
pub mod tag_binding;

use crate::lifecycle::Kind;

pub const KINDS: &[&dyn Kind] = &[
    &account::AccountKind,
    &instance_access::Authority::Member,
    &instance_access::Authority::Binding,
    &instance_access::Authority::Policy,
    &tag_binding::TagBindingKind,
];
