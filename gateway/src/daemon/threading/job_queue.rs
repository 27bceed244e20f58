//! A bounded queue that retries failed jobs, and keeps a job that always panics from blocking later ones.
//!
//! After a panic, jobs are taken one at a time. A job that keeps panicking is set aside as a suspect, so that the next
//! can be tried. Once a job succeeds, the handler is known to work, and each suspect gets one final attempt. So no job
//! is discarded while the handler panics on all of them.

use std::collections::VecDeque;
use std::mem;

const MAX_CONSECUTIVE_PANICS: u32 = 3;

pub(super) struct JobQueue<Job> {
    pending: VecDeque<Job>,
    /// Older than every pending job. It is empty whenever `pending` is empty and no batch is running.
    suspects: VecDeque<Job>,
    capacity: usize,
    max_batch_size: usize,
    consecutive_panic_count: u32,
    /// How many of the next jobs are suspects on their final attempt.
    final_attempt_count: usize,
    dropped_count: usize,
}

impl<Job> JobQueue<Job> {
    pub fn new(capacity: usize) -> Self {
        Self {
            pending: VecDeque::new(),
            suspects: VecDeque::new(),
            capacity,
            max_batch_size: capacity,
            consecutive_panic_count: 0,
            final_attempt_count: 0,
            dropped_count: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.suspects.len() + self.pending.len()
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// Adds `job`, and drops the oldest job if the queue is full.
    pub fn push(&mut self, job: Job) {
        self.pending.push_back(job);
        self.enforce_capacity();
    }

    /// Returns the number of jobs that were dropped for lack of capacity since the last call.
    pub fn take_dropped_count(&mut self) -> usize {
        mem::take(&mut self.dropped_count)
    }

    /// Removes the next jobs. Their result must be reported with one of the `record_*` methods.
    pub fn take_batch(&mut self) -> Vec<Job> {
        let max_batch_size = if self.final_attempt_count > 0 { 1 } else { self.max_batch_size };
        if self.pending.len() <= max_batch_size {
            // Taking the buffer too frees the memory of a large backlog.
            mem::take(&mut self.pending).into()
        } else {
            self.pending.drain(..max_batch_size).collect()
        }
    }

    pub fn record_success(&mut self) {
        self.consecutive_panic_count = 0;
        self.max_batch_size = self.max_batch_size.saturating_mul(2).min(self.capacity);
        self.final_attempt_count = self.final_attempt_count.saturating_sub(1) + self.suspects.len();
        while let Some(suspect) = self.suspects.pop_back() {
            self.pending.push_front(suspect);
        }
    }

    /// Returns `batch` to the front of the queue.
    pub fn record_failure(&mut self, batch: Vec<Job>) {
        for job in batch.into_iter().rev() {
            self.pending.push_front(job);
        }
        self.enforce_capacity();
    }

    /// Returns `true` if `batch` was a suspect on its final attempt, which is then discarded.
    pub fn record_panic(&mut self, batch: Vec<Job>) -> bool {
        if self.final_attempt_count > 0 {
            self.final_attempt_count -= 1;
            return true;
        }
        self.record_failure(batch);
        self.max_batch_size = 1;
        self.consecutive_panic_count += 1;
        // With a capacity of 1 there is no later job, so an outdated job never runs after its replacement.
        if self.consecutive_panic_count >= MAX_CONSECUTIVE_PANICS && self.pending.len() > 1 {
            self.suspects.extend(self.pending.pop_front());
            self.consecutive_panic_count = 0;
        }
        false
    }

    fn enforce_capacity(&mut self) {
        while self.len() > self.capacity {
            if self.suspects.pop_front().is_none() {
                self.pending.pop_front();
                self.final_attempt_count = self.final_attempt_count.saturating_sub(1);
            }
            self.dropped_count += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_queue(capacity: usize, jobs: &str) -> JobQueue<char> {
        let mut queue = JobQueue::new(capacity);
        for job in jobs.chars() {
            queue.push(job);
        }
        queue
    }

    /// Runs up to 100 batches, of which those that contain one of `panicking_jobs` panic. Returns the completed jobs.
    fn run_batches(queue: &mut JobQueue<char>, panicking_jobs: &str) -> String {
        let mut completed_jobs = String::new();
        for _ in 0..100 {
            if queue.is_empty() {
                break;
            }
            let batch = queue.take_batch();
            if batch.iter().any(|job| panicking_jobs.contains(*job)) {
                queue.record_panic(batch);
            } else {
                completed_jobs.extend(batch);
                queue.record_success();
            }
        }
        completed_jobs
    }

    #[test]
    fn full_queue_drops_and_counts_its_oldest_jobs() {
        let mut queue = create_queue(3, "abcde");
        assert_eq!(queue.take_dropped_count(), 2);
        assert_eq!(run_batches(&mut queue, ""), "cde");
    }

    #[test]
    fn jobs_keep_their_order_after_a_failure_and_a_panic() {
        let mut queue = create_queue(10, "abc");
        let batch = queue.take_batch();
        queue.push('d');
        queue.record_failure(batch);
        let batch = queue.take_batch();
        queue.push('e');
        queue.record_panic(batch);
        assert_eq!(run_batches(&mut queue, ""), "abcde");
    }

    #[test]
    fn only_the_jobs_that_always_panic_are_discarded() {
        let mut queue = create_queue(10, "aXYbcZde");
        assert_eq!(run_batches(&mut queue, "XYZ"), "abcde");
        assert_eq!(queue.len(), 0);
    }

    #[test]
    fn no_job_is_discarded_while_every_job_panics() {
        let mut queue = create_queue(10, "abcd");
        assert_eq!(run_batches(&mut queue, "abcd"), "");
        assert_eq!(run_batches(&mut queue, ""), "dabc");
    }

    #[test]
    fn replaced_job_is_not_retried_with_a_capacity_of_one() {
        let mut queue = create_queue(1, "X");
        run_batches(&mut queue, "X");
        let batch = queue.take_batch();
        queue.push('a');
        queue.record_panic(batch);
        assert_eq!(run_batches(&mut queue, ""), "a");
    }
}
