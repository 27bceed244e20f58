//! The `check` command, and the messages for config errors.

use crate::support::assertions::assert_contains_all;
use crate::support::directory::TestDirectory;

const CONFIG: &str = r#"data_dir = "data"

[web]
listen = "127.0.0.1:0"

[[node]]
name = "kitchen-ceiling"
zone = "Kitchen"
serial = "port"

[[output]]
name = "panel"
on = "critical"
gpio = 17
"#;

#[test]
fn config_error_names_the_file_line_key_and_fix() {
    let second_node = "gpio = 17\n[[node]]\nname = 'b'\nzone = 'kitchen'\nserial = 'other'";
    let cases = [
        ("serial =", "seriel =", ["line 9", "did you mean `serial`"]),
        ("gpio =", "pin =", ["line 14", "did you mean `gpio`"]),
        ("\"critical\"", "\"Critcal\"", ["line 13", "did you mean `critical`"]),
        ("zone = \"Kitchen\"\n", "", ["line 6", "`zone` is missing"]),
        ("17", "\"17\"", ["gpio = \"17\"", "without quotes"]),
        ("\"127.0.0.1:0\"", "8080", ["line 4", "an address and a port"]),
        ("\"Kitchen\"", "“Kitchen”", ["line 8", "straight quotes"]),
        ("[[node]]", "[node]", ["line 6", "double brackets"]),
        ("gpio = 17", "gpio = 17\nzones = ['Kitchn']", ["line 15", "did you mean \"Kitchen\""]),
        ("\"critical\"", "'fault'\npattern = 'temporal-3'", ["line 12", "cannot be a sounder"]),
        ("gpio = 17", "gpio = 17\npattern = 'temporal3'", ["line 15", "did you mean `temporal-3`"]),
        ("gpio = 17", "gpio = 17\n[[input]]\nname = 'b'\nrole = 'reset'\ngpio = 17", ["line 18", "has this `gpio`"]),
        ("gpio = 17", "gpio = 17\n[[zone]]\nname = 'Kitchen'\nconfirm = true", ["line 16", "a second [[node]]"]),
        ("serial =", "service_date = '1.5.2032'\nserial =", ["line 9", "2032-05-01"]),
        ("gpio = 17", "", ["line 12", "drives nothing"]),
        ("gpio = 17", "gpio = 17\ndata_dir = 'x'", ["line 15", "above the first"]),
        ("gpio = 17", second_node, ["line 17", "spelt \"Kitchen\" above"]),
        ("gpio = 17", "gpio = 17\n[[zone]]\nname = 'Kichen'", ["line 16", "did you mean \"Kitchen\""]),
        ("serial =", "sensors = ['co_pmm']\nserial =", ["line 9", "did you mean \"co_ppm\""]),
    ];
    let directory = TestDirectory::new();
    for (original, replacement, expected) in cases {
        directory.write_file("site.toml", CONFIG.replace(original, replacement));
        directory.expect_failure("check --config site.toml", &[&["site.toml, line"], &expected[..]].concat());
    }
    directory.expect_failure("run --config site.toml", &["line 9"]);
}

#[test]
fn byte_order_mark_and_crlf_do_not_change_the_config() {
    let directory = TestDirectory::new();
    let expected = directory.write_file("site.toml", CONFIG).expect_success("check -c site.toml");
    directory.write_file("site.toml", format!("\u{feff}{}", CONFIG.replace('\n', "\r\n")));
    assert_eq!(directory.expect_success("check -c site.toml"), expected);
    assert_contains_all(&expected, &["site.toml is valid", "Zone Kitchen", "sensors are not known yet"]);
}

#[test]
fn check_lists_hazards_that_temperature_and_gas_sensors_cannot_detect() {
    let directory = TestDirectory::new();
    directory.write_file(
        "site.toml",
        CONFIG.replace("serial =", "sensors = ['temperature_c', 'gas_resistance_ohm']\nserial ="),
    );
    let expected = ["Can detect flaming fires", "Cannot detect carbon monoxide", "smouldering fire at all"];
    assert_contains_all(&directory.expect_success("check -c site.toml"), &expected);
}

#[test]
fn check_rejects_an_invalid_model_file() {
    let directory = TestDirectory::new();
    directory.write_file("site.toml", format!("model = 'm.onnx'\n{CONFIG}")).write_file("m.onnx", "not a model");
    directory.expect_failure("check -c site.toml", &["m.onnx is refused", "not an ONNX file"]);
}

#[test]
fn documented_example_config_is_valid() {
    let example = include_str!("../docs/configuration.md").split("```").nth(1).unwrap().strip_prefix("toml").unwrap();
    assert_contains_all(
        &TestDirectory::new().write_file("site.toml", example).expect_success("check -c site.toml"),
        &["is valid"],
    );
}

#[test]
fn packaged_config_is_valid_with_its_examples_uncommented() {
    let packaged_config = include_str!("../gateway/package/emberwatch.toml");
    let is_example = |line: &str| line.starts_with("# [[") || line.contains(" = ");
    let lines: Vec<&str> = packaged_config
        .lines()
        .map(|line| if is_example(line) { line.trim_start_matches("# ") } else { line })
        .collect();
    let directory = TestDirectory::new();
    directory.write_file("site.toml", lines.join("\n"));
    assert_contains_all(&directory.expect_success("check -c site.toml"), &["is valid", "Zone Kitchen"]);
}

#[test]
fn error_never_prints_a_value_that_may_be_a_secret() {
    let directory = TestDirectory::new();
    for entry in [
        "[mqtt]\nhost = 'broker'\napi_key = 'S3CRET'",
        "[mqtt]\nhost = 'broker'\nbearer = S3CRET",
        "[mqtt]\nhost = 'user:S3CRET@broker'",
        "[mqtt]\nhost = 'broker'\nS3CRET",
        "[mqtt]\nhost = 'broker'\nkey: 'S3CRET=='",
        "[notify]\ncontact = [{ name = 'a', auth = 'S3CRET' }]",
        "[[zone]]\nname = 5 # S3CRET",
    ] {
        let output = directory.write_file("site.toml", format!("{CONFIG}{entry}")).run_command("check -c site.toml");
        assert!(output.stderr.contains("site.toml, line"), "{entry}: {}", output.stderr);
        assert!(!output.stderr.contains("S3CRET"), "{entry}: {}", output.stderr);
    }
}
