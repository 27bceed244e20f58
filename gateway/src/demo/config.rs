//! The config of the demo's gateway.

use super::building::ZONES;

/// Returns a config with a node for each demo zone, four file outputs, and the web server on `port` of 127.0.0.1.
pub fn format_config(port: u16) -> String {
    let mut text = format!("data_dir = 'data'\n[web]\nlisten = '127.0.0.1:{port}'\n");
    for zone in ZONES {
        let node_name = zone.format_node_name();
        text += &format!("[[node]]\nname = '{node_name}'\nzone = '{}'\nserial = '{node_name}'\n", zone.name);
        text += "sensors = ['temperature_c', 'pm2_5_ugm3', 'co_ppm', 'tvoc_ppb']\n";
        text += &format!("[[zone]]\nname = '{}'\nfloor = '{}'\n", zone.name, zone.floor);
    }
    for (output_name, trigger) in [("pre-alarm", "warning"), ("alarm", "critical"), ("healthy", "fault")] {
        text += &format!("[[output]]\nname = '{output_name}'\non = '{trigger}'\nfile = '{output_name}'\n");
    }
    text += "[[output]]\nname = 'sounder'\non = 'critical'\nfile = 'sounder'\npattern = 'temporal-3'\n";
    text
}
