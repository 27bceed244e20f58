//! The web API for editing the config, and for reading history and incidents.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::assertions::{assert_contains_all, assert_contains_none};
use crate::support::gateway::{Gateway, extract_body};
use crate::support::installation::{CLEAN_AIR, CONFIG, HIGH_TEMPERATURE, create_installation, read_outputs};

/// Has comments, CRLF line endings and single quotes, all of which an edit must preserve.
const COMMENTED_CONFIG: &str = "# Flat 3\r
data_dir = 'data'\r
web.listen = '127.0.0.1:0'\r
\r
[[node]] # by the door\r
name = 'ceiling'\r
zone = 'Kitchen'   # not the hall\r
serial = 'port'\r
\r
# Outputs\r
[[output]]\r
name = 'old'\r
on = 'warning'\r
file = 'old'\r
\r
[[output]]\r
name = 'panel'\r
on = 'critical'\r
zones = ['Kitchen']\r
file = 'panel'\r
";

fn get_json(gateway: &Gateway, path: &str) -> Value {
    serde_json::from_str(extract_body(&gateway.get_response(path))).unwrap()
}

#[test]
fn config_edit_preserves_formatting_and_an_invalid_edit_changes_nothing() {
    let (directory, mut node) = create_installation(COMMENTED_CONFIG);
    fs::set_permissions(directory.join("gateway.toml"), Permissions::from_mode(0o640)).unwrap();
    let token_header = directory.create_token_header("admin");
    let gateway = Gateway::start(&directory);
    let post_edit = |section: &str, name: Option<&str>, values: Value| {
        gateway.post_json("setup", &token_header, json!({ "section": section, "name": name, "values": values }))
    };
    let edit_without_values = json!({ "section": "output", "name": "old" });
    for (response, cause) in [
        (post_edit("node", None, json!({ "name": "two", "zone": "kitchen", "serial": "other" })), "spell both alike"),
        (post_edit("node", Some("ceiling"), json!({ "bawd": 9600 })), "did you mean `baud`"),
        (post_edit("node", Some("ceiling"), Value::Null), "no node is in a zone"),
        (post_edit("node", Some("floor"), json!({})), "no node named"),
        (post_edit("output", Some("old"), json!({ "file": "gateway.toml" })), "would write over"),
        (gateway.post_json("setup", &token_header, edit_without_values), "missing field `values`"),
    ] {
        assert_contains_all(&response, &[cause]);
        assert_eq!(directory.read_file("gateway.toml"), COMMENTED_CONFIG);
    }
    post_edit("node", Some("ceiling"), json!({ "name": "ceiling", "serial": "port", "baud": null }));
    assert_eq!(directory.read_file("gateway.toml"), COMMENTED_CONFIG);

    post_edit("zone", Some("Kitchen"), json!({ "name": "Galley" }));
    post_edit("output", Some("old"), Value::Null);
    let edited_config = directory.read_file("gateway.toml");
    assert_contains_all(
        &edited_config,
        &["[[node]] # by the door\r\n", "zone = \"Galley\"   # not the hall", "zones = [\"Galley\"]", "# Outputs"],
    );
    assert_contains_none(&edited_config, &["'old'"]);
    assert_eq!(directory.get_permission_bits("gateway.toml"), 0o640);
    assert_contains_all(
        &directory.expect_success("log --all -c gateway.toml"),
        &["Set-up: output old removed,token admin"],
    );
    node.send_until(HIGH_TEMPERATURE, || directory.read_file("panel") == "1");
    assert_contains_all(&post_edit("output", Some("panel"), Value::Null), &["during an alarm"]);
}

#[test]
fn history_keeps_a_peak_in_every_range_after_a_restart_and_a_labelled_incident_can_be_calibrated_on() {
    let (directory, mut node) = create_installation(CONFIG);
    let token_header = directory.create_token_header("operator");
    let gateway = Gateway::start(&directory);
    node.send_until(CLEAN_AIR, || gateway.get_first_zone()["state"] == "normal");
    node.send_until("temperature_c:21.5,co_ppm:140,pm2_5_ugm3:4", || read_outputs(&directory) == "101");
    gateway.stop();
    sleep(Duration::from_secs(2));
    let gateway = Gateway::start(&directory);
    let get_peak_co_ppm = |range: &str| {
        let history = get_json(&gateway, &format!("/api/v1/history?zone=Kitchen&range={range}"));
        history["channels"][0]["values"].as_array().unwrap().iter().filter_map(Value::as_f64).reduce(f64::max)
    };
    for range in ["ten_minutes", "hour", "day"] {
        assert_eq!(get_peak_co_ppm(range), Some(140.0), "{range}");
    }
    // Longer ranges must read only the hourly summaries.
    fs::remove_dir_all(directory.join("data/log/v1/minutes")).unwrap();
    for range in ["week", "month", "year"] {
        assert_eq!(get_peak_co_ppm(range), Some(140.0), "{range}");
    }

    directory.expect_failure("incident --export-marked marked -c gateway.toml", &["no incident"]);
    let incidents = get_json(&gateway, "/api/v1/incidents");
    gateway.post_json("mark", &token_header, json!({ "number": incidents[0]["number"], "mark": "cooking" }));
    directory.expect_success("incident --export-marked marked -c gateway.toml");
    assert_contains_all(&directory.expect_success("calibrate marked/Kitchen"), &["Warning"]);
}
