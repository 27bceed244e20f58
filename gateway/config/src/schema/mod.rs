//! The types that the config file is decoded into. Their serde names are the keys that users write.

mod config;
mod entries;
mod integrations;
mod ports;
mod schedule;
mod web;

pub use config::Config;
pub use entries::{InputEntry, NodeEntry, OutputEntry, ZoneEntry};
pub use integrations::{
    IntegrationSettings, ModbusSettings, MqttInput, MqttNode, MqttOutput, MqttSettings, NotifySettings, PingSettings,
    Recipient, Secret,
};
pub(crate) use ports::ChipConfig;
pub use ports::{I2cConfig, Port, PortProtocol};
pub use schedule::{Day, PeriodEntry};
pub use web::WebSettings;
