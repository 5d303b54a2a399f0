//! Encryption keys. Google keeps only the hash of a key that the customer supplies.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::error::{Error, Result, ensure, valid};
use crate::json::Fields;

/// The form in which a key is stored and returned: null if there is none.
pub fn stored(field: &str, key: &Value) -> Result<Value> {
    let forms = ["rawKey", "rsaEncryptedKey", "kmsKeyName"];
    let mut given = forms.into_iter().filter(|form| key.has(form));
    let Some(form) = given.next() else {
        return Ok(Value::Null);
    };
    valid!(
        given.next().is_none(),
        field,
        "",
        "Only one kind of key may be given."
    );
    if form == "kmsKeyName" {
        let name = key.text(form);
        let labels: Vec<_> = name.split('/').step_by(2).take(4).collect();
        let well_formed = labels == ["projects", "locations", "keyRings", "cryptoKeys"];
        valid!(
            well_formed,
            format!("{field}.{form}"),
            name,
            "Not the name of a Cloud KMS key."
        );
        let version = if name.contains("/cryptoKeyVersions/") {
            ""
        } else {
            "/cryptoKeyVersions/1"
        };
        let mut stored = json!({form: format!("{name}{version}")});
        stored.copy(key, &["kmsKeyServiceAccount"]);
        return Ok(stored);
    }
    // A wrapped key cannot be unwrapped without Google's private key, so it is hashed as it is.
    let length = if form == "rawKey" { 32 } else { 256 };
    let bytes = STANDARD_NO_PAD
        .decode(key.text(form).trim_end_matches('='))
        .unwrap_or_default();
    valid!(
        bytes.len() == length,
        format!("{field}.{form}"),
        "",
        "Must be {length} bytes in base64."
    );
    Ok(json!({"sha256": STANDARD.encode(Sha256::digest(bytes))}))
}

/// Replaces the key in a field with its stored form.
pub fn store(resource: &mut Value, field: &str) -> Result {
    resource[field] = stored(&format!("resource.{field}"), &resource[field])?;
    Ok(())
}

/// Checks that `offered` opens the resource at this path, if a customer-supplied key protects it.
pub fn unlock(at: &str, protection: &Value, offered: &Value) -> Result {
    if !protection.has("sha256") {
        return Ok(());
    }
    let offered = stored("encryptionKey", offered)?;
    let message = format!(
        "'{at}' is protected with a customer supplied encryption key, but none was provided."
    );
    ensure!(
        offered.has("sha256"),
        Error::new(400, "resourceIsEncryptedWithCustomerEncryptionKey", message)
    );
    let message = format!(
        "The encryption key provided for '{at}' does not match the key that it was encrypted with."
    );
    ensure!(
        offered["sha256"] == protection["sha256"],
        Error::new(400, "customerEncryptionKeyIsIncorrect", message)
    );
    Ok(())
}
