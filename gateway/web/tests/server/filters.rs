//! Routing, body limits, compression and response headers.

use std::io;

use flate2::read::GzDecoder;

use crate::harness::{JSON_HEADER, MockBackend, Response, TestServer, assert_error};

const MAX_BODY_BYTES: usize = 64 << 10;
const GZIP_HEADER: &str = "Accept-Encoding: gzip, br";

fn post_chunks(server: &TestServer, operation: &str, chunks: &[&str]) -> Response {
    let body: String = chunks.iter().map(|chunk| format!("{:x}\r\n{chunk}\r\n", chunk.len())).collect();
    let headers = [JSON_HEADER, "Transfer-Encoding: chunked"];
    server.send_request(&format!("POST /api/v1/{operation}"), &headers, &format!("{body}0\r\n\r\n"))
}

#[test]
fn paths_match_exactly() {
    let server = TestServer::start_open();
    assert_eq!(server.send_get("/").status, 200);
    assert_eq!(server.send_get("/devices").status, 200);
    for path in ["//", "/devices/", "/devices/more", "//devices", "/setup/"] {
        assert_eq!(server.send_get(path).status, 404, "{path}");
    }
    assert_error(server.send_get("/api/v1"), 404, "route_not_found");
}

#[test]
fn wrong_method_is_rejected_with_the_allowed_methods() {
    let server = TestServer::start_open();
    assert_error(server.send_get("/api/v1/reset"), 405, "method_not_allowed");
    assert_eq!(server.send_request("PUT /api/v1/setup", &[JSON_HEADER], "").read_json()["error"], "use GET or POST");
    assert_eq!(server.send_request("HEAD /", &[JSON_HEADER], "").status, 405);
    assert_eq!(server.send_request("HEAD /", &[], "").status, 415);
}

#[test]
fn error_of_the_matching_method_takes_precedence_over_other_methods() {
    let server = TestServer::start_with(None, MockBackend::default());
    assert_error(server.send_get("/api/v1/setup"), 401, "authentication_required");
    assert_error(server.send_post("setup", "{}"), 401, "authentication_required");
}

#[test]
fn absent_and_empty_bodies_are_read_as_an_empty_object() {
    let server = TestServer::start_open();
    assert_eq!(server.send_request("POST /api/v1/acknowledge", &[JSON_HEADER], "").status, 200);
    assert_eq!(server.send_post("acknowledge", "").status, 200);
}

#[test]
fn chunked_body_is_reassembled() {
    let server = TestServer::start_open();
    assert_error(post_chunks(&server, "hush", &[r#"{"zone":"#, r#""Hall"}"#]), 409, "hush_at_critical");
}

#[test]
fn body_limit_applies_with_and_without_content_length() {
    let server = TestServer::start_open();
    let largest_body = "{}".to_owned() + &" ".repeat(MAX_BODY_BYTES - 2);
    assert_eq!(server.send_post("acknowledge", &largest_body).status, 200);
    assert_eq!(post_chunks(&server, "acknowledge", &[&largest_body]).status, 200);
    assert_error(post_chunks(&server, "acknowledge", &[&largest_body, " "]), 413, "body_too_large");
    let length_header = format!("Content-Length: {}", MAX_BODY_BYTES + 1);
    let response = server.send_request("POST /api/v1/acknowledge", &[JSON_HEADER, &length_header], "");
    assert_error(response, 413, "body_too_large");
}

#[test]
fn stalled_body_times_out() {
    let server = TestServer::start_open();
    let response = server.send_request("POST /api/v1/acknowledge", &[JSON_HEADER, "Content-Length: 2"], "{");
    assert_error(response, 408, "body_timeout");
}

#[test]
fn text_is_compressed_only_for_clients_that_accept_gzip() {
    let server = TestServer::start_open();
    for path in ["/", "/page.css"] {
        let mut plain = server.send_request(&format!("GET {path}"), &["Accept-Encoding: identity"], "");
        let mut compressed = server.send_request(&format!("GET {path}"), &[GZIP_HEADER], "");
        assert_eq!(plain.get_header("content-encoding"), None);
        assert_eq!(compressed.get_header("content-encoding"), Some("gzip"));
        assert_eq!(io::read_to_string(GzDecoder::new(&compressed.read_body()[..])).unwrap(), plain.read_text());
    }
    assert_eq!(server.send_request("GET /zone?name=Attic", &[GZIP_HEADER], "").status, 404);
}

#[test]
fn event_streams_are_neither_compressed_nor_buffered() {
    let server = TestServer::start_open();
    for path in ["/api/v1/events", "/live?path=/"] {
        let mut response = server.send_request(&format!("GET {path}"), &[GZIP_HEADER], "");
        assert_eq!(response.get_header("content-encoding"), None);
        assert!(response.read_chunk().starts_with(b"data:"), "{path}");
    }
}

#[test]
fn every_response_has_the_security_headers() {
    let server = TestServer::start_open();
    let paths = ["/", "/live.js", "/api/v1/status", "/api/v1/events", "/api/v1/reset", "/missing"];
    let forbidden = server.send_request("GET /", &["Host: rebound.example"], "");
    for response in paths.map(|path| server.send_get(path)).into_iter().chain([forbidden]) {
        assert!(response.get_header("content-security-policy").is_some());
        assert_eq!(response.get_header("x-content-type-options"), Some("nosniff"));
        assert_eq!(response.get_header("referrer-policy"), Some("same-origin"));
        assert_eq!(response.get_header("cache-control"), Some("no-store"));
    }
}

#[test]
fn metrics_need_a_token_and_use_the_classic_text_format() {
    let server = TestServer::start_open();
    assert_error(server.send_get("/metrics"), 401, "authentication_required");
    let token = server.send_post("accounts", r#"{"action": "add_token", "name": "hub", "role": "viewer"}"#).read_json();
    let authorization = format!("Authorization: Bearer {}", token["secret"].as_str().unwrap());
    let mut response = server.send_request("GET /metrics", &[&authorization], "");
    assert_eq!(response.get_header("content-type"), Some("text/plain; version=0.0.4; charset=utf-8"));
    assert!(response.read_text().contains("# TYPE emberwatch_gateway_faults gauge\nemberwatch_gateway_faults 0\n"));
}
