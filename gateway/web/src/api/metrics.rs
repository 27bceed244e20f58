//! Exports the status as Prometheus gauges.

use std::sync::atomic::AtomicU64;

use emberwatch_core::{State, Status};
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Metric, Registry};

use crate::http::Route;

pub(crate) const METRICS_PATH: &str = "/metrics";
/// The classic text format, which every scraper accepts, unlike OpenMetrics.
const MEDIA_TYPE: &str = "text/plain; version=0.0.4";

type Labels = Vec<(&'static str, String)>;
type IntegerFamily = Family<Labels, Gauge>;
type FloatFamily = Family<Labels, Gauge<f64, AtomicU64>>;

pub(super) fn build_route() -> Route {
    Route::new_text(METRICS_PATH, None, MEDIA_TYPE, |context| {
        // The metrics need credentials even with `public_view`.
        context.require_user()?;
        Ok(encode_metrics(&*context.app.get_status()?))
    })
}

/// Builds a new registry for each scrape, so that a removed zone or a lost reading leaves no stale series.
fn encode_metrics(status: &Status) -> String {
    let mut registry = Registry::with_prefix("emberwatch");
    register_zone_metrics(&mut registry, status);
    register_gateway_metrics(&mut registry, status);
    let mut text = String::new();
    prometheus_text::encode(&mut text, &registry).expect("writing to a String cannot fail");
    text
}

fn register_zone_metrics(registry: &mut Registry, status: &Status) {
    let states: IntegerFamily = register_metric(registry, "zone_state", "1 for the state that the zone is in");
    let risks: FloatFamily =
        register_metric(registry, "zone_risk_ratio", "The risk of fire; absent where it is not known");
    let co_alarms: IntegerFamily = register_metric(registry, "zone_co_alarm", "1 while a CO alarm sounds");
    let smoke_alarms: IntegerFamily = register_metric(registry, "zone_smoke_alarm", "1 while a smoke alarm sounds");
    let fault_counts: IntegerFamily = register_metric(registry, "zone_faults", "The zone's faults");
    let readings: FloatFamily =
        register_metric(registry, "reading", "In its quantity's unit; absent where there is no valid reading");
    for zone in &status.zones {
        let zone_labels = vec![("zone", zone.name.clone())];
        for state in State::ALL {
            let labels = vec![("zone", zone.name.clone()), ("state", state.name().to_owned())];
            states.get_or_create(&labels).set((zone.effective_state == state).into());
        }
        if let Some(risk) = zone.risk {
            risks.get_or_create(&zone_labels).set(widen_float(risk));
        }
        co_alarms.get_or_create(&zone_labels).set(zone.co_alarm.into());
        smoke_alarms.get_or_create(&zone_labels).set(zone.smoke_alarm.into());
        fault_counts.get_or_create(&zone_labels).set(zone.faults.len() as i64);
        for node in &zone.nodes {
            for (quantity, value) in &node.readings {
                let Some(value) = value else { continue };
                let labels =
                    vec![("zone", zone.name.clone()), ("node", node.name.clone()), ("quantity", quantity.clone())];
                readings.get_or_create(&labels).set(widen_float(*value));
            }
        }
    }
}

fn register_gateway_metrics(registry: &mut Registry, status: &Status) {
    let outputs: IntegerFamily = register_metric(registry, "output_energised", "1 while the output is energised");
    for output in &status.outputs {
        outputs.get_or_create(&vec![("output", output.name.clone())]).set(output.energised.into());
    }
    let fault_count: Gauge = register_metric(registry, "gateway_faults", "Faults of the gateway itself");
    fault_count.set(status.faults.len() as i64);
    let override_count: Gauge = register_metric(
        registry,
        "overrides",
        "Silences, hushes, cooking modes, disablements, tests and trials in force",
    );
    override_count.set(status.overrides.len() as i64);
}

fn register_metric<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

/// Converts through the shortest decimal representation, so that 0.2 is not exported as 0.20000000298023224.
fn widen_float(value: f32) -> f64 {
    value.to_string().parse().unwrap_or(value.into())
}
