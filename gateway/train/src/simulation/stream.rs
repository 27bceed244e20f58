//! The random streams of evaluation, which no seed makes equal to a stream of training.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::event::EverydayEvent;

/// Training uses the streams from 0 to 2^32.
const FIRST_EVALUATION_STREAM: u64 = 1 << 63;

/// The purpose of a sequence of draws.
#[derive(Clone, Copy)]
pub(crate) enum RandomStream {
    StressTest,
    Event(EverydayEvent),
    FireDuringEvent(EverydayEvent),
}

impl RandomStream {
    /// Creates the generator of one draw, which is independent of every other draw.
    pub fn create_rng(self, seed: u64, draw_index: u32) -> ChaCha8Rng {
        let purpose_index = match self {
            Self::StressTest => 0,
            Self::Event(event) => 1 + 2 * event as u64,
            Self::FireDuringEvent(event) => 2 + 2 * event as u64,
        };
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(FIRST_EVALUATION_STREAM | (purpose_index << 32) | u64::from(draw_index));
        rng
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn streams_differ_from_each_other_and_from_those_of_training() {
        let purposes = EverydayEvent::ALL
            .into_iter()
            .flat_map(|event| [RandomStream::Event(event), RandomStream::FireDuringEvent(event)])
            .chain([RandomStream::StressTest]);
        let mut streams = BTreeSet::new();
        for purpose in purposes {
            for draw_index in [0, 1, u32::MAX] {
                let stream = purpose.create_rng(0, draw_index).get_stream();
                assert!(stream > 1 << 32 && streams.insert(stream), "stream {stream:#x}");
            }
        }
    }
}
