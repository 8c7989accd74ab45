//! updates.json: what is in the slots, and which bundles the device has had.

use std::collections::BTreeMap;

use anyhow::Result;
use pqiot_device::{state_file, Layout};
use serde::{Deserialize, Serialize};

use crate::boot_state::Slot;

/// How many installed bundles are remembered.
const MAX_HISTORY: usize = 32;

#[derive(Default, Serialize, Deserialize)]
pub struct History {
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

    /// Returns true once an update has begun to be installed on this card.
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
