//! Webhook and ntfy notifications and the liveness ping, sent to a mock HTTP server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{sleep, spawn};
use std::time::Duration;

use serde_json::Value;

use crate::support::assertions::{assert_contains_all, assert_contains_none};
use crate::support::gateway::Gateway;
use crate::support::installation::{CLEAN_AIR, CONFIG, HIGH_TEMPERATURE, create_installation};
use crate::support::polling::wait_until;
use crate::support::serial::SerialNode;

// Substrings of a request's head that identify its destination. The webhook's path and the ntfy token are secrets.
const WEBHOOK_REQUEST: &str = "/hidden";
const NTFY_REQUEST: &str = "Bearer tk_hidden";
const PING_REQUEST: &str = "GET /ping";

struct RecordedRequest {
    /// The request line and the headers.
    head: String,
    /// `Value::Null` if the body is not JSON.
    body: Value,
}

struct MockServer {
    url: String,
    /// While set, the server responds with status 500 and records nothing.
    is_failing: AtomicBool,
    requests: Mutex<Vec<RecordedRequest>>,
}

impl MockServer {
    fn start() -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Arc::new(Self { url, is_failing: AtomicBool::new(false), requests: Mutex::default() });
        let thread_server = Arc::clone(&server);
        spawn(move || {
            for stream in listener.incoming().flatten() {
                thread_server.handle_connection(stream);
            }
        });
        server
    }

    fn handle_connection(&self, stream: TcpStream) {
        let mut reader = BufReader::new(stream);
        let head_lines: Vec<String> =
            (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let content_length = head_lines.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let body = serde_json::from_reader((&mut reader).take(content_length.unwrap_or(0))).unwrap_or_default();
        let status_code = if self.is_failing.load(Ordering::Relaxed) {
            500
        } else {
            self.requests.lock().unwrap().push(RecordedRequest { head: head_lines.join("\n"), body });
            200
        };
        write!(reader.get_mut(), "HTTP/1.1 {status_code} -\r\ncontent-length: 0\r\n\r\n").ok();
    }

    fn set_failing(&self, is_failing: bool) {
        self.is_failing.store(is_failing, Ordering::Relaxed);
    }

    fn count_requests(&self) -> usize {
        self.requests.lock().unwrap().len()
    }

    /// Returns the body of each request whose head contains `head_filter`, oldest first.
    fn get_bodies(&self, head_filter: &str) -> Vec<Value> {
        let requests = self.requests.lock().unwrap();
        requests
            .iter()
            .filter(|request| request.head.contains(head_filter))
            .map(|request| request.body.clone())
            .collect()
    }

    fn get_webhook_titles(&self) -> Vec<String> {
        self.get_bodies(WEBHOOK_REQUEST).iter().map(|body| body["title"].as_str().unwrap().into()).collect()
    }

    fn has_webhook_title(&self, expected: &str) -> bool {
        self.get_webhook_titles().iter().any(|title| title == expected)
    }

    fn count_webhooks_containing(&self, text: &str) -> usize {
        self.get_bodies(WEBHOOK_REQUEST).iter().filter(|body| body.to_string().contains(text)).count()
    }
}

/// Returns a config with a second zone, Loft, and two recipients on `server`: `first` by webhook at once, and `second`
/// by ntfy after 3 s.
fn build_config(server: &MockServer) -> String {
    let url = &server.url;
    let two_zone_config = CONFIG
        .replace("}]\noutput", "}, { name = 'other', zone = 'Loft', serial = 'loft', interval_s = 900 }]\noutput");
    format!(
        "name = 'g'\n{two_zone_config}[notify]\nlink = 'http://g.local/'\nrepeat_s = 1
         [[notify.contact]]\nname = 'first'\nwebhook = '{url}/hidden'
         [[notify.contact]]\nname = 'second'\nntfy = '{url}/topic'\ntoken = 'tk_hidden'\nafter_s = 3\n"
    )
}

fn send_high_temperature(node: &mut SerialNode, duration_s: u32) {
    for _ in 0..duration_s {
        node.send_line(HIGH_TEMPERATURE);
        sleep(Duration::from_secs(1));
    }
}

#[test]
fn alarm_repeats_and_escalates_until_acknowledged_and_a_second_zone_notifies_again() {
    let server = MockServer::start();
    let (directory, mut node) = create_installation(&build_config(&server));
    let mut loft_node = SerialNode::connect(&directory, "loft");
    let _gateway = Gateway::start(&directory);
    node.send_until(HIGH_TEMPERATURE, || !server.get_bodies(NTFY_REQUEST).is_empty());
    let webhook_bodies = server.get_bodies(WEBHOOK_REQUEST);
    assert!(webhook_bodies.len() >= 2, "{webhook_bodies:?}");
    assert_eq!(webhook_bodies[0]["link"], "http://g.local/");
    let ntfy_body = server.get_bodies(NTFY_REQUEST).remove(0);
    assert!(ntfy_body["title"].is_string(), "{ntfy_body}");
    assert_contains_all(
        &ntfy_body.to_string(),
        &[r#""topic":"topic""#, r#""priority":5"#, "Fire in Kitchen. Temperature at or above 57"],
    );

    directory.expect_success("acknowledge -c gateway.toml");
    send_high_temperature(&mut node, 2);
    let request_count = server.count_requests();
    send_high_temperature(&mut node, 3);
    assert_eq!(server.count_requests(), request_count, "an acknowledged alarm must not repeat");
    loft_node.send_until(HIGH_TEMPERATURE, || {
        [WEBHOOK_REQUEST, NTFY_REQUEST]
            .iter()
            .all(|head_filter| server.get_bodies(head_filter).last().unwrap().to_string().contains("Loft"))
    });
    assert_contains_all(&directory.expect_success("notify -c gateway.toml"), &["first: sent", "second: sent"]);
}

#[test]
fn failed_delivery_is_a_fault_and_the_persistent_outbox_sends_alarms_first() {
    let server = MockServer::start();
    server.set_failing(true);
    let (directory, mut node) = create_installation(&build_config(&server));
    let gateway = Gateway::start(&directory);
    node.send_until(CLEAN_AIR, || gateway.get_faults().contains("first cannot be delivered: the server answers 500"));
    node.send_until(HIGH_TEMPERATURE, || directory.read_file("data/outbox-1.json").contains("Fire: Kitchen"));
    directory.expect_failure("notify -c gateway.toml", &["not every contact"]);
    assert_contains_none(&gateway.get_status().to_string(), &["hidden"]);
    assert_contains_none(&directory.read_file("stderr"), &["hidden"]);
    drop(gateway);

    server.set_failing(false);
    let _gateway = Gateway::start(&directory);
    wait_until("the fault queued before the restart is delivered", || {
        server.count_webhooks_containing("answers 500") > 0
    });
    assert_eq!(server.get_webhook_titles()[0], "Fire: Kitchen");
}

#[test]
fn flapping_fault_is_sent_once_and_the_ping_stops_without_readings() {
    let server = MockServer::start();
    let config = format!("{}[ping]\nurl = '{}/ping'\nevery_s = 1", build_config(&server), server.url);
    let (directory, mut node) = create_installation(&config);
    let _loft_node = SerialNode::connect(&directory, "loft");
    let gateway = Gateway::start(&directory);
    let count_pings = || server.get_bodies(PING_REQUEST).len();
    for _ in 0..3 {
        node.send_until(CLEAN_AIR, || gateway.get_first_zone()["faults"][0].is_null() && count_pings() > 0);
        node.disconnect();
        wait_until("the missing port is a fault", || gateway.get_zone_faults(0).contains("cannot be opened"));
        node = SerialNode::connect(&directory, "port");
    }
    wait_until("the zone is Unknown", || gateway.get_first_zone()["state"] == "unknown");
    assert_eq!(server.count_webhooks_containing("cannot be opened"), 1);
    sleep(Duration::from_secs(2));
    let ping_count = count_pings();
    sleep(Duration::from_secs(3));
    assert_eq!(count_pings(), ping_count);
}

#[test]
fn disabling_a_zone_sends_no_all_clear_and_a_corrupt_outbox_is_a_fault() {
    let server = MockServer::start();
    let (directory, mut node) = create_installation(&build_config(&server));
    directory.write_file("data/outbox-1.json", "{\"first\": [{");
    let gateway = Gateway::start(&directory);
    node.send_until(HIGH_TEMPERATURE, || server.has_webhook_title("Fire: Kitchen"));
    assert_contains_all(&gateway.get_faults(), &["Notifications may have been lost"]);
    directory.expect_success("disable --zone Kitchen -c gateway.toml");
    directory.expect_success("reset -c gateway.toml");
    send_high_temperature(&mut node, 3);
    assert!(!server.has_webhook_title("The alarm has ended"));
    assert_eq!(gateway.get_first_zone()["acting_state"], "unknown");
    node.send_until(CLEAN_AIR, || server.has_webhook_title("The alarm has ended"));
}

#[test]
fn rename_notifies_neither_an_alarm_nor_a_fault_again() {
    let server = MockServer::start();
    let config = build_config(&server).replace("repeat_s = 1", "repeat_s = 900");
    let (directory, mut node) = create_installation(&config);
    let gateway = Gateway::start(&directory);
    node.send_until(HIGH_TEMPERATURE, || {
        server.has_webhook_title("Fire: Kitchen") && server.count_webhooks_containing("Node other") > 0
    });

    let renamed_config = config.replace("Kitchen", "Galley").replace("Loft", "Attic").replace("'other'", "'rafter'");
    directory.write_file("gateway.toml", renamed_config).expect_success("reload -c gateway.toml");
    node.send_until(HIGH_TEMPERATURE, || gateway.get_zone_faults(1).contains("Node rafter"));
    send_high_temperature(&mut node, 3);
    assert_eq!(server.count_webhooks_containing("Galley"), 0);
    assert_eq!(server.count_webhooks_containing("rafter"), 0);
}

#[test]
fn carbon_monoxide_warning_is_not_notified_as_a_possible_fire() {
    let server = MockServer::start();
    let (directory, mut node) = create_installation(&build_config(&server));
    let gateway = Gateway::start(&directory);
    node.send_until(CLEAN_AIR, || gateway.get_first_zone()["state"] == "normal");
    node.send_until("temperature_c:21.5,co_ppm:90,pm2_5_ugm3:4", || {
        server.has_webhook_title("Carbon monoxide warning: Kitchen")
    });
    assert_eq!(server.count_webhooks_containing("Possible fire"), 0);
}

#[test]
fn gas_warning_in_a_battery_zone_is_not_notified_as_a_fire() {
    let server = MockServer::start();
    let config = format!("{}[[zone]]\nname = 'Kitchen'\nprofile = 'battery'", build_config(&server));
    let (directory, mut node) = create_installation(&config);
    let _gateway = Gateway::start(&directory);
    node.send_until(&format!("{CLEAN_AIR},tvoc_ppb:20000"), || server.has_webhook_title("Gas warning: Kitchen"));
    assert_contains_none(&format!("{:?}", server.get_bodies(WEBHOOK_REQUEST)).to_lowercase(), &["fire", "smoke"]);
}
