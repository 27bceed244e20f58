//! The messages of the recommended ESPHome node.

use emberwatch_formats::{LineReader, NodeMap};

use crate::support::format_lines;

const NODE_YAML: &str = include_str!("../../../../sensor-node/esphome/node.yaml");

#[test]
fn every_sensor_of_the_recommended_node_is_read_without_a_map() {
    let (_, sensors) = NODE_YAML.split_once("\nsensor:").unwrap();
    let names: Vec<&str> = sensors.lines().filter_map(|line| line.trim().strip_prefix("name: ")).collect();
    assert_eq!(names, ["pm2_5_ugm3", "temperature_c", "humidity_pct", "co_ppm"]);
    for name in names {
        let mut reader = LineReader::new(NodeMap::default());
        // A first value of 80 would be rejected if the name did not give the unit.
        let lines = ["80.0", "nan"].map(|payload| reader.parse_message(&format!("hall/sensor/{name}/state"), payload));
        assert_eq!(format_lines(&lines), format!("{name}=80 {name}=error"));
    }
}
