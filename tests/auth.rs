//! Authentication, authorisation, and the web server's request limits.

mod https;

use std::fs::File;
use std::io::Read;
use std::net::TcpStream;

use serde_json::json;

use crate::support::assertions::{assert_contains_all, assert_contains_none};
use crate::support::directory::TestDirectory;
use crate::support::gateway::Gateway;
use crate::support::installation::{CONFIG, HIGH_TEMPERATURE, create_installation, read_outputs};
use crate::support::polling::wait_until;
use crate::support::process::run_checked;
use crate::support::serial::SerialNode;

const PASSWORD: &str = "correct horse";

/// Runs `emberwatch account {arguments}` with `password` on stdin.
fn run_account_command(directory: &TestDirectory, arguments: &str, password: &str) {
    directory.write_file("stdin", format!("{password}\r\n"));
    let stdin = File::open(directory.join("stdin")).unwrap();
    run_checked(directory.build_command(&format!("account {arguments} -c gateway.toml")).stdin(stdin));
}

/// Returns an installation without `public_view`, with the host name `fire.example` and the admin account `owner`.
fn create_private_installation() -> (TestDirectory, SerialNode) {
    let (directory, node) =
        create_installation(&CONFIG.replace("web.public_view = true", "web.hosts = ['fire.example']"));
    run_account_command(&directory, "add owner admin", PASSWORD);
    (directory, node)
}

fn post_login(gateway: &Gateway, password: &str) -> String {
    gateway.post_json("login", "", json!({ "name": "owner", "password": password }))
}

/// Logs in as `owner`, and returns the session's `Cookie` header line.
fn create_session(gateway: &Gateway, password: &str) -> String {
    let response = post_login(gateway, password);
    assert_contains_all(&response, &["HttpOnly", "SameSite=Lax"]);
    format!("Cookie: {}\r\n", response.split_once("set-cookie: ").unwrap().1.split_once(';').unwrap().0)
}

/// Returns `None` if the server closed the connection without a response.
fn parse_status_code(response: &str) -> Option<u16> {
    response.get(9..12)?.parse().ok()
}

#[track_caller]
fn assert_status_code(response: &str, expected: u16) {
    assert_eq!(parse_status_code(response), Some(expected), "{response}");
}

fn can_read_status(gateway: &Gateway, headers: &str) -> bool {
    parse_status_code(&gateway.send_request("GET /api/v1/status", headers, "")) == Some(200)
}

#[test]
fn unauthenticated_requests_reveal_no_zone_or_node() {
    let (directory, _node) = create_private_installation();
    let gateway = Gateway::start(&directory);
    for path in ["/", "/zone?name=Kitchen", "/devices", "/incidents", "/setup", "/account", "/live?path=/", "/nowhere"]
    {
        let page = gateway.get_response(path);
        assert!(page.contains("<h1>"), "{path}: {page}");
        assert!(!page.contains("ceiling"), "{path}: {page}");
        assert!(!page.contains("Kitchen"), "{path}: {page}");
    }
    assert_status_code(&gateway.get_response("/api/v1/status"), 401);
    assert!(!can_read_status(&gateway, "Authorization: Bearer wrong\r\n"));
    let second_account = json!({ "code": "", "name": "second", "password": PASSWORD });
    assert_status_code(&gateway.post_json("first-account", "", second_account), 401);
}

#[test]
fn public_view_is_read_only() {
    let (directory, _node) = create_installation(CONFIG);
    let gateway = Gateway::start(&directory);
    assert!(can_read_status(&gateway, ""));
    assert_status_code(&gateway.post_json("disable", "", json!({ "zone": "Kitchen" })), 401);
    assert_status_code(&gateway.get_response("/api/v1/setup"), 401);
}

#[test]
fn sessions_survive_a_restart_and_end_on_logout_or_password_change() {
    let (directory, _node) = create_private_installation();
    let gateway = Gateway::start(&directory);
    let first_session = create_session(&gateway, PASSWORD);
    let second_session = create_session(&gateway, PASSWORD);
    gateway.stop();
    let gateway = Gateway::start(&directory);
    gateway.post_json("logout", &second_session, json!({}));
    assert!(can_read_status(&gateway, &first_session));
    assert!(!can_read_status(&gateway, &second_session));

    let new_password = "battery staple";
    wait_until("the control socket responds", || directory.run_command("status -c gateway.toml").is_success);
    run_account_command(&directory, "password Owner", new_password);
    assert!(!can_read_status(&gateway, &first_session));
    assert!(can_read_status(&gateway, &create_session(&gateway, new_password)));
    directory.expect_failure("account remove owner -c gateway.toml", &["one account must be an admin"]);

    let token_header = directory.create_token_header("viewer");
    let token = token_header.trim().rsplit(' ').next().unwrap();
    let stored_text =
        directory.read_file("data/accounts.json") + &directory.expect_success("log --all -c gateway.toml");
    assert_contains_all(&stored_text, &["$argon2id$", "Account Owner given a new password"]);
    assert_contains_none(&stored_text, &[new_password, token]);
    assert_contains_none(&directory.read_file("stderr"), &[new_password, token]);
    assert_eq!(directory.get_permission_bits("data/accounts.json"), 0o600);
}

#[test]
fn login_rate_limit_does_not_lock_out_an_operator_during_an_alarm() {
    let (directory, mut node) = create_private_installation();
    let gateway = Gateway::start(&directory);
    for expected in [401, 401, 401, 401, 401, 429, 429] {
        assert_status_code(&post_login(&gateway, "a guess"), expected);
    }
    assert_status_code(&post_login(&gateway, PASSWORD), 429);
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "111");
    let response = gateway.post_json("silence", &create_session(&gateway, PASSWORD), json!({}));
    assert_contains_all(&response, &["silenced for 10 min (by owner)"]);
}

#[test]
fn cross_site_requests_and_dns_rebinding_are_rejected() {
    let (directory, _node) = create_private_installation();
    let gateway = Gateway::start(&directory);
    let cookie = create_session(&gateway, PASSWORD);
    let post_hush = |headers: &str| {
        let body = json!({ "zone": "Kitchen", "force": true });
        gateway.post_json("hush", &format!("{cookie}Host: localhost\r\n{headers}"), body)
    };
    for headers in [
        "Origin: http://other.example\r\n",
        "Origin: http://localhost:81\r\n",
        "Origin: null\r\n",
        "Sec-Fetch-Site: same-site\r\n",
    ] {
        assert_eq!(parse_status_code(&post_hush(headers)), Some(403), "{headers}");
    }
    let plain_text_headers = format!("{cookie}Content-Type: text/plain\r\n");
    assert_status_code(&gateway.send_request("POST /api/v1/reset", &plain_text_headers, "{}"), 415);
    assert_status_code(&gateway.send_request("GET /api/v1/reset", &cookie, ""), 405);
    assert_status_code(&post_hush("Origin: http://localhost\r\n"), 200);
    assert!(can_read_status(&gateway, &format!("{cookie}Host: fire.example\r\n")));
    assert!(!can_read_status(&gateway, &format!("{cookie}Host: rebound.example\r\n")));
}

#[test]
fn body_size_and_connection_count_are_limited() {
    let (directory, _node) = create_installation(CONFIG);
    let gateway = Gateway::start(&directory);
    assert_status_code(&post_login(&gateway, &"x".repeat(66_000)), 413);
    let mut idle_connections: Vec<_> = (0..100).map(|_| TcpStream::connect(&gateway.address).unwrap()).collect();
    assert!(!can_read_status(&gateway, ""));
    for connection in &mut idle_connections {
        // Blocks until the server closes the connection.
        connection.read_to_end(&mut Vec::new()).ok();
    }
    wait_until("the server accepts connections again", || can_read_status(&gateway, ""));
}

#[test]
fn corrupt_accounts_file_is_quarantined_and_denies_every_login() {
    let (directory, _node) = create_private_installation();
    directory.write_file("data/accounts.json", "{");
    let gateway = Gateway::start(&directory);
    assert_status_code(&post_login(&gateway, PASSWORD), 401);
    wait_until("the file is quarantined", || directory.read_file("data/damaged/1-accounts.json") == "{");
    wait_until("the status reports the fault", || {
        directory.run_command("status -c gateway.toml").stdout.contains("accounts must be made again")
    });
    assert_eq!(directory.expect_success("account code -c gateway.toml").trim().len(), 9);
}
