//! Federation from AWS, an executable and a certificate.

use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, put};
use base64::prelude::*;
use gce_tests::*;
use tokio::net::{TcpListener, TcpStream};

use super::{DEPLOYER, TokenServer, refusal, start, start_in, token_used, write};

const VERIFICATION: &str =
    "https://sts.{region}.amazonaws.com?Action=GetCallerIdentity&Version=2011-06-15";

async fn subject_token(cloud: &Cloud, server: &TokenServer, file: &Json) -> String {
    cloud.configure("credentials", file.to_string());
    token_used(cloud).await;
    let exchange = server
        .requests()
        .into_iter()
        .rfind(|it| it["subject_token"].is_string());
    exchange.unwrap()["subject_token"].as_str().unwrap().into()
}

async fn assert_refused(cloud: &Cloud, file: Json, expected: &str) {
    cloud.configure("credentials", file.to_string());
    let refusal = refusal(cloud).await;
    assert_says!(refusal, expected);
    assert!(!refusal.message.contains("PRIVATE"), "{refusal}");
}

/// An EC2 metadata server that needs IMDSv2. Returns the `credential_source` that names it.
async fn on_ec2() -> Json {
    let guarded = |answer: &'static str| {
        get(
            async move |headers: HeaderMap| match headers.get("x-aws-ec2-metadata-token") {
                Some(token) if token == "session" => (StatusCode::OK, answer),
                _ => (StatusCode::UNAUTHORIZED, ""),
            },
        )
    };
    let routes = axum::Router::new()
        .route("/session", put(async || "session"))
        .route("/zone", guarded("eu-west-1b"))
        .route("/roles", guarded("runner"))
        .route(
            "/roles/runner",
            guarded(
                r#"{"AccessKeyId": "OFROLE", "SecretAccessKey": "PRIVATE", "Token": "lease/+="}"#,
            ),
        );
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes).into_future());
    json!({
        "environment_id": "aws1", "regional_cred_verification_url": VERIFICATION,
        "region_url": format!("{url}/zone"), "url": format!("{url}/roles"), "imdsv2_session_token_url": format!("{url}/session"),
    })
}

/// Has Google's Python library sign the same call, which takes no network.
fn assert_signed(token: &str, region: &str, key: &[&str]) {
    const CHECK: &str = "
import datetime, json, sys, urllib.parse
from google.auth import _helpers, aws
call, region = json.loads(urllib.parse.unquote(sys.argv[1])), sys.argv[2]
ours, target = {it['key']: it['value'] for it in call['headers']}, 'x-goog-cloud-target-resource'
_helpers.utcnow = lambda: datetime.datetime.strptime(ours['x-amz-date'], '%Y%m%dT%H%M%SZ')
key = aws.AwsSecurityCredentials(*sys.argv[3:])
theirs = aws.RequestSigner(region).get_request_options(key, call['url'], call['method'], '', {target: '//iam.googleapis.com/pool'})
assert ours == theirs['headers'] and region in call['url'], (ours, theirs)";
    let mut python = std::process::Command::new(root().join(".tools/emulator-venv/bin/python"));
    let output = python
        .args(["-c", CHECK, token, region])
        .args(key)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[tokio::test(start_paused = true)]
async fn aws_signs_with_the_instances_role_or_with_the_exported_key() {
    let (cloud, server) = start().await;
    let mut file = server.federation(on_ec2().await);
    assert_signed(
        &subject_token(&cloud, &server, &file).await,
        "eu-west-1",
        &["OFROLE", "PRIVATE", "lease/+="],
    );

    file["credential_source"]["imdsv2_session_token_url"].take();
    assert_refused(&cloud, file.clone(), "--enable-imdsv2").await;
    for (name, value) in [
        ("AWS_DEFAULT_REGION", "us-east-2"),
        ("AWS_ACCESS_KEY_ID", "EXPORTED"),
        ("AWS_SECRET_ACCESS_KEY", "other"),
    ] {
        cloud.export(name, value);
    }
    assert_signed(
        &subject_token(&cloud, &server, &file).await,
        "us-east-2",
        &["EXPORTED", "other"],
    );
}

#[tokio::test(start_paused = true)]
async fn an_aws_file_that_points_elsewhere_is_refused() {
    let (cloud, server) = start().await;
    for (key, value, expected) in [
        ("environment_id", "aws2", "only \"aws1\" is known"),
        (
            "url",
            "http://elsewhere.invalid/",
            "url is not on AWS's metadata server",
        ),
        (
            "imdsv2_session_token_url",
            "http://169.254.169.254.invalid/",
            "is not on AWS's metadata server",
        ),
        (
            "regional_cred_verification_url",
            "http://sts.invalid",
            "not an https URL",
        ),
    ] {
        let mut source = on_ec2().await;
        source[key] = value.into();
        assert_refused(&cloud, server.federation(source), expected).await;
    }
    assert_eq!(server.requests().len(), 0);
}

/// The programs are real processes, so these tests run on the real clock.
async fn with_executables() -> (Cloud, TokenServer) {
    let (cloud, server) = start_in(Cloud::with_operation_time(Duration::ZERO).await).await;
    cloud.export("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1");
    (cloud, server)
}

fn running(cloud: &Cloud, server: &TokenServer, script: &str) -> Json {
    let command = format!("/bin/sh '{}'", write(cloud, "my login.sh", script));
    server.federation(json!({ "executable": { "command": command } }))
}

fn answer(token: &str, end: u64) -> Json {
    json!({ "version": 1, "success": true, "token_type": "urn:ietf:params:oauth:token-type:id_token", "id_token": token, "expiration_time": end })
}

const FAR_OFF: u64 = 1 << 40;

#[tokio::test]
async fn an_executable_is_told_what_it_is_for_and_its_cache_is_used_while_it_lasts() {
    let (cloud, server) = with_executables().await;
    let told = ["AUDIENCE", "INTERACTIVE", "IMPERSONATED_EMAIL"]
        .map(|it| format!("'\"$GOOGLE_EXTERNAL_ACCOUNT_{it}\"'"));
    let printed = answer("TOLD", FAR_OFF)
        .to_string()
        .replace("TOLD", &told.join(" "));
    let mut file = running(&cloud, &server, &format!("echo '{printed}'"));
    file["service_account_impersonation_url"] = server.mint_url().into();
    let fresh = format!("//iam.googleapis.com/pool 0 {DEPLOYER}");
    assert_eq!(subject_token(&cloud, &server, &file).await, fresh);
    for (end, expected) in [(FAR_OFF, "cached"), (1, &fresh)] {
        file["credential_source"]["executable"]["output_file"] =
            write(&cloud, "cache", answer("cached", end)).into();
        assert_eq!(subject_token(&cloud, &server, &file).await, expected);
    }
}

#[tokio::test]
async fn an_executable_runs_only_when_allowed_and_is_never_quoted() {
    let (cloud, server) = with_executables().await;
    let printing = |changes: Json| {
        let mut answer = answer("PRIVATE", FAR_OFF);
        answer
            .as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        format!("echo '{answer}'")
    };
    for (script, expected) in [
        (
            "echo PRIVATE; echo PRIVATE >&2; exit 3".into(),
            "exit status: 3",
        ),
        ("echo PRIVATE".into(), "not JSON"),
        (printing(json!({ "version": 2 })), "\"version\": 1"),
        (printing(json!({ "expiration_time": 1 })), "has expired"),
        (printing(json!({ "token_type": "PRIVATE" })), "token_type"),
        (
            printing(json!({ "success": false, "code": "401", "message": "Log in first" }))
                + "; exit 1",
            "401: Log in first",
        ),
    ] {
        assert_refused(&cloud, running(&cloud, &server, &script), expected).await;
    }
    let trace = cloud.home.path().join("ran");
    let file = running(&cloud, &server, &format!(": >{}", trace.display()));
    for (key, value, expected) in [
        ("command", json!("sh login"), "absolute path"),
        ("timeout_millis", json!(10), "from 5000"),
    ] {
        let mut file = file.clone();
        file["credential_source"]["executable"][key] = value;
        assert_refused(&cloud, file, expected).await;
    }
    cloud.export("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "true");
    assert_refused(&cloud, file, "ALLOW_EXECUTABLES=1").await;
    assert!(!trace.exists() && server.requests().is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_executable_that_hangs_is_ended() {
    let (cloud, server) = start().await;
    cloud.export("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1");
    assert_refused(
        &cloud,
        running(&cloud, &server, "exec /bin/sleep 600"),
        "ended after 30000 ms",
    )
    .await;
}

type Certified = rcgen::CertifiedKey<rcgen::KeyPair>;

fn certified() -> Certified {
    rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap()
}

/// The token server behind TLS that admits only `client`. Returns its URL.
#[allow(deprecated)]
async fn behind_mutual_tls(cloud: &Cloud, server: &TokenServer, client: &Certified) -> String {
    let (own, mut roots) = (certified(), rustls::RootCertStore::empty());
    cloud.export("SSL_CERT_FILE", &write(cloud, "server.pem", own.cert.pem()));
    roots.add(client.cert.der().clone()).unwrap();
    let verifier = rustls::server::WebPkiClientVerifier::builder(roots.into())
        .build()
        .unwrap();
    let config = rustls::ServerConfig::builder().with_client_cert_verifier(verifier);
    let config = config
        .with_single_cert(vec![own.cert.der().clone()], own.signing_key.into())
        .unwrap();
    let (acceptor, inner) = (
        tokio_rustls::TlsAcceptor::from(Arc::new(config)),
        server.url.replace("http://", ""),
    );
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            if let Ok(mut outer) = acceptor.accept(socket).await {
                let mut inner = TcpStream::connect(&inner).await.unwrap();
                tokio::spawn(
                    async move { tokio::io::copy_bidirectional(&mut outer, &mut inner).await },
                );
            }
        }
    });
    url
}

#[tokio::test]
async fn a_certificate_is_shown_in_the_handshake_and_sent_with_its_chain() {
    let (cloud, mut server) = start_in(Cloud::with_operation_time(Duration::ZERO).await).await;
    let (leaf, issuer) = (certified(), certified());
    server.url = behind_mutual_tls(&cloud, &server, &leaf).await;
    let workload = json!({ "cert_path": write(&cloud, "leaf.pem", leaf.cert.pem()), "key_path": write(&cloud, "key.pem", leaf.signing_key.serialize_pem()) });
    let config = write(
        &cloud,
        "config.json",
        json!({ "cert_configs": { "workload": workload } }),
    );
    cloud.export("GOOGLE_API_CERTIFICATE_CONFIG", &config);
    let file = |mut settings: Json, chain: &[&Certified]| {
        settings["trust_chain_path"] = write(
            &cloud,
            "chain.pem",
            String::from_iter(chain.iter().map(|it| it.cert.pem())),
        )
        .into();
        let mut file = server.federation(json!({ "certificate": settings }));
        file["service_account_impersonation_url"] = server.mint_url().into();
        file
    };
    let (named, usual) = (
        json!({ "certificate_config_location": config }),
        json!({ "use_default_certificate_config": true }),
    );
    let expected =
        json!([&leaf, &issuer].map(|it| BASE64_STANDARD.encode(it.cert.der()))).to_string();
    assert_eq!(
        subject_token(&cloud, &server, &file(named.clone(), &[&issuer])).await,
        expected
    );
    assert_eq!(
        subject_token(&cloud, &server, &file(usual, &[&leaf, &issuer])).await,
        expected
    );

    assert_refused(
        &cloud,
        file(named.clone(), &[&issuer, &leaf]),
        "move it to the top",
    )
    .await;
    assert_refused(&cloud, file(json!({}), &[&issuer]), "needs either").await;
    write(&cloud, "key.pem", issuer.signing_key.serialize_pem());
    assert_refused(&cloud, file(named, &[&issuer]), "a certificate and its key").await;
}
