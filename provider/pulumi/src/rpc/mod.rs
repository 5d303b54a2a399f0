//! Pulumi's protocol. `make protocol` generates the other files here from Pulumi's definitions, which are under the
//! Apache License 2.0 and copyright Pulumi Corporation.

#![allow(clippy::large_enum_variant)]

include!("pulumirpc.rs");
