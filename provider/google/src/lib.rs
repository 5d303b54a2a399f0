//! A small client for Google's REST APIs. This crate knows nothing of Pulumi.

pub mod auth;
mod client;
mod connections;
mod crowds;
mod endpoints;
mod environment;
pub mod error;
mod http;
pub mod json;
pub mod links;
mod operations;
mod pacing;
mod request;
mod retry;

pub use client::{Client, Settings};
pub use connections::OPEN_FILES;
pub use endpoints::{Api, Endpoints};
pub use environment::Environment;
pub use operations::{LAG, Operation, poll_until};
pub use request::{Request, new_request_id};
pub use retry::Retries;
