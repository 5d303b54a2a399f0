//! A small client for Google's REST APIs.
