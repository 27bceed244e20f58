//! The published method's 68 rolling-window features: 17 statistics of each of four channels, on a one-second grid.

use std::collections::VecDeque;
use std::fmt;

use emberwatch_detect::{Modality, NodeDetector, smoke};
use emberwatch_quantities::{Millis, Quantity};

const MAX_WINDOW_SECONDS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WindowChannel {
    Transmittance,
    Obscuration,
    Co,
    Ionization,
}

impl WindowChannel {
    pub const ALL: [Self; 4] = [Self::Transmittance, Self::Obscuration, Self::Co, Self::Ionization];

    fn to_quantity(self) -> Quantity {
        match self {
            Self::Transmittance => Quantity::TransmittancePct,
            Self::Obscuration => Quantity::ObscurationPctFt,
            Self::Co => Quantity::CoPpm,
            Self::Ionization => Quantity::IonizationDropPct,
        }
    }

    /// Returns the feature that is this channel's current value.
    pub fn to_value_feature(self) -> WindowFeature {
        WindowFeature { channel: self, statistic: Statistic::Value }
    }

    /// The sign of the change that a fire causes.
    pub fn fire_direction(self) -> f32 {
        if self == Self::Transmittance { -1.0 } else { 1.0 }
    }

    /// Both optical channels are derived from whichever smoke sensor `node` has.
    fn read_value(self, node: &NodeDetector, now: Millis) -> Option<f32> {
        let get_value = |quantity| node.get_reading(quantity, now).ok();
        let get_obscuration = || {
            get_value(Quantity::ObscurationPctFt)
                .or_else(|| get_value(Quantity::Pm25Ugm3).map(smoke::mass_to_obscuration))
                .or_else(|| get_value(Quantity::TransmittancePct).map(smoke::transmittance_to_obscuration))
        };
        match self {
            Self::Obscuration => get_obscuration(),
            Self::Transmittance => {
                get_value(self.to_quantity()).or_else(|| get_obscuration().map(smoke::obscuration_to_transmittance))
            }
            Self::Co | Self::Ionization => get_value(self.to_quantity()),
        }
    }
}

/// Each parameter is a lag or a window width in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Statistic {
    Value,
    Difference(usize),
    Slope(usize),
    Mean(usize),
    Min(usize),
    Max(usize),
    StandardDeviation(usize),
}

impl Statistic {
    fn iter_all() -> impl Iterator<Item = Self> {
        let window_statistics = [5, 10, MAX_WINDOW_SECONDS]
            .map(|width| [Self::Mean(width), Self::Min(width), Self::Max(width), Self::StandardDeviation(width)]);
        [Self::Value, Self::Difference(1), Self::Difference(3), Self::Slope(5), Self::Slope(10)]
            .into_iter()
            .chain(window_statistics.into_iter().flatten())
    }

    /// `values` is newest first and not empty. A difference whose lag exceeds its length is 0.
    fn compute_value(self, values: &VecDeque<f32>) -> f32 {
        let newest = values[0];
        let compute_difference = |lag: usize| values.get(lag).map_or(0.0, |lagged| newest - lagged);
        let iter_window = |width: usize| values.iter().copied().take(width);
        // Summing offsets from the newest value gives a constant window an exact mean and a deviation of exactly 0.
        let compute_mean = |width: usize| {
            newest + iter_window(width).map(|value| value - newest).sum::<f32>() / iter_window(width).len() as f32
        };
        match self {
            Self::Value => newest,
            Self::Difference(lag) => compute_difference(lag),
            Self::Slope(width) => compute_difference(width) / width as f32,
            Self::Mean(width) => compute_mean(width),
            Self::Min(width) => iter_window(width).fold(f32::INFINITY, f32::min),
            Self::Max(width) => iter_window(width).fold(f32::NEG_INFINITY, f32::max),
            Self::StandardDeviation(width) => {
                let mean = compute_mean(width);
                let sum_of_squares: f32 = iter_window(width).map(|value| (value - mean).powi(2)).sum();
                (sum_of_squares / (iter_window(width).len().max(2) - 1) as f32).sqrt()
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WindowFeature {
    channel: WindowChannel,
    statistic: Statistic,
}

impl WindowFeature {
    pub(crate) fn iter_all() -> impl Iterator<Item = Self> {
        WindowChannel::ALL
            .into_iter()
            .flat_map(|channel| Statistic::iter_all().map(move |statistic| Self { channel, statistic }))
    }

    pub(crate) fn modality(self) -> Modality {
        if self.channel == WindowChannel::Co { Modality::Co } else { Modality::Smoke }
    }

    pub(crate) fn clean_air_value(self) -> f32 {
        let is_level =
            matches!(self.statistic, Statistic::Value | Statistic::Mean(_) | Statistic::Min(_) | Statistic::Max(_));
        if is_level && self.channel == WindowChannel::Transmittance { 100.0 } else { 0.0 }
    }

    /// Computes the feature on the node whose current value of the channel is closest to a fire. The features are
    /// not all monotonic in fire, so they cannot be fused one by one.
    pub(crate) fn compute_for_worst_node<'a>(self, histories: impl Iterator<Item = &'a WindowHistory>) -> Option<f32> {
        let get_severity = |values: &VecDeque<f32>| values[0] * self.channel.fire_direction();
        histories
            .map(|history| &history.values[self.channel as usize])
            .filter(|values| !values.is_empty())
            .max_by(|left, right| get_severity(left).total_cmp(&get_severity(right)))
            .map(|values| self.statistic.compute_value(values))
    }
}

impl fmt::Display for WindowFeature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quantity = self.channel.to_quantity();
        let (name, seconds) = match self.statistic {
            Statistic::Value => return quantity.fmt(f),
            Statistic::Difference(lag) => ("diff", lag),
            Statistic::Slope(width) => ("slope", width),
            Statistic::Mean(width) => ("mean", width),
            Statistic::Min(width) => ("min", width),
            Statistic::Max(width) => ("max", width),
            Statistic::StandardDeviation(width) => ("std", width),
        };
        write!(f, "{quantity}_{name}{seconds}")
    }
}

/// One node's most recent values on the one-second grid.
#[derive(Clone, Debug, Default)]
pub(crate) struct WindowHistory {
    newest_second: u64,
    /// Indexed by [`WindowChannel`], newest first.
    values: [VecDeque<f32>; WindowChannel::ALL.len()],
}

impl WindowHistory {
    /// Forward-fills each channel up to the second that contains `now`, and sets that second from `node`.
    pub fn advance_to(&mut self, node: &NodeDetector, now: Millis) {
        let elapsed_seconds = now.as_secs().saturating_sub(self.newest_second).min(MAX_WINDOW_SECONDS as u64);
        self.newest_second = now.as_secs();
        for (channel, values) in WindowChannel::ALL.into_iter().zip(&mut self.values) {
            match (channel.read_value(node, now), values.front().copied()) {
                (None, _) => values.clear(),
                (Some(value), None) => values.push_front(value),
                (Some(value), Some(previous)) => {
                    for _ in 0..elapsed_seconds {
                        values.push_front(previous);
                    }
                    values[0] = value;
                    values.truncate(MAX_WINDOW_SECONDS);
                }
            }
        }
    }
}
