//! An in-memory history of the last ten minutes. It is finer than the log's, which is also a minute behind.

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use emberwatch_core::{Status, ZoneStatus};

const RETENTION_PERIOD_S: u32 = 600;
const TREND_PERIOD_S: u32 = 30;
/// The smallest change of risk over [`TREND_PERIOD_S`] that counts as rising or falling.
const MIN_TREND_CHANGE: f32 = 0.03;

/// Identifies one time series of a zone.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum SeriesKey {
    Risk,
    Channel { node: String, label: String },
}

#[derive(Clone, Copy)]
pub(crate) enum Trend {
    Rising,
    Steady,
    Falling,
}

struct Point {
    /// Seconds since `RecentHistory::started_at`.
    time_s: u32,
    value: f32,
}

pub(crate) struct RecentValue<'a> {
    pub key: &'a SeriesKey,
    pub age_s: u32,
    pub value: f32,
}

pub(crate) struct RecentHistory {
    started_at: Instant,
    /// By zone name. Each series is in time order.
    zones: HashMap<String, HashMap<SeriesKey, VecDeque<Point>>>,
    /// The names in the last recorded status, by id.
    zone_names: HashMap<String, String>,
    node_names: HashMap<String, String>,
}

impl Default for RecentHistory {
    fn default() -> Self {
        Self {
            started_at: Instant::now(),
            zones: HashMap::new(),
            zone_names: HashMap::new(),
            node_names: HashMap::new(),
        }
    }
}

impl RecentHistory {
    /// Returns how many seconds into the past this history extends.
    pub fn get_covered_period_s(&self) -> u32 {
        self.get_elapsed_s().min(RETENTION_PERIOD_S)
    }

    fn get_elapsed_s(&self) -> u32 {
        self.started_at.elapsed().as_secs() as u32
    }

    /// Adds the risks and readings of `status`, replacing those of the same second, and removes expired points.
    pub fn record_status(&mut self, status: &Status) {
        self.follow_renames(status);
        let now_s = self.get_elapsed_s();
        for zone in &status.zones {
            let series = self.zones.entry(zone.name.clone()).or_default();
            let mut record_value = |key, value: Option<f32>| {
                let points = series.entry(key).or_default();
                points.pop_back_if(|point| point.time_s == now_s);
                points.extend(value.map(|value| Point { time_s: now_s, value }));
            };
            for node in &zone.nodes {
                for (label, value) in &node.readings {
                    record_value(SeriesKey::Channel { node: node.name.clone(), label: label.clone() }, *value);
                }
            }
            record_value(SeriesKey::Risk, zone.risk);
        }
        self.remove_expired_points(now_s);
    }

    /// Moves each series to the name that its zone and node have in `status`, and drops those of removed ones.
    fn follow_renames(&mut self, status: &Status) {
        let zones = status.zones.iter();
        let nodes = zones.clone().flat_map(|zone| &zone.nodes);
        if let Some(new_names) = update_names(&mut self.zone_names, zones.map(|zone| (&zone.id, &zone.name))) {
            self.zones =
                self.zones.drain().filter_map(|(name, series)| Some((new_names.get(&name)?.clone(), series))).collect();
        }
        if let Some(new_names) = update_names(&mut self.node_names, nodes.map(|node| (&node.id, &node.name))) {
            let rename_key = |key| match key {
                SeriesKey::Risk => Some(SeriesKey::Risk),
                SeriesKey::Channel { node, label } => {
                    Some(SeriesKey::Channel { node: new_names.get(&node)?.clone(), label })
                }
            };
            for series in self.zones.values_mut() {
                *series = series.drain().filter_map(|(key, points)| Some((rename_key(key)?, points))).collect();
            }
        }
    }

    fn remove_expired_points(&mut self, now_s: u32) {
        self.zones.retain(|_, series| {
            series.retain(|_, points| {
                points.drain(..points.partition_point(|point| now_s - point.time_s > RETENTION_PERIOD_S));
                !points.is_empty()
            });
            !series.is_empty()
        });
    }

    pub fn iter_values(&self, zone: &str) -> impl Iterator<Item = RecentValue<'_>> {
        let now_s = self.get_elapsed_s();
        self.zones.get(zone).into_iter().flatten().flat_map(move |(key, points)| {
            points.iter().map(move |point| RecentValue { key, age_s: now_s - point.time_s, value: point.value })
        })
    }

    /// Returns `None` if `zone` has no current risk.
    pub fn compute_trend(&self, zone: &ZoneStatus) -> Option<Trend> {
        let risk = zone.risk?;
        let since_s = self.get_elapsed_s().saturating_sub(TREND_PERIOD_S);
        let points = self.zones.get(&zone.name).and_then(|series| series.get(&SeriesKey::Risk));
        let earlier = points.and_then(|points| points.get(points.partition_point(|point| point.time_s < since_s)));
        let change = risk - earlier.map_or(risk, |point| point.value);
        Some(if change >= MIN_TREND_CHANGE {
            Trend::Rising
        } else if change <= -MIN_TREND_CHANGE {
            Trend::Falling
        } else {
            Trend::Steady
        })
    }
}

/// Replaces `names_by_id` with the `(id, name)` pairs in `current`, and returns the new name for each old one.
///
/// Returns `None` if every pair is already known.
fn update_names<'a>(
    names_by_id: &mut HashMap<String, String>,
    current: impl Iterator<Item = (&'a String, &'a String)> + Clone,
) -> Option<HashMap<String, String>> {
    if current.clone().all(|(id, name)| names_by_id.get(id) == Some(name)) {
        return None;
    }
    let old_names = std::mem::replace(names_by_id, current.map(|(id, name)| (id.clone(), name.clone())).collect());
    Some(old_names.into_iter().filter_map(|(id, old_name)| Some((old_name, names_by_id.get(&id)?.clone()))).collect())
}
