//! What is in the slots, and what became of the last update.

use anyhow::Result;
use pqiot_device::Layout;
use serde::Serialize;

use crate::{
    boot::Boot,
    boot_state::Slot,
    history::{History, Installed},
    trial::TrialRecord,
};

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
    /// Why it failed its trial, if its own health check has said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// True if it was rolled back, and will have another trial.
    pub will_be_retried: bool,
    /// True if it was reverted on request, or an order has come since.
    #[serde(skip)]
    pub is_acknowledged: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Pending,
    Confirmed,
    RolledBack,
}

impl Status {
    /// Returns true if the last update was rolled back, and no order or revert has dealt with that.
    pub fn has_open_rollback(&self) -> bool {
        let last = self.last_update.as_ref();
        last.is_some_and(|last| last.outcome == Outcome::RolledBack && !last.is_acknowledged)
    }

    pub fn read(layout: &Layout) -> Result<Self> {
        let (boot, mut history) = (Boot::read(layout)?, History::read(layout));
        history.versions.insert(boot.running, pqiot_os::release(&layout.root));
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
            let record = TrialRecord::read(layout).filter(|_| outcome == Outcome::RolledBack);
            LastUpdate {
                installed,
                outcome,
                will_be_retried: record.as_ref().is_some_and(TrialRecord::awaits_retry),
                is_acknowledged: record.as_ref().is_some_and(|record| record.is_acknowledged),
                reason: record.and_then(|record| record.reason),
            }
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
        let Some(LastUpdate {
            installed: Installed { slot, version, .. },
            outcome,
            reason,
            will_be_retried,
            ..
        }) = &self.last_update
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
        let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        let retry = if *will_be_retried {
            " That may have been an outage, so it will be tried again."
        } else {
            ""
        };
        format!("The update to {version}, in slot {slot}, {outcome}{reason}.{retry}")
    }
}
