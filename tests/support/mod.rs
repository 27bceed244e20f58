//! Fixtures and helpers shared by the end-to-end tests.

pub mod assertions;
pub mod broker;
pub mod classifier;
pub mod corpus;
pub mod directory;
pub mod gateway;
pub mod installation;
pub mod network;
pub mod polling;
pub mod process;
pub mod qemu;
pub mod recording;
pub mod serial;
