use emberwatch_detect::{BaselineMode, ChannelSet, Evidence, MIN_SAMPLE_SPACING, NodeDetector};
use emberwatch_quantities::{Millis, Quantity, Sample};

/// A channel's features and limits have settled after this many samples.
const MIN_SETTLED_SAMPLE_COUNT: u8 = 3;

/// The detector of at most one sensor of each quantity, with its cached evidence.
pub(super) struct SensorSlot {
    pub detector: NodeDetector,
    pub evidence: Evidence,
    pub evidence_expires_at: Millis,
    /// Every detection channel that has been healthy since it was last reset.
    seen_channels: ChannelSet,
    /// By quantity.
    sample_counters: [SampleCounter; Quantity::COUNT],
}

/// Counts a channel's distinct, plausible samples since it last became healthy.
#[derive(Clone, Copy)]
struct SampleCounter {
    count: u8,
    next_distinct_sample_at: Millis,
}

impl SensorSlot {
    pub fn new(detector: NodeDetector) -> Self {
        Self {
            detector,
            evidence: Evidence::default(),
            evidence_expires_at: Millis::NEVER,
            seen_channels: ChannelSet::default(),
            sample_counters: [SampleCounter { count: 0, next_distinct_sample_at: Millis::ZERO }; Quantity::COUNT],
        }
    }

    /// A detection channel that has been healthy in this run no longer is.
    pub fn has_lost_channel(&self) -> bool {
        self.evidence.healthy_channels != self.seen_channels
    }

    /// Whether every healthy channel has been healthy for enough samples to show a fire. True if there is none.
    pub fn has_enough_samples(&self) -> bool {
        Quantity::ALL.into_iter().zip(&self.sample_counters).all(|(quantity, counter)| {
            counter.count >= MIN_SETTLED_SAMPLE_COUNT || !self.evidence.healthy_channels.contains(quantity)
        })
    }

    pub fn process_sample(&mut self, sample: &Sample, baseline_mode: BaselineMode, now: Millis) {
        self.detector.process_sample(sample, baseline_mode, now);
        self.evidence_expires_at = now;
        for (quantity, reading) in sample.iter_reported() {
            let counter = &mut self.sample_counters[quantity as usize];
            if now >= counter.next_distinct_sample_at && reading.is_ok_and(|value| quantity.is_plausible(value)) {
                counter.next_distinct_sample_at = now + MIN_SAMPLE_SPACING;
                counter.count = counter.count.saturating_add(1);
            }
        }
    }

    /// Recomputes the evidence if it has expired. Returns whether a channel that was healthy no longer is.
    pub fn refresh_evidence(&mut self, now: Millis) -> bool {
        if now < self.evidence_expires_at {
            return false;
        }
        let previously_healthy = self.evidence.healthy_channels;
        self.evidence = self.detector.compute_evidence(now);
        self.evidence_expires_at = self.detector.get_next_expiry(now);
        let healthy = self.evidence.healthy_channels;
        self.seen_channels = self.seen_channels.union(healthy);
        let recovered = healthy.difference(previously_healthy);
        for quantity in Quantity::ALL.into_iter().filter(|quantity| recovered.contains(*quantity)) {
            self.sample_counters[quantity as usize].count = 1;
        }
        !previously_healthy.difference(healthy).is_empty()
    }

    /// Discards the history of `quantities`, without counting them as lost.
    pub fn reset_channels(&mut self, quantities: &[Quantity], now: Millis) {
        for quantity in quantities {
            self.detector.reset_channel(*quantity);
        }
        let reset_channels: ChannelSet = quantities.iter().copied().collect();
        self.seen_channels = self.seen_channels.difference(reset_channels);
        self.evidence.healthy_channels = self.evidence.healthy_channels.difference(reset_channels);
        self.evidence_expires_at = now;
    }

    /// Whether any of `quantities` has been healthy since it was last reset.
    pub fn has_seen_any(&self, quantities: &[Quantity]) -> bool {
        quantities.iter().any(|quantity| self.seen_channels.contains(*quantity))
    }
}
