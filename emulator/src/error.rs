//! Errors, in the shapes that Google gives them.

use std::fmt::Display;

use serde_json::{Value, json};

use crate::json::prune;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub struct Error {
    pub status: u16,
    /// camelCase in an immediate error; an operation's code is its UPPER_SNAKE form.
    pub reason: String,
    pub message: String,
    /// Whether the call is accepted, so that only its operation fails.
    pub deferred: bool,
    pub details: Vec<Value>,
}

/// The canonical status codes in numeric order, each with its HTTP status.
const RPC_CODES: [(&str, u16); 17] = [
    ("OK", 200),
    ("CANCELLED", 499),
    ("UNKNOWN", 520),
    ("INVALID_ARGUMENT", 400),
    ("DEADLINE_EXCEEDED", 504),
    ("NOT_FOUND", 404),
    ("ALREADY_EXISTS", 409),
    ("PERMISSION_DENIED", 403),
    ("RESOURCE_EXHAUSTED", 429),
    ("FAILED_PRECONDITION", 400),
    ("ABORTED", 409),
    ("OUT_OF_RANGE", 400),
    ("UNIMPLEMENTED", 501),
    ("INTERNAL", 500),
    ("UNAVAILABLE", 503),
    ("DATA_LOSS", 500),
    ("UNAUTHENTICATED", 401),
];

impl Error {
    pub fn new(status: u16, reason: &str, message: impl Display) -> Self {
        Self {
            status,
            reason: reason.to_owned(),
            message: message.to_string(),
            deferred: false,
            details: Vec::new(),
        }
    }

    /// An operation that ends with status 400 and this code.
    pub fn failed(code: &str, message: impl Display) -> Self {
        Self::new(400, code, message).deferred()
    }

    /// An error with a canonical status code, given by its number.
    pub fn rpc(code: usize, message: impl Display) -> Self {
        let (name, status) = RPC_CODES.get(code).unwrap_or(&RPC_CODES[2]);
        Self::new(*status, name, message)
    }

    pub fn bad_request(message: impl Display) -> Self {
        Self::new(400, "badRequest", message)
    }

    pub fn precondition(message: impl Display) -> Self {
        Self::new(400, "failedPrecondition", message)
    }

    pub fn invalid(field: &str, value: impl Display, why: impl Display) -> Self {
        let message = format!("Invalid value for field '{field}': '{value}'. {why}");
        Self::new(400, "invalid", message)
    }

    pub fn required(field: &str) -> Self {
        let message = format!("Required field '{field}' not specified");
        Self::new(400, "required", message)
    }

    pub fn usage(why: impl Display) -> Self {
        let message = format!("Invalid resource usage: '{why}'.");
        Self::new(400, "invalidResourceUsage", message)
    }

    pub fn not_found(path: &str) -> Self {
        let message = format!("The resource '{path}' was not found");
        Self::new(404, "notFound", message)
    }

    pub fn already_exists(path: &str) -> Self {
        let message = format!("The resource '{path}' already exists");
        Self::new(409, "alreadyExists", message)
    }

    pub fn not_ready(path: &str) -> Self {
        let message = format!("The resource '{path}' is not ready");
        Self::new(400, "resourceNotReady", message)
    }

    pub fn in_use(noun: &str, path: &str, user: &str) -> Self {
        let message = format!("The {noun} resource '{path}' is already being used by '{user}'");
        Self::new(400, "resourceInUseByAnotherResource", message)
    }

    /// Something that Google does and the emulator does not.
    pub fn unimplemented(what: impl Display) -> Self {
        let message = format!("gce-emulator does not implement {what}");
        Self::new(501, "notImplemented", message)
    }

    pub fn deferred(mut self) -> Self {
        self.deferred = true;
        self
    }

    pub fn with_detail(mut self, detail: Value) -> Self {
        self.details.push(detail);
        self
    }

    /// The reason as the code of a Compute operation.
    pub fn operation_code(&self) -> String {
        if self.reason == "notFound" {
            return "RESOURCE_NOT_FOUND".to_owned();
        }
        let mut code = String::new();
        let mut after_lowercase = false;
        for letter in self.reason.chars() {
            if after_lowercase && letter.is_ascii_uppercase() {
                code.push('_');
            }
            after_lowercase = letter.is_ascii_lowercase();
            code.push(letter.to_ascii_uppercase());
        }
        code
    }

    /// The number of the canonical status code.
    pub fn rpc_code(&self) -> usize {
        let code = self.operation_code();
        let by_name = RPC_CODES.iter().position(|(name, _)| *name == code);
        let by_status = || RPC_CODES.iter().position(|(_, http)| *http == self.status);
        by_name.or_else(by_status).unwrap_or(2)
    }

    /// The body of an immediate error. Compute alone leaves out the canonical status.
    pub fn body(&self, from_compute: bool) -> Value {
        let domain = match self.reason.as_str() {
            "rateLimitExceeded" | "quotaExceeded" => "usageLimits",
            _ => "global",
        };
        let mut body = json!({"error": {
            "code": self.status,
            "message": self.message,
            "errors": [{"domain": domain, "reason": self.reason, "message": self.message}],
            "status": (!from_compute).then(|| RPC_CODES[self.rpc_code()].0),
            "details": self.details,
        }});
        prune(&mut body);
        body
    }
}

/// Returns the error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $error:expr $(,)?) => {
        if !$condition {
            return Err($error);
        }
    };
}

/// Returns an "invalid value" error for the field unless the condition holds.
macro_rules! valid {
    ($condition:expr, $field:expr, $value:expr, $($why:tt)+) => {
        if !$condition {
            return Err($crate::error::Error::invalid(&$field, &$value, format!($($why)+)));
        }
    };
}

pub(crate) use {ensure, valid};
