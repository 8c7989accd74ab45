//! A delay that doubles after each failure.

use std::time::Duration;

pub struct Backoff {
    min: Duration,
    max: Duration,
    next: Duration,
}

impl Backoff {
    pub fn new(min: Duration, max: Duration) -> Self {
        Self { min, max, next: min }
    }

    pub fn next(&mut self) -> Duration {
        let delay = self.next;
        self.next = self.max.min(2 * delay);
        delay
    }

    pub fn reset(&mut self) {
        self.next = self.min;
    }
}
