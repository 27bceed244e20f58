//! The MQTT client: it publishes the status, and receives readings, commands and the summaries of other gateways.

mod availability;
mod client;
mod connection;
mod device_error;
mod devices;
mod health;
mod home_assistant;
mod input;
mod limits;
mod output;
mod payload;
mod peers;
mod protocol;
mod publisher;
mod session;
mod session_context;
mod subscriber;
mod topics;

pub(crate) use client::run_client;
