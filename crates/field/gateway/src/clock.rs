//! What the gateway knows about the time. A Pi has no clock, but it always knows its uptime.

use std::{
    fs,
    path::PathBuf,
    time::{SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, Result};
use pqiot_protocol::Time;
use rustix::time::{clock_gettime, ClockId};

/// 2026-01-01. No clock that says less is right.
const EARLIEST_MS: i64 = 1_767_225_600_000;
/// A clock that leaps by more than this has been set.
const LEAP_MS: i64 = 5000;

#[derive(Debug, Clone, Copy)]
pub struct Now {
    pub uptime_ms: i64,
    /// When this boot began, if the clock is set.
    pub booted_unix_ms: Option<i64>,
}

impl Now {
    /// How long ago that was, if it can be told.
    pub fn age_ms(self, time: Time) -> Option<i64> {
        match time {
            Time::At { unix_ms } => Some(self.booted_unix_ms? + self.uptime_ms - unix_ms),
            Time::Ago { ms } => Some(ms),
            Time::Unknown => None,
        }
    }
}

#[derive(Clone)]
pub struct Clock {
    /// See `GatewayPaths::clock_flag`.
    pub flag: Option<PathBuf>,
    /// What `claimed_boot_ms` was when the gateway first ran in this boot.
    pub first_claim_ms: i64,
}

impl Clock {
    pub fn now(&self) -> Now {
        self.judge(uptime_ms(), claimed_boot_ms())
    }

    fn judge(&self, uptime_ms: i64, claim_ms: i64) -> Now {
        let is_vouched_for = self.flag.as_ref().is_none_or(|flag| flag.exists());
        let was_set_by_hand = (claim_ms - self.first_claim_ms).abs() > LEAP_MS;
        let is_set = claim_ms + uptime_ms >= EARLIEST_MS && (is_vouched_for || was_set_by_hand);
        Now { uptime_ms, booted_unix_ms: is_set.then_some(claim_ms) }
    }
}

pub fn boot_id() -> Result<String> {
    let path = "/proc/sys/kernel/random/boot_id";
    Ok(fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?.trim().to_owned())
}

/// When this boot began by the system's clock, right or wrong.
pub fn claimed_boot_ms() -> i64 {
    let wall = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    wall.as_millis() as i64 - uptime_ms()
}

fn uptime_ms() -> i64 {
    let uptime = clock_gettime(ClockId::Boottime);
    uptime.tv_sec * 1000 + uptime.tv_nsec / 1_000_000
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_likely_date_counts_only_once_a_server_or_a_hand_has_set_it() {
        let dir = tempfile::tempdir().unwrap();
        let flag = dir.path().join("synchronized");
        let likely = EARLIEST_MS + 1;
        let clock = Clock { flag: Some(flag.clone()), first_claim_ms: likely };
        let is_set = |claim| clock.judge(1000, claim).booted_unix_ms.is_some();
        assert_eq!([likely, likely + 60_000, 0].map(is_set), [false, true, false]);
        fs::write(&flag, "").unwrap();
        assert_eq!([likely, 0].map(is_set), [true, false]);
    }
}
