//! Resamples a zone's history to equal steps. Each step keeps its worst value, since a mean could hide a fire.

use std::collections::BTreeMap;

use emberwatch_quantities::Quantity;
use emberwatch_store::{LogReader, MinuteSummary, Record, RecordFilter, RollupPeriod, StoreError};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::http::{HttpError, HttpResult, RequestContext};
use crate::recent::{RecentValue, SeriesKey};

const HOUR_S: i64 = 3600;
const DAY_S: i64 = 24 * HOUR_S;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Range")]
pub(crate) enum TimeRange {
    #[default]
    TenMinutes,
    Hour,
    Day,
    Week,
    Month,
    Year,
}

pub(crate) struct Resolution {
    pub step_s: i64,
    pub step_count: usize,
}

impl TimeRange {
    pub const ALL: [Self; 6] = [Self::TenMinutes, Self::Hour, Self::Day, Self::Week, Self::Month, Self::Year];

    pub fn get_resolution(self) -> Resolution {
        match self {
            Self::TenMinutes => Resolution { step_s: 5, step_count: 120 },
            Self::Hour => Resolution { step_s: 60, step_count: 60 },
            Self::Day => Resolution { step_s: 600, step_count: 144 },
            Self::Week => Resolution { step_s: 2 * HOUR_S, step_count: 84 },
            Self::Month => Resolution { step_s: 6 * HOUR_S, step_count: 124 },
            Self::Year => Resolution { step_s: 3 * DAY_S, step_count: 122 },
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct HistoryQuery {
    pub zone: String,
    #[serde(default)]
    pub range: TimeRange,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct History {
    /// The Unix time at which the first step starts.
    pub start_s: i64,
    pub step_s: i64,
    /// The maximum of each step; `null` for a step without data.
    pub risk: Vec<Option<f32>>,
    pub channels: Vec<Series>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Series {
    pub node: String,
    pub label: String,
    /// The maximum of each step, or the minimum for a quantity that decreases in a fire.
    pub values: Vec<Option<f32>>,
}

pub(crate) fn is_decreasing_in_fire(label: &str) -> bool {
    use Quantity::*;
    matches!(Quantity::from_name(label), Some(GasResistanceOhm | TransmittancePct | H2Raw | EthanolRaw))
}

/// Merges the in-memory history with the log's.
pub(crate) fn read_history(context: &RequestContext, query: &HistoryQuery) -> HttpResult<History> {
    let status = context.app.get_status()?;
    if !status.zones.iter().any(|zone| zone.name == query.zone) {
        return Err(HttpError::ZoneNotFound { name: query.zone.clone() });
    }
    let now_s = Timestamp::now().as_second();
    let mut resampler = Resampler::new(query.range.get_resolution(), now_s);
    let recent_period_s = {
        let mut recent_history = context.app.lock_recent_history();
        recent_history.record_status(&status);
        for RecentValue { key, age_s, value } in recent_history.iter_values(&query.zone) {
            resampler.add_extremes(key.clone(), now_s - i64::from(age_s), value, value);
        }
        recent_history.get_covered_period_s()
    };
    // At the finest resolution, the log's per-minute extremes would show as spikes among the in-memory values.
    let log_end_s = if query.range == TimeRange::TenMinutes { now_s - i64::from(recent_period_s) } else { now_s };
    resampler.add_log(context.open_log(), &query.zone, log_end_s)?;
    Ok(resampler.into_history())
}

struct ResampledSeries {
    keeps_minimum: bool,
    values: Vec<Option<f32>>,
}

struct Resampler {
    start_s: i64,
    step_s: i64,
    step_count: usize,
    series: BTreeMap<SeriesKey, ResampledSeries>,
}

impl Resampler {
    /// The last step contains `now_s`.
    fn new(Resolution { step_s, step_count }: Resolution, now_s: i64) -> Self {
        let start_s = (now_s.div_euclid(step_s) + 1 - step_count as i64) * step_s;
        Self { start_s, step_s, step_count, series: BTreeMap::new() }
    }

    fn add_extremes(&mut self, key: SeriesKey, time_s: i64, min: f32, max: f32) {
        let series = self.series.entry(key).or_insert_with_key(|key| ResampledSeries {
            keeps_minimum: matches!(key, SeriesKey::Channel { label, .. } if is_decreasing_in_fire(label)),
            values: vec![None; self.step_count],
        });
        if let Ok(index) = usize::try_from((time_s - self.start_s).div_euclid(self.step_s))
            && let Some(value) = series.values.get_mut(index)
        {
            let worst =
                if series.keeps_minimum { value.unwrap_or(min).min(min) } else { value.unwrap_or(max).max(max) };
            *value = Some(worst);
        }
    }

    fn add_summary(&mut self, Record { time, body, .. }: Record<MinuteSummary>) {
        if let Some(risk) = body.risk {
            self.add_extremes(SeriesKey::Risk, time.as_second(), risk, risk);
        }
        for (node, channels) in body.nodes {
            for (label, [min, _mean, max]) in channels {
                self.add_extremes(SeriesKey::Channel { node: node.clone(), label }, time.as_second(), min, max);
            }
        }
    }

    /// Adds the summaries of `zone` up to `end_s`: first the coarsest roll-ups that fit a step, then later minutes.
    fn add_log(&mut self, mut log: LogReader<'_>, zone: &str, end_s: i64) -> Result<(), StoreError> {
        let start = Timestamp::from_second(self.start_s).unwrap_or_default();
        let end = Timestamp::from_second(end_s).unwrap_or_default();
        let mut filter = RecordFilter { zone: Some(zone.to_owned()), time_range: start..=end, ..RecordFilter::ALL };
        if let Some(period) = RollupPeriod::ALL.into_iter().rfind(|period| period.as_secs() < self.step_s) {
            let mut rollup_end_ms = 0;
            log.visit_rollups(period, &filter, |record| {
                rollup_end_ms = record.run_ms + 1;
                self.add_summary(record);
                Ok::<(), StoreError>(())
            })?;
            // Damaged roll-ups leave a gap until they are repaired. Reading every minute is slower, but complete.
            let first_run_ms = if log.damaged_paths.is_empty() { rollup_end_ms } else { 0 };
            filter.run_ms_range = first_run_ms..=u64::MAX;
        }
        if start < end {
            log.visit_minutes(&filter, |record| {
                self.add_summary(record);
                Ok::<(), StoreError>(())
            })?;
        }
        Ok(())
    }

    fn into_history(self) -> History {
        let mut risk = vec![None; self.step_count];
        let mut channels = Vec::new();
        for (key, ResampledSeries { values, .. }) in self.series {
            match key {
                SeriesKey::Risk => risk = values,
                SeriesKey::Channel { node, label } => channels.push(Series { node, label, values }),
            }
        }
        History { start_s: self.start_s, step_s: self.step_s, risk, channels }
    }
}
