//! Grid search for the Watch and Critical thresholds. The Warning threshold is fixed.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use emberwatch_core::{State, StateThresholds};

use crate::score::timeline::{StateSpan, Timeline};
use crate::statistics::compute_median;

const WARNING_THRESHOLD: f32 = 0.5;
/// Every threshold on the grid is a step number divided by this.
const GRID_RESOLUTION: f32 = 40.0;
const WATCH_STEPS: RangeInclusive<u16> = 4..=18;
const CRITICAL_STEPS: RangeInclusive<u16> = 22..=38;
const STATES: [State; 4] = [State::Normal, State::Watch, State::Warning, State::Critical];

/// A requirement that a feasible pair of thresholds meets on the calibration set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    /// Each state holds 5% to 70% of the rows.
    Occupancy,
    /// Critical precedes the alarm in at least 70% of the fires.
    CriticalBeforeAlarm,
    /// Warning is reached no later than Critical in every fire.
    WarningBeforeCritical,
}

impl Constraint {
    const ALL: [Self; 3] = [Self::Occupancy, Self::CriticalBeforeAlarm, Self::WarningBeforeCritical];
}

/// One choice of thresholds, with statistics of the states that it produces on the calibration set.
#[derive(Clone, Debug)]
pub struct ThresholdCandidate {
    pub thresholds: StateThresholds,
    pub transitions_per_1000_rows: f64,
    /// The fraction of the rows in Normal, Watch, Warning and Critical.
    pub occupancy: [f64; STATES.len()],
    /// The median time between state transitions.
    pub median_span_s: f64,
    pub median_critical_lead_s: f64,
    violated_constraints: Vec<Constraint>,
}

#[derive(Debug)]
pub struct ThresholdSearch {
    pub candidate_count: usize,
    pub feasible_count: usize,
    /// `None` if no candidate is feasible.
    pub best: Option<ThresholdCandidate>,
    /// The thresholds 0.25, 0.5 and 0.75, for comparison.
    pub equal_spacing: ThresholdCandidate,
    /// Each constraint, with the number of candidates that violate it.
    pub violation_counts: [(Constraint, usize); Constraint::ALL.len()],
}

impl ThresholdSearch {
    pub(super) fn from_timelines(timelines: &[Timeline]) -> Self {
        let to_threshold = |step: u16| f32::from(step) / GRID_RESOLUTION;
        let mut candidates = Vec::new();
        for watch in WATCH_STEPS.map(to_threshold) {
            for critical in CRITICAL_STEPS.map(to_threshold) {
                candidates.push(ThresholdCandidate::evaluate(watch, critical, timelines));
            }
        }
        let feasible = candidates.iter().filter(|candidate| candidate.violated_constraints.is_empty());
        let count_violations = |constraint| {
            candidates.iter().filter(|candidate| candidate.violated_constraints.contains(&constraint)).count()
        };
        Self {
            candidate_count: candidates.len(),
            feasible_count: feasible.clone().count(),
            best: feasible
                .min_by(|left, right| left.get_sort_key().partial_cmp(&right.get_sort_key()).unwrap_or(Ordering::Equal))
                .cloned(),
            equal_spacing: ThresholdCandidate::evaluate(0.25, 0.75, timelines),
            violation_counts: Constraint::ALL.map(|constraint| (constraint, count_violations(constraint))),
        }
    }
}

impl ThresholdCandidate {
    fn evaluate(watch: f32, critical: f32, timelines: &[Timeline]) -> Self {
        let thresholds = StateThresholds { watch, warning: WARNING_THRESHOLD, critical };
        let timelines: Vec<Timeline> =
            timelines.iter().map(|timeline| timeline.reclassify_scores(thresholds)).collect();
        let spans: Vec<StateSpan> = timelines.iter().flat_map(Timeline::iter_state_spans).collect();
        let sum_duration_s =
            |state: State| spans.iter().filter(|span| span.state == state).map(|span| span.duration_s).sum::<f64>();
        let row_count: f64 = STATES.into_iter().map(sum_duration_s).sum();
        let occupancy = STATES.map(|state| sum_duration_s(state) / row_count);

        let mut critical_leads_s = Vec::new();
        let mut warning_precedes_critical = true;
        for timeline in &timelines {
            let Some(alarms) = timeline.fire.and_then(|fire| fire.alarms) else { continue };
            let critical_s = timeline.find_onset_s(State::Critical);
            critical_leads_s.push(alarms.first_s - critical_s);
            warning_precedes_critical &= timeline.find_onset_s(State::Warning) <= critical_s;
        }
        let early_critical_count = critical_leads_s.iter().filter(|lead_s| **lead_s > 0.0).count();
        let is_satisfied = |constraint: &Constraint| match constraint {
            Constraint::Occupancy => occupancy.iter().all(|fraction| (0.05..=0.7).contains(fraction)),
            Constraint::CriticalBeforeAlarm => 10 * early_critical_count >= 7 * critical_leads_s.len(),
            Constraint::WarningBeforeCritical => warning_precedes_critical,
        };
        let violated_constraints = Constraint::ALL.into_iter().filter(|constraint| !is_satisfied(constraint)).collect();
        Self {
            thresholds,
            transitions_per_1000_rows: 1000.0 * (spans.len() - timelines.len()) as f64 / row_count,
            occupancy,
            median_span_s: compute_median(spans.iter().map(|span| span.duration_s)),
            median_critical_lead_s: compute_median(critical_leads_s),
            violated_constraints,
        }
    }

    /// Returns a key that is lexicographically smallest for the best candidate: the fewest transitions, and then the
    /// highest minimum occupancy, the longest spans and the longest Critical lead.
    fn get_sort_key(&self) -> [f64; 4] {
        let min_occupancy = self.occupancy.into_iter().fold(1.0, f64::min);
        [self.transitions_per_1000_rows, -min_occupancy, -self.median_span_s, -self.median_critical_lead_s]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selects_the_thresholds_with_the_fewest_transitions() {
        // The score oscillates across 0.1 to 0.3 and 0.55 to 0.7, so each threshold must lie above its range.
        let oscillate = |low: f32, high: f32| (0..20).map(move |second| if second % 2 == 0 { low } else { high });
        let scores = oscillate(0.0, 0.3).chain([0.34; 20]).chain(oscillate(0.52, 0.7)).chain([0.74; 20]);
        let search = ThresholdSearch::from_timelines(&[Timeline::from_scores(scores, 75.0)]);
        assert_eq!(search.candidate_count, 255);
        assert!(search.feasible_count > 1);
        assert_eq!(search.best.unwrap().thresholds, StateThresholds { watch: 0.325, warning: 0.5, critical: 0.725 });
    }

    #[test]
    fn reports_the_constraint_that_every_candidate_violates() {
        let scores = [0.0, 0.46, 0.52, 1.0].into_iter().flat_map(|score| [score; 20]);
        let search = ThresholdSearch::from_timelines(&[Timeline::from_scores(scores, 30.0)]);
        assert!(search.best.is_none());
        assert_eq!(
            search.violation_counts,
            [
                (Constraint::Occupancy, 0),
                (Constraint::CriticalBeforeAlarm, 255),
                (Constraint::WarningBeforeCritical, 0)
            ]
        );
    }
}
