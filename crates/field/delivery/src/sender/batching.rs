//! When readings travel in batches, and how large those are.

use std::time::Duration;

use pqiot_protocol::Batch;

/// How long readings go one by one, after the broker has refused a batch.
const PAUSE: Duration = Duration::from_secs(600);

pub struct Batching {
    /// None unless the link is metered.
    pub interval: Option<Duration>,
    /// When the next batch of new readings may go.
    pub due_at: Duration,
    /// It halves when a batch fails, so that a small packet limit or a poor link is no obstacle.
    size: usize,
    paused_until: Option<Duration>,
}

impl Batching {
    pub fn new(interval: Option<Duration>) -> Self {
        Self { interval, due_at: Duration::ZERO, size: Batch::MAX_READINGS, paused_until: None }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn is_paused(&self) -> bool {
        self.paused_until.is_some()
    }

    pub fn resume_if_due(&mut self, now: Duration) {
        self.paused_until.take_if(|until| *until <= now);
    }

    pub fn caught_up(&mut self, now: Duration) {
        self.due_at = now + self.interval.unwrap_or_default();
    }

    pub fn confirmed(&mut self) {
        self.size = Batch::MAX_READINGS.min(self.size + self.size.div_ceil(4));
    }

    /// A batch of `count` readings was refused, too large or lost.
    pub fn failed(&mut self, now: Duration, count: usize) {
        self.size = (count / 2).max(1);
        if count == 1 {
            self.paused_until = Some(now + PAUSE);
        }
    }
}
