//! Drives the core second by second with synthetic readings.
#![cfg(test)]

mod conventional_alarms;
mod diagnostics;
mod failover;
mod guards;
mod harness;
mod hazards;
mod identity;
mod learning;
mod named_sensors;
mod outputs;
mod overrides;
mod persistence;
mod plausibility;
mod profiles;
mod recovery;
mod safety;
mod supervision;
mod timing;
