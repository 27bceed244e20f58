//! A gateway process, and an HTTP client for it.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::Value;

use super::directory::TestDirectory;
use super::polling::wait_for_value;
use super::process::ChildGuard;

pub const RUN_ARGUMENTS: &str = "run -c gateway.toml";

/// Dropping it kills the process with SIGKILL.
pub struct Gateway {
    process: ChildGuard,
    /// The web server's `host:port`. Empty after `spawn`.
    pub address: String,
}

impl Gateway {
    /// Runs the gateway with `gateway.toml`, and waits for its web server.
    pub fn start(directory: &TestDirectory) -> Self {
        Self::start_with_command(directory, directory.build_command(RUN_ARGUMENTS))
    }

    /// Spawns `command`, and waits until it prints the web server's address.
    pub fn start_with_command(directory: &TestDirectory, command: Command) -> Self {
        let mut gateway = Self::spawn(directory, command);
        gateway.address = wait_for_value("the web server's address is on stderr", || {
            Some(directory.read_file("stderr").split_once("http://")?.1.split_once('/')?.0.to_owned())
        });
        gateway
    }

    /// Spawns `command` with its stderr redirected to the file `stderr`. Does not wait for the web server.
    pub fn spawn(directory: &TestDirectory, mut command: Command) -> Self {
        let stderr = File::create(directory.join("stderr")).unwrap();
        let process = ChildGuard::spawn(command.env("TMPDIR", directory.path()).stderr(stderr));
        Self { process, address: String::new() }
    }

    pub fn pid(&self) -> u32 {
        self.process.child.id()
    }

    pub fn send_signal(&self, signal: Signal) {
        self.process.send_signal(signal);
    }

    /// Sends SIGTERM, and asserts that the process exits successfully.
    #[track_caller]
    pub fn stop(mut self) {
        self.send_signal(Signal::SIGTERM);
        let exit_status = self.process.child.wait().unwrap();
        assert!(exit_status.success(), "the gateway ended with {exit_status} after SIGTERM");
    }

    /// Returns the raw response, including its status line and headers. Each line of `headers` must end with CRLF.
    pub fn send_request(&self, method_and_path: &str, headers: &str, body: &str) -> String {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let request = format!("{method_and_path} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        let mut response = String::new();
        // The server may close the connection before it has read all of a request that it rejects.
        stream.write_all(request.as_bytes()).ok();
        stream.read_to_string(&mut response).ok();
        response
    }

    /// Returns the raw response to an anonymous GET of `path`.
    pub fn get_response(&self, path: &str) -> String {
        self.send_request(&format!("GET {path}"), "Host: localhost\r\n", "")
    }

    /// Returns the raw response to a POST of `body` to `/api/v1/{endpoint}`.
    pub fn post_json(&self, endpoint: &str, headers: &str, body: Value) -> String {
        let headers = format!("Content-Type: application/json\r\n{headers}");
        self.send_request(&format!("POST /api/v1/{endpoint}"), &headers, &body.to_string())
    }

    /// Returns `Value::Null` if the response body is not JSON.
    pub fn get_status(&self) -> Value {
        serde_json::from_str(extract_body(&self.get_response("/api/v1/status"))).unwrap_or_default()
    }

    pub fn get_first_zone(&self) -> Value {
        self.get_status()["zones"][0].clone()
    }

    /// Returns the gateway-wide faults as the text of a JSON array.
    pub fn get_faults(&self) -> String {
        self.get_status()["faults"].to_string()
    }

    /// Returns the faults of the zone at `zone_index` as the text of a JSON array.
    pub fn get_zone_faults(&self, zone_index: usize) -> String {
        self.get_status()["zones"][zone_index]["faults"].to_string()
    }
}

#[track_caller]
pub fn extract_body(response: &str) -> &str {
    response.split_once("\r\n\r\n").expect("the response has no blank line after its headers").1
}
