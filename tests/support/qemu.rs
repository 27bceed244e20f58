//! The node firmware in QEMU, with an emulated TMP105 temperature sensor.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{ChildStdout, Command, Stdio};
use std::sync::Mutex;

use serde_json::{Value, json};

use super::directory::{REPOSITORY_ROOT, TestDirectory};
use super::process::{ChildGuard, run_checked};

/// The byte with which the firmware fills its stack at start-up.
const STACK_FILL_BYTE: u8 = 0xcc;

/// Builds the firmware for `board` with the TOML `settings`, copies the executable `binary_name` into `directory`, and
/// returns the path of the copy.
pub fn build_firmware(directory: &TestDirectory, board: &str, binary_name: &str, settings: &str) -> PathBuf {
    // Builds share one output path, so the lock is held until the executable is copied.
    static BUILD_LOCK: Mutex<()> = Mutex::new(());
    let _guard = BUILD_LOCK.lock();
    directory.write_file("node.toml", settings);
    let mut command = Command::new(format!("{REPOSITORY_ROOT}/sensor-node/firmware/build"));
    let built_path = PathBuf::from(run_checked(command.arg(board).arg(directory.join("node.toml"))).trim());
    let copy_path = directory.join(binary_name);
    fs::copy(built_path.with_file_name(binary_name), &copy_path).unwrap();
    copy_path
}

pub fn build_qemu_command() -> Command {
    let mut command = Command::new("qemu-system-arm");
    command.args(["-M", "mps2-an386", "-display", "none"]);
    command
}

/// A QEMU process, controlled through QMP on its stdin and stdout. Dropping it kills the process.
pub struct Qemu {
    process: ChildGuard,
    qmp_reader: BufReader<ChildStdout>,
}

impl Qemu {
    pub const BUZZER_PIN: u32 = 1 << 3;
    pub const RELAY_PIN: u32 = 1 << 4;

    /// Boots firmware built with `settings` at 21 °C, and makes `port` in `directory` a symlink to its serial port.
    pub fn start(directory: &TestDirectory, settings: &str) -> Self {
        let mut command = build_qemu_command();
        command.args(["-S", "-qmp", "stdio", "-serial", "pty", "-device", "tmp105,id=t,bus=i2c,address=0x48"]);
        command.arg("-kernel").arg(build_firmware(directory, "qemu", "qemu", settings));
        let mut process = ChildGuard::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let qmp_reader = BufReader::new(process.child.stdout.take().unwrap());
        let mut qemu = Self { process, qmp_reader };
        qemu.execute_command("qmp_capabilities", json!({}));
        let devices = qemu.execute_command("query-chardev", json!({}));
        let pty_path =
            devices.as_array().unwrap().iter().find_map(|device| device["filename"].as_str()?.strip_prefix("pty:"));
        symlink(pty_path.unwrap(), directory.join("port")).unwrap();
        qemu.set_temperature_c(21);
        qemu.execute_command("cont", json!({}));
        qemu
    }

    pub fn set_temperature_c(&mut self, temperature_c: i32) {
        self.execute_command(
            "qom-set",
            json!({ "path": "/machine/peripheral/t", "property": "temperature", "value": 1000 * temperature_c }),
        );
    }

    /// Returns the output levels: the LED's red, green and blue in bits 0 to 2, then `BUZZER_PIN` and `RELAY_PIN`.
    pub fn read_pins(&mut self) -> u32 {
        let dump = self.execute_command("human-monitor-command", json!({ "command-line": "xp /1wu 0x4002f004" }));
        dump.as_str().unwrap().split_whitespace().last().unwrap().parse().unwrap()
    }

    /// Returns the stack's high-water mark: the size from the lowest overwritten `STACK_FILL_BYTE` to the top.
    pub fn measure_peak_stack_bytes(&mut self, directory: &TestDirectory) -> usize {
        let dump_path = directory.join("stack");
        self.execute_command("pmemsave", json!({ "val": 0x2000_8000, "size": 0x8000, "filename": dump_path }));
        fs::read(dump_path).unwrap().into_iter().skip_while(|byte| *byte == STACK_FILL_BYTE).count()
    }

    /// Sends a QMP command, skips any asynchronous events, and returns the `return` field of the reply.
    fn execute_command(&mut self, command: &str, arguments: Value) -> Value {
        let request = json!({ "execute": command, "arguments": arguments });
        writeln!(self.process.child.stdin.as_ref().unwrap(), "{request}").unwrap();
        let mut messages =
            (&mut self.qmp_reader).lines().filter_map(|line| serde_json::from_str::<Value>(&line.unwrap()).ok());
        let reply = messages.find(|message| message.get("return").or(message.get("error")).is_some()).unwrap();
        reply.get("return").unwrap_or_else(|| panic!("QMP command {command} failed: {reply}")).clone()
    }
}
