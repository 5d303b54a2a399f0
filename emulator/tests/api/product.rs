//! The crate and its binary, as a whole.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::cloud::{Cloud, discovery};

#[test]
fn the_built_in_digests_are_those_of_the_discovery_documents() {
    for (name, current) in gce_emulator::digests(&discovery()).unwrap() {
        let file = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("surface")
            .join(name);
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

#[test]
fn the_emulator_depends_on_no_other_crate_of_the_project() {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let output = Command::new(env!("CARGO"))
        .args(arguments)
        .output()
        .unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut packages = metadata["packages"].as_array().unwrap().iter();
    let emulator = packages.find(|it| it["name"] == "gce-emulator").unwrap();
    let dependencies = emulator["dependencies"].as_array().unwrap();
    let local: Vec<_> = dependencies
        .iter()
        .filter(|it| it["source"].is_null())
        .collect();
    assert!(!dependencies.is_empty() && local.is_empty(), "{local:?}");
}

#[test]
fn the_binary_prints_a_loopback_url_and_serves_there() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gce-emulator"));
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let fetch = |stdout| -> std::io::Result<(String, String)> {
        let (mut url, mut reply) = (String::new(), String::new());
        BufReader::new(stdout).read_line(&mut url)?;
        let mut socket = TcpStream::connect(url.trim().trim_start_matches("http://"))?;
        socket.write_all(b"GET /compute/v1/projects/p/global/networks/default HTTP/1.0\r\n\r\n")?;
        socket.read_to_string(&mut reply)?;
        Ok((url, reply))
    };
    let fetched = fetch(child.stdout.take().unwrap());
    child.kill().unwrap();
    child.wait().unwrap();
    let (url, reply) = fetched.unwrap();
    assert!(url.starts_with("http://127.0.0.1:"), "{url}");
    assert!(reply.contains("compute#network"), "{reply}");
}

#[tokio::test(start_paused = true)]
async fn a_response_that_breaks_the_documents_becomes_an_error() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("altered-discovery");
    std::fs::create_dir_all(&folder).unwrap();
    for file in std::fs::read_dir(discovery()).unwrap().map(Result::unwrap) {
        let text = std::fs::read_to_string(file.path()).unwrap();
        let altered = text.replace("\"projectId\": {", "\"renamed\": {");
        std::fs::write(folder.join(file.file_name()), altered).unwrap();
    }
    let cloud = Cloud::start_with(Some(folder)).await;
    cloud
        .refuses("GET /v3/projects/p", json!(null), 500, "projectId")
        .await;
}
