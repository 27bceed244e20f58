//! One zone of the benchmark: a pty that acts as its node, and a FIFO that acts as its relay.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use emberwatch_detect::Limit;
use nix::fcntl::OFlag;
use nix::pty::{PtyMaster, grantpt, posix_openpt, ptsname_r, unlockpt};
use nix::sys::stat::Mode;
use nix::unistd::mkfifo;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::time::{Instant, interval_at, sleep_until};

use super::error::BenchmarkError;

pub const READING_INTERVAL: Duration = Duration::from_secs(1);
const CLEAN_AIR_TEMPERATURE_C: f64 = 21.0;
/// Above the fixed temperature limit.
const FIRE_TEMPERATURE_C: f64 = 80.0;

/// When a zone's node reports, and when its readings become hot.
pub struct Schedule {
    pub first_reading: Instant,
    pub ignition: Instant,
    pub end: Instant,
}

pub struct SimulatedZone {
    index: u16,
    pty_master: PtyMaster,
    /// The path of the pty's other end, which the gateway opens as a serial port.
    serial_path: String,
    relay: pipe::Receiver,
    rng: ChaCha8Rng,
}

impl SimulatedZone {
    /// Opens a pty, and creates the relay's FIFO in `directory`. `index` numbers the zone and seeds its noise.
    pub fn new(directory: &Path, index: u16) -> Result<Self> {
        let pty_master = posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC | OFlag::O_NONBLOCK)?;
        grantpt(&pty_master)?;
        unlockpt(&pty_master)?;
        let serial_path = ptsname_r(&pty_master)?;
        let relay_path = directory.join(format!("relay-{index}"));
        mkfifo(&relay_path, Mode::S_IRWXU)?;
        let relay = pipe::OpenOptions::new().read_write(true).open_receiver(relay_path)?;
        Ok(Self { index, pty_master, serial_path, relay, rng: ChaCha8Rng::seed_from_u64(index.into()) })
    }

    /// Returns the zone's `[[node]]` and `[[output]]` tables.
    pub fn format_config(&self) -> String {
        let Self { index, serial_path, .. } = self;
        format!(
            "[[node]]\nname = 'node-{index}'\nzone = 'Zone {index}'\nserial = '{serial_path}'\n\
             [[output]]\nname = 'relay-{index}'\non = 'limit'\nzones = ['Zone {index}']\nfile = 'relay-{index}'\n"
        )
    }

    pub fn send_clean_air_reading(&mut self) -> io::Result<()> {
        self.send_reading(CLEAN_AIR_TEMPERATURE_C)?;
        Ok(())
    }

    /// Sends readings according to `schedule`. Returns the time from the reading that completes the fixed limit's
    /// count of consecutive hot readings to the relay's trip.
    pub async fn measure_trip_latency(mut self, schedule: Schedule) -> Result<Duration> {
        let mut ticks = interval_at(schedule.first_reading, READING_INTERVAL);
        let mut hot_reading_times = Vec::new();
        let mut tripped_at = None;
        loop {
            tokio::select! {
                now = ticks.tick() => {
                    if now < schedule.ignition {
                        self.send_clean_air_reading()?;
                    } else {
                        let sent_at = self.send_reading(FIRE_TEMPERATURE_C)?;
                        if tripped_at.is_none() {
                            hot_reading_times.push(sent_at);
                        }
                    }
                }
                level = self.relay.read_u8() => {
                    if level? == b'1' && tripped_at.is_none() {
                        tripped_at = Some(Instant::now());
                    }
                }
                () = sleep_until(schedule.end) => break,
            }
        }
        let zone_index = self.index;
        let tripped_at = tripped_at.ok_or(BenchmarkError::OutputNotTripped { zone_index })?;
        let required_count = Limit::MIN_CONSECUTIVE_READINGS as usize;
        let deciding_reading_time =
            hot_reading_times.get(required_count - 1).ok_or(BenchmarkError::OutputTrippedEarly {
                zone_index,
                expected: required_count,
                actual: hot_reading_times.len(),
            })?;
        Ok(tripped_at - *deciding_reading_time)
    }

    /// Writes one text line with up to 2% of noise on each value, and returns the time just before the write.
    fn send_reading(&mut self, temperature_c: f64) -> io::Result<Instant> {
        let values = [
            ("temperature_c", temperature_c),
            ("humidity_pct", 45.0),
            ("co_ppm", 0.5),
            ("tvoc_ppb", 150.0),
            ("eco2_ppm", 450.0),
            ("pm1_0_ugm3", 4.0),
            ("pm2_5_ugm3", 6.0),
            ("pm10_ugm3", 8.0),
        ];
        let fields = values.map(|(label, value)| format!("{label}:{:.2}", value * self.rng.random_range(1.0..1.02)));
        let line = fields.join(",") + "\n";
        let sent_at = Instant::now();
        self.pty_master.write_all(line.as_bytes())?;
        Ok(sent_at)
    }
}
