//! End-to-end tests of the `emberwatch` binary. All sensor data is synthetic.
#![cfg(test)]

mod auth;
mod backup;
mod config;
mod daemon;
mod detection;
mod doctor;
mod evaluation;
mod everyday_air;
mod evolve;
mod exports;
mod firmware;
mod isolation;
mod latch;
mod learning;
mod log;
mod measure;
mod metrics;
mod modbus;
mod monotonicity;
mod mqtt;
mod mqtt_devices;
mod mqtt_payloads;
mod nodes;
mod notifications;
mod panel;
mod replay;
mod saturation;
mod simulated_events;
mod store;
mod stored_models;
mod support;
mod training;
mod web_api;
mod zones;
