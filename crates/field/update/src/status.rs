//! What is in the slots, and what became of the last update.

use std::collections::BTreeMap;

use anyhow::Result;
use pqiot_device::{state_file, Layout};
use serde::{Deserialize, Serialize};

use crate::{boot::Boot, boot_state::Slot};

/// How many installed bundles are remembered.
const MAX_HISTORY: usize = 32;

/// The content of updates.json.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct History {
    /// A slot that is not here is as it was flashed.
    pub versions: BTreeMap<Slot, String>,
    /// Oldest first.
    pub installed: Vec<Installed>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Installed {
    pub slot: Slot,
    pub version: String,
    pub digest: String,
}

impl History {
    const FILE: &str = "updates.json";

    pub fn exists(layout: &Layout) -> bool {
        layout.identity.join(Self::FILE).exists()
    }

    pub fn read(layout: &Layout) -> Self {
        state_file::read(&layout.identity.join(Self::FILE)).unwrap_or_default()
    }

    pub fn write(&mut self, layout: &Layout) -> Result<()> {
        self.installed.drain(..self.installed.len().saturating_sub(MAX_HISTORY));
        state_file::write(&layout.identity.join(Self::FILE), self)
    }
}

#[derive(Serialize)]
pub struct Status {
    pub running: Slot,
    pub takes_updates: bool,
    pub slots: [SlotStatus; 2],
    pub last_update: Option<LastUpdate>,
}

#[derive(Serialize)]
pub struct SlotStatus {
    pub slot: Slot,
    pub state: State,
    pub version: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Good,
    /// Running on trial, or about to.
    Trial,
    /// It failed its trial, or was not written to the end.
    Bad,
}

#[derive(Serialize)]
pub struct LastUpdate {
    #[serde(flatten)]
    pub installed: Installed,
    #[serde(rename = "fate")]
    pub outcome: Outcome,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Pending,
    Confirmed,
    RolledBack,
}

impl Status {
    pub fn read(layout: &Layout) -> Result<Self> {
        let (boot, mut history) = (Boot::read(layout)?, History::read(layout));
        history.versions.insert(boot.running, running_version(layout));
        let state = |slot| match slot {
            _ if boot.state.tries.contains(&slot)
                || (slot == boot.running && boot.is_on_trial()) =>
            {
                State::Trial
            }
            _ if boot.state.order.contains(&slot) => State::Good,
            _ => State::Bad,
        };
        let last_update = history.installed.pop().map(|installed| {
            let outcome = match state(installed.slot) {
                State::Trial => Outcome::Pending,
                _ if boot.state.order[0] == installed.slot => Outcome::Confirmed,
                _ => Outcome::RolledBack,
            };
            LastUpdate { installed, outcome }
        });
        Ok(Self {
            running: boot.running,
            takes_updates: layout.keyring().exists(),
            slots: [Slot::A, Slot::B].map(|slot| SlotStatus {
                slot,
                state: state(slot),
                version: history.versions.remove(&slot),
            }),
            last_update,
        })
    }

    pub fn sentence(&self) -> String {
        let Some(LastUpdate { installed: Installed { slot, version, .. }, outcome }) =
            &self.last_update
        else {
            return match self.takes_updates {
                true => "No update has been installed.".to_owned(),
                false => "This device has no signing certificate, and takes no update.".to_owned(),
            };
        };
        let outcome = match outcome {
            Outcome::Pending => "is on trial",
            Outcome::Confirmed => "is confirmed",
            Outcome::RolledBack => "was rolled back",
        };
        format!("The update to {version}, in slot {slot}, {outcome}.")
    }
}

/// Returns the version in the form that board/common/make-bundle.sh gives it.
pub(super) fn running_version(layout: &Layout) -> String {
    let value = |key| pqiot_os::os_release(&layout.root, key).unwrap_or("unknown".to_owned());
    format!("{}+{}", value("VERSION_ID"), value("PQIOT_BUILD"))
}
