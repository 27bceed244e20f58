//! Merges minutes into one record per hour or day, so that a long chart reads few records.

use std::collections::BTreeMap;

use emberwatch_core::State;
use serde_json::value::to_raw_value;

use crate::partition::RollupPeriod;
use crate::record::{MinuteSummary, Record, sort_and_deduplicate};
use crate::renames::RenameHistory;

/// Returns one record for each zone and wall-clock `period`, with the number and the times of its last input.
///
/// `records` may include earlier rollups. A rename splits a period, since a name may then denote another entity.
pub(crate) fn compute_rollups(
    records: &[Record],
    period: RollupPeriod,
    renames: &RenameHistory,
) -> serde_json::Result<Vec<Record>> {
    let mut groups: BTreeMap<(&str, i64, usize), Vec<&Record>> = BTreeMap::new();
    for record in records {
        let period_index = record.time.as_second().div_euclid(period.as_secs());
        groups.entry((&record.zone, period_index, renames.count_before(record.number))).or_default().push(record);
    }
    let mut rollups = Vec::new();
    for group in groups.into_values() {
        let mut rollup = Record { partition: period.to_partition(), ..group[group.len() - 1].clone() };
        if group.len() > 1 {
            let summaries = group.iter().map(|record| serde_json::from_str(record.body.get()));
            rollup.body = to_raw_value(&merge_summaries(summaries.collect::<Result<_, _>>()?))?;
        }
        rollups.push(rollup);
    }
    Ok(sort_and_deduplicate(rollups))
}

/// Keeps only the extremes. Each mean is replaced by the midpoint of the minimum and the maximum.
fn merge_summaries(summaries: Vec<MinuteSummary>) -> MinuteSummary {
    let mut merged = MinuteSummary { state: State::Normal, risk: None, nodes: BTreeMap::new() };
    for MinuteSummary { state, risk, nodes } in summaries {
        merged.state = merged.state.max(state);
        merged.risk = merged.risk.into_iter().chain(risk).reduce(f32::max);
        for (node, channels) in nodes {
            let merged_channels = merged.nodes.entry(node).or_default();
            for (label, statistics) in channels {
                let merged_statistics = merged_channels.entry(label).or_insert(statistics);
                let minimum = merged_statistics[0].min(statistics[0]);
                let maximum = merged_statistics[2].max(statistics[2]);
                *merged_statistics = [minimum, minimum.midpoint(maximum), maximum];
            }
        }
    }
    merged
}
