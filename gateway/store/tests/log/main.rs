//! The log through its public interface, on a simulated clock.
#![cfg(test)]

mod damage;
mod formats;
mod incidents;
mod queries;
mod renames;
mod retention;
mod rollups;
mod support;
