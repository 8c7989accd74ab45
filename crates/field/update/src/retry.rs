//! Gives an update another trial if it may have failed its last for an outage.
//!
//! The slot that came back is the witness. If it lacked the broker or the bridge too, there was an
//! outage, and the update is tried again soon after that ends. If it had them at once, the outage
//! may just have ended, so the update gets one last trial, later.

use std::time::Duration;

use anyhow::Result;
use log::warn;
use pqiot_device::Layout;

use crate::{boot::Boot, boot_state::BootState, install, links::Links, trial::TrialRecord};

/// A slot that lacks a link for this long has seen an outage. Connecting takes less.
const MIN_OUTAGE: Duration = Duration::from_secs(90);
/// How long the links must have lasted before the next trial.
const DELAY_AFTER_OUTAGE: Duration = Duration::from_secs(120);
const DELAY_OTHERWISE: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct Retry {
    /// When the links were last missing, counted from the start of the watch.
    missing_at: Duration,
    /// When they were last there.
    present_at: Duration,
    has_seen_outage: bool,
}

impl Retry {
    /// Returns true if it has put the other slot on trial, so that the device must restart.
    /// `now` is the time since the first call.
    pub fn step(&mut self, layout: &Layout, now: Duration) -> Result<bool> {
        let Some(record) = TrialRecord::read(layout).filter(TrialRecord::awaits_retry) else {
            return Ok(false);
        };
        let has_links = record.needs.without(Links::present(layout)) == Links::NONE;
        let Some(retries_left) = self.retries_left_if_due(now, has_links, record.retries_left)
        else {
            return Ok(false);
        };
        let Ok(_lock) = install::lock(layout) else { return Ok(false) };
        let (mut boot, slot) = (Boot::read(layout)?, record.slot);
        // An install that came between has overwritten the slot.
        if boot.running == slot || TrialRecord::read(layout).as_ref() != Some(&record) {
            return Ok(false);
        }
        TrialRecord { retries_left, reason: None, lacked_links: false, ..record }.write(layout)?;
        boot.change(BootState::put_on_trial, slot)?;
        warn!("slot {slot} may have failed its trial for an outage, and is tried again");
        Ok(true)
    }

    fn retries_left_if_due(
        &mut self,
        now: Duration,
        has_links: bool,
        retries_left: u8,
    ) -> Option<u8> {
        match has_links {
            true => self.present_at = now,
            false => self.missing_at = now,
        }
        self.has_seen_outage |= now - self.present_at >= MIN_OUTAGE;
        let (delay, left) = match self.has_seen_outage {
            true => (DELAY_AFTER_OUTAGE, retries_left - 1),
            false => (DELAY_OTHERWISE, 0),
        };
        (now - self.missing_at >= delay).then_some(left)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the second of the next trial, and the retries that are left after it.
    fn next_trial(has_links: impl Fn(u64) -> bool) -> Option<(u64, u8)> {
        let mut retry = Retry::default();
        (0..100_000).find_map(|second| {
            Some((
                second,
                retry.retries_left_if_due(Duration::from_secs(second), has_links(second), 3)?,
            ))
        })
    }

    #[test]
    fn an_outage_of_both_slots_is_followed_by_a_trial_soon_and_a_fault_of_one_by_a_last_one() {
        assert_eq!(next_trial(|second| second > 5000), Some((5120, 2)));
        assert_eq!(next_trial(|second| second > 20), Some((3620, 0)));
        assert_eq!(next_trial(|second| second != 600), Some((4200, 0)), "a reconnect is no outage");
        assert_eq!(next_trial(|second| second % 100 > 0), None);
    }
}
