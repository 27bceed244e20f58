//! Serial, bus and I2C nodes: reading them, discovering them with `scan`, and validating their config.

mod sensor_health;

use std::io::{Read, Write};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

use emberwatch_node::SensorNode;
use emberwatch_quantities::{Millis, Quantity};
use emberwatch_wire::NodeId;

use crate::support::assertions::assert_contains_all;
use crate::support::directory::{REPOSITORY_ROOT, TestDirectory};
use crate::support::gateway::{Gateway, RUN_ARGUMENTS};
use crate::support::installation::{CLEAN_AIR, build_config_with_nodes, create_installation, read_outputs};
use crate::support::polling::wait_until;
use crate::support::process::run_checked;
use crate::support::serial::SerialNode;

/// The input of one iteration of a `MockDevice`.
struct DeviceInput<'a> {
    received_bytes: &'a [u8],
    now: Millis,
    /// True in the first iteration of each second.
    is_sample_due: bool,
    is_heated: bool,
}

/// A serial device that a background thread simulates until this is dropped.
struct MockDevice {
    is_heated: Arc<AtomicBool>,
}

impl MockDevice {
    /// Calls `compute_output` every 2 ms, and writes the bytes that it returns to the port.
    fn spawn(
        directory: &TestDirectory,
        port_name: &str,
        mut compute_output: impl FnMut(DeviceInput) -> Vec<u8> + Send + 'static,
    ) -> Self {
        let mut node = SerialNode::connect(directory, port_name);
        node.set_nonblocking();
        let device = Self { is_heated: Arc::default() };
        let heated_flag = Arc::downgrade(&device.is_heated);
        let started_at = Instant::now();
        spawn(move || {
            let mut next_sample_s = 0;
            while let Some(is_heated) = heated_flag.upgrade().map(|flag| flag.load(Ordering::Relaxed)) {
                let now = Millis(started_at.elapsed().as_millis() as u64);
                let is_sample_due = now.as_secs() >= next_sample_s;
                next_sample_s = now.as_secs() + 1;
                let mut buffer = [0; 1000];
                let byte_count = node.pty.read(&mut buffer).unwrap_or(0);
                let input = DeviceInput { received_bytes: &buffer[..byte_count], now, is_sample_due, is_heated };
                node.pty.write_all(&compute_output(input)).ok();
                sleep(Duration::from_millis(2));
            }
        });
        device
    }

    /// Sends `message` once a second.
    fn spawn_periodic(directory: &TestDirectory, port_name: &str, message: impl Into<Vec<u8>>) -> Self {
        let message = message.into();
        Self::spawn(directory, port_name, move |input| if input.is_sample_due { message.clone() } else { Vec::new() })
    }

    /// Runs one `SensorNode` for each of `bus_addresses`, with IDs from 1. A node without an address is in push mode.
    fn spawn_native_nodes(directory: &TestDirectory, port_name: &str, bus_addresses: &[Option<u8>]) -> Self {
        let mut nodes: Vec<_> =
            (1..).zip(bus_addresses).map(|(id, address)| SensorNode::new(NodeId(id), *address, |_| -5.0)).collect();
        Self::spawn(directory, port_name, move |input| {
            let mut output = Vec::new();
            for (node_index, node) in nodes.iter_mut().enumerate() {
                if input.is_sample_due {
                    let temperature_c = if input.is_heated && node_index == 0 { 70.0 } else { 21.0 };
                    let sample = [(Quantity::TemperatureC, temperature_c)].into_iter().collect();
                    node.process_sample(&sample, 0, input.now);
                }
                let is_polled = node.receive_bytes(input.received_bytes, input.now);
                if is_polled || (input.is_sample_due && node.is_push_mode()) {
                    output.extend(node.encode_report());
                }
            }
            output
        })
    }

    /// Makes the first native node report 70 °C.
    fn heat_first_node(&self) {
        self.is_heated.store(true, Ordering::Relaxed);
    }
}

/// Returns an `emberwatch` command that preloads `support/i2c.c`, so that any regular file can act as an I2C bus.
fn build_command_with_mock_i2c(directory: &TestDirectory, arguments: &str) -> Command {
    let library_path = directory.join("i2c.so");
    if !library_path.exists() {
        let source_path = format!("{REPOSITORY_ROOT}/tests/support/i2c.c");
        let compiler_arguments = ["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", &source_path, "-o"];
        run_checked(Command::new("cc").args(compiler_arguments).arg(&library_path));
    }
    let mut command = directory.build_command(arguments);
    command.env("LD_PRELOAD", library_path);
    command
}

/// Returns a PMS5003 frame with 900 µg/m³, which is high enough to be accepted during warm-up.
fn encode_plantower_frame() -> Vec<u8> {
    let words = [0x424d, 28, 900, 900, 900, 900, 900, 900, 9000, 4000, 900, 90, 9, 1, 0_u16];
    let mut frame: Vec<u8> = words.into_iter().flat_map(u16::to_be_bytes).collect();
    let checksum: u16 = frame.iter().map(|byte| u16::from(*byte)).sum();
    frame.extend(checksum.to_be_bytes());
    frame
}

#[test]
fn bus_of_twelve_nodes_reports_missing_and_duplicate_addresses() {
    let directory = TestDirectory::new();
    let format_node =
        |address| format!("{{ name = 'n{address}', zone = 'Room {address}', serial = 'bus', address = {address} }},");
    directory.write_file("gateway.toml", build_config_with_nodes(&(1..=12).map(format_node).collect::<String>()));
    let bus = MockDevice::spawn_native_nodes(&directory, "bus", &[1, 2, 3, 5, 6, 7, 8, 9, 10, 11, 9].map(Some));
    let gateway = Gateway::start(&directory);
    wait_until("only addresses 4, 9 and 12 have faults", || {
        let status = gateway.get_status();
        let zones = status["zones"].as_array().unwrap();
        let has_fault = |address: usize, text: &str| zones[address - 1]["faults"].to_string().contains(text);
        has_fault(9, "two nodes answer to address 9")
            && has_fault(4, "is silent")
            && has_fault(12, "is silent")
            && zones.iter().filter(|zone| zone["state"] == "normal" && zone["faults"][0].is_null()).count() == 9
    });
    bus.heat_first_node();
    wait_until("the first zone is Critical", || {
        read_outputs(&directory) == "110" && gateway.get_first_zone()["state"] == "critical"
    });
}

#[test]
fn third_party_sketch_is_parsed_with_mapped_labels_and_receives_no_frames() {
    let build_config = |extra_keys: &str| {
        build_config_with_nodes(&format!("{{ name = 'a', zone = 'Kitchen', serial = 'port', {extra_keys} }}"))
    };
    let (directory, mut node) = create_installation(&build_config(""));
    let gateway = Gateway::start(&directory);
    let record = "Temperature = 72.50 *F\r\nGas = 118.25 KOhms\r\nApprox. Altitude = 84.01 m\r\nCO2: 455 ppm\r\n";
    let get_readings = || gateway.get_first_zone()["nodes"][0]["readings"].clone();
    node.send_until(record, || get_readings()["co2_ppm"] == 455.0);
    assert_eq!(get_readings().to_string(), r#"{"co2_ppm":455.0,"gas_resistance_ohm":null,"temperature_c":22.5}"#);
    directory.write_file("gateway.toml", build_config("map = { CO2 = 'eco2_ppm' }"));
    directory.expect_success("reload -c gateway.toml");
    node.send_until(record, || get_readings()["eco2_ppm"] == 455.0);
    node.set_nonblocking();
    let mut received_bytes = Vec::new();
    node.pty.read_to_end(&mut received_bytes).ok();
    assert!(!received_bytes.contains(&0), "the node received a frame delimiter: {received_bytes:?}");
}

#[test]
fn i2c_sensors_are_read_and_a_hung_bus_is_a_fault_that_blocks_no_other_bus() {
    let directory = TestDirectory::new();
    let analog = "analog = [{ input = 1, label = 'co_ppm', zero_v = 0.375, per_volt = 8 }]";
    let config = build_config_with_nodes(&format!(
        "{{ name = 'a', zone = 'Kitchen', i2c = 'i2c-1', chips = ['sht31'], {analog} }},
         {{ name = 'b', zone = 'Loft', i2c = 'i2c-2' }},"
    ));
    directory.write_file("gateway.toml", config).write_file("i2c-1", "").write_file("i2c-2", "");
    let gateway = Gateway::start_with_command(&directory, build_command_with_mock_i2c(&directory, RUN_ARGUMENTS));
    wait_until("both empty buses have faults", || {
        gateway.get_zone_faults(0).contains("sht31 does not work")
            && gateway.get_zone_faults(1).contains("finds no sensor")
    });
    directory.write_file("i2c-1", "25 0.5").write_file("i2c-2", "25 0");
    wait_until("both faults have cleared", || read_outputs(&directory) == "001");
    let readings = gateway.get_first_zone()["nodes"][0]["readings"].clone();
    for (label, expected) in [("temperature_c", 25.0), ("humidity_pct", 50.0), ("co_ppm", 1.0)] {
        assert!((readings[label].as_f64().unwrap() - expected).abs() < 0.01, "{label}: {readings}");
    }
    directory.expect_failure("scan i2c-1", &["a running gateway uses it"]);

    directory.write_file("i2c-2", "hang");
    wait_until("the node on the hung bus times out", || gateway.get_zone_faults(1).contains("is silent"));
    directory.write_file("i2c-1", "70 0.5");
    wait_until("the alarm outputs are energised", || read_outputs(&directory) == "110");
    gateway.stop();
}

#[test]
fn scan_prints_a_working_config() {
    let directory = TestDirectory::new();
    let _devices = [
        MockDevice::spawn_native_nodes(&directory, "usb", &[None]),
        MockDevice::spawn_periodic(&directory, "sketch", "{\"pm25\":12.4,\"mq2\":311}\r\n"),
        MockDevice::spawn_periodic(&directory, "pms", encode_plantower_frame()),
        MockDevice::spawn_native_nodes(&directory, "bus", &[Some(40), Some(3), Some(30)]),
        MockDevice::spawn_periodic(&directory, "modem", "NO CARRIER\r\n"),
    ];
    directory.write_file("i2c-1", "25 0");
    let output = build_command_with_mock_i2c(&directory, "scan usb sketch pms bus i2c-1 modem gone").output().unwrap();
    let node_config = String::from_utf8(output.stdout).unwrap();
    assert_contains_all(
        &node_config,
        &["id = \"00000001\"", "pm2_5_ugm3 reads 12.4", "mq2", "pms5003", "address = 30", "sht31@0x44"],
    );
    assert_contains_all(
        &String::from_utf8(output.stderr).unwrap(),
        &["modem: it sends something that is no reading", "gone: it cannot be opened"],
    );

    let config = format!("data_dir = 'data'\nweb.listen = '127.0.0.1:0'\nweb.public_view = true\n{node_config}");
    directory.write_file("gateway.toml", config);
    let gateway = Gateway::start_with_command(&directory, build_command_with_mock_i2c(&directory, RUN_ARGUMENTS));
    wait_until("all six zones have readings and no fault", || {
        let status = gateway.get_status();
        let zones = status["zones"].as_array().unwrap();
        zones.iter().filter(|zone| zone["state"] != "unknown" && zone["faults"][0].is_null()).count() == 6
    });
}

#[test]
fn invalid_node_config_is_rejected_with_the_cause() {
    let directory = TestDirectory::new();
    for (first_keys, second_keys, cause) in [
        ("", "serial = 'b'", "say where this node is"),
        ("serial = 'a', address = 33", "serial = 'b'", "from 1 to 32"),
        ("serial = 'a', address = 3", "serial = 'a', address = 3", "the same `address`"),
        ("serial = 'a', address = 3", "serial = 'a'", "another node uses this `serial` port"),
        ("serial = 'a', columns = ['temprature_c']", "serial = 'b'", "temperature_c"),
        ("serial = 'a', chips = ['sht31']", "serial = 'b'", "can only be"),
        ("i2c = 'a', chips = ['sps3']", "serial = 'b'", "did you mean \"sps30\""),
        ("i2c = 'a', chips = ['sht31@45']", "serial = 'b'", "0x44 or 0x45"),
        ("i2c = 'a', chips = ['sht31']", "i2c = 'a', chips = ['sht4x@0x45']", "addresses of their own"),
        ("i2c = 'a', analog = [{ input = 4, label = 'co_ppm', zero_v = 0, per_volt = 1 }]", "serial = 'b'", "0 to 3"),
        ("i2c = 'a', analog = [{ input = 0, label = 'co_ppm', zero_v = 0, per_volt = 0 }]", "serial = 'b'", "not 0"),
    ] {
        let nodes = format!("{{ name = 'a', zone = 'A', {first_keys} }}, {{ name = 'b', zone = 'B', {second_keys} }}");
        directory.write_file("gateway.toml", build_config_with_nodes(&nodes));
        directory.expect_failure("check -c gateway.toml", &[cause]);
    }
}

#[test]
fn configured_interval_keeps_a_silent_node_healthy_after_a_learned_one_has_expired() {
    let nodes = "{ name = 'configured', zone = 'Kitchen', serial = 'port', interval_s = 900 },
        { name = 'learned', zone = 'Loft', serial = 'loft' }";
    let (directory, mut configured_node) = create_installation(&build_config_with_nodes(nodes));
    let mut learned_node = SerialNode::connect(&directory, "loft");
    let gateway = Gateway::start(&directory);
    let get_state = |zone_index: usize| gateway.get_status()["zones"][zone_index]["state"].clone();
    configured_node.send_until(CLEAN_AIR, || get_state(0) == "normal");
    for _ in 0..5 {
        sleep(Duration::from_millis(500));
        configured_node.send_line(CLEAN_AIR);
    }
    learned_node.send_until(CLEAN_AIR, || get_state(1) == "normal");
    wait_until("the node without interval_s times out", || get_state(1) == "unknown");
    assert_eq!(get_state(0), "normal");
}
