//! The statuses and stable codes of errors and command responses.

use emberwatch_auth::Role;

use crate::harness::{JSON_HEADER, MockBackend, TestServer, assert_error};

#[test]
fn policy_violations_have_codes() {
    let server = TestServer::start_open();
    assert_error(server.send_request("GET /api/v1/status", &["Host: rebound.example"], ""), 403, "host_not_allowed");
    let headers = [JSON_HEADER, "Host: localhost", "Origin: http://other.example"];
    assert_error(server.send_request("POST /api/v1/acknowledge", &headers, ""), 403, "cross_origin");
    assert_error(server.send_request("POST /api/v1/acknowledge", &[], ""), 415, "unsupported_media_type");
}

#[test]
fn invalid_input_has_codes() {
    let server = TestServer::start_open();
    assert_error(server.send_get("/api/v1/history"), 400, "invalid_query");
    assert_error(server.send_get("/api/v1/history?zone=Attic"), 404, "unknown_zone");
    assert_error(server.send_post("hush", "{"), 400, "invalid_body");
    assert_error(server.send_post("hush", r#"{"output": "horn"}"#), 400, "invalid_target");
    assert_error(server.send_post("accounts", r#"{"action": "remove", "name": "nobody"}"#), 400, "unknown_account");
}

#[test]
fn status_follows_the_type_of_the_backend_error() {
    let server = TestServer::start_open();
    assert_error(server.send_post("hush", r#"{"zone": "Hall"}"#), 409, "hush_at_critical");
    assert_error(server.send_post("reset", "{}"), 503, "engine_stalled");
}

#[test]
fn command_response_has_a_code_for_each_message() {
    let body = TestServer::start_open().send_post("acknowledge", "{}").read_json();
    for (index, expected_code) in ["no_alarm_to_silence", "not_stored"].into_iter().enumerate() {
        assert_eq!(body["said_details"][index]["code"], expected_code);
        assert_eq!(body["said_details"][index]["text"], body["said"][index]);
    }
    assert_eq!(body["said_details"][0]["event"], "declined");
}

#[test]
fn unauthenticated_page_request_gets_the_login_form_but_the_stream_gets_401() {
    let server = TestServer::start_with(None, MockBackend::default());
    let mut page = server.send_get("/devices");
    assert_eq!(page.status, 200);
    assert!(page.read_text().contains("<title data-page=\"Log in\">"));
    assert_eq!(server.send_get("/live?path=/").status, 401);
}

#[test]
fn anonymous_role_limits_operations() {
    let server = TestServer::start_with(Some(Role::Viewer), MockBackend::default());
    assert_eq!(server.send_get("/api/v1/status").status, 200);
    assert_error(server.send_post("acknowledge", "{}"), 401, "authentication_required");
}
