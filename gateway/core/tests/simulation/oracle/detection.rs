//! Rules 2, 3 and 4: the layers, the fixed limits, fusion and baselines.

use std::collections::BTreeSet;

use emberwatch_core::{Diagnostic, Hazards, Source, State, ZoneStatus};

use super::channel::{Channel, MINUTE, SECOND};
use super::{Cause, Observation, Oracle};
use crate::air::Kind;
use crate::checks::{Check, CheckCounts, CheckResult, require};
use crate::device::Measurement;
use crate::models::ModelKind;
use crate::site::Id;

/// A clear sign of smoke is 0.6 %/ft. The rest is a margin for smoothing.
const CLEAR_SMOKE_RISE: f64 = 0.63;
/// The proportional model gives a Warning from 1 %/ft, or 1.6 %/ft in a kitchen.
const WARNING_SMOKE_RISE: f64 = 1.7;

impl Oracle {
    pub(super) fn check_detection(
        &mut self,
        zone_id: Id,
        status: &ZoneStatus,
        observation: &Observation,
        counts: &mut CheckCounts,
    ) -> CheckResult {
        let Some(zone) = self.site.zones.get(&zone_id) else { return Ok(()) };
        let now = observation.now;
        if zone.model == ModelKind::AlwaysOne {
            self.zones.get_mut(&zone_id).unwrap().last_constant_model_at = Some(now);
        }
        if let Cause::Report { node_id, .. } = observation.cause
            && self.site.nodes[&node_id].zone == zone_id
        {
            for channel in self.nodes[&node_id].channels.iter().filter(|channel| channel.is_fresh(now)) {
                check_limits_trip(node_id, channel, status, counts)?;
            }
        }
        self.check_layers(zone_id, status, counts)?;
        self.check_smoke_is_found(zone_id, status, counts)?;
        self.check_limits_do_not_trip(zone_id, status, counts)?;
        self.check_single_signs(zone_id, status, now, counts)
    }

    fn is_model_usable(&self, zone_id: Id) -> bool {
        match self.site.zones[&zone_id].model {
            ModelKind::CoOnly => self.iter_valid_channels(zone_id).any(|channel| channel.sensor.kind() == Kind::Co),
            model => !model.is_broken(),
        }
    }

    fn check_layers(&self, zone_id: Id, status: &ZoneStatus, counts: &mut CheckCounts) -> CheckResult {
        if self.iter_valid_channels(zone_id).next().is_none() {
            return Ok(());
        }
        let is_classified = status.live_state != State::Unknown && status.risk.is_some();
        require!(counts, Check::ReadingsAreClassified, is_classified, "zone {zone_id} has readings and no risk");
        if self.site.zones[&zone_id].model.is_broken() {
            let has_fault =
                status.faults.iter().any(|fault| ["model_not_loaded", "inference_failed"].contains(&fault.code()));
            require!(counts, Check::BadModelIsFault, has_fault, "zone {zone_id} has a broken model and no fault");
        }
        // At any other state, the source may be that of a held state. A stuck sensor is still an input of the model.
        let has_only_valid_inputs =
            self.iter_channels(zone_id).all(|channel| channel.is_valid || !channel.has_sample());
        if status.state == State::Normal && has_only_valid_inputs {
            let (check, expected) = match self.is_model_usable(zone_id) {
                true => (Check::ModelLeads, Source::Model),
                false => (Check::FormulaTakesOver, Source::Formula),
            };
            require!(counts, check, status.source == expected, "zone {zone_id} has source {:?}", status.source);
        }
        Ok(())
    }

    fn check_smoke_is_found(&self, zone_id: Id, status: &ZoneStatus, counts: &mut CheckCounts) -> CheckResult {
        let zone = &self.site.zones[&zone_id];
        let state = status.live_state;
        let iter_channels = || self.iter_valid_channels(zone_id);
        let has_clean_neighbour =
            iter_channels().any(|channel| channel.sensor.kind() == Kind::Smoke && channel.is_at_floor());
        for channel in iter_channels().filter(|channel| channel.get_sustained_smoke_rise() >= CLEAR_SMOKE_RISE) {
            let check = if has_clean_neighbour {
                Check::SmokeIsNotAveraged
            } else if channel.above_sign.count >= channel.sample_count {
                Check::SmokeAtStartIsFound
            } else {
                Check::SmokeIsNotLearned
            };
            require!(counts, check, state >= State::Watch, "zone {zone_id} is {state} in smoke: {channel:.2?}");
            let is_proportional = zone.model == ModelKind::Proportional || zone.model.is_broken();
            if is_proportional && channel.get_sustained_smoke_rise() >= WARNING_SMOKE_RISE {
                require!(counts, Check::DenseSmokeIsWarning, state >= State::Warning, "zone {zone_id} is {state}");
            }
        }
        let has_co_sign = iter_channels()
            .any(|channel| channel.sensor.kind() == Kind::Co && channel.above_sign.has_lasted(6, MINUTE));
        let has_saturated_smoke = iter_channels().any(|channel| channel.saturated.has_lasted(4, 12 * SECOND));
        if has_co_sign && has_saturated_smoke && !zone.needs_confirmation {
            let check = Check::SaturationWithSecondSignIsCritical;
            require!(counts, check, state == State::Critical, "zone {zone_id} is {state}");
        }
        Ok(())
    }

    /// A limit's hazard may only appear while one of the zone's channels may trip that limit.
    fn check_limits_do_not_trip(&self, zone_id: Id, status: &ZoneStatus, counts: &mut CheckCounts) -> CheckResult {
        let previous = self.get_previous_hazards(zone_id);
        let hazards = status.hazards;
        let iter_channels = || self.iter_channels(zone_id).filter(|channel| channel.has_sample());
        let may_trip_fire_limit =
            || iter_channels().any(|channel| channel.may_trip_level_limit() || channel.may_trip_rate_limit());
        let may_trip_co_limit = || iter_channels().any(Channel::may_trip_co_limit);
        for channel in iter_channels().filter(|channel| channel.is_valid) {
            let is_fire_limit_excluded = || !previous.fire_limit && !may_trip_fire_limit();
            let (check, has_tripped) = match channel.sensor.kind() {
                Kind::Heat if channel.level >= 50.0 && is_fire_limit_excluded() => {
                    (Check::LessHeatDoesNotTrip, hazards.fire_limit)
                }
                Kind::Heat if channel.level >= 25.0 && is_fire_limit_excluded() => {
                    (Check::SlowerRiseDoesNotTrip, hazards.fire_limit)
                }
                Kind::Smoke if channel.level >= 3.0 && is_fire_limit_excluded() => {
                    (Check::LessSmokeDoesNotTrip, hazards.fire_limit)
                }
                Kind::Co if channel.level >= 25.0 && !previous.co && !may_trip_co_limit() => {
                    (Check::LessCoDoesNotTrip, hazards.co)
                }
                _ => continue,
            };
            require!(counts, check, !has_tripped, "zone {zone_id} tripped a limit early: {}", status.reason);
        }
        if hazards.fire_limit && !previous.fire_limit {
            require!(counts, Check::LimitHazardHasCause, may_trip_fire_limit(), "zone {zone_id}: {}", status.reason);
        }
        if hazards.co && !previous.co {
            require!(counts, Check::LimitHazardHasCause, may_trip_co_limit(), "zone {zone_id}: {}", status.reason);
        }
        Ok(())
    }

    fn check_single_signs(&self, zone_id: Id, status: &ZoneStatus, now: u64, counts: &mut CheckCounts) -> CheckResult {
        let record = &self.zones[&zone_id];
        let elevated_channels = self.iter_channels(zone_id).filter(|channel| channel.was_recently_elevated(now));
        let elevated_kinds: BTreeSet<Kind> = elevated_channels.map(|channel| channel.sensor.kind()).collect();
        let is_outlier = |channel: &Channel| matches!(channel.last_measurement, Some(Measurement::Outlier(_)));
        let state = status.live_state;
        if elevated_kinds.is_empty()
            && record.get_live_state() < State::Critical
            && self.iter_channels(zone_id).any(is_outlier)
        {
            require!(counts, Check::OutlierIsNotCritical, state < State::Critical, "zone {zone_id}: {}", status.reason);
        }
        if elevated_kinds.len() == 1 && !self.get_previous_hazards(zone_id).fire && !status.hazards.fire_limit {
            let check = Check::FireNeedsTwoKinds;
            require!(counts, check, !status.hazards.fire, "zone {zone_id} is a fire from {elevated_kinds:?} alone");
        }
        let has_smoke_or_co =
            self.iter_valid_channels(zone_id).any(|channel| matches!(channel.sensor.kind(), Kind::Smoke | Kind::Co));
        // The previous state is Normal or Watch, since a Warning from before the other sensor came is held.
        if elevated_kinds.iter().eq(&[Kind::Gas])
            && has_smoke_or_co
            && [State::Normal, State::Watch].contains(&record.get_live_state())
            && self.iter_channels(zone_id).all(|channel| !channel.has_sample() || channel.continuous.count >= 2)
            && record.last_constant_model_at.is_none_or(|at| now - at > 11 * MINUTE)
            && !self.iter_channels(zone_id).any(|channel| channel.had_recent_glitch(now))
        {
            require!(counts, Check::GasAloneStopsAtWatch, state <= State::Watch, "zone {zone_id} is {state}");
        }
        Ok(())
    }

    fn get_previous_hazards(&self, zone_id: Id) -> Hazards {
        let record = &self.zones[&zone_id];
        record.previous.as_ref().map_or(record.latched_hazards, |previous| previous.hazards)
    }
}

fn check_limits_trip(node_id: Id, channel: &Channel, status: &ZoneStatus, counts: &mut CheckCounts) -> CheckResult {
    if !matches!(channel.last_measurement, Some(Measurement::Level(_))) {
        return Ok(());
    }
    let level_check = if channel.sensor.kind() == Kind::Heat { Check::HeatLimitTrips } else { Check::SmokeLimitTrips };
    let Hazards { fire_limit, co, .. } = status.hazards;
    let limits = [
        (level_check, channel.must_trip_level_limit(), channel.above_limit.was_interrupted, fire_limit),
        (Check::RateLimitTrips, channel.must_trip_rate_limit(), channel.rising.was_interrupted, fire_limit),
        (Check::CoLimitTripsAt70, channel.must_trip_co_limit(0), false, co),
        (Check::CoLimitTripsAt150, channel.must_trip_co_limit(1), false, co),
        (Check::CoLimitTripsAt400, channel.must_trip_co_limit(2), false, co),
    ];
    for (check, _, was_interrupted, has_hazard) in limits.into_iter().filter(|(_, must_trip, ..)| *must_trip) {
        let has_tripped = has_hazard && status.live_state == State::Critical;
        require!(counts, check, has_tripped, "node {node_id} has not tripped the limit: {channel:.2?}");
        if was_interrupted {
            counts.record_check(Check::LimitTripsDespiteGapOrDropout);
        }
    }
    Ok(())
}
