//! The rules for a zone's `schedule`.

use emberwatch_core::{Profile, Schedule};

use super::error::{ValidationError, ValidationResult};
use super::limits::MAX_SCHEDULE_ENTRIES;
use crate::schema::{PeriodEntry, ZoneEntry};

pub(crate) fn build_schedule(zone: &ZoneEntry) -> ValidationResult<Schedule> {
    if let Some(excess_entry) = zone.periods.get(MAX_SCHEDULE_ENTRIES) {
        return Err(ValidationError::TooManyPeriods { count: zone.periods.len() }.locate_at(&excess_entry.profile));
    }
    let mut schedule = Schedule::default();
    for entry in &zone.periods {
        add_entry(&mut schedule, entry, zone.profile).map_err(|error| error.locate_at(&entry.profile))?;
    }
    Ok(schedule)
}

fn add_entry(
    schedule: &mut Schedule,
    entry: &PeriodEntry,
    base_profile: Option<Profile>,
) -> Result<(), ValidationError> {
    // A fixed limit must not depend on the wall clock.
    if *entry.profile.get_ref() == Profile::Boiler || base_profile == Some(Profile::Boiler) {
        return Err(ValidationError::BoilerWithSchedule);
    }
    if entry.days.as_ref().is_some_and(Vec::is_empty) {
        return Err(ValidationError::EmptyDayList);
    }
    entry.iter_periods().try_for_each(|period| schedule.add_period(period)).map_err(ValidationError::OverlappingPeriods)
}
