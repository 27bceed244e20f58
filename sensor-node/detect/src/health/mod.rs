//! Decides whether a channel's readings are usable: plausible, fresh, not stuck, and past warm-up.

mod channel;
mod interval;
mod plausibility;
mod saturation;
mod sensor_facts;

pub(crate) use channel::ChannelHealth;
