//! The properties that the oracle checks, and how often the precondition of each has held.

use std::collections::BTreeMap;
use std::fmt;

macro_rules! define_checks {
    ($($group:literal: $($check:ident),+;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Check {
            $($($check,)+)+
        }

        /// Each check with the safety rule or fixed limit that it belongs to.
        const CHECKS: &[(&str, Check)] = &[$($(($group, Check::$check),)+)+];
    };
}

define_checks! {
    "rule 1": NoDataIsNotNormal, TimeoutIsNotLonger, TimeoutIsNotShorter, LearnedTimeoutIsBounded,
        StuckChannelIsInvalid,
        MissingChannelIsFault, LinkErrorIsFault, HealthyNodeHasNoFault, RestartIsNotFault, FaultOutputLevel;
    "rule 2": ModelLeads, FormulaTakesOver, ReadingsAreClassified, DenseSmokeIsWarning;
    "heat limit": HeatLimitTrips, LessHeatDoesNotTrip;
    "rate limit": RateLimitTrips, SlowerRiseDoesNotTrip;
    "smoke limit": SmokeLimitTrips, LessSmokeDoesNotTrip;
    "CO limit": CoLimitTripsAt70, CoLimitTripsAt150, CoLimitTripsAt400, LessCoDoesNotTrip;
    "all limits": LimitTripsDespiteGapOrDropout, LimitHazardHasCause;
    "rule 3": SmokeIsNotAveraged, OutlierIsNotCritical, FireNeedsTwoKinds, SaturationWithSecondSignIsCritical,
        GasAloneStopsAtWatch;
    "rule 4": SmokeIsNotLearned, SmokeAtStartIsFound, FlatFloorIsNotStuck;
    "rule 5": CriticalStaysLatched, LatchSurvivesRestart, LatchHasCause, WarningIsHeld, HeldWarningIsReleased,
        LatchedFaultStays, UncertainStartIsFault, StateParses, ResetNeedsEvidence, ResetInClearAirIsAccepted,
        ForcedResetIsLogged, HushNeedsEvidence, HushEndsAtDanger, EndOfTestNeedsEvidence, SilenceEndsAtWorseAlarm,
        OverrideLastsItsDuration, DisplayedState;
    "rule 6": AlarmOutputLevel, AlarmOutputNeedsNoDisk, OutputsPrecedeOtherActions, StopDropsOnlyFaultOutput;
    "rule 7": BadModelIsFault, GatewayFaultIsShown, RenameChangesOnlyName, IdsAreStableAndUnique;
    "rule 8": CommandIsLoggedWithActor;
}

pub struct Violation {
    pub check: Check,
    pub message: String,
}

pub type CheckResult = Result<(), Violation>;

pub struct CheckCounts {
    by_check: [u64; CHECKS.len()],
    by_step_kind: BTreeMap<&'static str, u64>,
}

impl Default for CheckCounts {
    fn default() -> Self {
        Self { by_check: [0; CHECKS.len()], by_step_kind: BTreeMap::new() }
    }
}

impl CheckCounts {
    pub fn record_check(&mut self, check: Check) {
        self.by_check[check as usize] += 1;
    }

    pub fn record_step(&mut self, kind: &'static str) {
        *self.by_step_kind.entry(kind).or_default() += 1;
    }

    pub fn list_unexercised(&self) -> Vec<Check> {
        CHECKS.iter().map(|(_, check)| *check).filter(|check| self.by_check[*check as usize] == 0).collect()
    }
}

impl fmt::Display for CheckCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} steps: {:?}", self.by_step_kind.values().sum::<u64>(), self.by_step_kind)?;
        for (group, check) in CHECKS {
            writeln!(f, "{group:<12}{:>9}  {check:?}", self.by_check[*check as usize])?;
        }
        Ok(())
    }
}

/// Counts one use of `$check`, and returns a violation unless `$condition` holds.
macro_rules! require {
    ($counts:expr, $check:expr, $condition:expr, $($message:tt)+) => {{
        $counts.record_check($check);
        let is_satisfied: bool = $condition;
        if !is_satisfied {
            return Err($crate::checks::Violation { check: $check, message: format!($($message)+) });
        }
    }};
}
pub(crate) use require;
