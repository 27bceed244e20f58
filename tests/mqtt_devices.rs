//! Simulated smoke alarms, plugs and buttons on a Mosquitto broker.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread::spawn;

use nix::sys::signal::Signal;

use crate::support::assertions::assert_contains_all;
use crate::support::broker::Broker;
use crate::support::directory::TestDirectory;
use crate::support::gateway::Gateway;
use crate::support::polling::wait_until;

const RETAIN: &[&str] = &["-r"];
const DEVICES: &str = "
[[node]]
name = 'alarm'
zone = 'Hall'
mqtt = 'zigbee2mqtt/hall'
availability = ['zigbee2mqtt/hall/availability', 'zigbee2mqtt/bridge/state']
[[output]]
name = 'relay'
on = 'smoke-alarm'
file = 'relay'
[[output]]
name = 'plug'
on = 'smoke-alarm'
mqtt = 'cmnd/plug/POWER'
state_topic = 'stat/plug/POWER'
availability = 'tele/plug/LWT'
[[input]]
name = 'door'
role = 'call-point'
zone = 'Hall'
mqtt = 'zigbee2mqtt/door'
";

fn create_directory(port: u16, devices: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    let header = "name = 'g'\ndata_dir = 'data'\nweb = { listen = '127.0.0.1:0', public_view = true }";
    directory.write_file("gateway.toml", format!("{header}\nmqtt = {{ host = '127.0.0.1', port = {port} }}{devices}"));
    directory
}

fn publish_retained_states(broker: &Broker) {
    broker.publish_message("zigbee2mqtt/door", r#"{"action":"emergency"}"#, RETAIN);
    broker.publish_message("zigbee2mqtt/hall/availability", r#"{"state":"online"}"#, RETAIN);
    broker.publish_message("zigbee2mqtt/bridge/state", "online", RETAIN);
    broker.publish_message("tele/plug/LWT", "Online", RETAIN);
    broker.publish_message("stat/plug/POWER", "OFF", RETAIN);
}

/// Repeats `payload` until `condition` holds, since the gateway may not have subscribed yet.
fn publish_until(broker: &Broker, topic: &str, payload: &str, condition: impl Fn() -> bool) {
    wait_until(&format!("{payload} on {topic} takes effect"), || {
        broker.publish_message(topic, payload, &[]);
        condition()
    });
}

/// Starts a proxy to `broker_port` that refuses any protocol level but 4, as an MQTT 3.1.1 broker does. Returns its port.
fn start_v311_proxy(broker_port: u16) -> u16 {
    let forward_connection = move |mut client: TcpStream| -> io::Result<()> {
        // The fixed header of a short CONNECT, the protocol name and the protocol level.
        let mut prefix = [0; 9];
        client.read_exact(&mut prefix)?;
        if prefix[8] != 4 {
            client.read_exact(&mut vec![0; usize::from(prefix[1]) + 2 - prefix.len()])?;
            return client.write_all(&[0x20, 2, 0, 1]);
        }
        let mut broker = TcpStream::connect(("127.0.0.1", broker_port))?;
        broker.write_all(&prefix)?;
        let mut broker_reader = broker.try_clone()?;
        let mut client_writer = client.try_clone()?;
        spawn(move || io::copy(&mut broker_reader, &mut client_writer));
        io::copy(&mut client, &mut broker).ok();
        broker.shutdown(Shutdown::Both)
    };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    spawn(move || {
        for client in listener.incoming().flatten() {
            spawn(move || forward_connection(client));
        }
    });
    port
}

#[test]
#[ignore = "needs Mosquitto"]
fn smoke_alarm_switches_a_supervised_plug_across_a_broker_restart() {
    let mut broker = Broker::start(TestDirectory::new(), "");
    publish_retained_states(&broker);
    let subscriber = broker.start_subscriber();
    let directory = create_directory(broker.port, DEVICES);
    let gateway = Gateway::start(&directory);
    let clear = r#"{"battery":90,"battery_low":false,"fault":false,"smoke":false,"temperature":22.05,"test":false}"#;
    publish_until(&broker, "zigbee2mqtt/hall", clear, || gateway.get_first_zone()["state"] == "normal");
    assert_contains_all(&gateway.get_first_zone()["notices"].to_string(), &["battery, test"]);
    wait_until("the plug is switched off", || broker.get_last_payload("cmnd/plug/POWER") == "OFF");

    broker.publish_message("zigbee2mqtt/hall", &clear.replace("false", "true"), &[]);
    wait_until("the alarm drives both outputs", || {
        directory.read_file("relay") == "1"
            && broker.get_last_payload("cmnd/plug/POWER") == "ON"
            && gateway.get_first_zone()["smoke_alarm"] == true
    });
    assert_contains_all(&gateway.get_zone_faults(0), &["low battery", "fault of its own"]);
    wait_until("the plug's state is a fault", || gateway.get_faults().contains("does not report on"));
    broker.publish_message("stat/plug/POWER", "ON", &[]);
    wait_until("the plug's fault clears", || gateway.get_faults() == "[]");
    broker.publish_message("tele/plug/LWT", "Offline", &[]);
    broker.publish_message("zigbee2mqtt/bridge/state", "offline", &[]);
    wait_until("both devices are offline", || {
        gateway.get_faults().contains("offline") && gateway.get_zone_faults(0).contains("offline")
    });

    drop(subscriber);
    broker.kill_process();
    wait_until("the outage is the plug's fault", || {
        gateway.get_status()["outputs"][1]["fault"].to_string().contains("broker")
    });
    assert_eq!(directory.read_file("relay"), "1");
    // The gateway is suspended so that it cannot reconnect before the subscriber does.
    gateway.send_signal(Signal::SIGSTOP);
    broker.spawn_process();
    let _subscriber = broker.start_subscriber();
    gateway.send_signal(Signal::SIGCONT);
    wait_until("the command is sent again", || broker.get_last_payload("cmnd/plug/POWER") == "ON");
    publish_until(&broker, "zigbee2mqtt/hall", clear, || broker.get_last_payload("cmnd/plug/POWER") == "OFF");
    wait_until("the alarm is logged", || directory.read_file("stderr").contains("Smoke alarm alarm sounds"));
}

#[test]
#[ignore = "needs Mosquitto"]
fn co_alarm_and_call_point_work_with_a_broker_that_speaks_only_mqtt_3_1_1() {
    let broker = Broker::start(TestDirectory::new(), "");
    publish_retained_states(&broker);
    let _subscriber = broker.start_subscriber();
    let directory = create_directory(start_v311_proxy(broker.port), DEVICES);
    let gateway = Gateway::start(&directory);
    let clear = r#"{"battery":null,"carbon_monoxide":false,"co":null,"smoke":null}"#;
    publish_until(&broker, "zigbee2mqtt/hall", clear, || {
        gateway.get_first_zone()["notices"].to_string().contains("battery")
    });
    assert_eq!(gateway.get_zone_faults(0), "[]");
    assert_eq!(gateway.get_first_zone()["latched"], false, "a retained message must not operate the call point");

    broker.publish_message("zigbee2mqtt/hall", r#"{"battery":null,"carbon_monoxide":true,"co":410,"smoke":null}"#, &[]);
    wait_until("the CO alarm and its value are published", || {
        let zone = broker.get_last_payload("emberwatch/g/zone/hall");
        zone["co_alarm"] == true && zone["readings"]["alarm"]["co_ppm"] == 410.0
    });
    wait_until("the plug is switched on", || broker.get_last_payload("cmnd/plug/POWER") == "ON");
    broker.publish_message("zigbee2mqtt/door", r#"{"action":"emergency"}"#, &[]);
    wait_until("the call point latches a fire", || {
        gateway.get_first_zone()["reason"] == "call point door was operated"
    });
    drop(gateway);
    wait_until("the broker publishes the last will", || broker.get_last_payload("emberwatch/g/status") == "offline");
}

#[test]
fn check_names_slow_devices_and_rejects_unusable_topics() {
    let report = create_directory(1, DEVICES).expect_success("check -c gateway.toml");
    assert_contains_all(&report, &["too slow for early warning", "output plug depends on the MQTT broker"]);
    for (valid, invalid, message) in [
        ("stat/plug/POWER", "cmnd/plug/POWER", "read its own commands"),
        ("cmnd/plug/POWER", "cmnd/+/POWER", "without wildcards"),
        ("'tele/plug/LWT'", "5", "`availability` must be a topic"),
        ("file = 'relay'", "file = 'relay'\nkey = 'state'", "applies only to an entry with an `mqtt` topic"),
    ] {
        create_directory(1, &DEVICES.replace(valid, invalid)).expect_failure("check -c gateway.toml", &[message]);
    }
}
