//! The default test installation: one serial node in the zone Kitchen, and three file outputs.

use super::directory::TestDirectory;
use super::serial::SerialNode;

pub const CONFIG: &str = r#"data_dir = "data"
web.listen = "127.0.0.1:0"
web.public_view = true
node = [{ name = "ceiling", zone = "Kitchen", serial = "port" }]
output = [
    { name = "early", on = "warning", file = "early" },
    { name = "panel", on = "critical", file = "panel" },
    { name = "healthy", on = "fault", file = "healthy" },
]
"#;
/// A node's text line that is classified as Normal.
pub const CLEAN_AIR: &str = "temperature_c:21.5,co_ppm:0.2,pm2_5_ugm3:4";
/// A node's text line that exceeds the fixed temperature limit.
pub const HIGH_TEMPERATURE: &str = "temperature_c:80,co_ppm:0.2,pm2_5_ugm3:4";

/// Returns a directory with `config` in `gateway.toml`, and the node that is connected to its `port`.
pub fn create_installation(config: &str) -> (TestDirectory, SerialNode) {
    let directory = TestDirectory::new();
    directory.write_file("gateway.toml", config);
    let node = SerialNode::connect(&directory, "port");
    (directory, node)
}

/// Returns `CONFIG` with the inline table `output` added to its outputs.
pub fn build_config_with_output(output: &str) -> String {
    CONFIG.replace("output = [", &format!("output = [\n{output},"))
}

/// Returns `CONFIG` with its node replaced by `nodes`, a comma-separated list of inline tables.
pub fn build_config_with_nodes(nodes: &str) -> String {
    CONFIG.replace(r#"{ name = "ceiling", zone = "Kitchen", serial = "port" }"#, nodes)
}

/// Returns the levels of the Warning, Critical and fault outputs, one digit each. The fault output is 1 while there is
/// no fault, so "001" is Normal, "111" is Critical, and "110" is Critical with a fault.
pub fn read_outputs(directory: &TestDirectory) -> String {
    ["early", "panel", "healthy"].map(|name| directory.read_file(name)).concat()
}
