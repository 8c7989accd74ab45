//! What the last trial needed and how it ended, for the release in the other slot to read.

use std::path::PathBuf;

use anyhow::Result;
use pqiot_device::{state_file, Layout};
use serde::{Deserialize, Serialize};

use crate::{boot_state::Slot, history::History, links::Links};

/// How many more trials an update gets if it only lacked the broker or the bridge.
const MAX_RETRIES: u8 = 3;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrialRecord {
    pub slot: Slot,
    /// The last bundle that was installed. Release 0.1.0 may install another, and leave this file.
    pub digest: Option<String>,
    pub needs: Links,
    pub retries_left: u8,
    /// Why it failed.
    pub reason: Option<String>,
    /// True if its services were healthy, and it only lacked what it `needs`.
    pub lacked_links: bool,
    pub is_acknowledged: bool,
}

fn file(layout: &Layout) -> PathBuf {
    layout.identity.join("trial.json")
}

fn last_digest(layout: &Layout) -> Option<String> {
    History::read(layout).installed.pop().map(|installed| installed.digest)
}

impl TrialRecord {
    pub fn new(layout: &Layout, slot: Slot, needs: Links) -> Self {
        Self {
            slot,
            digest: last_digest(layout),
            needs,
            retries_left: MAX_RETRIES,
            reason: None,
            lacked_links: false,
            is_acknowledged: false,
        }
    }

    pub fn read(layout: &Layout) -> Option<Self> {
        state_file::read::<Self>(&file(layout))
            .filter(|record| record.digest == last_digest(layout))
    }

    pub fn write(&self, layout: &Layout) -> Result<()> {
        state_file::write(&file(layout), self)
    }

    pub fn awaits_retry(&self) -> bool {
        self.lacked_links && self.retries_left > 0 && !self.is_acknowledged
    }
}

/// Ends the retries of the last update, and the warning that it was rolled back.
pub fn acknowledge(layout: &Layout) -> Result<()> {
    let last = History::read(layout).installed.pop();
    let record = TrialRecord::read(layout)
        .or(last.map(|last| TrialRecord::new(layout, last.slot, Links::NONE)));
    let open = record.filter(|record| !record.is_acknowledged);
    open.map_or(Ok(()), |record| TrialRecord { is_acknowledged: true, ..record }.write(layout))
}
