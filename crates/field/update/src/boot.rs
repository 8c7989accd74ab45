//! The running slot, together with the boot state that chooses the next one.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use pqiot_device::Layout;

use crate::boot_state::{BootState, Slot, Store};

pub struct Boot {
    pub running: Slot,
    /// Whether the bootloader started it for a trial, which may be over by now.
    began_as_trial: bool,
    pub state: BootState,
    store: Store,
}

impl Boot {
    pub fn read(layout: &Layout) -> Result<Self> {
        let words = fs::read_to_string(layout.root.join("proc/cmdline"))?;
        let running =
            words.split_whitespace().find_map(|word| word.strip_prefix("rauc.slot=")?.parse().ok());
        let running = running.context("the kernel's command line names no slot")?;
        let store = Store::in_folder(&layout.root.join("dev/pqiot"));
        let began_as_trial = words.split_whitespace().any(|word| word == "pqiot.trial");
        Ok(Self { running, began_as_trial, state: store.read(running)?, store })
    }

    pub fn is_on_trial(&self) -> bool {
        self.began_as_trial && self.state.order[0] != self.running
    }

    pub fn change(&mut self, change: fn(&mut BootState, Slot), slot: Slot) -> Result<()> {
        change(&mut self.state, slot);
        self.store.write(&self.state)
    }
}

/// The file that marks a reverted trial, which the boot state cannot tell from a last try.
pub fn revert_flag(layout: &Layout) -> PathBuf {
    layout.runtime.join("trial-given-up")
}
