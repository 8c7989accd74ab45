//! RAUC's custom bootloader backend.

use anyhow::{bail, Result};
use pqiot_device::Layout;

use crate::{
    boot::Boot,
    boot_state::{BootState, Slot},
};

/// Handles one of RAUC's requests, and returns what to print.
pub fn bootloader(layout: &Layout, words: &[&str]) -> Result<String> {
    let mut boot = Boot::read(layout)?;
    let BootState { order, tries } = &boot.state;
    let (change, slot): (fn(&mut BootState, Slot), _) = match words {
        ["get-current"] => return Ok(boot.running.to_string()),
        ["get-primary"] => return Ok(tries.first().unwrap_or(&order[0]).to_string()),
        ["get-state", slot] => {
            let slot = slot.parse()?;
            return Ok(if order.contains(&slot) || tries.contains(&slot) { "good" } else { "bad" }
                .to_owned());
        }
        ["set-primary", slot] => (BootState::put_on_trial, slot),
        ["set-state", slot, "good"] => (BootState::mark_good, slot),
        ["set-state", slot, "bad"] => (BootState::mark_bad, slot),
        _ => bail!("RAUC asked for {words:?}, which is not known"),
    };
    boot.change(change, slot.parse()?).map(|()| String::new())
}
