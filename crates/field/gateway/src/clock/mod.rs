//! What the gateway knows about the time. A Pi has no clock, but it always knows its uptime. So
//! every clock is reduced to when it says that this boot began, which changes only if it is set.

mod steady;
#[cfg(test)]
mod tests;

use std::{fs, ops::Range, path::PathBuf, time::SystemTime};

use anyhow::{Context, Result};
use log::warn;
use pqiot_device::{state_file, ClockFloor, GatewayPaths};
use pqiot_os::unix_ms;
use pqiot_protocol::Time;
use rustix::time::{clock_gettime, ClockId};
use serde::{Deserialize, Serialize};

use self::steady::Steady;
pub use self::steady::{is_leap, max_drift_ms};
use crate::{latest::Latest, status::ClockSource};

/// From 2026 to 2200. A clock that shows any other time is wrong.
const PLAUSIBLE_MS: Range<i64> = 1_767_225_600_000..7_258_118_400_000;
/// A system clock that has moved by more than this has been set.
const STEP_THRESHOLD_MS: u64 = 5000;
/// How long a leap must last to be believed. The system clock is watched, and a collector's is
/// seen only in its answers.
const SYSTEM_PROBATION_MS: i64 = 10_000;
const COLLECTOR_PROBATION_MS: i64 = 60_000;
/// The file, beside the queue, that keeps the collector's time across a restart of the service.
const FILE: &str = "clock.json";

#[derive(Debug, Clone, Copy)]
pub struct Now {
    pub uptime_ms: i64,
    /// When this boot began, if the clock is set.
    pub booted_unix_ms: Option<i64>,
}

impl Now {
    pub fn unix_seconds(self) -> Option<i64> {
        Some((self.booted_unix_ms? + self.uptime_ms) / 1000)
    }

    /// Returns how long ago `time` was, if that is known.
    pub fn age_ms(self, time: Time) -> Option<i64> {
        match time {
            Time::At { unix_ms } => Some(self.booted_unix_ms? + self.uptime_ms - unix_ms),
            Time::Ago { ms } => Some(ms),
            Time::Unknown => None,
        }
    }
}

/// All clones refer to the same clock.
#[derive(Clone)]
pub struct Clock {
    /// The file that shows that a time server has set the system clock. None if that is trusted.
    flag: Option<PathBuf>,
    floor: PathBuf,
    file: PathBuf,
    /// What `apparent_boot_ms` was when the gateway first ran in this boot.
    initial_boot_ms: i64,
    state: Latest<State>,
}

#[derive(Clone, Default, PartialEq)]
struct State {
    system: Option<Steady>,
    /// Who had set the system clock when it was last read.
    system_source: Option<ClockSource>,
    collector: Option<Steady>,
    /// What the file has.
    saved: Saved,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Saved {
    boot_id: String,
    collector: Option<Steady>,
}

impl Clock {
    pub fn new(home: &GatewayPaths, boot_id: String, initial_boot_ms: i64) -> Self {
        let file = home.data.join(FILE);
        let saved = state_file::read::<Saved>(&file)
            .filter(|saved| saved.boot_id == boot_id)
            .unwrap_or(Saved { boot_id, collector: None });
        let state = Latest::default();
        state.set(&State { collector: saved.collector, saved, ..State::default() });
        Self {
            flag: home.clock_flag.clone(),
            floor: home.clock_floor(),
            file,
            initial_boot_ms,
            state,
        }
    }

    pub fn now(&self) -> Now {
        let set = self.read(uptime_ms, apparent_boot_ms);
        Now { uptime_ms: uptime_ms(), booted_unix_ms: set.map(|(_, boot_ms)| boot_ms) }
    }

    /// Returns whose time `now` goes by, or None if the clock is not set.
    pub fn source(&self) -> Option<ClockSource> {
        self.read(uptime_ms, apparent_boot_ms).map(|(source, _)| source)
    }

    /// Takes note of when this boot began according to the site's collector. That counts while no
    /// time server or user has set the system clock.
    pub fn set_by_collector(&self, booted_unix_ms: i64) {
        self.observe_collector(uptime_ms(), booted_unix_ms);
    }

    fn observe_collector(&self, uptime_ms: i64, boot_ms: i64) {
        let now_ms = boot_ms.saturating_add(uptime_ms);
        if !PLAUSIBLE_MS.contains(&now_ms) || now_ms < ClockFloor::read(&self.floor).unix_ms {
            if self.source().is_none() {
                warn!(
                    "the collector's time cannot be right, and is ignored; set the broker's clock"
                );
            }
            return;
        }
        let unsaved = self.state.update(|state| {
            let steady = state.collector.get_or_insert(Steady::at(boot_ms));
            steady.observe(uptime_ms, boot_ms, COLLECTOR_PROBATION_MS);
            // Most answers say nothing new, and do not wear the card.
            let is_saved = state.saved.collector.is_some_and(|saved| saved.is_like(steady));
            (!is_saved).then(|| Saved { collector: state.collector, ..state.saved.clone() })
        });
        if let Some(saved) = unsaved {
            match state_file::write(&self.file, &saved) {
                Ok(()) => self.state.update(|state| state.saved = saved),
                Err(error) => warn!("a restart would forget the collector's time: {error:#}"),
            }
        }
    }

    /// Returns the best source, and when this boot began according to it. The clocks are read
    /// under the lock, so that no thread brings an older view than another has.
    fn read(
        &self,
        uptime_ms: impl FnOnce() -> i64,
        apparent_boot_ms: impl FnOnce() -> i64,
    ) -> Option<(ClockSource, i64)> {
        self.state.update(|state| {
            // The order matters. The flag is made after a time server's leap, and the floor's
            // record before the floor's.
            let trusted = match &self.flag {
                Some(flag) => flag.exists().then_some(ClockSource::TimeServer),
                None => Some(ClockSource::System),
            };
            self.observe_system(state, trusted, uptime_ms(), apparent_boot_ms());
            let system = state.system_source.zip(state.system);
            let collector = state.collector.map(|steady| (ClockSource::Collector, steady));
            system.or(collector).map(|(source, steady)| (source, steady.boot_ms()))
        })
    }

    fn observe_system(
        &self,
        state: &mut State,
        trusted: Option<ClockSource>,
        uptime_ms: i64,
        boot_ms: i64,
    ) {
        let is_plausible = |boot_ms: i64| PLAUSIBLE_MS.contains(&(boot_ms + uptime_ms));
        if trusted.is_none() && !self.is_set_by_user(boot_ms) {
            (state.system, state.system_source) = (Some(Steady::at(boot_ms)), None);
        } else if is_plausible(boot_ms) {
            if trusted.is_some() && trusted != state.system_source {
                state.system = None;
            }
            let steady = state.system.get_or_insert(Steady::at(boot_ms));
            steady.observe(uptime_ms, boot_ms, SYSTEM_PROBATION_MS);
            let by_user = || self.is_set_by_user(steady.boot_ms()).then_some(ClockSource::User);
            state.system_source = trusted.or_else(by_user);
        }
    }

    /// Returns true if the system clock is neither where it began, nor where it was raised to.
    fn is_set_by_user(&self, boot_ms: i64) -> bool {
        let differs = |other: &i64| boot_ms.abs_diff(*other) > STEP_THRESHOLD_MS;
        differs(&self.initial_boot_ms)
            && ClockFloor::read(&self.floor).raised_boots_ms.iter().all(differs)
    }
}

pub fn boot_id() -> Result<String> {
    let path = "/proc/sys/kernel/random/boot_id";
    Ok(fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?.trim().to_owned())
}

/// Returns when this boot began according to the system clock, which may be wrong.
pub fn apparent_boot_ms() -> i64 {
    // A stall between the readings of the two clocks would look like a leap.
    loop {
        let (before, wall, after) = (uptime_ms(), unix_ms(SystemTime::now()), uptime_ms());
        if after - before < 50 {
            return wall - after;
        }
    }
}

pub fn uptime_ms() -> i64 {
    let uptime = clock_gettime(ClockId::Boottime);
    uptime.tv_sec * 1000 + uptime.tv_nsec / 1_000_000
}
