use std::path::Path;

#[test]
fn the_built_in_digests_are_those_of_the_discovery_documents() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for (name, current) in gce_emulator::digests(&root.join("../.tools/discovery")).unwrap() {
        let file = root.join("surface").join(name);
        if std::env::var_os("UPDATE_SURFACE").is_some() {
            std::fs::write(&file, &current).unwrap();
        }
        let committed = std::fs::read_to_string(&file).unwrap();
        assert!(
            committed == current,
            "{name} is stale: run `make emulator-surface`"
        );
    }
}
