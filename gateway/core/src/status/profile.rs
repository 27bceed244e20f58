//! Describes profiles for `check`, `status` and the web UI.

use emberwatch_detect::{Limit, Profile};

/// Returns the name of `profile`, followed by its heat limit if that is not the default.
pub fn describe_profile(profile: Profile) -> String {
    let heat_limit_c = profile.get_heat_limit_c();
    if heat_limit_c == Limit::HEAT_C {
        profile.name().to_owned()
    } else {
        format!("{}, whose fixed heat limit is {heat_limit_c} °C", profile.name())
    }
}
