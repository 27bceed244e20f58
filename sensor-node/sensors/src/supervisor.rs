//! Starts a sensor, restarts it with exponential back-off when it fails, and reports its state while it has no value.

use emberwatch_quantities::{Millis, Quantity, ReadingError, Sample};

use crate::error::Error;
use crate::samples::build_error_sample;

/// A restart repeats the warm-up, so one or two transient errors do not cause one.
const RESTART_ERROR_COUNT: u8 = 3;
/// A sensor's clock drifts relative to the host's, so some polls find no new value. A shorter gap is not reported.
const GAP_GRACE_PERIOD: Millis = Millis::from_secs(3);
/// A sensor without a value for this long is restarted. It exceeds every warm-up, and the SPS30's weekly fan cleaning.
const VALUE_TIMEOUT: Millis = Millis::from_secs(20);
const MAX_BACK_OFF: Millis = Millis::from_secs(16);

pub(crate) enum DriverRequest {
    /// Verify the chip's identity and initialise it.
    Start,
    /// Read the new measurement, if there is one. `uptime` is the time since the last successful `Start`.
    Poll { uptime: Millis },
}

#[derive(Clone, Copy, Debug)]
enum State {
    Stopped { retry_at: Millis },
    Running { started_at: Millis, last_value_at: Millis },
}

#[derive(Clone, Debug)]
pub(crate) struct Supervisor {
    state: State,
    /// The number of failed polls since the last value or restart.
    error_count: u8,
    /// The number of restarts since the last value.
    restart_count: u8,
}

impl Default for Supervisor {
    fn default() -> Self {
        Self { state: State::Stopped { retry_at: Millis::ZERO }, error_count: 0, restart_count: 0 }
    }
}

impl Supervisor {
    /// Returns the supervisor of a sensor that discovery started at `now`.
    pub fn new_running(now: Millis) -> Self {
        Self { state: State::Running { started_at: now, last_value_at: now }, ..Self::default() }
    }

    /// Only a value clears a failure, so a sensor that restarts repeatedly is never reported as warming up.
    pub fn has_failed(&self) -> bool {
        self.restart_count > 0
    }

    /// Passes the request that is due at `now`, if any, to `run_driver`, and returns the driver's sample. Without a
    /// value, the sample is empty during `GAP_GRACE_PERIOD`, and otherwise has an error for each of `quantities`.
    pub fn read_sample(
        &mut self,
        quantities: &[Quantity],
        now: Millis,
        run_driver: &mut dyn FnMut(DriverRequest) -> Result<Sample, Error>,
    ) -> Sample {
        match self.state {
            State::Stopped { retry_at } if now < retry_at => {}
            State::Stopped { .. } => match run_driver(DriverRequest::Start) {
                Ok(_) => self.state = State::Running { started_at: now, last_value_at: now },
                Err(_) => self.schedule_restart(now),
            },
            // Discovery started the sensor at `now`, so it has no measurement yet.
            State::Running { started_at, .. } if now == started_at => {}
            State::Running { started_at, last_value_at } => {
                match run_driver(DriverRequest::Poll { uptime: now - started_at }) {
                    Ok(sample) if sample.iter_reported().any(|(_, reading)| reading.is_ok()) => {
                        self.state = State::Running { started_at, last_value_at: now };
                        self.error_count = 0;
                        self.restart_count = 0;
                        return sample;
                    }
                    Ok(_) if now - last_value_at >= VALUE_TIMEOUT => self.schedule_restart(now),
                    Ok(_) if last_value_at > started_at && now - last_value_at < GAP_GRACE_PERIOD => {
                        return Sample::EMPTY;
                    }
                    Ok(_) => {}
                    Err(error) => {
                        self.error_count += 1;
                        if error == Error::NeedsRestart || self.error_count >= RESTART_ERROR_COUNT {
                            self.schedule_restart(now);
                        }
                    }
                }
            }
        }
        let has_error = self.error_count > 0 || self.has_failed();
        build_error_sample(quantities, if has_error { ReadingError::SensorError } else { ReadingError::WarmingUp })
    }

    fn schedule_restart(&mut self, now: Millis) {
        let back_off = Millis::from_secs(1 << self.restart_count.min(8)).min(MAX_BACK_OFF);
        self.state = State::Stopped { retry_at: now + back_off };
        self.error_count = 0;
        self.restart_count = self.restart_count.saturating_add(1);
    }
}
