//! Every way of logging in, against a token server of our own.

mod federation;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::{Form, Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use base64::prelude::*;
use futures_util::future::join_all;
use gce_tests::*;

use crate::guards::treat_as_google;

const DEPLOYER: &str = "deploy@p.iam.gserviceaccount.com";

#[derive(Default)]
struct Ledger {
    requests: Vec<Json>,
    /// Statuses to answer with before any token is given.
    failures: Vec<u16>,
    lifetime: Option<u64>,
}

#[derive(Clone)]
struct TokenServer {
    url: String,
    ledger: Arc<Mutex<Ledger>>,
}

type Reply = (StatusCode, axum::Json<Json>);

impl TokenServer {
    /// Tokens are `KIND-N`, where N counts the requests.
    fn grant(&self, kind: &str, request: Json) -> Reply {
        let mut ledger = self.ledger.lock().unwrap();
        ledger.requests.push(request);
        if let Some(status) = ledger.failures.pop() {
            let error =
                json!({ "error": "invalid_grant", "error_description": "Token has been revoked" });
            return (StatusCode::from_u16(status).unwrap(), error.into());
        }
        let token = format!("{kind}-{}", ledger.requests.len());
        let lifetime = ledger.lifetime.unwrap_or(3600);
        let reply = json!({ "access_token": token, "accessToken": token, "token_type": "Bearer", "expires_in": lifetime });
        (StatusCode::OK, reply.into())
    }

    fn requests(&self) -> Vec<Json> {
        self.ledger.lock().unwrap().requests.clone()
    }

    fn user_login(&self) -> Json {
        let token_uri = format!("{}/token", self.url);
        json!({ "type": "authorized_user", "client_id": "id", "client_secret": "shh", "refresh_token": "refresh-me", "token_uri": token_uri })
    }

    fn federation(&self, source: Json) -> Json {
        json!({
            "type": "external_account",
            "audience": "//iam.googleapis.com/pool",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": format!("{}/token", self.url),
            "credential_source": source,
        })
    }

    fn mint_url(&self) -> String {
        format!(
            "{}/v1/projects/-/serviceAccounts/{DEPLOYER}:generateAccessToken",
            self.url
        )
    }
}

async fn start() -> (Cloud, TokenServer) {
    start_in(Cloud::start().await).await
}

async fn start_in(cloud: Cloud) -> (Cloud, TokenServer) {
    let header = |headers: &HeaderMap, name: &str| {
        Json::from(headers.get(name).map(|value| value.to_str().unwrap()))
    };
    let exchange = async |State(server): State<TokenServer>,
                          headers: HeaderMap,
                          Form(mut form): Form<HashMap<String, String>>| {
        form.extend(
            headers
                .get("authorization")
                .map(|it| ("as".into(), it.to_str().unwrap().into())),
        );
        server.grant("oauth", json!(form))
    };
    let metadata = async move |State(server): State<TokenServer>, headers: HeaderMap| {
        server.grant(
            "metadata",
            json!({ "flavor": header(&headers, "metadata-flavor") }),
        )
    };
    let mint = async move |State(server): State<TokenServer>,
                           Path(call): Path<String>,
                           headers: HeaderMap,
                           body: axum::Json<Json>| {
        server.grant(
            "minted",
            json!({ "call": call, "as": header(&headers, "authorization"), "body": body.0 }),
        )
    };
    let identity = async move |headers: HeaderMap| {
        axum::Json(json!({ "value": header(&headers, "x-runner") }))
    };

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = listener.local_addr().unwrap().to_string();
    let server = TokenServer {
        url: format!("http://{host}"),
        ledger: Arc::default(),
    };
    let routes = axum::Router::new()
        .route("/token", post(exchange))
        .route(
            "/computeMetadata/v1/instance/service-accounts/default/token",
            get(metadata),
        )
        .route("/v1/projects/-/serviceAccounts/{call}", post(mint))
        .route("/identity", get(identity));
    tokio::spawn(axum::serve(listener, routes.with_state(server.clone())).into_future());
    treat_as_google(&cloud);
    cloud.export("GCE_METADATA_HOST", &host);
    cloud.export(
        "GOOGLE_IAM_CREDENTIALS_CUSTOM_ENDPOINT",
        &format!("{}/v1/", server.url),
    );
    cloud.export(
        "GOOGLE_SECURITY_TOKEN_CUSTOM_ENDPOINT",
        &format!("{}/", server.url),
    );
    (cloud, server)
}

fn write(cloud: &Cloud, name: &str, text: impl ToString) -> String {
    let path = cloud.home.path().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, text.to_string()).unwrap();
    path.display().to_string()
}

/// The distinct values of one header, over all calls so far.
async fn sent(cloud: &Cloud, header: &str) -> Vec<String> {
    let requests = cloud.requests().await;
    let mut values: Vec<String> = requests
        .iter()
        .map(|request| request["headers"][header].as_str().unwrap_or("").into())
        .collect();
    values.dedup();
    values
}

/// Makes a VM, and returns the one token that all of its calls carried.
async fn token_used(cloud: &Cloud) -> String {
    cloud.forget_requests().await;
    cloud.declare(instance()).up().await.unwrap();
    let [header] = &sent(cloud, "authorization").await[..] else {
        panic!("several tokens were used");
    };
    header.strip_prefix("Bearer ").unwrap().into()
}

async fn refusal(cloud: &Cloud) -> Refusal {
    let refusal = cloud.declare(instance()).up().await.unwrap_err();
    assert!(refusal.partial.is_none());
    refusal
}

/// A key made for this test, so that none is committed.
fn service_account_key(server: &TokenServer) -> Json {
    let made = std::process::Command::new("node")
        .args(["-p", "crypto.generateKeyPairSync('rsa', {modulusLength: 2048}).privateKey.export({type: 'pkcs8', format: 'pem'})"])
        .output();
    let private_key = String::from_utf8(made.unwrap().stdout).unwrap();
    let token_uri = format!("{}/token", server.url);
    json!({ "type": "service_account", "client_email": "ci@p.iam.gserviceaccount.com", "private_key": private_key, "token_uri": token_uri })
}

#[tokio::test(start_paused = true)]
async fn a_service_account_key_works_as_json_and_as_a_path() {
    let (cloud, server) = start().await;
    let key = service_account_key(&server);
    cloud.export("HOME", cloud.home.path().to_str().unwrap());
    cloud.configure("scopes", r#"["compute-rw"]"#);
    for (index, credentials) in [
        format!("\n{key}"),
        write(&cloud, "key.json", &key),
        "~/key.json".into(),
    ]
    .into_iter()
    .enumerate()
    {
        cloud.configure("credentials", credentials);
        assert_eq!(token_used(&cloud).await, format!("oauth-{}", index + 1));
    }
    let assertion = server.requests()[0]["assertion"]
        .as_str()
        .unwrap()
        .to_owned();
    let claims = BASE64_URL_SAFE_NO_PAD
        .decode(assertion.split('.').nth(1).unwrap().trim_end_matches('='))
        .unwrap();
    assert_says!(
        String::from_utf8(claims).unwrap(),
        "ci@p.iam.gserviceaccount.com",
        "\"https://www.googleapis.com/auth/compute\""
    );
}

#[tokio::test(start_paused = true)]
async fn a_key_is_read_as_windows_saves_it() {
    let (cloud, server) = start().await;
    let text = format!("\u{feff}{}\r\n", server.user_login());
    let file = cloud.home.path().join("key.json");
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    cloud.configure("credentials", file.to_str().unwrap());
    for (bytes, token) in [(text.clone().into_bytes(), "oauth-1"), (utf16, "oauth-2")] {
        std::fs::write(&file, bytes).unwrap();
        assert_eq!(token_used(&cloud).await, token);
    }
    cloud.configure("credentials", text);
    assert_eq!(token_used(&cloud).await, "oauth-3");
}

#[tokio::test(start_paused = true)]
async fn each_source_of_credentials_beats_those_after_it() {
    let (cloud, server) = start().await;
    let login = |refresh_token: &str| {
        let mut login = server.user_login();
        login["refresh_token"] = refresh_token.into();
        login
    };
    let last_refresh_token = async || {
        token_used(&cloud).await;
        server.requests().pop().unwrap()["refresh_token"].take()
    };
    cloud.export("GOOGLE_APPLICATION_CREDENTIALS", "");
    assert_eq!(token_used(&cloud).await, "metadata-1");
    assert_eq!(server.requests()[0]["flavor"], "Google");

    cloud.export("HOME", cloud.home.path().to_str().unwrap());
    write(
        &cloud,
        ".config/gcloud/application_default_credentials.json",
        login("gcloud"),
    );
    assert_eq!(last_refresh_token().await, "gcloud");
    write(
        &cloud,
        "moved/application_default_credentials.json",
        login("moved"),
    );
    cloud.export(
        "CLOUDSDK_CONFIG",
        cloud.home.path().join("moved").to_str().unwrap(),
    );
    assert_eq!(last_refresh_token().await, "moved");
    for variable in [
        "GOOGLE_APPLICATION_CREDENTIALS",
        "GCLOUD_KEYFILE_JSON",
        "GOOGLE_CLOUD_KEYFILE_JSON",
        "GOOGLE_CREDENTIALS",
    ] {
        cloud.export(variable, &write(&cloud, variable, login(variable)));
        assert_eq!(last_refresh_token().await, variable);
    }
    cloud.export("GOOGLE_OAUTH_ACCESS_TOKEN", "exported");
    assert_eq!(token_used(&cloud).await, "exported");
    cloud.configure("credentials", login("configured").to_string());
    assert_eq!(last_refresh_token().await, "configured");
}

#[tokio::test(start_paused = true)]
async fn a_later_run_uses_the_token_of_its_own_environment() {
    let (cloud, _) = start().await;
    cloud.export("GOOGLE_OAUTH_ACCESS_TOKEN", "token-a");
    let mut vm = cloud.create(instance()).await;
    cloud.export("GOOGLE_OAUTH_ACCESS_TOKEN", "token-b\n");
    assert_eq!(vm.preview().await.unwrap().op, Op::Same);
    vm.destroy().await.unwrap();
    assert_eq!(sent(&cloud, "authorization").await, ["Bearer token-b"]);
}

#[tokio::test(start_paused = true)]
async fn a_preview_needs_no_credentials_and_gives_no_warning() {
    let (cloud, server) = start().await;
    cloud.configure("region", "europe-west4");
    cloud.export("GOOGLE_APPLICATION_CREDENTIALS", "/no/such/file");
    assert_eq!(cloud.declare(instance()).preview().await.unwrap().log, "");
    assert_eq!(server.requests().len(), 0);
}

#[tokio::test(start_paused = true)]
async fn with_no_credentials_the_error_says_how_to_log_in() {
    let (cloud, _) = start().await;
    cloud.export("GCE_METADATA_HOST", &cloud.host);
    assert_says!(
        refusal(&cloud).await,
        "gcloud auth application-default login",
        "GCE_EMULATOR_HOST"
    );
}

#[tokio::test(start_paused = true)]
async fn federation_reads_its_identity_from_a_file_or_a_url() {
    let (cloud, server) = start().await;
    let as_json = json!({ "type": "json", "subject_token_field_name": "value" });
    let sources = [
        json!({ "file": write(&cloud, "jwt", "outside-jwt\n") }),
        json!({ "file": write(&cloud, "jwt.json", json!({ "value": "outside-jwt" })), "format": as_json }),
        json!({ "url": format!("{}/identity", server.url), "headers": { "x-runner": "outside-jwt" }, "format": as_json }),
    ];
    for source in sources {
        cloud.configure("credentials", server.federation(source).to_string());
        assert_says!(token_used(&cloud).await, "oauth-");
        assert_eq!(
            server.requests().pop().unwrap()["subject_token"],
            "outside-jwt"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn external_credentials_are_exchanged_for_the_service_accounts_token() {
    let (cloud, server) = start().await;
    let external = json!({ "audience": "//iam.googleapis.com/pool", "serviceAccountEmail": DEPLOYER, "identityToken": "outside-jwt" });
    cloud.configure("externalCredentials", external.to_string());
    assert_eq!(token_used(&cloud).await, "minted-2");
    let requests = server.requests();
    assert_eq!(requests[0]["subject_token"], "outside-jwt");
    assert_eq!(requests[1]["as"], "Bearer oauth-1");
}

#[tokio::test(start_paused = true)]
async fn a_credentials_file_may_itself_impersonate() {
    let (cloud, server) = start().await;
    let mut federated = server.federation(json!({ "file": write(&cloud, "jwt", "outside-jwt") }));
    federated["service_account_impersonation_url"] = server.mint_url().into();
    let from_gcloud = json!({
        "type": "impersonated_service_account",
        "source_credentials": server.user_login(),
        "service_account_impersonation_url": server.mint_url(),
    });
    for file in [federated, from_gcloud] {
        cloud.configure("credentials", file.to_string());
        assert_says!(token_used(&cloud).await, "minted-");
    }
}

#[tokio::test(start_paused = true)]
async fn credentials_that_cannot_be_used_are_explained_and_not_quoted() {
    let (cloud, server) = start().await;
    let broken_key = json!({ "type": "service_account", "client_email": "a@b", "private_key": "PRIVATE", "token_uri": server.url });
    let mut bad_url = server.federation(json!({ "file": "jwt" }));
    bad_url["token_url"] = "not a url".into();
    let cases = [
        (bad_url.to_string(), "token_url is not a URL"),
        (broken_key.to_string(), "private_key cannot be read"),
        (
            json!({ "type": "authorized_user", "client_id": "PRIVATE" }).to_string(),
            "missing field `client_secret`",
        ),
        (
            json!({ "type": "magic" }).to_string(),
            "type \"magic\" are not supported",
        ),
        ("{\"private_key\": \"PRIVATE".into(), "not valid JSON"),
        ("PRIVATE".into(), "neither JSON nor the path"),
    ];
    for (credentials, expected) in cases {
        cloud.export("GOOGLE_CREDENTIALS", &credentials);
        let refusal = refusal(&cloud).await;
        assert_says!(refusal, expected);
        assert!(!refusal.message.contains("PRIVATE"), "{refusal}");
    }
}

#[tokio::test(start_paused = true)]
async fn impersonation_is_used_for_every_call_and_never_falls_back() {
    let (cloud, server) = start().await;
    cloud.export("GOOGLE_OAUTH_ACCESS_TOKEN", "base");
    cloud.configure("impersonateServiceAccount", DEPLOYER);
    cloud.configure(
        "impersonateServiceAccountDelegates",
        r#"["middle@p.iam.gserviceaccount.com"]"#,
    );
    assert_eq!(token_used(&cloud).await, "minted-1");
    let mint = &server.requests()[0];
    assert_eq!(
        [&mint["as"], &mint["call"]],
        ["Bearer base", &format!("{DEPLOYER}:generateAccessToken")]
    );
    assert_eq!(
        mint["body"]["delegates"],
        json!(["projects/-/serviceAccounts/middle@p.iam.gserviceaccount.com"])
    );
    assert_says!(mint["body"]["scope"], "auth/cloud-platform");

    cloud.forget_requests().await;
    server.ledger.lock().unwrap().failures = vec![403];
    assert_says!(
        refusal(&cloud).await,
        "an access token could not impersonate",
        DEPLOYER
    );
    assert_eq!(cloud.requests().await.len(), 0);
}

#[tokio::test(start_paused = true)]
async fn one_token_is_fetched_for_all_concurrent_calls_through_a_passing_failure() {
    let (cloud, server) = start().await;
    cloud.configure("credentials", server.user_login().to_string());
    server.ledger.lock().unwrap().failures = vec![503];
    let run = Run::start(&cloud).await.unwrap();
    let mut fleet: Vec<Resource> = (0..10)
        .map(|n| Resource::new(cloud.clone(), &format!("vm{n}"), instance()))
        .collect();
    assert!(
        join_all(fleet.iter_mut().map(|vm| vm.up_in(&run)))
            .await
            .iter()
            .all(Result::is_ok)
    );
    assert_eq!(server.requests().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_token_is_renewed_during_a_long_wait_and_when_google_rejects_it() {
    let (cloud, server) =
        start_in(Cloud::with_operation_time(Duration::from_secs(200)).await).await;
    server.ledger.lock().unwrap().lifetime = Some(200);
    cloud
        .fault(json!({ "method": "compute.instances.get", "kind": "error", "status": 401 }))
        .await;
    cloud.declare(instance()).up().await.unwrap();
    assert_eq!(
        sent(&cloud, "authorization").await,
        [
            "Bearer metadata-1",
            "Bearer metadata-2",
            "Bearer metadata-3"
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_token_that_cannot_be_renewed_ends_the_wait_with_partial_state() {
    let (cloud, _) = start().await;
    cloud.configure("accessToken", "expiring");
    cloud
        .fault(json!({ "method": "compute.zoneOperations.wait", "kind": "error", "status": 401 }))
        .await;
    let mut vm = cloud.declare(instance());
    assert_says!(
        vm.up().await.unwrap_err(),
        "have expired",
        "The stack keeps it"
    );
    assert_eq!(vm.up().await.unwrap().op, Op::Update);
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_revoked_login_says_what_the_token_server_said() {
    let (cloud, server) = start().await;
    cloud.configure("credentials", server.user_login().to_string());
    server.ledger.lock().unwrap().failures = vec![400];
    assert_says!(
        refusal(&cloud).await,
        "Token has been revoked (invalid_grant)"
    );
}

#[tokio::test(start_paused = true)]
async fn the_billing_project_and_request_reason_are_on_every_call() {
    let (cloud, server) = start().await;
    let quota_project = async || {
        token_used(&cloud).await;
        sent(&cloud, "x-goog-user-project").await
    };
    cloud.configure("userProjectOverride", "true");
    assert_eq!(
        quota_project().await,
        [PROJECT, "", PROJECT],
        "public images are looked up without it"
    );

    cloud.configure("billingProject", "payer");
    cloud.configure("requestReason", "ticket 7");
    cloud.export("GOOGLE_CLOUD_QUOTA_PROJECT", "exported");
    assert_eq!(quota_project().await, ["payer"]);
    assert_eq!(sent(&cloud, "x-goog-request-reason").await, ["ticket 7"]);

    cloud.configure("userProjectOverride", false);
    assert_says!(
        cloud.declare(instance()).preview().await.unwrap().log,
        "billingProject has no effect"
    );
    assert_eq!(quota_project().await, ["exported"]);

    cloud.export("GOOGLE_CLOUD_QUOTA_PROJECT", "");
    let mut login = server.user_login();
    login["quota_project_id"] = "of-login".into();
    cloud.configure("credentials", login.to_string());
    assert_eq!(quota_project().await, [""]);
    cloud.configure("billingProject", Json::Null);
    cloud.configure("userProjectOverride", true);
    assert_eq!(quota_project().await, ["of-login"]);
}

#[tokio::test(start_paused = true)]
async fn calls_and_token_requests_go_through_the_proxy() {
    let (cloud, server) = start().await;
    // Both of our servers answer a request for any host, as a proxy would.
    cloud.export(
        "GOOGLE_COMPUTE_CUSTOM_ENDPOINT",
        "http://compute.invalid/compute/beta/",
    );
    assert_eq!(token_used(&cloud).await, "metadata-1");
    assert_eq!(sent(&cloud, "host").await, ["compute.invalid"]);

    treat_as_google(&cloud);
    cloud.export("HTTP_PROXY", &server.url);
    let mut login = server.user_login();
    login["token_uri"] = "http://oauth.invalid/token".into();
    cloud.configure("credentials", login.to_string());
    assert_eq!(token_used(&cloud).await, "oauth-2");
}

#[tokio::test(start_paused = true)]
async fn a_universe_domain_moves_the_endpoints_and_must_match_the_credentials() {
    let (cloud, server) = start().await;
    cloud.configure("universeDomain", "sovereign.invalid");
    cloud.export("GOOGLE_CREDENTIALS", &server.user_login().to_string());
    assert_says!(
        refusal(&cloud).await,
        "belong to googleapis.com, but universeDomain is sovereign.invalid"
    );

    // HTTPS goes to the rig's proxy, which refuses it.
    cloud.export("GOOGLE_COMPUTE_CUSTOM_ENDPOINT", "");
    cloud.export("GOOGLE_OAUTH_ACCESS_TOKEN", "token");
    assert_says!(
        refusal(&cloud).await,
        "cannot connect to https://compute.sovereign.invalid"
    );
}

#[tokio::test(start_paused = true)]
async fn people_of_an_outside_identity_provider_can_log_in() {
    let (cloud, server) = start().await;
    let login = json!({
        "type": "external_account_authorized_user", "audience": "//iam.googleapis.com/locations/global/workforcePools/p/providers/q",
        "client_id": "id", "client_secret": "shh", "refresh_token": "refresh me", "token_url": format!("{}/token", server.url),
    });
    cloud.configure("credentials", login.to_string());
    assert_eq!(token_used(&cloud).await, "oauth-1");
    let basic = format!("Basic {}", BASE64_STANDARD.encode("id:shh"));
    assert_eq!(
        server.requests()[0],
        json!({ "grant_type": "refresh_token", "refresh_token": "refresh me", "as": basic })
    );

    let mut file = server.federation(json!({ "file": write(&cloud, "identity", "outside") }));
    file["workforce_pool_user_project"] = "payer".into();
    cloud.configure("credentials", file.to_string());
    assert_eq!(token_used(&cloud).await, "oauth-2");
    assert_eq!(
        server.requests()[1]["options"],
        r#"{"userProject":"payer"}"#
    );

    server.ledger.lock().unwrap().failures.push(400);
    cloud.configure("credentials", login.to_string());
    assert_says!(refusal(&cloud).await, "Token has been revoked");
}
