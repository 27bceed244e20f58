use emberwatch_detect::{Hazard, State};

/// Returns the advice that the status, the log and `replay` give for `hazard` at `state`.
pub fn get_recommendation(state: State, hazard: Option<Hazard>) -> &'static str {
    hazard.map_or(state.get_recommendation(), |hazard| hazard.get_recommendation(state))
}
