//! A/B updates (see docs/field/updates.md). RAUC writes the slots, and calls `bootloader` to choose
//! one.

mod boot_state;
mod health;
mod install;
mod status;

use std::{fs, path::PathBuf};

use anyhow::{bail, ensure, Context, Result};
pub use boot_state::Slot;
use boot_state::{BootState, Store};
pub use health::judge_the_trial;
pub use install::{install, install_from_stick};
use pqiot_device::Layout;
use pqiot_os::{
    process::{command, output_of},
    BadInput,
};
pub use status::{Fate, State, Status};

/// This boot, and those to come.
struct Boot {
    running: Slot,
    /// Whether the bootloader started it for a trial, which may be over by now.
    began_as_trial: bool,
    state: BootState,
    store: Store,
}

impl Boot {
    fn read(layout: &Layout) -> Result<Self> {
        let words = fs::read_to_string(layout.root.join("proc/cmdline"))?;
        let running =
            words.split_whitespace().find_map(|it| it.strip_prefix("rauc.slot=")?.parse().ok());
        let running = running.context("the kernel's command line names no slot")?;
        let store = Store::in_folder(&layout.root.join("dev/pqiot"));
        let began_as_trial = words.split_whitespace().any(|it| it == "pqiot.trial");
        Ok(Self { running, began_as_trial, state: store.read(running)?, store })
    }

    fn is_on_trial(&self) -> bool {
        self.began_as_trial && self.state.order[0] != self.running
    }

    fn change(&mut self, how: fn(&mut BootState, Slot), slot: Slot) -> Result<()> {
        how(&mut self.state, slot);
        self.store.write(&self.state)
    }
}

/// RAUC's custom bootloader backend. Returns what to print.
pub fn bootloader(layout: &Layout, words: &[&str]) -> Result<String> {
    let mut boot = Boot::read(layout)?;
    let BootState { order, tries } = &boot.state;
    let (how, slot): (fn(&mut BootState, Slot), _) = match words {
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
    boot.change(how, slot.parse()?).map(|()| String::new())
}

/// The boot state alone cannot tell a trial that was given up from its last try.
fn given_up(layout: &Layout) -> PathBuf {
    layout.runtime.join("trial-given-up")
}

/// Tells whether that takes a restart.
pub fn revert(layout: &Layout) -> Result<bool> {
    let _lock = install::lock(layout)?;
    let mut boot = Boot::read(layout)?;
    let (running, other) = (boot.running, boot.running.other());
    if boot.is_on_trial() {
        fs::write(given_up(layout), "")?;
        boot.change(BootState::mark_bad, running)?;
        println!("slot {running} is given up, and the next boot is slot {other}'s");
        return Ok(true);
    }
    if boot.state.tries.contains(&other) {
        boot.change(|state, _| state.tries.clear(), other)?;
        println!("slot {other} will not be tried");
        return Ok(false);
    }
    ensure!(
        boot.state.order.contains(&other),
        BadInput(format!("slot {other} holds nothing that has worked, so there is no way back"))
    );
    boot.change(BootState::put_on_trial, other)?;
    println!("the next boot tries slot {other}");
    Ok(true)
}

pub fn reboot() -> Result<()> {
    println!("restarting");
    output_of(command("systemctl").args(["--no-block", "reboot"])).map(drop)
}
