//! A server with a mock backend, and a minimal HTTP client that sends requests exactly as written.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use emberwatch_auth::{AccountChange, Accounts, Role};
use emberwatch_config::{SetupEdit, SetupEntries};
use emberwatch_core::{Command, CommandError, EngineStalled, Event, ModelInfo, Peers, Snapshot, Status};
use emberwatch_store::Incident;
use emberwatch_web::{Backend, BackendError, BodyWriter, DiscoveredNode, RequestPolicy, run_server};
use serde_json::Value;
use tokio::sync::watch;

const READ_TIMEOUT: Duration = Duration::from_secs(60);
pub const JSON_HEADER: &str = "Content-Type: application/json";

type Hook = Box<dyn Fn(&str) + Send + Sync>;

#[derive(Default)]
pub struct MockBackend {
    accounts: Mutex<Accounts>,
    peers: Mutex<Peers>,
    /// Receives the name of the method at the start of `read_setup`, `discover_nodes` and `lock_peers`.
    hook: Option<Hook>,
}

impl MockBackend {
    pub fn with_hook(hook: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { hook: Some(Box::new(hook)), ..Self::default() }
    }

    fn call_hook(&self, method: &str) {
        if let Some(hook) = &self.hook {
            hook(method);
        }
    }
}

impl Backend for MockBackend {
    fn data_dir(&self) -> &Path {
        unreachable!("the server tests request no route that reads the log")
    }

    /// Acknowledge has no effect and is not stored, a reset finds the engine stalled, and an override is rejected.
    fn execute_command(&self, command: Command, actor: &str) -> Result<(Vec<Event>, bool), BackendError> {
        match command {
            Command::Acknowledge => {
                let event = Event::CommandRejected { error: CommandError::NoAlarmToSilence, actor: actor.to_owned() };
                Ok((vec![event], false))
            }
            Command::Reset { .. } => Err(EngineStalled.into()),
            _ => Err(CommandError::HushAtCritical { zone: "Hall".to_owned() }.into()),
        }
    }

    fn get_model_info(&self, _: &str) -> Result<Option<ModelInfo>, BackendError> {
        Ok(None)
    }

    fn lock_accounts(&self) -> MutexGuard<'_, Accounts> {
        self.accounts.lock().unwrap()
    }

    fn lock_peers(&self) -> MutexGuard<'_, Peers> {
        self.call_hook("lock_peers");
        self.peers.lock().unwrap()
    }

    fn save_sessions(&self) {}

    fn record_account_change(&self, _: &AccountChange, _: &str) -> Result<(), BackendError> {
        Ok(())
    }

    fn read_setup(&self) -> Result<SetupEntries, BackendError> {
        self.call_hook("read_setup");
        Ok(SetupEntries::default())
    }

    fn edit_setup(&self, _: &SetupEdit, _: &str) -> Result<Vec<Event>, BackendError> {
        Ok(Vec::new())
    }

    fn discover_nodes(&self, _: Option<&Path>) -> Result<Vec<DiscoveredNode>, BackendError> {
        self.call_hook("discover_nodes");
        Ok(Vec::new())
    }

    fn prepare_export(&self, _: Incident, _: Option<&str>) -> Result<BodyWriter, BackendError> {
        unreachable!("the server tests request no route that reads the log")
    }
}

pub struct TestServer {
    pub address: SocketAddr,
    pub thread: JoinHandle<io::Result<()>>,
    /// Keeps the event streams open.
    _snapshots: watch::Sender<Snapshot>,
}

impl TestServer {
    /// Starts a server on which an anonymous client is an admin.
    pub fn start_open() -> Self {
        Self::start_with(Some(Role::Admin), MockBackend::default())
    }

    pub fn start_with(anonymous_role: Option<Role>, backend: MockBackend) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        // A timestamp in the future keeps the status fresh for the whole test.
        let snapshot = Snapshot::new(Status::default(), Instant::now() + Duration::from_secs(3600));
        let (sender, receiver) = watch::channel(snapshot);
        let policy = RequestPolicy { anonymous_role, allowed_hosts: Vec::new(), tls: None };
        let thread = thread::spawn(move || run_server(listener, policy, Arc::new(backend), receiver));
        Self { address, thread, _snapshots: sender }
    }

    /// Writes a request, and returns the connection without reading from it.
    pub fn write_request(&self, method_and_path: &str, headers: &[&str], body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(READ_TIMEOUT)).unwrap();
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        stream.write_all(format!("{method_and_path} HTTP/1.1\r\n{headers}\r\n{body}").as_bytes()).unwrap();
        stream
    }

    pub fn send_request(&self, method_and_path: &str, headers: &[&str], body: &str) -> Response {
        Response::read_head(self.write_request(method_and_path, headers, body))
    }

    pub fn send_get(&self, path: &str) -> Response {
        self.send_request(&format!("GET {path}"), &[], "")
    }

    pub fn send_post(&self, operation: &str, body: &str) -> Response {
        let length_header = format!("Content-Length: {}", body.len());
        self.send_request(&format!("POST /api/v1/{operation}"), &[JSON_HEADER, &length_header], body)
    }
}

pub struct Response {
    pub status: u16,
    header_lines: Vec<String>,
    reader: BufReader<TcpStream>,
}

impl Response {
    fn read_head(stream: TcpStream) -> Self {
        let mut reader = BufReader::new(stream);
        let status = read_line(&mut reader).split(' ').nth(1).unwrap().parse().unwrap();
        let header_lines =
            std::iter::repeat_with(|| read_line(&mut reader)).take_while(|line| !line.is_empty()).collect();
        Self { status, header_lines, reader }
    }

    pub fn get_header(&self, name: &str) -> Option<&str> {
        self.header_lines.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// Returns the next chunk of a chunked body. The last one is empty.
    pub fn read_chunk(&mut self) -> Vec<u8> {
        let length = usize::from_str_radix(&read_line(&mut self.reader), 16).unwrap();
        let chunk = self.read_bytes(length);
        read_line(&mut self.reader);
        chunk
    }

    pub fn read_body(&mut self) -> Vec<u8> {
        match self.get_header("content-length") {
            Some(length) => self.read_bytes(length.parse().unwrap()),
            None => {
                std::iter::repeat_with(|| self.read_chunk()).take_while(|chunk| !chunk.is_empty()).flatten().collect()
            }
        }
    }

    pub fn read_text(&mut self) -> String {
        String::from_utf8(self.read_body()).unwrap()
    }

    pub fn read_json(&mut self) -> Value {
        serde_json::from_slice(&self.read_body()).unwrap()
    }

    fn read_bytes(&mut self, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.reader.read_exact(&mut bytes).unwrap();
        bytes
    }
}

fn read_line(reader: &mut impl BufRead) -> String {
    let mut line = String::new();
    reader.read_line(&mut line).unwrap();
    line.trim_end().to_owned()
}

#[track_caller]
pub fn assert_error(mut response: Response, expected_status: u16, expected_code: &str) {
    let body = response.read_json();
    assert_eq!(response.status, expected_status, "{body}");
    assert_eq!(body["code"], expected_code, "{body}");
    assert!(body["error"].is_string(), "{body}");
}
