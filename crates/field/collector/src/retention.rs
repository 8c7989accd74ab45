//! Deletes old readings, a few at a time.
//!
//! A reading goes when its arrival time is older than the proven time allows. If that arrival time
//! is in doubt, it goes when the collector has run for the whole retention since the doubt arose.

use std::time::Duration;

use anyhow::Result;

use crate::{
    clock::{Clock, DAY_MS, HOUR_MS},
    store::{Expiry, Store},
};

const STEP_PAUSE: Duration = Duration::from_millis(50);
const PASS_PAUSE: Duration = Duration::from_secs(60);

pub struct Retention {
    pub period_ms: i64,
    step_at: Duration,
    pass: Option<Pass>,
    /// The proven time when the last full pass began, if the clock was trusted then.
    full_pass_ms: Option<i64>,
    has_passed: bool,
}

/// One walk through the readings, in order of arrival.
struct Pass {
    after_id: i64,
    /// Old readings come first, so most passes end where they find none. A full one also reaches
    /// those that lie behind readings with a wrong time.
    is_full: bool,
    expiry: Expiry,
}

impl Retention {
    pub fn new(days: u32) -> Self {
        Self {
            period_ms: i64::from(days) * DAY_MS,
            step_at: Duration::ZERO,
            pass: None,
            full_pass_ms: None,
            has_passed: false,
        }
    }

    /// Takes one short step, if one is due. `now` is the monotonic time.
    pub fn step(&mut self, now: Duration, clock: &Clock, store: &mut Store) -> Result<()> {
        if now < self.step_at {
            return Ok(());
        }
        self.step_at = now + PASS_PAUSE;
        let mut pass = self.pass.take().unwrap_or_else(|| self.begin_pass(clock));
        match store.delete_expired(pass.after_id, &pass.expiry)? {
            Some((last_id, deleted)) if pass.is_full || deleted > 0 => {
                pass.after_id = last_id;
                (self.pass, self.step_at) = (Some(pass), now + STEP_PAUSE);
            }
            None if pass.is_full => store.forget_expired(&pass.expiry)?,
            _ => {}
        }
        Ok(())
    }

    pub fn wake_at(&self) -> Duration {
        self.step_at
    }

    fn begin_pass(&mut self, clock: &Clock) -> Pass {
        let (proven_ms, running_ms) = (clock.proven_ms(), clock.times().running_ms);
        let trusted_ms = clock.trusted_ms();
        let is_due = self.full_pass_ms.is_none_or(|then_ms| (proven_ms - then_ms).abs() >= DAY_MS);
        let is_full = !self.has_passed || (is_due && trusted_ms.is_some());
        if is_full {
            (self.has_passed, self.full_pass_ms) = (true, trusted_ms.and(Some(proven_ms)));
        }
        let expiry = Expiry {
            received_before_ms: clock.cutoff_ms(self.period_ms),
            doubted_before_ms: running_ms - self.period_ms,
            future_from_ms: trusted_ms.map(|now_ms| now_ms + HOUR_MS),
            running_ms,
        };
        Pass { after_id: i64::MIN, is_full, expiry }
    }
}
