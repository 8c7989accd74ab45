//! Notices a queue that grows: its readings wait for too long, and it does not get shorter.

use std::time::Duration;

use pqiot_delivery::Position;

/// A collector may hold an ack back for 40 s.
const MAX_WAIT: Duration = Duration::from_secs(60);

/// The queue at one moment.
#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub uptime: Duration,
    pub newest: Position,
    /// The readings up to here wait no longer.
    pub done: Position,
    pub waiting: u64,
}

pub struct Backlog {
    max_wait: Duration,
    /// The sample whose readings are awaited.
    awaited: Sample,
    is_growing: bool,
}

impl Backlog {
    pub fn new(batch_interval: Option<Duration>) -> Self {
        let max_wait = MAX_WAIT + batch_interval.unwrap_or_default();
        Self { max_wait, awaited: Sample::default(), is_growing: false }
    }

    /// Returns true while the queue grows.
    pub fn observe(&mut self, now: Sample) -> bool {
        let is_late = now.uptime - self.awaited.uptime > self.max_wait;
        if self.awaited.waiting == 0 || now.waiting < self.awaited.waiting {
            (self.awaited, self.is_growing) = (now, false);
        } else if now.done >= self.awaited.newest {
            (self.awaited, self.is_growing) = (now, is_late);
        } else {
            self.is_growing |= is_late;
        }
        self.is_growing
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the seconds in which it grows. `at` gives each second's newest and done positions.
    fn growing(batch_s: Option<u64>, at: impl Fn(i64) -> (i64, i64)) -> Vec<i64> {
        let mut backlog = Backlog::new(batch_s.map(Duration::from_secs));
        Vec::from_iter((0..1000).filter(|&second| {
            let ((newest, done), uptime) = (at(second), Duration::from_secs(second as u64));
            backlog.observe(Sample { uptime, newest, done, waiting: (newest - done) as u64 })
        }))
    }

    #[test]
    fn late_acks_batches_and_a_draining_backlog_are_no_growth() {
        assert!(growing(None, |second| (second, second / 40 * 40)).is_empty());
        assert!(growing(Some(300), |second| (second, second / 300 * 300)).is_empty());
        assert!(growing(None, |second| (10_000 + second, 5 * second)).is_empty());
    }

    #[test]
    fn a_stuck_queue_grows_until_it_drains_and_a_slow_link_for_good() {
        let stuck = growing(None, |second| (second + 1, if second < 500 { 0 } else { second }));
        assert_eq!((stuck[0], stuck.len()), (61, 500 - 61));
        let slow = growing(None, |second| (2 * second, second));
        assert!(slow[0] < 200 && slow.len() as i64 == 1000 - slow[0], "{slow:?}");
    }
}
