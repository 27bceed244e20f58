//! A Mosquitto broker on loopback, accessed through `mosquitto_pub` and `mosquitto_sub`.

use std::fs::File;
use std::process::{Command, Stdio};

use nix::sys::signal::Signal;
use serde_json::Value;

use super::directory::TestDirectory;
use super::network::{allocate_port, is_listening};
use super::polling::wait_until;
use super::process::{ChildGuard, run_checked};

const CONFIG_FILE: &str = "mosquitto.conf";
const MESSAGE_LOG_FILE: &str = "messages";

pub struct Broker {
    pub directory: TestDirectory,
    pub port: u16,
    process: Option<ChildGuard>,
}

impl Broker {
    /// Starts a broker in `directory` with one anonymous listener. `extra_config` is appended to its config file.
    pub fn start(directory: TestDirectory, extra_config: &str) -> Self {
        let port = allocate_port();
        let config =
            format!("user root\nper_listener_settings true\nlistener {port} 127.0.0.1\nallow_anonymous true\n");
        directory.write_file(CONFIG_FILE, config + extra_config);
        let mut broker = Self { directory, port, process: None };
        broker.spawn_process();
        broker
    }

    pub fn spawn_process(&mut self) {
        let mut command = Command::new("/usr/sbin/mosquitto");
        command.args(["-c", CONFIG_FILE]).current_dir(self.directory.path()).stderr(Stdio::null());
        self.process = Some(ChildGuard::spawn(&mut command));
        wait_until("the broker accepts connections", || is_listening(self.port));
    }

    /// Makes the broker read its ACL file again, without dropping its clients.
    pub fn reload_config(&self) {
        self.process.as_ref().unwrap().send_signal(Signal::SIGHUP);
    }

    pub fn kill_process(&mut self) {
        self.process = None;
    }

    /// Returns the gateway's `mqtt` config line for this broker, with `extra_keys` added to the inline table.
    pub fn format_gateway_config(&self, extra_keys: &str) -> String {
        format!("mqtt = {{ host = '127.0.0.1', port = {}, {extra_keys} }}\n", self.port)
    }

    /// Publishes at QoS 1. `extra_arguments` are passed to `mosquitto_pub`.
    pub fn publish_message(&self, topic: &str, payload: &str, extra_arguments: &[&str]) {
        let mut command = self.build_client_command("mosquitto_pub");
        run_checked(command.args(["-q", "1", "-t", topic, "-m", payload]).args(extra_arguments));
    }

    /// Records the messages of all topics for `get_last_payload`, until the returned subscriber is dropped. Discards
    /// the messages that an earlier subscriber recorded.
    pub fn start_subscriber(&self) -> ChildGuard {
        let message_log = File::create(self.directory.join(MESSAGE_LOG_FILE)).unwrap();
        let mut command = self.build_client_command("mosquitto_sub");
        let subscriber = ChildGuard::spawn(command.args(["-v", "-t", "#"]).stdout(message_log));
        wait_until("the subscriber receives a probe message", || {
            self.publish_message("probe", "1", &[]);
            self.get_last_payload("probe") == 1
        });
        subscriber
    }

    /// Returns `Value::Null` if no message on `topic` was recorded, and a string if the payload is not JSON.
    pub fn get_last_payload(&self, topic: &str) -> Value {
        let message_log = self.directory.read_file(MESSAGE_LOG_FILE);
        let payload = message_log.lines().rev().find_map(|line| line.strip_prefix(topic)?.strip_prefix(' '));
        payload.map_or(Value::Null, |payload| serde_json::from_str(payload).unwrap_or(payload.into()))
    }

    pub fn build_client_command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.args(["-h", "127.0.0.1", "-p", &self.port.to_string()]);
        command
    }
}
