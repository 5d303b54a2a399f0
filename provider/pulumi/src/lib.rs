//! The Pulumi provider protocol, driven by a typed model.
