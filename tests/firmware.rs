//! The node firmware in QEMU and the example sketch in simavr. `.ci/run` installs both emulators and runs these tests.

use std::fs::{self, File};
use std::io::Write;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use emberwatch_node::LedColor;

use crate::support::assertions::assert_contains_all;
use crate::support::directory::{REPOSITORY_ROOT, TestDirectory};
use crate::support::gateway::Gateway;
use crate::support::installation::{CONFIG, create_installation, read_outputs};
use crate::support::polling::wait_until;
use crate::support::process::run_checked;
use crate::support::qemu::{Qemu, build_firmware, build_qemu_command};

const SILENCED_ALARM_PINS: u32 = LedColor::Red as u32 | Qemu::RELAY_PIN;
const SOUNDING_ALARM_PINS: u32 = SILENCED_ALARM_PINS | Qemu::BUZZER_PIN;

/// Checks that heat trips the gateway, and that the node's outputs follow the gateway's alarm and silence.
/// `node_settings` goes into both the firmware's settings and the gateway's entry for the node.
fn assert_alarm_round_trip(node_settings: &str) {
    let directory = TestDirectory::new();
    let config = CONFIG.replace("serial = \"port\"", &format!("serial = \"port\", {node_settings}"));
    directory.write_file("gateway.toml", config);
    let mut qemu = Qemu::start(&directory, node_settings);
    let gateway = Gateway::start(&directory);
    wait_until("the zone is Normal and the LED is green", || {
        gateway.get_first_zone()["state"] == "normal" && qemu.read_pins() == LedColor::Green as u32
    });
    let node = gateway.get_first_zone()["nodes"][0].clone();
    assert_eq!(node["readings"]["temperature_c"], 21.0);
    assert_eq!(node["board"]["id"], "00000386");
    assert_eq!(read_outputs(&directory), "001", "{}", directory.read_file("stderr"));

    qemu.set_temperature_c(70);
    wait_until("the gateway's alarm outputs are energised", || read_outputs(&directory) == "111");
    wait_until("the node's buzzer sounds", || qemu.read_pins() == SOUNDING_ALARM_PINS);
    assert_eq!(gateway.get_first_zone()["nodes"][0]["board"]["state"], "critical");
    directory.expect_success("silence -c gateway.toml");
    wait_until("the buzzer stays off for longer than a pause in its pattern", || {
        (0..25).all(|_| {
            sleep(Duration::from_millis(100));
            qemu.read_pins() == SILENCED_ALARM_PINS
        })
    });
    drop(gateway);
    wait_until("the buzzer resumes without the gateway", || qemu.read_pins() & Qemu::BUZZER_PIN != 0);
}

#[test]
#[ignore = "needs QEMU"]
fn firmware_exchanges_alarms_with_the_gateway_on_a_dedicated_port() {
    assert_alarm_round_trip("");
}

#[test]
#[ignore = "needs QEMU"]
fn firmware_exchanges_alarms_with_the_gateway_on_a_bus() {
    assert_alarm_round_trip("address = 7");
}

#[test]
#[ignore = "needs QEMU"]
fn firmware_alarms_without_a_gateway() {
    let directory = TestDirectory::new();
    let mut qemu = Qemu::start(&directory, "");
    wait_until("the LED is blue", || qemu.read_pins() == LedColor::Blue as u32);
    qemu.set_temperature_c(70);
    wait_until("the buzzer sounds", || qemu.read_pins() == SOUNDING_ALARM_PINS);
}

struct MemoryUsage {
    flash_bytes: usize,
    static_ram_bytes: usize,
}

fn measure_memory_usage(elf_path: &Path) -> MemoryUsage {
    let table = run_checked(Command::new("size").arg(elf_path));
    let sizes: Vec<usize> = table.split_whitespace().filter_map(|field| field.parse().ok()).collect();
    let [text, data, bss, ..] = sizes[..] else { panic!("unexpected output of `size`: {table}") };
    MemoryUsage { flash_bytes: text + data, static_ram_bytes: data + bss }
}

/// Returns the lowest physical address of a `LOAD` segment, as `readelf` formats it.
fn find_lowest_load_address(elf_path: &Path) -> String {
    let segments = run_checked(Command::new("readelf").arg("--segments").arg(elf_path));
    let load_segments = segments.lines().filter(|line| line.trim_start().starts_with("LOAD"));
    load_segments.filter_map(|line| line.split_whitespace().nth(3)).min().unwrap().to_owned()
}

/// Builds the `count` image with `settings`, runs it, and returns its report.
fn run_count_image(directory: &TestDirectory, settings: &str) -> String {
    let mut command = build_qemu_command();
    command.args(["-serial", "stdio", "-no-reboot", "-icount", "shift=0", "-kernel"]);
    run_checked(command.arg(build_firmware(directory, "qemu", "count", settings)))
}

#[test]
#[ignore = "needs QEMU"]
fn firmware_fits_its_memory_and_instruction_budgets_and_loads_above_the_bootloader() {
    let (directory, _) = create_installation(CONFIG);
    fs::remove_file(directory.join("port")).unwrap();
    let mut qemu = Qemu::start(&directory, "");
    let gateway = Gateway::start(&directory);
    wait_until("the zone is Normal", || gateway.get_first_zone()["state"] == "normal");
    qemu.set_temperature_c(70);
    wait_until("the alarm outputs are energised", || read_outputs(&directory) == "111");
    let stack_bytes = qemu.measure_peak_stack_bytes(&directory);
    assert!(stack_bytes > 0);

    let settings = "analog = [{ input = 0, label = 'co_ppm', zero_v = 0.4, per_volt = 250 }]";
    // The Nano has no specified budget. Its limits are higher because it also links a USB stack.
    for (board, max_flash_bytes, max_ram_bytes) in [("nicla", 64_000, 16_000), ("nano33ble", 96_000, 24_000)] {
        let elf_path = build_firmware(&directory, board, board, settings);
        let MemoryUsage { flash_bytes, static_ram_bytes } = measure_memory_usage(&elf_path);
        println!(
            "{board}: {flash_bytes} bytes of flash, {static_ram_bytes} of static RAM; {stack_bytes} of stack in QEMU"
        );
        assert!(flash_bytes < max_flash_bytes);
        assert!(static_ram_bytes + stack_bytes < max_ram_bytes);
        assert_eq!(find_lowest_load_address(&elf_path), "0x00010000");
    }

    let report = run_count_image(&directory, "");
    println!("{report}");
    let instruction_count: u32 = report.split(' ').next().unwrap().parse().unwrap();
    assert!((1000..20_000).contains(&instruction_count));
    assert_contains_all(&report, &["alarm: true", "compiled formula matches: true"]);
}

#[test]
#[ignore = "needs QEMU"]
fn compiled_formula_with_every_operator_equals_the_interpreter() {
    let directory = TestDirectory::new();
    directory.write_file(
        "custom.formula",
        "z(co_rise_ppm, -0.5, 2.0) - 9.0 + min(sin(heat_rise_10s_c), cos(heat_rise_20s_c)) / max(2.0, tvoc_rise_ppb)
         + 0.001 * (tan(heat_rise_1min_c) + inv(smoke_rise_pct_ft) + neg(sqrt(abs(eco2_rise_ppm - 3.0))))
         + 0.1 * (log(co_sustained_ppm) - log2(heat_rise_5min_c) + log10(ionization_rise_pct))",
    );
    let report = run_count_image(&directory, "formula = 'custom.formula'");
    assert_contains_all(&report, &["compiled formula matches: true"]);
}

#[test]
#[ignore = "needs simavr and Arduino's AVR core"]
fn gateway_parses_the_output_of_the_example_sketch() {
    let (directory, node) = create_installation(&CONFIG.replace("serial = ", "id = 'sketch-1', serial = "));
    run_checked(Command::new(format!("{REPOSITORY_ROOT}/sensor-node/sketch/build")).arg(directory.path()));
    let gateway = Gateway::start(&directory);
    let mut command = Command::new(directory.join("simulate"));
    command.arg(directory.join("uno.elf")).stdin(Stdio::piped()).stdout(OwnedFd::from(node.pty));
    let mut simulator = command.stderr(File::create(directory.join("led")).unwrap()).spawn().unwrap();
    // Each line sets one analog input: its index, then its level in millivolts.
    let mut analog_inputs = simulator.stdin.take().unwrap();
    writeln!(analog_inputs, "0 715\n1 500").unwrap();
    wait_until("the gateway reports the temperature", || {
        gateway.get_first_zone()["nodes"][0]["readings"]["temperature_c"] == 21.3 && read_outputs(&directory) == "001"
    });
    writeln!(analog_inputs, "0 1300").unwrap();
    wait_until("the gateway and the sketch both alarm", || {
        read_outputs(&directory) == "111" && directory.read_file("led").ends_with("led on\n")
    });
    drop(analog_inputs);
    simulator.wait().unwrap();
}
