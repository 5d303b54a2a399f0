use gce_tests::*;
use pulumi_gce::commands::drop_in::{disable, enable};
use tempfile::TempDir;

fn project(text: &str) -> (TempDir, impl Fn() -> String) {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("Pulumi.yaml");
    std::fs::write(&file, text).unwrap();
    (folder, move || std::fs::read_to_string(&file).unwrap())
}

#[test]
fn enabling_adds_one_entry_and_disabling_gives_back_the_same_bytes() {
    let others = [
        "",
        "plugins:\n  providers:\n    - name: aws # ours\n      path: ../aws\n",
        "plugins:\n    # a note\n    providers:\n\n    - name: aws\n      path: ../aws\nmain: src\n",
        "plugins:\n  analyzers:\n    - { name: policy, path: p }\nconfig:\n  providers: 3\n",
        "plugins:\n",
    ];
    for other in others {
        let plain = format!("# Mine.\nname: web\nruntime: nodejs\n{other}");
        for text in [
            plain.clone(),
            format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        ] {
            let (folder, read) = project(&text);
            enable(folder.path()).unwrap();
            enable(folder.path()).unwrap();
            let edited: Json =
                serde_norway::from_str(read().trim_start_matches('\u{feff}')).unwrap();
            assert_eq!(
                edited["plugins"]["providers"][0],
                json!({ "name": "gcp", "path": ".pulumi-gce" }),
                "{text}"
            );
            assert_eq!(read().matches("name: gcp").count(), 1);
            assert!(
                folder
                    .path()
                    .join(".pulumi-gce/pulumi-resource-gcp")
                    .is_file()
            );
            disable(folder.path()).unwrap();
            assert_eq!(read(), text);
            assert_eq!(folder.path().read_dir().unwrap().count(), 1);
        }
    }
}

#[test]
fn disabling_keeps_what_was_added_to_our_block() {
    let (folder, read) = project("name: web");
    enable(folder.path()).unwrap();
    std::fs::write(
        folder.path().join("Pulumi.yaml"),
        read() + "    - { name: aws, path: a }\n",
    )
    .unwrap();
    disable(folder.path()).unwrap();
    assert_eq!(
        serde_norway::from_str::<Json>(&read()).unwrap()["plugins"],
        json!({ "providers": [{ "name": "aws", "path": "a" }] })
    );
}

#[test]
fn what_cannot_be_edited_safely_is_left_as_it_is() {
    let cases = [
        (
            "name: web\nplugins: { providers: [] }\n",
            "Add { name: gcp, path: .pulumi-gce }",
        ),
        (
            "plugins:\n  providers:\n    - { name: gcp, path: mine }\n",
            "already names another gcp plugin",
        ),
        ("name: [", "not valid YAML"),
        ("", "has no keys"),
    ];
    for (text, words) in cases {
        let (folder, read) = project(text);
        assert_says!(format!("{:#}", enable(folder.path()).unwrap_err()), words);
        assert_eq!(
            (read(), folder.path().read_dir().unwrap().count()),
            (text.into(), 1)
        );
    }
    assert_says!(
        enable(TempDir::new().unwrap().path()).unwrap_err(),
        "there is no Pulumi.yaml"
    );
}
