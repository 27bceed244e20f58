//! Operations that read and edit the config, and scan for nodes.

use std::path::PathBuf;

use emberwatch_auth::Role;
use emberwatch_config::{EntryValues, SetupEdit};
use emberwatch_core::{Event, State, Status};
use schemars::JsonSchema;
use serde::Deserialize;

use super::schema::{CommandMessage, CommandResponse, NoInput};
use crate::app::App;
use crate::backend::DiscoveredNode;
use crate::blocking::ConcurrencyGroup;
use crate::http::{HttpError, HttpResult, Operation, RequestContext, Route};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ScanRequest {
    /// If omitted, every USB serial port and a Raspberry Pi's I2C bus are scanned.
    port: Option<PathBuf>,
}

pub(super) fn build_routes() -> Vec<Route> {
    let admin = Some(Role::Admin);
    vec![
        Operation::get("setup", admin, "Returns the config's nodes, zones, outputs and inputs")
            .into_json_route(|context, NoInput {}| Ok(context.app.backend.read_setup()?)),
        Operation::post("setup", admin, "Adds, changes or removes one entry of the config, and reloads it")
            .into_json_route(edit_setup)
            .with_concurrency_group(ConcurrencyGroup::Setup),
        Operation::post("scan", admin, "Scans the unused ports for nodes, for up to 20 s")
            .into_json_route(scan_ports)
            .with_concurrency_group(ConcurrencyGroup::Setup),
    ]
}

fn edit_setup(context: &RequestContext, edit: SetupEdit) -> HttpResult<CommandResponse> {
    ensure_no_alarm(&*context.app.get_status()?)?;
    let mut events = context.app.backend.edit_setup(&edit, context.get_actor())?;
    events.retain(|event| matches!(event, Event::FaultRaised { .. } | Event::OverrideEnded { .. }));
    remove_configured_nodes(&context.app, edit.values.as_ref());
    let mut messages = vec![CommandMessage::new("setup_changed", edit.to_string())];
    messages.extend(events.iter().map(CommandMessage::from));
    Ok(messages.into())
}

fn ensure_no_alarm(status: &Status) -> HttpResult<()> {
    if status.is_in_alarm() || status.zones.iter().any(|zone| zone.live_state >= State::Warning) {
        return Err(HttpError::SetupDuringAlarm);
    }
    Ok(())
}

/// Removes from the last scan's result each node whose keys, apart from `sensors`, are all in `saved_values`.
fn remove_configured_nodes(app: &App, saved_values: Option<&EntryValues>) {
    let mut discovered_nodes = app.lock_discovered_nodes();
    let Some(nodes) = discovered_nodes.as_mut() else { return };
    if let Some(saved_values) = saved_values {
        nodes.retain(|node| {
            node.values.iter().any(|(key, value)| key != "sensors" && saved_values.get(key) != Some(value))
        });
    }
    // The page reports an empty list as a scan that found nothing.
    if nodes.is_empty() {
        *discovered_nodes = None;
    }
}

fn scan_ports(context: &RequestContext, ScanRequest { port }: ScanRequest) -> HttpResult<Vec<DiscoveredNode>> {
    let is_simulated = context.app.get_status()?.simulated;
    let nodes = if is_simulated { Vec::new() } else { context.app.backend.discover_nodes(port.as_deref())? };
    *context.app.lock_discovered_nodes() = Some(nodes.clone());
    Ok(nodes)
}
