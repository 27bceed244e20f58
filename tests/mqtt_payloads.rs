//! Payloads of Wi-Fi sensors, through a Mosquitto broker.

use crate::support::assertions::assert_contains_none;
use crate::support::broker::Broker;
use crate::support::directory::TestDirectory;
use crate::support::gateway::Gateway;
use crate::support::installation::{build_config_with_nodes, create_installation};
use crate::support::polling::wait_until;

#[test]
#[ignore = "needs Mosquitto"]
fn unreadable_payload_gets_advice_for_mqtt_and_a_sensor_community_payload_is_read() {
    let broker = Broker::start(TestDirectory::new(), "");
    let config = build_config_with_nodes("{ name = 'air', zone = 'Kitchen', mqtt = 'airrohr/data', interval_s = 1 }");
    let (directory, _) = create_installation(&format!("name = 'g'\n{}{config}", broker.format_gateway_config("")));
    let gateway = Gateway::start(&directory);
    wait_until("the fault advises checking the topic and the map", || {
        broker.publish_message("airrohr/data", r#"{"dust":5}"#, &[]);
        gateway.get_zone_faults(0).contains("name its keys in `map`")
    });
    assert_contains_none(&gateway.get_zone_faults(0), &["baud", "cable"]);
    wait_until("the node has a PM2.5 reading", || {
        broker.publish_message("airrohr/data", r#"{"sensordatavalues":[{"value_type":"SDS_P2","value":"5.00"}]}"#, &[]);
        gateway.get_status()["zones"][0]["nodes"][0]["readings"]["pm2_5_ugm3"] == 5.0
    });
}
