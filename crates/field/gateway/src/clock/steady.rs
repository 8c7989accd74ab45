//! Follows a clock's drift at once, and its leaps only when they have lasted.

use serde::{Deserialize, Serialize};

const MAX_DRIFT_MS: u64 = 2000;
const NEGLIGIBLE_MS: u64 = 500;

/// Returns true if two times for the boot's beginning differ by more than drift explains.
pub fn is_leap(from_ms: i64, to_ms: i64) -> bool {
    from_ms.abs_diff(to_ms) > MAX_DRIFT_MS
}

/// Returns how far two clocks can drift apart in `elapsed_ms`, with crystals 200 ppm apart.
pub fn max_drift_ms(elapsed_ms: i64) -> i64 {
    MAX_DRIFT_MS as i64 + elapsed_ms / 5000
}

/// When this boot began, according to one clock.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Steady {
    boot_ms: i64,
    leap: Option<Leap>,
}

/// What the clock has said of late, which is not believed yet.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Leap {
    boot_ms: i64,
    since_uptime_ms: i64,
}

impl Steady {
    pub fn at(boot_ms: i64) -> Self {
        Self { boot_ms, leap: None }
    }

    pub fn boot_ms(&self) -> i64 {
        self.boot_ms
    }

    /// Takes what the clock says at `uptime_ms`. A leap counts once it has lasted `probation_ms`.
    pub fn observe(&mut self, uptime_ms: i64, boot_ms: i64, probation_ms: i64) {
        let same_leap = self.leap.filter(|leap| !is_leap(leap.boot_ms, boot_ms));
        let since_uptime_ms = same_leap.map_or(uptime_ms, |leap| leap.since_uptime_ms);
        if is_leap(self.boot_ms, boot_ms) && uptime_ms - since_uptime_ms < probation_ms {
            self.leap = Some(Leap { boot_ms, since_uptime_ms });
        } else {
            *self = Self::at(boot_ms);
        }
    }

    /// Returns true if either could stand in for the other.
    pub fn is_like(&self, other: &Self) -> bool {
        self.boot_ms.abs_diff(other.boot_ms) <= NEGLIGIBLE_MS && self.leap == other.leap
    }
}
