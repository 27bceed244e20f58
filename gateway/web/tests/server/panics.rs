//! A panic anywhere in the server propagates out of `run_server`.

use std::io::Read;
use std::net::{Shutdown, TcpListener};
use std::panic;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::{Duration, Instant};

use emberwatch_auth::Role;

use crate::harness::{JSON_HEADER, MockBackend, TestServer};

const EXIT_TIMEOUT: Duration = Duration::from_secs(60);

struct InjectedPanic;

fn start_server(hook: impl Fn(&str) + Send + Sync + 'static) -> TestServer {
    TestServer::start_with(Some(Role::Admin), MockBackend::with_hook(hook))
}

/// Asserts that the server's thread ends with the injected payload, and that its port is free by then.
fn assert_panic_propagates(server: TestServer) {
    let deadline = Instant::now() + EXIT_TIMEOUT;
    while !server.thread.is_finished() {
        assert!(Instant::now() < deadline, "the server is still running after {EXIT_TIMEOUT:?}");
        thread::sleep(Duration::from_millis(10));
    }
    assert!(server.thread.join().unwrap_err().is::<InjectedPanic>());
    TcpListener::bind(server.address).unwrap();
}

#[test]
fn handler_panic_propagates_while_another_job_is_stuck() {
    let job_started = Arc::new(Barrier::new(2));
    let server = start_server({
        let job_started = job_started.clone();
        move |method| {
            if method == "read_setup" {
                panic::panic_any(InjectedPanic);
            }
            job_started.wait();
            loop {
                thread::park();
            }
        }
    });
    let _stuck_connection = server.write_request("POST /api/v1/scan", &[JSON_HEADER], "");
    job_started.wait();
    let _connection = server.write_request("GET /api/v1/setup", &[], "");
    assert_panic_propagates(server);
}

#[test]
fn handler_panic_propagates_after_its_client_has_disconnected() {
    let barrier = Arc::new(Barrier::new(2));
    let server = start_server({
        let barrier = barrier.clone();
        move |_| {
            barrier.wait();
            barrier.wait();
            panic::panic_any(InjectedPanic);
        }
    });
    let mut connection = server.write_request("GET /api/v1/setup", &[], "");
    barrier.wait();
    connection.shutdown(Shutdown::Write).unwrap();
    // This returns when the server has dropped the connection.
    connection.read_to_end(&mut Vec::new()).unwrap();
    barrier.wait();
    assert_panic_propagates(server);
}

#[test]
fn event_stream_panic_propagates() {
    let server = start_server(|_| panic::panic_any(InjectedPanic));
    let _connection = server.write_request("GET /live?path=/site", &[], "");
    assert_panic_propagates(server);
}
