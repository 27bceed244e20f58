//! Tests of the HTTP server, over loopback and with a mock backend.

#![cfg(test)]

mod errors;
mod filters;
mod harness;
mod panics;
