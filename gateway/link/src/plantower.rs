//! A port that is wired directly to a PMS5003.

use emberwatch_quantities::Millis;
use emberwatch_sensors::Pms5003;

use crate::link::{Link, LinkAction};

const SAMPLE_INTERVAL: Millis = Millis::from_secs(1);

#[derive(Default)]
pub struct PlantowerLink {
    sensor: Pms5003,
    next_sample_at: Millis,
}

impl Link for PlantowerLink {
    fn process_bytes(&mut self, bytes: &[u8], now: Millis) -> Vec<LinkAction> {
        for &byte in bytes {
            self.sensor.push(byte, now);
        }
        if now < self.next_sample_at {
            return Vec::new();
        }
        self.next_sample_at = now + SAMPLE_INTERVAL;
        vec![LinkAction::MessageReceived { node_index: 0, message: Box::new(self.sensor.take_sample(now).into()) }]
    }

    fn get_next_deadline(&self) -> Millis {
        self.next_sample_at
    }
}
