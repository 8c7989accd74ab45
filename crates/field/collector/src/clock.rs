//! What the collector believes about the time. It reads no clock itself.
//!
//! The system clock may leap, also while the collector is stopped, and then looks just like a long
//! downtime. So time counts as having passed only if the collector has watched it pass, or if a
//! gateway's own clock agrees. A leap that it has watched is no time that passed, whoever agrees.

use std::time::Duration;

pub const MINUTE_MS: i64 = 60_000;
pub const HOUR_MS: i64 = 60 * MINUTE_MS;
pub const DAY_MS: i64 = 24 * HOUR_MS;

/// The start of 2026. A clock that shows an earlier time is not set.
const EARLIEST_MS: i64 = 1_767_225_600_000;
/// A clock that moves by more than this, against the monotonic one, has leapt.
const MAX_DRIFT_MS: i64 = 5000;
/// The collector looks at the clocks several times a second. A longer gap was not watched.
const MAX_GAP_MS: i64 = MINUTE_MS;
/// A reading that is dated this near to the system clock bears that out.
const MAX_WITNESS_DISTANCE_MS: i64 = 15 * MINUTE_MS;
/// How long the clock must be steady after a leap, if a gateway bears it out and if none does.
const WITNESSED_PROBATION_MS: i64 = MINUTE_MS;
const UNWITNESSED_PROBATION_MS: i64 = 5 * MINUTE_MS;
const MAX_CORRECTIONS: usize = 64;

/// The part that is stored in the database.
#[derive(Debug, Clone, PartialEq)]
pub struct Times {
    /// How long collectors have run on this database.
    pub running_ms: i64,
    /// The last time that a gateway bore out, plus the running time since.
    pub proven_ms: i64,
    /// The last time that was trusted, plus the running time since.
    pub trusted_ms: i64,
    /// How much of the system clock's lead over the proven time came from leaps that were watched.
    pub leapt_ms: i64,
    /// The running time at which each such leap was borne out, and its size. Oldest first.
    pub corrections: Vec<(i64, i64)>,
}

impl Times {
    pub fn starting_at(unix_ms: i64) -> Self {
        Self {
            running_ms: 0,
            proven_ms: unix_ms,
            trusted_ms: unix_ms,
            leapt_ms: 0,
            corrections: Vec::new(),
        }
    }
}

pub struct Clock {
    times: Times,
    observed_at: Duration,
    system_ms: i64,
    /// How long the system clock has gone without a leap, and whether it was borne out meanwhile.
    steady_ms: i64,
    has_witness: bool,
}

impl Clock {
    /// `now` is the monotonic time, and `system_ms` what the system clock shows.
    pub fn new(mut times: Times, now: Duration, system_ms: i64) -> Self {
        // Such a downtime is much more likely than a leap, and a mistake here deletes nothing.
        if (0..DAY_MS).contains(&(system_ms - times.trusted_ms)) {
            times.trusted_ms = system_ms;
        }
        Self { times, observed_at: now, system_ms, steady_ms: 0, has_witness: false }
    }

    pub fn observe(&mut self, now: Duration, system_ms: i64) {
        let elapsed_ms = ((now.as_millis() - self.observed_at.as_millis()) as i64).min(MAX_GAP_MS);
        self.steady_ms += elapsed_ms;
        let leap_ms = system_ms - self.system_ms - elapsed_ms;
        if leap_ms.abs() > MAX_DRIFT_MS {
            (self.steady_ms, self.has_witness) = (0, false);
            self.times.leapt_ms += leap_ms;
        }
        (self.observed_at, self.system_ms) = (now, system_ms);
        self.times.running_ms += elapsed_ms;
        self.times.proven_ms += elapsed_ms;
        self.times.trusted_ms += elapsed_ms;
        self.times.leapt_ms = self.times.leapt_ms.min(system_ms - self.times.proven_ms).max(0);
        if self.is_borne_out() {
            self.times.proven_ms = system_ms;
            self.record_correction();
        }
        if let Some(trusted_ms) = self.trusted_ms() {
            self.times.trusted_ms = trusted_ms;
        }
    }

    fn record_correction(&mut self) {
        let Times { running_ms, leapt_ms, corrections, .. } = &mut self.times;
        if *leapt_ms > 0 {
            corrections.push((*running_ms, std::mem::take(leapt_ms)));
        }
        if corrections.len() > MAX_CORRECTIONS {
            let (_, oldest_ms) = corrections.remove(0);
            corrections[0].1 += oldest_ms;
        }
    }

    /// Takes the date of a new reading, from a gateway that did not get its time from here.
    pub fn witness(&mut self, unix_ms: i64) {
        self.has_witness |= (unix_ms - self.system_ms).abs() <= MAX_WITNESS_DISTANCE_MS;
    }

    pub fn needs_witness(&self) -> bool {
        !self.has_witness
    }

    fn is_borne_out(&self) -> bool {
        self.has_witness && self.steady_ms >= WITNESSED_PROBATION_MS
    }

    pub fn times(&self) -> &Times {
        &self.times
    }

    pub fn system_ms(&self) -> i64 {
        self.system_ms
    }

    /// Returns the time, if it is good enough to set a gateway's clock by.
    pub fn trusted_ms(&self) -> Option<i64> {
        let is_trusted = (self.system_ms - self.times.trusted_ms).abs() <= MAX_DRIFT_MS
            || self.is_borne_out()
            || self.steady_ms >= UNWITNESSED_PROBATION_MS;
        Some(self.system_ms).filter(|&system_ms| is_trusted && system_ms >= EARLIEST_MS)
    }

    /// Returns a time that has surely come.
    pub fn proven_ms(&self) -> i64 {
        self.times.proven_ms.min(self.system_ms)
    }

    /// Returns the arrival time before which a reading is surely older than `period_ms`. One that
    /// came before a correction has too early a time.
    pub fn cutoff_ms(&self, period_ms: i64) -> i64 {
        let Times { running_ms, corrections, .. } = &self.times;
        let recent = corrections.iter().filter(|(at_ms, _)| running_ms - at_ms < period_ms);
        self.proven_ms() - period_ms - recent.map(|(_, leap_ms)| leap_ms).sum::<i64>()
    }

    /// Returns true if what arrives now may get too early an arrival time.
    pub fn is_behind(&self) -> bool {
        self.system_ms < EARLIEST_MS.max(self.times.proven_ms - HOUR_MS)
    }

    /// Returns true if what arrives now may get a wrong arrival time.
    pub fn is_in_doubt(&self) -> bool {
        self.is_behind() || self.system_ms > self.times.proven_ms + HOUR_MS
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub const START_MS: i64 = 1_800_000_000_000;

    impl Clock {
        pub fn at(unix_ms: i64) -> Self {
            Self::new(Times::starting_at(unix_ms), Duration::ZERO, unix_ms)
        }

        pub fn run_for(&mut self, ms: i64) {
            for _ in 0..ms / 10_000 {
                self.observe(self.observed_at + Duration::from_secs(10), self.system_ms + 10_000);
            }
        }

        pub fn leap(&mut self, ms: i64) {
            self.observe(self.observed_at, self.system_ms + ms);
        }

        pub fn restart_after(&mut self, ms: i64) {
            *self = Self::new(self.times.clone(), Duration::ZERO, self.system_ms + ms);
        }
    }

    #[test]
    fn a_leap_proves_nothing_however_it_comes_and_however_long_it_lasts() {
        const LEAP_MS: i64 = 400 * DAY_MS;
        let with_the_monotonic_clock = |clock: &mut Clock, ms: i64| {
            clock.observe(Duration::from_millis(ms as u64), clock.system_ms + ms)
        };
        for leap in [Clock::leap, Clock::restart_after, with_the_monotonic_clock] {
            let mut clock = Clock::at(START_MS);
            leap(&mut clock, LEAP_MS);
            clock.restart_after(0);
            clock.witness(START_MS);
            clock.witness(START_MS + 2 * LEAP_MS);
            clock.run_for(2 * MINUTE_MS);
            assert_eq!(clock.trusted_ms(), None);
            clock.run_for(DAY_MS);
            assert!(clock.proven_ms() < START_MS + DAY_MS + HOUR_MS && clock.is_in_doubt());
        }
    }

    #[test]
    fn a_clock_that_comes_back_is_trusted_at_once_even_if_a_gateway_leapt_with_it() {
        let mut clock = Clock::at(START_MS);
        clock.leap(DAY_MS);
        clock.witness(START_MS + DAY_MS);
        clock.run_for(10_000);
        assert_eq!((clock.trusted_ms(), clock.proven_ms()), (None, START_MS + 10_000));
        clock.leap(-DAY_MS);
        assert_eq!((clock.trusted_ms(), clock.is_in_doubt()), (Some(START_MS + 10_000), false));
    }

    #[test]
    fn a_downtime_counts_when_a_gateway_bears_it_out() {
        let mut clock = Clock::at(START_MS);
        clock.restart_after(HOUR_MS);
        assert_eq!((clock.trusted_ms(), clock.proven_ms()), (Some(START_MS + HOUR_MS), START_MS));

        clock.restart_after(90 * DAY_MS);
        clock.witness(clock.system_ms - 5000);
        clock.run_for(MINUTE_MS);
        assert_eq!(clock.proven_ms(), clock.system_ms);
        assert_eq!(clock.trusted_ms(), Some(clock.system_ms));
    }

    #[test]
    fn gateways_with_no_clock_get_the_time_after_a_long_downtime_but_never_an_unset_one() {
        let (mut clock, mut unset) = (Clock::at(START_MS), Clock::at(0));
        clock.restart_after(90 * DAY_MS);
        clock.run_for(UNWITNESSED_PROBATION_MS);
        unset.run_for(UNWITNESSED_PROBATION_MS);
        assert_eq!((clock.trusted_ms(), unset.trusted_ms()), (Some(clock.system_ms), None));
    }
}
