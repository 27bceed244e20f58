//! The gateway with a Mosquitto broker. `.ci/run` installs Mosquitto and runs these tests.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::assertions::{assert_contains_all, assert_contains_none};
use crate::support::broker::Broker;
use crate::support::directory::TestDirectory;
use crate::support::gateway::Gateway;
use crate::support::installation::{
    CLEAN_AIR, CONFIG, HIGH_TEMPERATURE, build_config_with_nodes, create_installation, read_outputs,
};
use crate::support::network::allocate_port;
use crate::support::polling::wait_until;
use crate::support::process::run_checked;

// Topics of the gateway named `g`.
const ZONE_TOPIC: &str = "emberwatch/g/zone/kitchen";
const STATUS_TOPIC: &str = "emberwatch/g/status";
const COMMAND_TOPIC: &str = "emberwatch/g/command";
const DISCOVERY_TOPIC: &str = "homeassistant/device/emberwatch_g__kitchen/config";

/// Arguments for `mosquitto_pub`.
const RETAIN: &[&str] = &["-r"];

#[test]
#[ignore = "needs Mosquitto"]
fn alarm_and_discovery_are_republished_after_a_broker_restart() {
    let mut broker = Broker::start(TestDirectory::new(), "");
    let subscriber = broker.start_subscriber();
    let (directory, mut node) =
        create_installation(&format!("name = 'g'\n{}{CONFIG}", broker.format_gateway_config("")));
    let gateway = Gateway::start(&directory);
    node.send_until(CLEAN_AIR, || broker.get_last_payload(ZONE_TOPIC)["readings"]["ceiling"]["co_ppm"] == 0.2);
    assert_eq!(broker.get_last_payload(DISCOVERY_TOPIC)["components"]["fire"]["device_class"], "smoke");
    node.send_until("temperature_c:21.5,co_ppm:140,pm2_5_ugm3:4", || {
        broker.get_last_payload(ZONE_TOPIC)["state"] == "warning"
    });
    assert_eq!(broker.get_last_payload(ZONE_TOPIC)["fire"], false);

    drop(subscriber);
    broker.kill_process();
    node.send_until(HIGH_TEMPERATURE, || {
        read_outputs(&directory) == "110" && gateway.get_faults().contains("MQTT broker")
    });
    // The gateway is suspended so that it cannot reconnect before the subscriber does.
    gateway.send_signal(Signal::SIGSTOP);
    broker.spawn_process();
    let subscriber = broker.start_subscriber();
    gateway.send_signal(Signal::SIGCONT);
    node.send_until(HIGH_TEMPERATURE, || {
        broker.get_last_payload(ZONE_TOPIC)["fire"] == true
            && broker.get_last_payload(DISCOVERY_TOPIC).is_object()
            && read_outputs(&directory) == "111"
    });

    // A new subscriber receives only the retained messages.
    drop(subscriber);
    let _subscriber = broker.start_subscriber();
    assert_eq!(broker.get_last_payload(DISCOVERY_TOPIC), Value::Null);
    assert_eq!(broker.get_last_payload(STATUS_TOPIC), "online");
    broker.publish_message(COMMAND_TOPIC, r#"{"action":"silence"}"#, &[]);
    broker.publish_message("homeassistant/status", "online", &[]);
    wait_until("Home Assistant's birth message triggers discovery", || {
        broker.get_last_payload(DISCOVERY_TOPIC).is_object()
    });
    assert_eq!(gateway.get_status()["overrides"].to_string(), "[]", "MQTT commands must be disabled by default");
    drop(gateway);
    wait_until("the broker publishes the last will", || broker.get_last_payload(STATUS_TOPIC) == "offline");
}

#[test]
#[ignore = "needs Mosquitto"]
fn mqtt_nodes_are_read_and_retained_readings_and_commands_are_ignored() {
    let broker = Broker::start(TestDirectory::new(), "");
    let config = build_config_with_nodes(
        "{ name = 'esp', zone = 'Kitchen', mqtt = 'emberwatch/esp/+/state', interval_s = 1 },
         { name = 'tasmota', zone = 'Hall', mqtt = 'überall/hall/SENSOR' },
         { name = 'zigbee', zone = 'Loft', mqtt = 'zigbee2mqtt/loft' }",
    );
    let (directory, _) =
        create_installation(&format!("name = 'g'\n{}{config}", broker.format_gateway_config("commands = true")));
    let publish_hush = |zone: &str, extra_arguments| {
        broker.publish_message(COMMAND_TOPIC, &format!(r#"{{"action":"hush","zone":"{zone}"}}"#), extra_arguments)
    };
    broker.publish_message("zigbee2mqtt/loft", r#"{"temperature":19}"#, RETAIN);
    publish_hush("Kitchen", RETAIN);
    let gateway = Gateway::start(&directory);
    let get_readings =
        |zone_index: usize| gateway.get_status()["zones"][zone_index]["nodes"][0]["readings"].to_string();
    wait_until("the esp and tasmota nodes have readings", || {
        broker.publish_message("emberwatch/esp/temperature/state", "21.5", RETAIN);
        broker.publish_message("überall/hall/SENSOR", r#"{"Time":"2027-01-05T10:00:00","PMS5003":{"PM2.5":7}}"#, &[]);
        get_readings(0) == r#"{"temperature_c":21.5}"# && get_readings(1) == r#"{"pm2_5_ugm3":7.0}"#
    });
    assert_eq!(get_readings(2), "{}");
    // A zone without readings refuses a hush.
    wait_until("Hall and Loft are Normal", || {
        broker.publish_message("zigbee2mqtt/loft", r#"{"temperature":19}"#, &[]);
        broker.publish_message("überall/hall/SENSOR", r#"{"PMS5003":{"PM2.5":7}}"#, &[]);
        let status = gateway.get_status();
        status["zones"][1]["state"] == "normal" && status["zones"][2]["state"] == "normal"
    });
    wait_until("the non-retained command is applied", || {
        publish_hush("Hall", RETAIN);
        publish_hush("Loft", &[]);
        gateway.get_status()["overrides"][0]["by"] == "MQTT"
    });
    let status = gateway.get_status();
    let hushed_zones: Vec<_> = status["overrides"].as_array().unwrap().iter().map(|hush| &hush["zone"]).collect();
    assert_eq!(hushed_zones, ["Loft"]);
    wait_until("the esp node times out", || gateway.get_zone_faults(0).contains("esp is silent"));
    wait_until("the alarm output is energised", || {
        broker.publish_message("emberwatch/esp/temperature/state", "80", &[]);
        directory.read_file("panel") == "1"
    });
}

#[test]
#[ignore = "needs Mosquitto"]
fn payloads_of_the_discovered_switch_begin_and_end_cooking_mode() {
    let broker = Broker::start(TestDirectory::new(), "");
    let _subscriber = broker.start_subscriber();
    let (directory, mut node) =
        create_installation(&format!("name = 'g'\n{}{CONFIG}", broker.format_gateway_config("commands = true")));
    let _gateway = Gateway::start(&directory);
    let get_switch = || broker.get_last_payload(DISCOVERY_TOPIC)["components"]["cooking"].clone();
    node.send_until(CLEAN_AIR, || get_switch().is_object());
    for (payload_key, expected) in [("payload_on", true), ("payload_off", false)] {
        node.send_until(CLEAN_AIR, || {
            broker.publish_message(COMMAND_TOPIC, get_switch()[payload_key].as_str().unwrap(), &[]);
            broker.get_last_payload(ZONE_TOPIC)["cooking"] == expected
        });
    }
}

/// Starts a broker with an additional TLS listener on `tls_port`, for the user `gateway` with the password `hunter2`.
/// Its self-signed certificate is the file `cert`.
fn start_tls_broker(tls_port: u16) -> Broker {
    let directory = TestDirectory::new();
    let openssl_arguments = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=broker \
                             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false";
    run_checked(Command::new("openssl").args(openssl_arguments.split_whitespace()).current_dir(directory.path()));
    let passwd_arguments = ["-c", "-b", "users", "gateway", "hunter2"];
    run_checked(Command::new("mosquitto_passwd").args(passwd_arguments).current_dir(directory.path()));
    let listener = format!("listener {tls_port} 127.0.0.1\ncertfile cert\nkeyfile key\npassword_file users\n");
    Broker::start(directory, &listener)
}

#[test]
#[ignore = "needs Mosquitto"]
fn password_authenticates_over_tls_and_appears_in_no_output() {
    let tls_port = allocate_port();
    let broker = start_tls_broker(tls_port);
    let _subscriber = broker.start_subscriber();
    let ca_path = broker.directory.join("cert");
    let build_config = |password_line: &str| {
        format!(
            "name = 'g'\n{CONFIG}[mqtt]\nhost = '127.0.0.1'\nport = {tls_port}\nca_file = {ca_path:?}\n\
             username = 'gateway'\n{password_line}"
        )
    };
    let (directory, _node) = create_installation(&build_config("password = 'hunter1'"));
    let gateway = Gateway::start(&directory);
    wait_until("the broker rejects the wrong password", || gateway.get_faults().contains("NotAuthorized"));
    let mut all_output = gateway.get_status().to_string();
    for invalid_line in ["pasword = 'hunter2'", "password = hunter2", "password = 90210"] {
        directory.write_file("gateway.toml", build_config(invalid_line));
        all_output += &directory.run_command("reload -c gateway.toml").stderr;
    }
    directory.write_file("gateway.toml", build_config("password = 'hunter2'")).expect_success("reload -c gateway.toml");
    wait_until("the gateway is connected", || broker.get_last_payload(STATUS_TOPIC) == "online");
    all_output += &directory.read_file("stderr");
    all_output += &directory.expect_success("log --all -c gateway.toml");
    assert_contains_all(&all_output, &["did you mean `password`"]);
    assert_contains_none(&all_output, &["hunter", "90210"]);
}

/// Starts the gateway `g`, whose zones Kitchen and Hall each have a node on `sensors/kitchen` and `sensors/hall`.
fn start_gateway_with_mqtt_nodes(broker: &Broker, extra_keys: &str) -> (TestDirectory, Gateway) {
    let config = build_config_with_nodes(
        "{ name = 'stove', zone = 'Kitchen', mqtt = 'sensors/kitchen', interval_s = 1 },
         { name = 'door', zone = 'Hall', mqtt = 'sensors/hall', interval_s = 1 }",
    );
    let (directory, _) =
        create_installation(&format!("name = 'g'\n{}{config}", broker.format_gateway_config(extra_keys)));
    let gateway = Gateway::start(&directory);
    (directory, gateway)
}

/// Publishes `line` for the node in Kitchen before each poll of `condition`.
#[track_caller]
fn publish_until(broker: &Broker, line: &str, description: &str, mut condition: impl FnMut() -> bool) {
    wait_until(description, || {
        broker.publish_message("sensors/kitchen", line, &["-q", "0"]);
        sleep(Duration::from_millis(200));
        condition()
    });
}

#[track_caller]
fn expect_fire_detection(broker: &Broker, directory: &TestDirectory) {
    publish_until(broker, HIGH_TEMPERATURE, "the alarm output is energised", || directory.read_file("panel") == "1");
}

/// Asserts that the gateway shows a fault with `expected_cause`, detects a fire, and never reconnects for readings.
#[track_caller]
fn expect_fault_and_readings(broker_directory: TestDirectory, broker_config: &str, expected_cause: &str) {
    let broker = Broker::start(broker_directory, &format!("log_dest file log\n{broker_config}\n"));
    let (directory, gateway) = start_gateway_with_mqtt_nodes(&broker, "");
    publish_until(&broker, CLEAN_AIR, "the refusal is a fault", || gateway.get_faults().contains(expected_cause));
    assert_eq!(gateway.get_status()["fault_details"][0]["code"], "publish_refused");
    expect_fire_detection(&broker, &directory);
    assert_eq!(broker.directory.read_file("log").matches(" as emberwatch-g-RX ").count(), 1);
}

#[test]
#[ignore = "needs Mosquitto"]
fn acl_that_denies_all_publishing_is_a_fault_and_readings_continue() {
    let broker_directory = TestDirectory::new();
    broker_directory.write_file("acl", "topic readwrite sensors/#\n");
    expect_fault_and_readings(broker_directory, "acl_file acl", "emberwatch/g/status: it answers NotAuthorized");
}

#[test]
#[ignore = "needs Mosquitto"]
fn packet_size_limit_is_a_fault_and_readings_continue() {
    expect_fault_and_readings(TestDirectory::new(), "max_packet_size 1024", "maximum packet size of 1024 bytes");
}

#[test]
#[ignore = "needs Mosquitto"]
fn qos_limit_is_a_fault_and_readings_continue() {
    expect_fault_and_readings(TestDirectory::new(), "max_qos 0", "maximum QoS is 0");
}

#[test]
#[ignore = "needs Mosquitto"]
fn unavailable_retain_is_a_fault_and_readings_continue() {
    expect_fault_and_readings(TestDirectory::new(), "retain_available false", "does not retain messages");
}

#[test]
#[ignore = "needs Mosquitto"]
fn denied_discovery_is_a_fault_until_the_acl_allows_it_and_other_topics_are_published() {
    let broker_directory = TestDirectory::new();
    broker_directory.write_file("acl", "topic deny homeassistant/#\ntopic readwrite #\n");
    let broker = Broker::start(broker_directory, "acl_file acl\n");
    let _subscriber = broker.start_subscriber();
    let (directory, gateway) = start_gateway_with_mqtt_nodes(&broker, "");
    wait_until("the refusal is a fault", || gateway.get_faults().contains("publishes on homeassistant/device/"));
    expect_fire_detection(&broker, &directory);
    wait_until("the alarm is published", || broker.get_last_payload(ZONE_TOPIC)["hazard"] == "fire");

    broker.directory.write_file("acl", "topic readwrite #\n");
    broker.reload_config();
    wait_until("discovery is published again", || broker.get_last_payload(DISCOVERY_TOPIC).is_object());
    wait_until("the fault clears", || gateway.get_faults() == "[]");
}

#[test]
#[ignore = "needs Mosquitto"]
fn readings_continue_while_the_publishing_connection_is_dropped_repeatedly() {
    let broker = Broker::start(TestDirectory::new(), "log_dest file log\n");
    let (directory, _gateway) = start_gateway_with_mqtt_nodes(&broker, "");
    let count_log_lines = |text| broker.directory.read_file("log").matches(text).count();
    wait_until("the fire is detected and the publishing connection has been dropped three times", || {
        // A client with the same id displaces the gateway's. Its exit status is ignored, since it may be displaced too.
        broker
            .build_client_command("mosquitto_pub")
            .args(["-i", "emberwatch-g", "-t", "probe", "-n"])
            .output()
            .unwrap();
        broker.publish_message("sensors/kitchen", HIGH_TEMPERATURE, &[]);
        directory.read_file("panel") == "1" && count_log_lines("emberwatch-g already connected") >= 3
    });
    assert_eq!(count_log_lines(" as emberwatch-g-RX "), 1);
}

/// Mosquitto checks a last will against its ACL only when it publishes it, so this test has a mock broker.
#[test]
fn refused_last_will_is_a_fault_and_the_gateway_connects_without_it() {
    const CONNECT_FLAGS_OFFSET: usize = 9;
    const WILL_FLAG: u8 = 0x04;
    const NOT_AUTHORIZED: u8 = 0x87;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut buffer = [0; 4096];
            stream.read_exact(&mut buffer[..=CONNECT_FLAGS_OFFSET]).unwrap();
            let reason_code = if buffer[CONNECT_FLAGS_OFFSET] & WILL_FLAG == 0 { 0 } else { NOT_AUTHORIZED };
            stream.write_all(&[0x20, 3, 0, reason_code, 0]).unwrap();
            while stream.read(&mut buffer).is_ok_and(|length| length > 0) {}
        }
    });
    let mqtt = format!("mqtt = {{ host = '127.0.0.1', port = {port}, discovery = false }}");
    let (directory, _node) = create_installation(&format!("name = 'g'\n{mqtt}\n{CONFIG}"));
    let gateway = Gateway::start(&directory);
    wait_until("the refusal is a fault", || gateway.get_faults().contains("does not accept the last will"));
}

/// Mosquitto's `acl_file` accepts every subscription, so refusing one takes its dynamic security plugin.
#[test]
#[ignore = "needs Mosquitto"]
fn refused_subscription_is_a_fault_of_its_own_node_only() {
    let deny_subscription = |topic| json!({ "acltype": "subscribeLiteral", "topic": topic, "allow": false });
    let security_config = json!({
        "defaultACLAccess": { "publishClientSend": true, "publishClientReceive": true, "subscribe": true },
        "roles": [{ "rolename": "r", "acls": [deny_subscription("sensors/hall"), deny_subscription(COMMAND_TOPIC)] }],
        "groups": [{ "groupname": "anonymous", "roles": [{ "rolename": "r" }] }],
        "anonymousGroup": "anonymous",
    });
    let broker_directory = TestDirectory::new();
    broker_directory.write_file("security.json", security_config.to_string());
    let plugin_config = "plugin mosquitto_dynamic_security.so\nplugin_opt_config_file security.json\n";
    let broker = Broker::start(broker_directory, plugin_config);
    let (directory, gateway) = start_gateway_with_mqtt_nodes(&broker, "commands = true");
    publish_until(&broker, CLEAN_AIR, "both refusals are faults", || {
        gateway.get_zone_faults(1).contains("refuses the subscription to sensors/hall")
            && gateway.get_faults().contains("refuses the subscription to emberwatch/g/command")
    });
    publish_until(&broker, CLEAN_AIR, "Kitchen has no fault", || gateway.get_zone_faults(0) == "[]");
    expect_fire_detection(&broker, &directory);
}

#[test]
#[ignore = "needs Mosquitto"]
fn broker_that_allows_one_connection_per_user_delivers_readings_and_states() {
    let port = allocate_port();
    let listener = format!("listener {port} 127.0.0.1\nallow_anonymous true\nuse_username_as_clientid true\n");
    let broker = Broker::start(TestDirectory::new(), &listener);
    let _subscriber = broker.start_subscriber();
    let config = build_config_with_nodes("{ name = 'stove', zone = 'Kitchen', mqtt = 'sensors/kitchen' }");
    let mqtt = format!("mqtt = {{ host = '127.0.0.1', port = {port}, username = 'gateway' }}");
    let (directory, _) = create_installation(&format!("name = 'g'\n{mqtt}\n{config}"));
    let _gateway = Gateway::start(&directory);
    wait_until("the connections are merged", || directory.read_file("stderr").contains("only one connection"));
    expect_fire_detection(&broker, &directory);
    wait_until("the alarm is published", || broker.get_last_payload(ZONE_TOPIC)["fire"] == true);
}

#[test]
#[ignore = "needs Mosquitto"]
fn home_assistant_device_and_entities_keep_their_ids_across_a_rename_and_a_restart() {
    let broker = Broker::start(TestDirectory::new(), "");
    let subscriber = broker.start_subscriber();
    let config = format!("name = 'g'\n{}{CONFIG}", broker.format_gateway_config(""));
    let (directory, mut node) = create_installation(&config);
    let gateway = Gateway::start(&directory);
    let get_device = || broker.get_last_payload(DISCOVERY_TOPIC);
    let get_co_entity = || get_device()["components"]["ceiling_co_ppm"].clone();
    node.send_until(CLEAN_AIR, || get_co_entity().is_object());

    let renamed_config = config.replace("Kitchen", "Galley").replace("ceiling", "hood");
    directory.write_file("gateway.toml", &renamed_config).expect_success("reload -c gateway.toml");
    node.send_until(CLEAN_AIR, || get_device()["device"]["name"] == "Galley");
    assert_eq!(get_device()["device"]["identifiers"][0], "emberwatch_g__kitchen");
    assert_eq!(get_co_entity()["unique_id"], "emberwatch_g__kitchen_ceiling_co_ppm");
    assert_contains_all(get_co_entity()["value_template"].as_str().unwrap(), &["\"hood\""]);
    let state_topic = get_device()["state_topic"].as_str().unwrap().to_owned();
    node.send_until(CLEAN_AIR, || broker.get_last_payload(&state_topic)["readings"]["hood"]["co_ppm"] == 0.2);

    gateway.stop();
    drop(subscriber);
    let _subscriber = broker.start_subscriber();
    // The new zone's name has the slug of the renamed zone's id.
    let new_node = "node = [{ name = 'new', zone = 'kitchen', serial = 'none' }, ";
    directory.write_file("gateway.toml", renamed_config.replace("node = [", new_node));
    let _gateway = Gateway::start(&directory);
    node.send_until(CLEAN_AIR, || get_co_entity().is_object());
    assert_eq!(get_device()["device"]["name"], "Galley");
    let new_device = broker.get_last_payload("homeassistant/device/emberwatch_g__kitchen_2/config");
    assert_eq!(new_device["device"]["name"], "kitchen");
}

/// Returns the config of the gateway `f{floor}`, with 20 zones of one MQTT node each. Floor 0 serves the site view.
fn build_floor_config(broker: &Broker, floor: usize) -> String {
    let format_node = |room| {
        format!("{{ name = 'n{room}', zone = 'Room {room}', mqtt = 'air/{floor}/{room}/#', interval_s = 900 }},")
    };
    let nodes: String = (0..20).map(format_node).collect();
    let mqtt = broker.format_gateway_config(&format!("site_view = {}", floor == 0));
    let web = "web = { listen = '127.0.0.1:0', public_view = true }";
    format!("name = 'f{floor}'\ndata_dir = 'data'\n{web}\n{mqtt}node = [{nodes}]")
}

#[test]
#[ignore = "needs Mosquitto"]
fn site_view_aggregates_fifty_gateways_of_twenty_zones() {
    let broker = Broker::start(TestDirectory::new(), "");
    let directories: Vec<TestDirectory> = (0..50).map(|_| TestDirectory::new()).collect();
    let mut gateways = Vec::new();
    for (floor, directory) in directories.iter().enumerate() {
        directory.write_file("gateway.toml", build_floor_config(&broker, floor));
        gateways.push(Gateway::start(directory));
    }
    let site_gateway = gateways.remove(0);
    let get_site_view = || site_gateway.get_response("/api/v1/site");
    wait_until("the site view has all 1000 zones", || get_site_view().matches("\"live_state\"").count() == 1000);
    for floor in [7, 23, 49] {
        // The third reading trips the fixed temperature limit.
        let publish_high_temperature = || broker.publish_message(&format!("air/{floor}/3"), "temperature_c:80", &[]);
        for _ in 0..2 {
            publish_high_temperature();
            // Readings that arrive closer together than 0.4 s count as one sample.
            sleep(Duration::from_secs(1));
        }
        let expected = format!(r#""name":"Room 3 (f{floor})","floor":"f{floor}","state":"critical""#);
        let published_at = Instant::now();
        publish_high_temperature();
        wait_until("the site view shows the alarm", || get_site_view().contains(&expected));
        println!("An alarm reached the site view within {:?}", published_at.elapsed());
    }
    let last_gateway = gateways.pop();
    drop(last_gateway);
    wait_until("the site view reports the killed gateway", || get_site_view().contains("Gateway f49 is silent"));
    assert_contains_all(
        &site_gateway.get_response("/site"),
        &["Fire: Room 3 (f23), Room 3 (f49), Room 3 (f7)", "f49 is silent"],
    );
    assert_eq!(site_gateway.get_faults(), "[]");
}
