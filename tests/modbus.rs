//! The Modbus TCP server, read with `mbpoll` and with raw frames.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Command, Output};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::assertions::assert_contains_all;
use crate::support::gateway::{Gateway, RUN_ARGUMENTS};
use crate::support::installation::{CONFIG, HIGH_TEMPERATURE, create_installation, read_outputs};
use crate::support::network::{allocate_port, is_listening};
use crate::support::polling::{wait_for_value, wait_until};

const READ_FIRST_INPUT_REGISTER: [u8; 5] = [4, 0, 0, 0, 1];

/// Polls once, with zero-based register addresses.
fn run_mbpoll(port: u16, arguments: &str) -> Output {
    Command::new("mbpoll").args(["-0", "-1", "-p", &port.to_string()]).args(arguments.split(' ')).output().unwrap()
}

/// Returns the four input registers from `start_address`, or none if the request fails.
fn read_input_registers(port: u16, start_address: u16) -> Vec<u32> {
    let output = run_mbpoll(port, &format!("-t 3 -r {start_address} -c 4 127.0.0.1"));
    let stdout = String::from_utf8(output.stdout).unwrap();
    stdout.lines().filter_map(|line| line.split_once("]:")?.1.split_whitespace().next()?.parse().ok()).collect()
}

/// Sends `pdu` behind an MBAP header on a new connection, and returns the response with its 7-byte header.
fn send_pdu(port: u16, pdu: &[u8]) -> Vec<u8> {
    exchange_pdu(&mut TcpStream::connect(("127.0.0.1", port)).unwrap(), pdu)
}

/// As `send_pdu`, on `stream`. The response is empty if the server has closed the connection.
fn exchange_pdu(stream: &mut TcpStream, pdu: &[u8]) -> Vec<u8> {
    stream.write_all(&[&[0, 1, 0, 0, 0, pdu.len() as u8 + 1, 1], pdu].concat()).ok();
    let mut response = [0; 300];
    let length = stream.read(&mut response).unwrap_or(0);
    response[..length].to_vec()
}

#[test]
#[ignore = "needs mbpoll"]
fn registers_are_read_only_include_a_heartbeat_and_keep_their_addresses_on_reload() {
    let port = allocate_port();
    let config = format!("{CONFIG}modbus.listen = '127.0.0.1:{port}'\nzone = [{{ name = 'Kitchen', modbus = 2 }}]");
    let (directory, mut node) = create_installation(&config);
    let _gateway = Gateway::start(&directory);
    let critical_zone_registers = [4, 1000, 0, 1];
    node.send_until(HIGH_TEMPERATURE, || read_input_registers(port, 20) == critical_zone_registers);
    assert_eq!(read_input_registers(port, 10), [0; 4]);
    let heartbeat = read_input_registers(port, 0)[1];
    wait_until("the heartbeat register increments", || read_input_registers(port, 0)[1] > heartbeat);
    assert!(!run_mbpoll(port, "-t 4 -r 20 127.0.0.1 1").status.success(), "a register write was accepted");

    let config_with_attic = config
        .replace("node = [", "node = [{ name = 'new', zone = 'Attic', serial = 'none' }, ")
        .replace("zone = [", "zone = [{ name = 'Attic', modbus = 3 }, ");
    directory.write_file("gateway.toml", config_with_attic).expect_success("reload -c gateway.toml");
    let unknown_zone_registers = [0, 65535, 1, 0];
    node.send_until(HIGH_TEMPERATURE, || {
        read_input_registers(port, 20) == critical_zone_registers
            && read_input_registers(port, 30) == unknown_zone_registers
    });
}

#[test]
fn malformed_frames_do_not_crash_the_gateway() {
    let port = allocate_port();
    let (directory, _node) = create_installation(&format!("{CONFIG}modbus.listen = '127.0.0.1:{port}'"));
    let _gateway = Gateway::start(&directory);
    wait_until("the Modbus server accepts connections", || is_listening(port));
    let write_coils_without_data = [0x0f, 0, 0, 0, 1, 0];
    assert_eq!(send_pdu(port, &write_coils_without_data), [0, 1, 0, 0, 0, 3, 1, 0x8f, 1]);
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..500 {
        let data = (0..rng.random_range(0..7)).map(|_| [0, 1, 125, 255][rng.random_range(0..4)]).collect();
        let function_code = rng.random_range(0..8);
        send_pdu(port, &[vec![function_code], data].concat());
    }
    assert_eq!(send_pdu(port, &READ_FIRST_INPUT_REGISTER)[7..], [4, 2, 0, 1]);
}

#[test]
fn open_connection_is_closed_by_a_change_of_the_clients_or_the_map() {
    let port = allocate_port();
    let config = format!("{CONFIG}modbus.listen = '127.0.0.1:{port}'\n");
    let (directory, _node) = create_installation(&config);
    let _gateway = Gateway::start(&directory);
    let map = "zone = [{ name = 'Kitchen', modbus = 2 }]\n";
    for added_lines in [map.to_owned(), format!("{map}modbus.clients = ['127.0.0.2']")] {
        let mut stream = wait_for_value("a connection is served", || {
            let mut stream = TcpStream::connect(("127.0.0.1", port)).ok()?;
            (!exchange_pdu(&mut stream, &READ_FIRST_INPUT_REGISTER).is_empty()).then_some(stream)
        });
        directory.write_file("gateway.toml", format!("{config}{added_lines}")).expect_success("reload -c gateway.toml");
        wait_until("the connection is closed", || exchange_pdu(&mut stream, &READ_FIRST_INPUT_REGISTER).is_empty());
    }
    wait_until("the Modbus server accepts connections", || is_listening(port));
    assert!(send_pdu(port, &READ_FIRST_INPUT_REGISTER).is_empty(), "a client that is not listed got a response");
}

#[test]
#[ignore = "needs mbpoll, ip and permission to create a network namespace"]
fn non_loopback_address_without_clients_is_a_fault_and_answers_nobody() {
    let config = format!("{CONFIG}modbus.listen = '0.0.0.0:5020'\n");
    let (directory, mut node) = create_installation(&config);
    assert_contains_all(
        &directory.expect_success("check -c gateway.toml"),
        &["Modbus answers no client", "clients = ["],
    );
    let script = format!("ip link set lo up && exec \"$0\" {RUN_ARGUMENTS}");
    let mut command = Command::new("unshare");
    command.args(["-rn", "sh", "-c", &script, env!("CARGO_BIN_EXE_emberwatch")]).current_dir(directory.path());
    let gateway = Gateway::start_with_command(&directory, command);
    let is_poll_answered = || {
        let arguments = format!("-t {} -U -n --preserve-credentials mbpoll -1 -p 5020 127.0.0.1", gateway.pid());
        Command::new("nsenter").args(arguments.split(' ')).output().unwrap().status.success()
    };
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "110");
    let status = directory.expect_json("status --json -c gateway.toml");
    assert_eq!(status["fault_details"][0]["code"], "modbus_clients_missing");
    assert!(!is_poll_answered());

    directory.write_file("gateway.toml", format!("{config}modbus.clients = ['127.0.0.1']"));
    directory.expect_success("reload -c gateway.toml");
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "111" && is_poll_answered());
}
