//! What the gateway knows about the time. A Pi has no clock, but it always knows its uptime.

use std::{
    fs,
    path::PathBuf,
    time::{SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, Result};
use pqiot_protocol::Time;
use rustix::time::{clock_gettime, ClockId};

/// 2026-01-01. A clock that shows an earlier time is wrong.
const EARLIEST_MS: i64 = 1_767_225_600_000;
/// A clock that jumps by more than this has been set.
const STEP_THRESHOLD_MS: i64 = 5000;

#[derive(Debug, Clone, Copy)]
pub struct Now {
    pub uptime_ms: i64,
    /// When this boot began, if the clock is set.
    pub booted_unix_ms: Option<i64>,
}

impl Now {
    /// Returns how long ago `time` was, if that is known.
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
    /// The file that shows that a time server has set the clock. None if the clock is trusted.
    pub flag: Option<PathBuf>,
    /// What `apparent_boot_ms` was when the gateway first ran in this boot.
    pub initial_boot_ms: i64,
}

impl Clock {
    /// Takes note of when this boot began according to the site's collector.
    pub fn set_by_collector(&self, booted_unix_ms: i64) {
        log::debug!("by the collector's clock, this boot began at {booted_unix_ms}");
    }

    pub fn now(&self) -> Now {
        self.evaluate(uptime_ms(), apparent_boot_ms())
    }

    fn evaluate(&self, uptime_ms: i64, boot_ms: i64) -> Now {
        let is_synchronized = self.flag.as_ref().is_none_or(|flag| flag.exists());
        let was_set_by_hand = (boot_ms - self.initial_boot_ms).abs() > STEP_THRESHOLD_MS;
        let is_set = boot_ms + uptime_ms >= EARLIEST_MS && (is_synchronized || was_set_by_hand);
        Now { uptime_ms, booted_unix_ms: is_set.then_some(boot_ms) }
    }
}

pub fn boot_id() -> Result<String> {
    let path = "/proc/sys/kernel/random/boot_id";
    Ok(fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?.trim().to_owned())
}

/// Returns when this boot began according to the system clock, which may be wrong.
pub fn apparent_boot_ms() -> i64 {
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
    fn a_plausible_date_counts_only_once_a_server_or_a_user_has_set_it() {
        let dir = tempfile::tempdir().unwrap();
        let flag = dir.path().join("synchronized");
        let likely = EARLIEST_MS + 1;
        let clock = Clock { flag: Some(flag.clone()), initial_boot_ms: likely };
        let is_set = |boot_ms| clock.evaluate(1000, boot_ms).booted_unix_ms.is_some();
        assert_eq!([likely, likely + 60_000, 0].map(is_set), [false, true, false]);
        fs::write(&flag, "").unwrap();
        assert_eq!([likely, 0].map(is_set), [true, false]);
    }
}
