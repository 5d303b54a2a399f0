//! The scripts that a Linux guest runs, wherever a kind has them.

use pulumi_provider::{Path, Value, engine};

const NAMES: [&str; 3] = ["metadataStartupScript", "startup-script", "shutdown-script"];

pub fn warn_of_line_ends(value: &Value, path: &Path) {
    for (index, item) in value.items().iter().enumerate() {
        warn_of_line_ends(item, &path.index(index));
    }
    for (name, entry) in value.entries() {
        let path = path.key(name);
        if NAMES.contains(&name) && entry.str().contains("\r\n") {
            engine::warn(format!(
                "{path} has Windows line ends (CRLF), which a Linux shell takes as part of each command: save it with LF"
            ));
        }
        warn_of_line_ends(entry, &path);
    }
}
