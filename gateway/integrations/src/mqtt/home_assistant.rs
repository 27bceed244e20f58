//! Home Assistant's MQTT discovery messages: one device for the gateway, and one for each zone.
//!
//! Discovery topics and unique ids derive from the ids of zones and nodes, so a rename updates the same device.

use emberwatch_config::MqttSettings;
use emberwatch_core::{NodeStatus, ZoneStatus};
use emberwatch_quantities::Quantity;
use serde_json::{Map, Value, json};

use super::topics::{Topics, slugify_name};

/// Home Assistant marks an entity unavailable after this long without a state message.
const STATE_TIMEOUT_S: u32 = 30;

struct Entity {
    /// Unique within its device.
    key: String,
    config: Value,
}

/// In each method, a `zone` of `None` means the gateway's device.
pub(super) struct Discovery<'a> {
    pub gateway_name: &'a str,
    pub settings: &'a MqttSettings,
    pub topics: &'a Topics,
}

impl Discovery<'_> {
    pub fn format_config_topic(&self, zone: Option<&ZoneStatus>) -> String {
        format!("{}/device/{}/config", self.settings.discovery_prefix, self.format_device_id(zone))
    }

    pub fn build_gateway_config(&self) -> Value {
        let mut entities = Vec::new();
        if self.settings.commands {
            for name in ["Acknowledge", "Silence", "Reset"] {
                entities.push(self.build_button(name, &json!({ "action": slugify_name(name) })));
            }
        }
        entities.push(build_binary_sensor("fault", "Fault", "problem", "value_json.faults | count > 0"));
        self.build_device_config(None, &self.topics.summary, entities)
    }

    pub fn build_zone_config(&self, zone: &ZoneStatus) -> Value {
        let mut entities = vec![
            build_state_sensor(),
            build_hazard_sensor(),
            build_risk_sensor(),
            // Alarm systems act on the `smoke` class immediately, so no state below Critical may set it.
            build_binary_sensor("fire", "Fire", "smoke", "value_json.fire"),
            build_binary_sensor("fault", "Fault", "problem", "value_json.isolated or value_json.faults | count > 0"),
        ];
        if zone.nodes.iter().any(|node| node.readings.contains_key(Quantity::CoPpm.name())) {
            entities.push(build_binary_sensor("co", "CO alarm", "carbon_monoxide", "value_json.co"));
        }
        entities.push(build_binary_sensor("smoke_alarm", "Smoke alarm", "safety", "value_json.smoke_alarm"));
        entities.push(build_binary_sensor("co_alarm", "Conventional CO alarm", "safety", "value_json.co_alarm"));
        if self.settings.commands {
            entities.push(self.build_button("Hush", &json!({ "action": "hush", "zone": zone.name })));
            entities.push(self.build_cooking_switch(zone));
        }
        let has_several_nodes = zone.nodes.len() > 1;
        for node in &zone.nodes {
            let labels = node.readings.keys();
            entities.extend(labels.filter_map(|label| build_reading_sensor(node, label, has_several_nodes)));
        }
        self.build_device_config(Some(zone), &self.topics.format_zone_topic(&zone.name), entities)
    }

    fn format_device_id(&self, zone: Option<&ZoneStatus>) -> String {
        let gateway_id = format!("emberwatch_{}", slugify_name(self.gateway_name));
        match zone {
            Some(zone) => format!("{gateway_id}__{}", slugify_name(&zone.id)),
            None => gateway_id,
        }
    }

    fn build_device_config(&self, zone: Option<&ZoneStatus>, state_topic: &str, entities: Vec<Entity>) -> Value {
        let device_id = self.format_device_id(zone);
        let name = zone.map_or_else(|| format!("Emberwatch {}", self.gateway_name), |zone| zone.name.clone());
        let mut device = json!({ "identifiers": [device_id], "name": name, "manufacturer": "Emberwatch" });
        if let Some(zone) = zone {
            device["suggested_area"] = json!(zone.name);
        }
        let mut components = Map::new();
        for Entity { key, mut config } in entities {
            config["unique_id"] = json!(format!("{device_id}_{key}"));
            components.insert(key, config);
        }
        json!({
            "device": device,
            "origin": { "name": "Emberwatch", "sw_version": env!("CARGO_PKG_VERSION") },
            "state_topic": state_topic,
            "availability_topic": self.topics.status,
            "components": components,
        })
    }

    fn build_cooking_switch(&self, zone: &ZoneStatus) -> Entity {
        let format_command = |end: bool| json!({ "action": "cooking", "zone": zone.name, "end": end }).to_string();
        let config = json!({
            "platform": "switch",
            "name": "Cooking mode",
            "command_topic": self.topics.command,
            "payload_on": format_command(false),
            "payload_off": format_command(true),
            "value_template": "{{ 'ON' if value_json.cooking else 'OFF' }}",
            "state_on": "ON",
            "state_off": "OFF",
        });
        Entity { key: "cooking".into(), config }
    }

    fn build_button(&self, name: &str, command: &Value) -> Entity {
        let config = json!({
            "platform": "button",
            "name": name,
            "command_topic": self.topics.command,
            "payload_press": command.to_string(),
        });
        Entity { key: slugify_name(name), config }
    }
}

/// `expression` is a Jinja expression over the state message. Where it yields `none`, the entity is unknown.
fn build_sensor_config(platform: &str, name: &str, device_class: Option<&str>, expression: &str) -> Value {
    json!({
        "platform": platform,
        "name": name,
        "device_class": device_class,
        "value_template": format!("{{{{ {expression} }}}}"),
        "expire_after": STATE_TIMEOUT_S,
    })
}

fn build_binary_sensor(key: &str, name: &str, device_class: &str, condition: &str) -> Entity {
    let expression = format!("none if ({condition}) is none else 'ON' if ({condition}) else 'OFF'");
    Entity { key: key.into(), config: build_sensor_config("binary_sensor", name, Some(device_class), &expression) }
}

fn build_state_sensor() -> Entity {
    let expression = "none if value_json.state == 'unknown' else value_json.state";
    let mut config = build_sensor_config("sensor", "State", Some("enum"), expression);
    config["options"] = json!(["normal", "watch", "warning", "critical"]);
    Entity { key: "state".into(), config }
}

/// Home Assistant reads the state `None` as unknown, so the absence of a hazard is `clear`.
fn build_hazard_sensor() -> Entity {
    let expression = "none if value_json.state == 'unknown' else value_json.hazard or 'clear'";
    let mut config = build_sensor_config("sensor", "Hazard", Some("enum"), expression);
    config["options"] = json!(["clear", "fire", "co", "gas"]);
    Entity { key: "hazard".into(), config }
}

fn build_risk_sensor() -> Entity {
    let expression = "none if value_json.risk is none else (100 * value_json.risk) | round(1)";
    let mut config = build_sensor_config("sensor", "Risk", None, expression);
    config["unit_of_measurement"] = json!("%");
    Entity { key: "risk".into(), config }
}

/// Returns `None` if `label` names a quantity that is not useful on its own, such as a raw signal.
fn build_reading_sensor(node: &NodeStatus, label: &str, includes_node_name: bool) -> Option<Entity> {
    let (quantity_name, device_class, unit) = match Quantity::from_name(label)? {
        Quantity::TemperatureC => ("Temperature", Some("temperature"), "°C"),
        Quantity::HumidityPct => ("Humidity", Some("humidity"), "%"),
        Quantity::PressureHpa => ("Pressure", Some("atmospheric_pressure"), "hPa"),
        Quantity::CoPpm => ("CO", Some("carbon_monoxide"), "ppm"),
        Quantity::TvocPpb => ("VOC", Some("volatile_organic_compounds_parts"), "ppb"),
        Quantity::Eco2Ppm => ("eCO2", None, "ppm"),
        Quantity::Co2Ppm => ("CO2", Some("carbon_dioxide"), "ppm"),
        Quantity::H2Ppm => ("Hydrogen", None, "ppm"),
        Quantity::Pm1Ugm3 => ("PM1", Some("pm1"), "µg/m³"),
        Quantity::Pm25Ugm3 => ("PM2.5", Some("pm25"), "µg/m³"),
        Quantity::Pm10Ugm3 => ("PM10", Some("pm10"), "µg/m³"),
        Quantity::ObscurationPctFt => ("Obscuration", None, "%/ft"),
        _ => return None,
    };
    let name = if includes_node_name { format!("{} {quantity_name}", node.name) } else { quantity_name.into() };
    let expression = format!("value_json.readings.get({}, {{}}).get('{label}')", json!(node.name));
    let mut config = build_sensor_config("sensor", &name, device_class, &expression);
    config["unit_of_measurement"] = json!(unit);
    config["state_class"] = json!("measurement");
    Some(Entity { key: format!("{}_{label}", slugify_name(&node.id)), config })
}
