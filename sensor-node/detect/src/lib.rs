//! Fire detection, shared by the gateway and the firmware.
//!
//! [`NodeDetector`] passes each reading of one node through three modules: `health` decides whether it is usable,
//! `features` measures its rise and puts that in context, and `limits` compares it with the fixed limits. The result is
//! [`Evidence`], which can be fused across nodes. The [`Classifier`] in `classify` turns evidence and a model's
//! [`Prediction`] into a [`State`].
//!
//! Results depend only on the readings and their times, so live input and a recording of it give the same result.
//! This crate neither allocates nor reads a clock.
#![cfg_attr(not(feature = "schema"), no_std)]

mod classify;
mod features;
mod filter;
mod health;
mod limits;
mod node_detector;
mod pattern;
mod profile;
mod sampling;
pub mod smoke;

pub use classify::{
    Classification, Classifier, ClassifierOutput, HOLD_PERIOD, Hazard, Hazards, Prediction, RELEASE_RATIO, Reason,
    RoomUse, Source, State, StateThresholds, ThresholdOrderError, UnsafeFormulaError, validate_formula,
};
pub use features::{
    BaselineMode, ChannelCheckpoint, ChannelSet, Evidence, Feature, Modality, ModalitySet, PPB_PER_HALVED_RESISTANCE,
    Rise,
};
pub use limits::Limit;
pub use node_detector::NodeDetector;
pub use pattern::Pattern;
pub use profile::Profile;
pub use sampling::{MIN_SAMPLE_SPACING, SampleInterval, TimeoutPolicy};
