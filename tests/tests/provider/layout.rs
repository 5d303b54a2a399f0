//! The provider's folders import in one direction, and only the life cycle sends a write.

use std::path::{Path, PathBuf};

use gce_tests::root;

const LAYERS: [&str; 10] = [
    "wire",
    "cloud",
    "lifecycle",
    "resources",
    "functions",
    "components",
    "preflight",
    "discovery",
    "package",
    "commands",
];

fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let entries = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match path.is_dir() {
        true => sources(&path),
        false => vec![(path.clone(), std::fs::read_to_string(path).unwrap())],
    };
    entries.flat_map(read).collect()
}

/// The first word of each path that starts at the crate's root, in groups too.
fn imported(code: &str) -> Vec<String> {
    let word = |text: &str| {
        text.trim_start()
            .chars()
            .take_while(|c| c.is_alphanumeric())
            .collect()
    };
    let paths = code.split("crate::").skip(1);
    let roots = |path: &str| match path.strip_prefix('{') {
        Some(group) => group
            .split(';')
            .next()
            .unwrap()
            .split(',')
            .map(word)
            .collect(),
        None => vec![word(path)],
    };
    paths.flat_map(roots).collect()
}

#[test]
fn each_folder_imports_only_those_before_it() {
    let source = root().join("provider/gce/src");
    let mut entries: Vec<String> = std::fs::read_dir(&source)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    entries.retain(|name| !LAYERS.contains(&name.as_str()));
    entries.sort();
    assert_eq!(entries, ["lib.rs", "main.rs"]);

    for (rank, layer) in LAYERS.iter().enumerate() {
        for (file, code) in sources(&source.join(layer)) {
            let depth = file.strip_prefix(&source).unwrap().iter().count()
                - usize::from(file.ends_with("mod.rs"));
            assert!(
                !code.contains(&"super::".repeat(depth)),
                "{file:?} reaches the root through super"
            );
            for name in imported(&code) {
                assert!(
                    LAYERS[..=rank].contains(&name.as_str()),
                    "{file:?} imports {name}"
                );
            }
        }
    }
}

#[test]
fn only_the_life_cycle_sends_a_write() {
    for (file, code) in sources(&root().join("provider/gce/src")) {
        let is_life_cycle = file.parent().unwrap().ends_with("lifecycle");
        assert!(
            is_life_cycle || !code.contains(".begin("),
            "{file:?} should use Work::send"
        );
    }
}
