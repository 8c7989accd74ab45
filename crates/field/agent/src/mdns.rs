//! Takes NAME.local back after a conflict in mDNS.
//!
//! systemd-resolved then publishes another name, such as NAME7, for good. The conflict is often a
//! false one: its own packet, come back over a second interface or from a repeater.

use std::time::Duration;

use anyhow::{Context, Result};
use log::{info, warn};
use rustix::system::{sethostname, uname};

use crate::journal::Follower;

const FIRST_DELAY: Duration = Duration::from_secs(4);
/// A device that really has the same name is asked no more often than this.
const MAX_DELAY: Duration = Duration::from_secs(3600);
/// A conflict that comes this soon after a claim is the answer to it.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);
const CONFLICTS_UNTIL_WARNING: u32 = 5;

pub struct NameKeeper {
    resolved: Follower,
    schedule: Schedule,
}

impl NameKeeper {
    pub fn start() -> Result<Self> {
        let resolved = Follower::start(&["--unit=systemd-resolved.service", "--lines=all"])?;
        Ok(Self { resolved, schedule: Schedule::default() })
    }

    pub fn step(&mut self, now: Duration) -> Result<()> {
        let name = uname().nodename().to_string_lossy().into_owned();
        if self.resolved.new_lines().filter(|line| line.contains("Hostname conflict")).count() > 0 {
            self.schedule.note_conflict(now);
        }
        if self.schedule.take_due_claim(now) {
            match self.schedule.conflicts {
                CONFLICTS_UNTIL_WARNING => warn!(
                    "another device on this network is {name}.local; set [gateway] name on one of them"
                ),
                _ => info!("claiming {name}.local again, after a conflict"),
            }
            // Setting the same name again makes resolved go back to it.
            sethostname(name.as_bytes()).context("cannot set the host name")?;
        }
        self.resolved.check_running()
    }
}

#[derive(Default)]
struct Schedule {
    /// How many claims in a row have met a conflict.
    conflicts: u32,
    last_claim: Duration,
    next_claim: Option<Duration>,
}

impl Schedule {
    fn note_conflict(&mut self, now: Duration) {
        if self.next_claim.is_some() {
            return;
        }
        if now - self.last_claim > ANSWER_TIMEOUT {
            self.conflicts = 0;
        }
        self.next_claim = Some(now + MAX_DELAY.min(FIRST_DELAY * (1 << self.conflicts.min(16))));
        self.conflicts += 1;
    }

    fn take_due_claim(&mut self, now: Duration) -> bool {
        let is_due = self.next_claim.take_if(|due| *due <= now).is_some();
        if is_due {
            self.last_claim = now;
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the seconds until the next claim.
    fn delay_after_conflict(schedule: &mut Schedule, now: &mut Duration) -> u64 {
        let began = *now;
        schedule.note_conflict(began);
        while !schedule.take_due_claim(*now) {
            *now += Duration::from_secs(1);
        }
        (*now - began).as_secs()
    }

    #[test]
    fn a_real_namesake_is_asked_ever_less_often_and_a_later_conflict_starts_afresh() {
        let (mut schedule, mut now) = (Schedule::default(), Duration::ZERO);
        let delays = Vec::from_iter((0..40).map(|_| delay_after_conflict(&mut schedule, &mut now)));
        assert_eq!((&delays[..3], delays[39]), (&[4, 8, 16][..], 3600));
        now += Duration::from_secs(61);
        assert!(!schedule.take_due_claim(now));
        assert_eq!(delay_after_conflict(&mut schedule, &mut now), 4);
    }
}
