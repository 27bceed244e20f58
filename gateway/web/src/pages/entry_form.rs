//! The form that edits one node, zone, output or input. Keys that the form does not show are left unchanged.

use std::collections::BTreeSet;

use emberwatch_config::{EntryValues, SetupSection};
use emberwatch_core::Profile;
use emberwatch_quantities::Quantity;
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::{Value, json};

use super::actions::Action;
use super::choices::{INPUT_ROLES, TRIGGERS, get_profile_label};
use super::entries::{format_value, list_zone_entries};
use super::layout::render_page;
use super::widgets::render_form;
use crate::http::{HttpError, HttpResult, RequestContext};

/// The config value and label of an option of a `select`.
type SelectOption = (&'static str, &'static str);

const PATTERN_OPTIONS: [SelectOption; 3] = [
    ("", "Steady, as for a building's panel"),
    ("temporal-3", "Sounder for fire (temporal-3)"),
    ("temporal-4", "Sounder for CO (temporal-4)"),
];

#[derive(Deserialize)]
struct EntryQuery {
    section: SetupSection,
    /// `None` for a new entry.
    name: Option<String>,
    /// An index into the result of the last scan. That node's values prefill the form.
    #[serde(rename = "found")]
    discovered_index: Option<usize>,
}

pub(super) fn render_entry_page(context: &RequestContext) -> HttpResult<Markup> {
    let EntryQuery { section, name, discovered_index } = context.parse_query()?;
    let setup = context.app.backend.read_setup()?;
    let zones = list_zone_entries(&setup);
    let entries = match section {
        SetupSection::Node => &setup.nodes,
        SetupSection::Zone => &zones,
        SetupSection::Output => &setup.outputs,
        SetupSection::Input => &setup.inputs,
    };
    let mut discovered_values = discovered_index
        .and_then(|index| Some(context.app.lock_discovered_nodes().as_ref()?.get(index)?.values.clone()))
        .unwrap_or_default();
    let entry = match &name {
        Some(name) => entries
            .iter()
            .find(|entry| format_value(entry, "name") == *name)
            .ok_or_else(|| HttpError::EntryNotFound { section: section.as_str(), name: name.clone() })?,
        None => &discovered_values,
    };
    let fields = FieldRenderer { entry, zones: &zones }.render_fields(section);
    // The discovered keys are submitted even if the form has no field for them. The checkboxes append to `sensors`.
    discovered_values.remove("sensors");
    let body = json!({ "section": section, "name": name, "values": discovered_values });
    let title = match &name {
        Some(name) => format!("Change {} {name}", section.as_str()),
        None => format!("New {}", section.as_str()),
    };
    let content = html! {
        section.card.narrow {
            h1 { (title) }
            (render_form("setup", body, Some("/setup"), fields, "Save"))
            .buttons {
                a.button href="/setup" { "Cancel" }
                @if let Some(name) = name.as_ref().filter(|_| section != SetupSection::Zone) {
                    (render_remove_button(context, section, name))
                }
            }
        }
    };
    Ok(render_page(context, &title, content))
}

fn render_remove_button(context: &RequestContext, section: SetupSection, name: &str) -> Markup {
    let confirmation = format!(
        "Takes the {} {name} out of the set-up for good. What it watched or switched will be without it.",
        section.as_str()
    );
    Action::new("Remove", "setup", json!({ "section": section, "name": name, "values": null }))
        .with_confirmation(confirmation)
        .render_button(context, name)
}

/// Renders form fields that are prefilled from `entry`.
struct FieldRenderer<'a> {
    entry: &'a EntryValues,
    zones: &'a [EntryValues],
}

impl FieldRenderer<'_> {
    fn render_fields(&self, section: SetupSection) -> Markup {
        html! {
            label { "Name" input name="values.name" required maxlength="100" value=(format_value(self.entry, "name")); }
            @match section {
                SetupSection::Node => (self.render_node_fields()),
                SetupSection::Zone => (self.render_zone_fields()),
                SetupSection::Output => (self.render_output_fields()),
                SetupSection::Input => (self.render_input_fields()),
            }
        }
    }

    fn render_node_fields(&self) -> Markup {
        let serial_hint = "Best under /dev/serial/by-id, which survives replugging.";
        let board_id_hint = "When you replace the board, enter the new one's or leave this empty.";
        let mqtt_hint = "In place of a serial port, once the config names a broker.";
        html! {
            (self.render_zone_field("The room. Nodes in one zone are judged together."))
            (self.render_field("serial", "text", "Serial port", serial_hint))
            (self.render_field("service_date", "date", "Service date", "From this day, a notice asks for maintenance."))
            details {
                summary { "More" }
                (self.render_field("id", "text", "Board id", board_id_hint))
                (self.render_field("address", "number", "RS-485 address", "1 to 32."))
                (self.render_field("baud", "number", "Baud rate", "115200 if empty."))
                (self.render_field("mqtt", "text", "MQTT topic", mqtt_hint))
                (self.render_field("i2c", "text", "I2C bus", "In place of a serial port, such as /dev/i2c-1."))
            }
            details {
                summary { "Sensors that it must have" }
                (self.render_checkbox_list("sensors", &Quantity::ALL.map(Quantity::name)))
            }
        }
    }

    fn render_zone_fields(&self) -> Markup {
        let profiles = Profile::ALL.map(|profile| (profile.name(), get_profile_label(profile)));
        html! {
            (self.render_field("floor", "text", "Floor", ""))
            (render_datalist("floor", self.list_zone_values("floor")))
            (self.render_select("profile", "Kind of room", [("", "Ordinary")].into_iter().chain(profiles)))
            @if self.entry.contains_key("schedule") {
                small { "Its weekly schedule replaces this at set times. That is kept, and is edited in the config file." }
            }
            (self.render_checkbox("confirm", "Wait for a second node before Critical, except at a fixed limit"))
            (self.render_opt_out_checkbox("learning", "Do not learn from this room's air and its marked incidents"))
        }
    }

    fn render_output_fields(&self) -> Markup {
        html! {
            (self.render_select("on", "When", TRIGGERS.map(|choice| (choice.config_value, choice.label))))
            (self.render_pin_fields())
            (self.render_select("pattern", "Pattern", PATTERN_OPTIONS))
            // An unchecked box removes its key, which would discard an explicit `sounder = false`.
            @if format_value(self.entry, "sounder") != "false" {
                (self.render_checkbox("sounder", "Silence stops it, even if it is steady"))
            }
            details open[self.entry.contains_key("zones")] {
                summary { "Only for some zones" }
                (self.render_checkbox_list("zones", &self.list_zone_values("name")))
            }
        }
    }

    fn render_input_fields(&self) -> Markup {
        html! {
            (self.render_select("role", "It is", INPUT_ROLES.map(|choice| (choice.config_value, choice.label))))
            (self.render_zone_field("Only for a smoke alarm."))
            (self.render_pin_fields())
        }
    }

    fn render_pin_fields(&self) -> Markup {
        html! {
            (self.render_field("gpio", "number", "GPIO", "Its BCM number, not its place on the header."))
            (self.render_field("file", "text", "File", "In place of a GPIO: a file that holds 1 or 0."))
            (self.render_checkbox("active_low", "Active low: on when the pin is low"))
        }
    }

    fn render_zone_field(&self, hint: &str) -> Markup {
        html! {
            (self.render_field("zone", "text", "Zone", hint))
            (render_datalist("zone", self.list_zone_values("name")))
        }
    }

    /// Returns the value of `key` in each zone.
    fn list_zone_values(&self, key: &str) -> Vec<String> {
        self.zones.iter().map(|zone| format_value(zone, key)).collect()
    }

    fn render_field(&self, key: &str, input_type: &str, label: &str, hint: &str) -> Markup {
        let datalist_id = ["zone", "floor"].contains(&key).then_some(key);
        html! {
            label {
                (label)
                input
                    type=(input_type)
                    name={ "values." (key) }
                    value=(format_value(self.entry, key))
                    list=[datalist_id]
                    aria-describedby={ (key) "-hint" };
            }
            small id={ (key) "-hint" } { (hint) }
        }
    }

    fn render_select(&self, key: &str, label: &str, options: impl IntoIterator<Item = SelectOption>) -> Markup {
        let selected_value = format_value(self.entry, key);
        html! {
            label {
                (label)
                select name={ "values." (key) } {
                    @for (value, text) in options { option value=(value) selected[value == selected_value] { (text) } }
                }
            }
        }
    }

    /// Renders a checkbox for each of `items`. The checked ones are submitted as the array `key`.
    fn render_checkbox_list(&self, key: &str, items: &[impl AsRef<str>]) -> Markup {
        let checked_items = self.entry.get(key).and_then(Value::as_array);
        html! {
            @for item in items.iter().map(AsRef::as_ref) {
                @let is_checked = checked_items.is_some_and(|checked_items| checked_items.contains(&item.into()));
                label.checkbox {
                    input type="checkbox" name={ "values." (key) } data-list value=(item) checked[is_checked];
                    (item)
                }
            }
        }
    }

    /// For a `key` that is true by default. Checking the box sets it to false.
    fn render_opt_out_checkbox(&self, key: &str, label: &str) -> Markup {
        let is_checked = format_value(self.entry, key) == "false";
        html! {
            label.checkbox { input type="checkbox" name={ "values." (key) } data-opt-out checked[is_checked]; (label) }
        }
    }

    fn render_checkbox(&self, key: &str, label: &str) -> Markup {
        let is_checked = format_value(self.entry, key) == "true";
        html! { label.checkbox { input type="checkbox" name={ "values." (key) } checked[is_checked]; (label) } }
    }
}

/// Renders the distinct, non-empty `values` in sorted order.
fn render_datalist(id: &str, values: Vec<String>) -> Markup {
    let values: BTreeSet<String> = values.into_iter().filter(|value| !value.is_empty()).collect();
    html! { datalist id=(id) { @for value in values { option value=(value) {} } } }
}
