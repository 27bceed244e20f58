//! Replays a recording through the built-in model or the built-in formula.

use super::directory::{CsvRow, TestDirectory};

const STATES: [&str; 4] = ["normal", "watch", "warning", "critical"];

/// Defines the tests `model::$test` and `formula::$test`, which call `$test` with the respective `Classifier`.
macro_rules! test_each_classifier {
    ($($test:ident,)*) => {
        mod model { $(#[test] fn $test() { super::$test(super::Classifier::Model) })* }
        mod formula { $(#[test] fn $test() { super::$test(super::Classifier::Formula) })* }
    };
}
pub(crate) use test_each_classifier;

#[derive(Clone, Copy)]
pub enum Classifier {
    Model,
    Formula,
}

impl Classifier {
    pub fn replay_recording(self, recording: String) -> StateChanges {
        self.replay_with_options(&recording, "")
    }

    pub fn replay_with_options(self, recording: &str, options: &str) -> StateChanges {
        let arguments = match self {
            Self::Model => format!("replay --changes air.csv {options}"),
            Self::Formula => format!("replay --changes air.csv --no-model {options}"),
        };
        StateChanges { rows: TestDirectory::new().write_file("air.csv", recording).expect_csv(&arguments) }
    }
}

/// The output of `replay --changes`.
#[derive(Debug)]
pub struct StateChanges {
    pub rows: Vec<CsvRow>,
}

impl StateChanges {
    /// Returns the time in seconds at which the zone first entered one of `states`.
    pub fn find_first_time(&self, states: &[&str]) -> Option<f32> {
        self.rows.iter().find(|row| states.contains(&row["state"].as_str())).map(|row| row["time_s"].parse().unwrap())
    }

    /// Returns the time in seconds of the first Warning or Critical.
    pub fn find_warning_time(&self) -> Option<f32> {
        self.find_first_time(&["warning", "critical"])
    }

    pub fn find_critical_time(&self) -> Option<f32> {
        self.find_first_time(&["critical"])
    }

    pub fn find_highest_state(&self) -> &'static str {
        STATES.into_iter().rfind(|state| self.find_first_time(&[state]).is_some()).unwrap()
    }

    #[track_caller]
    pub fn assert_state_at_most(&self, max_state: &str) {
        let max_index = STATES.iter().position(|state| *state == max_state).unwrap();
        assert!(STATES[..=max_index].contains(&self.find_highest_state()), "expected at most {max_state}: {self:#?}");
    }

    /// Asserts that the zone reached Watch, and that every change to Watch or above names the hazard `expected`.
    #[track_caller]
    pub fn assert_hazard(&self, expected: &str) {
        let mut hazards: Vec<&str> = self.rows.iter().map(|row| row["hazard"].as_str()).collect();
        hazards.retain(|hazard| !hazard.is_empty());
        hazards.dedup();
        assert_eq!(hazards, [expected], "{self:#?}");
    }
}
