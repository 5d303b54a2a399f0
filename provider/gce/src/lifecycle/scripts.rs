//! The scripts that a Linux guest runs, wherever a kind has them.

use pulumi_provider::{Path, Value, engine};

const NAMES: [&str; 3] = ["metadataStartupScript", "startup-script", "shutdown-script"];

pub fn warn_of_line_ends(value: &Value, path: &Path) {
    // Every Check comes here, and few need the paths.
    if !value.any(&has_crlf) {
        return;
    }
    for (index, item) in value.items().iter().enumerate() {
        warn_of_line_ends(item, &path.index(index));
    }
    for (name, entry) in value.entries() {
        let path = path.key(name);
        if NAMES.contains(&name) && has_crlf(entry) {
            engine::warn(format!(
                "{path} has Windows line ends (CRLF), which a Linux shell takes as part of each command: save it with LF"
            ));
        }
        warn_of_line_ends(entry, &path);
    }
}

fn has_crlf(value: &Value) -> bool {
    value.str().contains("\r\n")
}
