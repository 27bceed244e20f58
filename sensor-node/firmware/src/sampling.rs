//! The loop that reads the sensors in thread mode.

use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use embassy_sync::signal::Signal;
use emberwatch_quantities::{Millis, Quantity, ReadingError, Sample};
use emberwatch_sensors::{AnalogChannel, I2cSensors};

use crate::clock::get_uptime;
use crate::settings;

const SAMPLE_INTERVAL: Millis = Millis::from_secs(1);
/// A CO cell is powered on with the node, and has no ready signal.
const CO_WARM_UP_PERIOD: Millis = Millis::from_secs(30);

/// Passes the newest result to the node task.
pub(crate) static SAMPLING_RESULT: Signal<CriticalSectionRawMutex, SamplingResult> = Signal::new();

pub struct SamplingResult {
    pub sample: Sample,
    pub failing_sensor_count: usize,
}

/// Returns a sensor set with discovery, and with the ADS1115 channels of the node's settings.
pub fn build_i2c_sensors() -> I2cSensors {
    let mut sensors = I2cSensors::with_discovery();
    // This cannot fail, because build.rs has validated the number of channels.
    AnalogChannel::add_ads1115_channels(settings::ANALOG_CHANNELS, &mut sensors).ok();
    sensors
}

/// Calls `read_sensors` with the uptime every `SAMPLE_INTERVAL`, and passes each result to the node task.
pub fn run_sampling_loop(mut read_sensors: impl FnMut(Millis) -> SamplingResult) -> ! {
    let mut next_sample_at = get_uptime();
    loop {
        let mut result = read_sensors(get_uptime());
        if get_uptime() < CO_WARM_UP_PERIOD && result.sample.get(Quantity::CoPpm).is_ok() {
            result.sample.set(Quantity::CoPpm, Err(ReadingError::WarmingUp));
        }
        SAMPLING_RESULT.signal(result);
        next_sample_at = (next_sample_at + SAMPLE_INTERVAL).max(get_uptime());
        while get_uptime() < next_sample_at {
            cortex_m::asm::wfi();
        }
    }
}
