//! The `tracing` layer that queues lines, and the worker that writes them.

use std::io::{self, Write};
use std::sync::OnceLock;
use std::time::Instant;

use anyhow::Result;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use emberwatch_core::Component;

use super::line::LogLine;
use crate::daemon::threading::{JobHandler, Worker};

static STDERR_WORKER: OnceLock<Worker<LogLine>> = OnceLock::new();

/// Sends the events of Emberwatch's own crates to stderr, from level INFO upward. Call it once.
pub fn init_logging() -> Result<()> {
    let worker = Worker::spawn(Component::Stderr, StderrWriter)?;
    STDERR_WORKER.get_or_init(|| worker);
    let filter = Targets::new().with_target("emberwatch", Level::INFO);
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(filter).with(QueueLayer))?;
    Ok(())
}

/// Waits until the queued lines are written, but not past `deadline`.
pub fn flush_until(deadline: Instant) {
    if let Some(worker) = STDERR_WORKER.get() {
        worker.flush_until(deadline);
    }
}

struct QueueLayer;

impl<S: Subscriber> Layer<S> for QueueLayer {
    fn on_event(&self, event: &Event<'_>, _context: Context<'_, S>) {
        if let Some(worker) = STDERR_WORKER.get() {
            worker.enqueue(LogLine::from_event(event));
        }
    }
}

struct StderrWriter;

impl JobHandler for StderrWriter {
    type Job = LogLine;
    /// About 4 MB of typical lines, which are allocated only while stderr is blocked.
    const QUEUE_CAPACITY: usize = 20_000;

    fn handle_jobs(&mut self, lines: &[LogLine]) -> Result<()> {
        let dropped_count = STDERR_WORKER.get().map_or(0, Worker::take_dropped_count);
        if dropped_count > 0 {
            write_line(&LogLine::new(
                Level::WARN,
                format!("{dropped_count} lines were dropped while stderr was blocked"),
            ));
        }
        for line in lines {
            write_line(line);
        }
        Ok(())
    }
}

/// Makes one write for the whole line. An error is ignored, since a closed stderr is not a fault.
fn write_line(line: &LogLine) {
    io::stderr().write_all(format!("{line}\n").as_bytes()).ok();
}
