//! The fixed limits. They compare absolute values, so no model or baseline can suppress them.

mod co;
mod exceedance;
mod heat;
mod limit;
mod smoke;

pub(crate) use co::CoLimit;
pub(crate) use heat::HeatLimits;
pub use limit::Limit;
pub(crate) use limit::LimitStatus;
pub(crate) use smoke::SmokeLimit;
