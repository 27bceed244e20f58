//! Runs jobs on all cores in bounded memory, and prints their output in the order of the jobs.
//!
//! Each job writes chunks to a bounded channel of its own. The receivers are queued in job order, and the calling
//! thread drains one after another.

use std::io::{self, BufWriter, ErrorKind, Write, stdout};
use std::num::NonZero;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::{panic, slice, thread};

use super::stderr::print_stderr;

const CHUNK_BYTES: usize = 1 << 16;
/// A job blocks when this many of its chunks are waiting to be printed.
const MAX_PENDING_CHUNKS: usize = 64;
/// A worker blocks when this many jobs for each worker have started and are waiting to be printed.
const MAX_PENDING_JOBS_PER_WORKER: usize = 4;

enum OutputChunk {
    Stdout(Vec<u8>),
    StderrLine(String),
}

struct ChunkSender(SyncSender<OutputChunk>);

impl ChunkSender {
    fn send_chunk(&self, chunk: OutputChunk) -> io::Result<()> {
        self.0.send(chunk).map_err(|_| ErrorKind::BrokenPipe.into())
    }
}

impl Write for ChunkSender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send_chunk(OutputChunk::Stdout(bytes.to_vec()))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The stdout and stderr of one job.
pub struct JobOutput {
    stdout: BufWriter<ChunkSender>,
}

impl JobOutput {
    pub fn stdout(&mut self) -> &mut impl Write {
        &mut self.stdout
    }

    /// Prints `line` on stderr, after all that the job has written to stdout so far.
    pub fn print_stderr(&mut self, line: String) -> io::Result<()> {
        self.stdout.flush()?;
        self.stdout.get_ref().send_chunk(OutputChunk::StderrLine(line))
    }
}

/// Calls `run_job` for each of `jobs`, and returns the results in unspecified order. Stops at the first write error.
pub fn run_jobs<Job: Sync, T: Send>(
    jobs: &[Job],
    run_job: impl Fn(&Job, &mut JobOutput) -> io::Result<T> + Sync,
) -> io::Result<Vec<T>> {
    let worker_count = thread::available_parallelism().map_or(1, NonZero::get);
    let (print_queue_sender, print_queue) = sync_channel(MAX_PENDING_JOBS_PER_WORKER * worker_count);
    let remaining_jobs = Mutex::new(jobs.iter());
    let run_worker = |print_queue_sender| -> io::Result<Vec<T>> {
        let mut results = Vec::new();
        while let Some((job, mut output)) = take_next_job(&remaining_jobs, &print_queue_sender) {
            results.push(run_job(job, &mut output)?);
        }
        Ok(results)
    };
    thread::scope(|scope| {
        // The workers own all senders, so `print_queue` closes when the last one ends, even by a panic.
        let workers: Vec<_> = std::iter::repeat_n(print_queue_sender, worker_count)
            .map(|sender| scope.spawn(move || run_worker(sender)))
            .collect();
        for chunk in print_queue.into_iter().flatten() {
            match chunk {
                OutputChunk::Stdout(bytes) => stdout().write_all(&bytes)?,
                OutputChunk::StderrLine(line) => print_stderr(line),
            }
        }
        let mut results = Vec::new();
        for worker in workers {
            results.extend(worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload))?);
        }
        Ok(results)
    })
}

/// Returns the next job with its output, or `None` if no job remains or printing has stopped.
fn take_next_job<'a, Job>(
    remaining_jobs: &Mutex<slice::Iter<'a, Job>>,
    print_queue_sender: &SyncSender<Receiver<OutputChunk>>,
) -> Option<(&'a Job, JobOutput)> {
    // The lock is held until the job's receiver is queued, which keeps the queue in job order.
    let mut remaining_jobs = remaining_jobs.lock().ok()?;
    let job = remaining_jobs.next()?;
    let (chunk_sender, chunk_receiver) = sync_channel(MAX_PENDING_CHUNKS);
    print_queue_sender.send(chunk_receiver).ok()?;
    Some((job, JobOutput { stdout: BufWriter::with_capacity(CHUNK_BYTES, ChunkSender(chunk_sender)) }))
}
