//! The Prometheus endpoint, validated with `promtool`.

use std::fs::File;
use std::process::Command;

use crate::support::assertions::assert_contains_all;
use crate::support::gateway::{Gateway, extract_body};
use crate::support::installation::{CONFIG, HIGH_TEMPERATURE, create_installation};
use crate::support::process::run_checked;

#[test]
#[ignore = "needs promtool"]
fn metrics_require_a_token_escape_labels_and_pass_promtool() {
    let (directory, mut node) = create_installation(&CONFIG.replace("\"Kitchen\"", r#"'A "b" \ c'"#));
    let token_header = directory.create_token_header("viewer");
    let gateway = Gateway::start(&directory);
    assert_contains_all(&gateway.get_response("/metrics"), &["401"]);
    let get_metrics = || extract_body(&gateway.send_request("GET /metrics", &token_header, "")).to_owned();
    node.send_until(HIGH_TEMPERATURE, || {
        get_metrics().contains(r#"emberwatch_zone_state{zone="A \"b\" \\ c",state="critical"} 1"#)
    });
    directory.write_file("metrics", get_metrics());
    let metrics_file = File::open(directory.join("metrics")).unwrap();
    run_checked(Command::new("promtool").args(["check", "metrics"]).stdin(metrics_file));
}
