//! Training and evaluation of models and formulas.
//!
//! Every feature and every state is computed by `emberwatch_core`, with the same code as in the live gateway.
//!
//! | Module | Responsibility |
//! |---|---|
//! | [`corpus`] | Loads labelled recordings, and checks them for leakage between sets. |
//! | [`simulation`] | Simulates low-cost sensors and everyday events, and overlays fires on other air. |
//! | [`fit`] | Fits and calibrates boosted trees, and adapts a model to one building. |
//! | [`symbolic`] | Evolves formulas by genetic programming. |
//! | [`score`] | Measures a model or formula by replaying recordings. |
//! | [`report`] | Renders results as text and HTML. |
//!
//! A *fire recording* has an alarm time. A *background recording* has none; `index.csv`, the settings files and the
//! reports call it "everyday". A row or second is *positive* if it is labelled as fire, and *negative* if it is
//! labelled as no fire.

pub mod corpus;
mod error;
mod examples;
pub mod fit;
pub mod progress;
pub mod report;
pub mod score;
mod settings;
pub mod simulation;
mod statistics;
pub mod symbolic;

pub use error::TrainingError;
pub use settings::{Settings, SettingsError, SplitStrategy};
