//! `emberwatch check`: validates a config and the files that it references, and reports each zone's coverage.

use std::io::{self, Write, stdout};

use anyhow::Result;
use emberwatch_config::{Config, NodeEntry, OutputEntry};
use emberwatch_core::{Coverage, FullScale, RiskModel, Trigger, ZoneStatus, describe_profile};
use emberwatch_detect::{Modality, ModalitySet};
use emberwatch_quantities::Quantity;
use jiff::tz::TimeZone;

use super::options::ConfigOption;
use crate::daemon::loading::{formulas, models};
use crate::daemon::{control, gpio, web};

/// A node with a longer `interval_s` cannot give three readings within the few minutes that a fire may take.
const MAX_EARLY_WARNING_INTERVAL_S: f64 = 60.0;

#[derive(clap::Args)]
pub struct CheckArgs {
    #[command(flatten)]
    config: ConfigOption,
}

pub fn check_config(args: &CheckArgs) -> Result<()> {
    let config = Config::from_file(&args.config.path)?;
    let site_model = models::load_model(config.model.as_deref())?;
    formulas::load_fallback(config.formula.as_deref())?;
    check_certificates(&config)?;
    let live_status = control::get_status(config.data_dir.get_ref()).ok();

    // The report is buffered, because a zone's model can still fail to load.
    let mut report = Vec::new();
    for zone_name in config.list_zone_names() {
        let model = match config.get_model_override(zone_name) {
            Some(path) => models::load_model(Some(path))?,
            None => site_model.clone(),
        };
        let zone_status = live_status.iter().flat_map(|status| &status.zones).find(|zone| zone.name == zone_name);
        write_zone_report(&mut report, &config, zone_name, zone_status, model.as_ref())?;
    }
    let notes = collect_site_notes(&config);
    if !notes.is_empty() {
        writeln!(report, "\nnote: {}", notes.join("\nnote: "))?;
    }
    let mut writer = stdout().lock();
    writeln!(writer, "{} is valid.", args.config.path.display())?;
    Ok(writer.write_all(&report)?)
}

/// Loads the web server's certificate and key and the MQTT CA file, where `config` names them.
fn check_certificates(config: &Config) -> Result<()> {
    if let Some(tls_config) = web::get_tls_config(&config.web) {
        tls_config.load_certificate()?;
    }
    if let Some(mqtt) = &config.integrations.mqtt
        && let Some(ca_file) = &mqtt.ca_file
    {
        emberwatch_config::load_certificates(ca_file)?;
    }
    Ok(())
}

/// `zone_status` is the zone's status in the running gateway, if any.
fn write_zone_report(
    writer: &mut impl Write,
    config: &Config,
    zone_name: &str,
    zone_status: Option<&ZoneStatus>,
    model: &dyn RiskModel,
) -> io::Result<()> {
    writeln!(writer, "\nZone {zone_name}")?;
    if let Some(path) = config.get_model_override(zone_name).or(config.model.as_deref()) {
        writeln!(writer, "  Its model is {}", path.display())?;
    }
    if let Some(path) = &config.formula {
        writeln!(writer, "  Its formula is {}", path.display())?;
    }
    if let Some(zone) = config.find_zone(zone_name) {
        if let Some(profile) = zone.profile {
            writeln!(writer, "  Its profile is {}", describe_profile(profile))?;
        }
        for period in &zone.periods {
            writeln!(writer, "  Its profile is {period}")?;
        }
    }

    let mut zone_quantities = Vec::new();
    for node in config.iter_zone_nodes(zone_name) {
        zone_quantities.extend(write_node_report(writer, node, zone_status)?);
    }
    write_coverage(writer, &zone_quantities, model)?;

    let is_fire_output =
        |output: &OutputEntry| output.covers_zone(zone_name) && output.on.is_alarm() && output.on != Trigger::Co;
    if !config.outputs.iter().any(is_fire_output) {
        writeln!(writer, "  note: no [[output]] follows this zone, so a fire here switches nothing")?;
    }
    Ok(())
}

/// Writes and returns the quantities of `node`: those with a reading in `zone_status`, or else the configured ones.
fn write_node_report(
    writer: &mut impl Write,
    node: &NodeEntry,
    zone_status: Option<&ZoneStatus>,
) -> io::Result<Vec<Quantity>> {
    let node_name = node.name.get_ref();
    let mut quantities = zone_status.map(|zone| list_reported_quantities(zone, node_name)).unwrap_or_default();
    let mut verb = "reports";
    if quantities.is_empty() {
        quantities = list_configured_quantities(node);
        verb = "should report";
    }
    if quantities.is_empty() {
        writeln!(writer, "  Node {node_name} has not been heard")?;
    } else {
        let labels: Vec<&str> = quantities.iter().map(|quantity| quantity.name()).collect();
        writeln!(writer, "  Node {node_name} {verb} {}", labels.join(", "))?;
    }
    for FullScale { quantity, value } in node.iter_full_scales() {
        writeln!(writer, "    Its {quantity} saturates at {value}")?;
    }
    let is_slow = match &node.interval_s {
        Some(interval_s) => *interval_s.get_ref() > MAX_EARLY_WARNING_INTERVAL_S,
        None => node.availability.is_some(),
    };
    if is_slow {
        writeln!(
            writer,
            "    note: it may report less than once a minute, which is too slow for early warning; its own alarm, if \
             it has one, still counts at once"
        )?;
    }
    if let Some(device_path) = node.get_device_path().map(toml::Spanned::get_ref)
        && !device_path.exists()
    {
        writeln!(writer, "    note: {} does not exist now", device_path.display())?;
    }
    Ok(quantities)
}

fn list_reported_quantities(zone_status: &ZoneStatus, node_name: &str) -> Vec<Quantity> {
    zone_status
        .nodes
        .iter()
        .filter(|node| node.name == node_name)
        .flat_map(|node| &node.readings)
        .filter(|(_, value)| value.is_some())
        .filter_map(|(label, _)| Quantity::from_name(label))
        .collect()
}

/// Returns the expected and the wired quantities of `node`, without duplicates, in the order of `Quantity::ALL`.
fn list_configured_quantities(node: &NodeEntry) -> Vec<Quantity> {
    let configured: Vec<Quantity> = node.iter_expected_quantities().chain(node.iter_wired_quantities()).collect();
    Quantity::ALL.into_iter().filter(|quantity| configured.contains(quantity)).collect()
}

/// Writes what `model` can and cannot detect from `quantities`; if there are none, what each sensor would add.
fn write_coverage(writer: &mut impl Write, quantities: &[Quantity], model: &dyn RiskModel) -> io::Result<()> {
    if quantities.is_empty() {
        writeln!(
            writer,
            "  Its sensors are not known yet: check again while the gateway runs, or list `sensors` for each node."
        )?;
        for modality in Modality::ALL {
            let sensor = Coverage::describe_sensor(modality);
            let capability = Coverage::describe_capability(modality);
            writeln!(writer, "  With {sensor}, it can detect {capability}.")?;
        }
        return Ok(());
    }
    let modalities: ModalitySet = quantities.iter().copied().filter_map(Modality::from_quantity).collect();
    let coverage = Coverage::from_modalities(modalities, model.inputs());
    for capability in &coverage.capabilities {
        writeln!(writer, "  Can detect {capability}.")?;
    }
    for limitation in &coverage.limitations {
        writeln!(writer, "  Cannot {limitation}.")?;
    }
    Ok(())
}

/// Returns a note for each setting of `config` that is valid but may be unintended.
fn collect_site_notes(config: &Config) -> Vec<String> {
    let mut notes = Vec::new();
    if config.nodes.is_empty() {
        notes.push("there is no [[node]], so nothing is watched; the gateway will show a fault".to_owned());
    }
    if !config.outputs.iter().any(|output| output.on == Trigger::Fault) {
        notes.push("no [[output]] has on = \"fault\", so a dead sensor switches nothing".to_owned());
    }
    for output in config.outputs.iter().filter(|output| output.mqtt.is_some()) {
        let name = &output.name;
        notes.push(format!(
            "output {name} depends on the MQTT broker, and keeps its state if that or the gateway stops"
        ));
        if output.state_topic.is_none() {
            notes.push(format!("output {name} has no `state_topic`, so a device that does not switch is not a fault"));
        }
    }
    if config.has_schedule() {
        let time_zone = TimeZone::system();
        let condition = if config.trust_clock { "" } else { ", and apply once the clock is synced" };
        notes.push(format!(
            "schedules are in the time zone {}{condition}",
            time_zone.iana_name().unwrap_or("of this machine")
        ));
    }
    if config.web.uses_self_signed_certificate() {
        notes.push(
            "the page has a self-signed certificate; `emberwatch account code` prints its fingerprint".to_owned(),
        );
    } else if !config.web.uses_https() && !config.web.is_loopback() {
        notes.push("`https = false`, so passwords are unencrypted unless a proxy terminates TLS".to_owned());
    }
    if config.web.is_loopback() {
        notes.push(
            "the page is served only to this machine; listen = \"0.0.0.0:8080\" under [web] opens it to the LAN"
                .to_owned(),
        );
    }
    if let Some(fault) = config.modbus.as_ref().and_then(emberwatch_integrations::find_modbus_config_fault) {
        notes.push(format!("{fault}; until then the gateway shows a fault"));
    }
    if config.modbus.is_some() && config.integrations.register_blocks.len() < config.list_zone_names().len() {
        notes.push("a zone without a `modbus` place counts only in the Modbus summary".to_owned());
    }
    if config.web.public_view {
        notes.push("anyone who can reach this machine can read the page".to_owned());
    }
    if let Some(fault) = gpio::check_fault_output_persistence(config) {
        notes.push(fault.to_string());
    }
    notes
}
