//! Samples one node's I2C sensors on a worker thread, so that a hung bus delays nothing else.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use emberwatch_config::I2cConfig;
use emberwatch_core::{Component, LinkError};
use emberwatch_quantities::{Millis, Sample};
use emberwatch_sensors::I2cSensors;
use linux_embedded_hal::{Delay, I2cdev};
use tokio::time::{MissedTickBehavior, interval};

use super::node_names::NodeNames;
use crate::daemon::message::{EngineMessage, EngineSender};
use crate::daemon::threading::{JobHandler, Worker};

pub struct I2cSampler {
    pub sensors: I2cSensors,
    bus_path: PathBuf,
    started_at: Instant,
}

impl I2cSampler {
    /// The interval at which [`Self::read_sample`] must be called.
    pub const SAMPLE_INTERVAL: Duration = Duration::from_secs(1);

    pub fn new(sensors: I2cSensors, bus_path: &Path) -> Self {
        Self { sensors, bus_path: bus_path.to_owned(), started_at: Instant::now() }
    }

    /// Opens the bus for each sample, since a USB adapter may have been reconnected.
    pub fn read_sample(&mut self) -> Result<Sample, LinkError> {
        let mut bus = I2cdev::new(&self.bus_path)
            .map_err(|error| LinkError::OpenFailed { path: self.bus_path.clone(), cause: error.to_string() })?;
        let now = Millis(self.started_at.elapsed().as_millis() as u64);
        Ok(self.sensors.read_sample(&mut bus, &mut Delay, now))
    }
}

/// Runs until it is cancelled. It returns if the worker cannot be started, which the caller raises as a fault.
pub(super) async fn run_i2c_bus(bus_path: &Path, nodes: NodeNames, config: &I2cConfig, engine: EngineSender) {
    let Some(sensors) = config.build_sensors() else { return };
    let reader = I2cReader {
        nodes,
        config: config.clone(),
        sampler: I2cSampler::new(sensors, bus_path),
        engine,
        bus_lock: None,
        reported_link_state: None,
    };
    let Ok(worker) = Worker::spawn(Component::Port { path: bus_path.to_owned() }, reader) else { return };
    let mut timer = interval(I2cSampler::SAMPLE_INTERVAL);
    timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        timer.tick().await;
        worker.enqueue(());
    }
}

/// Each job sends one sample to the engine.
struct I2cReader {
    /// An I2C port has exactly one node.
    nodes: NodeNames,
    config: I2cConfig,
    sampler: I2cSampler,
    engine: EngineSender,
    /// A shared lock on the bus. It keeps `emberwatch scan` away, which would reinitialize the sensors.
    bus_lock: Option<File>,
    reported_link_state: Option<Result<(), LinkError>>,
}

impl JobHandler for I2cReader {
    type Job = ();

    fn handle_jobs(&mut self, _jobs: &[()]) -> anyhow::Result<()> {
        if self.bus_lock.is_none() {
            self.bus_lock = File::open(&self.sampler.bus_path).ok().filter(|bus| bus.try_lock_shared().is_ok());
        }
        let sample = self.sampler.read_sample();
        // The sample does not show a failing chip if another chip measures the same quantity.
        let link_state = match (&sample, self.sampler.sensors.iter_failing().next()) {
            (Err(error), _) => Err(error.clone()),
            (Ok(_), Some((chip, _))) => Err(LinkError::ChipFailed { chip: chip.name() }),
            (Ok(_), None) => Ok(()),
        };
        if self.reported_link_state.as_ref() != Some(&link_state) {
            let error = link_state.clone().err();
            self.engine.blocking_send(EngineMessage::LinkChanged { node: self.nodes.get_name(0), error }).ok();
            self.reported_link_state = Some(link_state);
        }
        if let Ok(sample) = sample {
            let message = Box::new(sample.into());
            self.engine.blocking_send(EngineMessage::NodeMessage { node: self.nodes.get_name(0), message }).ok();
        }
        Ok(())
    }

    fn reset_state(&mut self) {
        if let Some(sensors) = self.config.build_sensors() {
            self.sampler.sensors = sensors;
        }
    }
}
