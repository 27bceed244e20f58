//! Schedules of profiles, and cooking mode.

use emberwatch_core::*;
use emberwatch_quantities::{Millis, Quantity};
use jiff::civil::{DateTime, Time, Weekday, date, time};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::harness::*;

const MONDAY: DateTime = date(2027, 1, 4).at(0, 0, 0, 0);
const MINUTES_PER_WEEK: usize = 7 * 24 * 60;

fn create_schedule(day: Weekday, start: Time, end: Time) -> Schedule {
    let mut schedule = Schedule::default();
    schedule.add_period(SchedulePeriod { day, start, end, profile: Profile::Kitchen }).unwrap();
    schedule
}

/// The zone is `dusty`, and `kitchen` on Monday from 17:00 to 20:00.
fn create_scheduled_site() -> SiteConfig {
    let mut site = create_one_zone_site(create_co_model());
    site.zones[0].profile = Some(Profile::Dusty);
    site.zones[0].schedule = create_schedule(Weekday::Monday, time(17, 0, 0, 0), time(20, 0, 0, 0));
    site
}

fn create_cooking_override(zone: &str) -> Override {
    Override::Cooking { zone: zone.into() }
}

#[test]
fn random_schedule_agrees_with_a_table_of_every_minute_of_the_week() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let to_local_time = |minute: usize| MONDAY + (minute as i64).minutes();
    for _ in 0..20 {
        let mut schedule = Schedule::default();
        let mut expected = vec![None; MINUTES_PER_WEEK];
        for _ in 0..12 {
            let start_minute = 30 * rng.random_range(0..MINUTES_PER_WEEK / 30);
            let end_minute = start_minute + 30 * rng.random_range(1..=48);
            let [start, end] = [start_minute, end_minute].map(to_local_time);
            let profile = Profile::ALL[rng.random_range(0..Profile::ALL.len())];
            let period = SchedulePeriod { day: start.weekday(), start: start.time(), end: end.time(), profile };
            let minutes = (start_minute..end_minute).map(|minute| minute % MINUTES_PER_WEEK);
            let is_free = minutes.clone().all(|minute| expected[minute].is_none());
            assert_eq!(schedule.add_period(period).is_ok(), is_free, "{period} in {schedule:?}");
            if is_free {
                minutes.for_each(|minute| expected[minute] = Some(profile));
            }
        }
        for (minute, expected) in expected.into_iter().enumerate() {
            assert_eq!(schedule.find_profile(to_local_time(minute)), expected, "minute {minute} of {schedule:?}");
        }
    }
}

#[test]
fn period_follows_the_wall_clock_across_daylight_saving() {
    let time_zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    let schedule = create_schedule(Weekday::Sunday, time(1, 30, 0, 0), time(2, 30, 0, 0));
    for (start, expected_minutes) in [("2027-03-21T00:00Z", 60), ("2027-03-28T00:00Z", 30), ("2027-10-30T22:00Z", 90)] {
        let local_times = start.parse::<Timestamp>().unwrap().series(1.minute()).take(600);
        let scheduled = local_times.filter_map(|instant| schedule.find_profile(time_zone.to_datetime(instant)));
        assert_eq!(scheduled.count(), expected_minutes, "from {start}");
    }
}

#[test]
fn scheduled_profile_applies_within_its_period_and_only_with_a_trusted_clock() {
    let mut harness = TestHarness::with_baselines(create_scheduled_site());
    for (hour, expected) in [
        (None, Profile::Dusty),
        (Some(17), Profile::Kitchen),
        (Some(20), Profile::Dusty),
        (Some(19), Profile::Kitchen),
        (None, Profile::Dusty),
    ] {
        harness.gateway.set_local_time(hour.map(|hour: i64| MONDAY + hour.hours()));
        let zone = harness.run_second([CLEAN; 2]);
        assert_eq!(zone.profile, Some(expected), "at hour {hour:?}");
        assert_eq!(zone.profile_scheduled, expected == Profile::Kitchen);
    }
    assert_eq!(harness.events.iter().filter(|event| event.kind() == "profile").count(), 4);
    assert!(harness.has_logged("Hall: The schedule changed the profile to kitchen"));
}

#[test]
fn scheduled_profile_changes_the_risk_as_the_same_base_profile_does() {
    let measure_risk = |site, hour: i64| {
        let mut harness = TestHarness::with_baselines(site);
        harness.gateway.set_local_time(Some(MONDAY + hour.hours()));
        harness.run_for(60, [LOW_CO, CLEAN]).risk.unwrap()
    };
    let mut kitchen_site = create_one_zone_site(create_co_model());
    kitchen_site.zones[0].profile = Some(Profile::Kitchen);
    let scheduled_risk = measure_risk(create_scheduled_site(), 18);
    assert_eq!(scheduled_risk, measure_risk(kitchen_site, 18));
    assert!(scheduled_risk < measure_risk(create_scheduled_site(), 12));
}

#[test]
fn schedule_waits_for_the_end_of_a_warning_even_across_a_reload() {
    let mut harness = TestHarness::with_baselines(create_scheduled_site());
    assert_eq!(harness.run_for(30, [LOW_CO, CLEAN]).state, State::Warning);
    harness.gateway.set_local_time(Some(MONDAY + 18.hours()));
    harness.reload(create_scheduled_site());
    assert_eq!(harness.run_for(30, [LOW_CO, CLEAN]).profile, Some(Profile::Dusty));
    assert_eq!(harness.run_for(600, [CLEAN; 2]).profile, Some(Profile::Kitchen));
}

#[test]
fn cooking_mode_lasts_at_most_two_hours_and_survives_a_restart_with_a_rename() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    let error = harness.begin_override(create_cooking_override("Hall"), Some(7201)).unwrap_err();
    assert_eq!(error.code(), "duration_out_of_range");
    harness.begin_override(create_cooking_override("hall"), Some(7200)).unwrap();
    assert!(harness.has_logged("Hall in cooking mode for 2 h (by tester)"));
    assert_eq!(harness.list_energised(), "healthy");

    let mut site = create_two_zone_site();
    site.zones[0].name = "Diner".into();
    let mut harness = TestHarness::start(site, harness.saved_state.apply_downtime(Millis::from_mins(115)));
    let status = harness.get_status();
    assert_eq!(status.overrides[0].text, "Diner in cooking mode by tester, for another 5 min");
    assert_eq!([status.zones[0].cooking, status.zones[1].cooking], [true, false]);
    assert!(harness.run_for(299, [CLEAN; 3]).cooking);
    assert!(!harness.run_second([CLEAN; 3]).cooking);
    assert!(harness.has_logged("Ended: Diner in cooking mode"));
}

#[test]
fn cooking_mode_delays_no_critical_and_ends_at_it() {
    let smoke_and_co: Readings =
        &[(Quantity::TemperatureC, 21.0), (Quantity::Pm25Ugm3, 9000.5), (Quantity::CoPpm, 45.0)];
    for readings in [HOT, smoke_and_co, HIGH_CO] {
        let [mut ordinary, mut cooking] = [(); 2].map(|()| TestHarness::with_baselines(create_two_zone_site()));
        cooking.begin_override(create_cooking_override("Hall"), None).unwrap();
        let count_seconds = |harness: &mut TestHarness| {
            (0..300).find(|_| harness.run_second([readings, CLEAN, CLEAN]).state == State::Critical).unwrap()
        };
        assert_eq!(count_seconds(&mut cooking), count_seconds(&mut ordinary), "{readings:?}");
        assert_eq!(cooking.get_status().overrides, []);
        assert_eq!(
            cooking.begin_override(create_cooking_override("Hall"), None).unwrap_err().code(),
            "cooking_at_critical"
        );
    }
}

#[test]
fn high_co_ends_cooking_mode_before_it_is_critical() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.begin_override(create_cooking_override("Hall"), None).unwrap();
    let zone = harness.run_for(20, [&[(Quantity::CoPpm, 80.5)], CLEAN, CLEAN]);
    assert!(!zone.cooking && zone.state < State::Critical, "{zone:?}");
    let error = harness.begin_override(create_cooking_override("Hall"), None).unwrap_err();
    assert_eq!(error.code(), "cooking_at_high_co");
}

#[test]
fn cooking_mode_stops_frying_smoke_at_watch_in_its_zone_until_it_is_ended() {
    let frying: Readings = &[(Quantity::TemperatureC, 21.0), (Quantity::Pm25Ugm3, 1500.5), (Quantity::CoPpm, 4.5)];
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.begin_override(create_cooking_override("Hall"), None).unwrap();
    assert_eq!(harness.run_for(60, [frying, CLEAN, frying]).state, State::Watch);
    assert_eq!(harness.get_status().zones[1].state, State::Warning);
    harness.end_override(create_cooking_override("Hall")).unwrap();
    assert_eq!(harness.get_status().zones[0].state, State::Warning);
}
