//! Keeps the settings and keys from before an order, until the new ones have reached the broker.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use log::warn;
use pqiot_config::{stored::PASSWORDS_FILE, FILE};
use pqiot_device::{
    keys::{mode_of, Device, CRL},
    state_file, Layout,
};
use pqiot_os::{make_private_folder, replace_file};

use pqiot_signing::order::{Outcome, Receipt};

use crate::{card_sync, file::set_file, receipt};

fn folder(layout: &Layout) -> PathBuf {
    layout.identity.join("undo")
}

/// This file is gone after a reboot, and so tells a power cut from an order in progress.
fn trial_flag(layout: &Layout) -> PathBuf {
    layout.runtime.join("order-on-trial")
}

/// This file has the number of an order, from its start until it has a receipt.
fn started_file(layout: &Layout) -> PathBuf {
    layout.identity.join("started-order.json")
}

pub fn note_start(layout: &Layout, sequence: u64) -> Result<()> {
    fs::write(trial_flag(layout), "")?;
    state_file::write(&started_file(layout), &sequence)
}

pub fn note_end(layout: &Layout) -> Result<()> {
    set_file(&started_file(layout), None, 0).and(set_file(&trial_flag(layout), None, 0))
}

/// Returns true while new settings or keys are on trial.
pub fn is_on_trial(layout: &Layout) -> bool {
    trial_flag(layout).exists() && folder(layout).exists()
}

/// Lists the files that an order may change, each with its mode.
fn files(layout: &Layout, device: Device) -> Vec<(PathBuf, u32)> {
    let keys = device
        .file_names()
        .into_iter()
        .map(|name| (layout.keys(device).join(&name), mode_of(&name)));
    keys.chain([PASSWORDS_FILE, FILE].map(|name| (layout.identity.join(name), 0o600))).collect()
}

fn copy_in(dir: &Path, file: &Path) -> PathBuf {
    dir.join(file.file_name().unwrap_or_default())
}

pub fn begin(layout: &Layout, device: Device) -> Result<()> {
    let partial = folder(layout).with_extension("partial");
    let _ = fs::remove_dir_all(&partial);
    make_private_folder(&partial)?;
    for (file, _) in files(layout, device).iter().filter(|(file, _)| file.exists()) {
        replace_file(&copy_in(&partial, file), &fs::read(file)?, 0o600)?;
    }
    fs::rename(partial, folder(layout))?;
    Ok(File::open(&layout.identity)?.sync_all()?)
}

/// Discards the saved copies, so that the current settings and keys stay.
pub fn end(layout: &Layout) -> Result<()> {
    let partial = folder(layout).with_extension("partial");
    let _ = fs::remove_dir_all(&partial);
    fs::rename(folder(layout), &partial)?;
    File::open(&layout.identity)?.sync_all()?;
    Ok(fs::remove_dir_all(partial)?)
}

/// Restores the saved copies. Returns false if there are none.
pub fn roll_back(layout: &Layout, device: Device) -> Result<bool> {
    if !folder(layout).exists() {
        return Ok(false);
    }
    for (file, mode) in files(layout, device) {
        let copy = copy_in(&folder(layout), &file);
        if copy.exists() {
            replace_file(&file, &fs::read(copy)?, mode)?;
        } else if file.ends_with(CRL) {
            // A gateway's first list may be what shuts the broker out.
            set_file(&file, None, mode)?;
        }
    }
    card_sync::mark_outdated(layout)?;
    end(layout).map(|()| true)
}

/// Undoes an order that a restart has cut short. The broker then sends it again, and it gets
/// another trial, unless the owner has edited the card meanwhile. That edit is newer, and stays.
pub fn recover(layout: &Layout, device: Device) -> Result<()> {
    if trial_flag(layout).exists() {
        return Ok(());
    }
    let (was_edited, last) =
        (card_sync::was_edited(layout), receipt::last(layout).map(|receipt| receipt.sequence));
    let started =
        state_file::read::<u64>(&started_file(layout)).filter(|&sequence| Some(sequence) > last);
    if let Some(sequence) = started.filter(|_| was_edited) {
        let outcome = if folder(layout).exists() { Outcome::Undone } else { Outcome::Failed };
        let detail = "it was interrupted, and the card's pqiot.toml has been edited since; a new push overrides that edit";
        receipt::store(layout, &Receipt::new(sequence, outcome, detail))?;
    }
    if roll_back(layout, device).context("cannot undo an order")? {
        warn!("an order was interrupted, so the settings and keys from before it are back");
    }
    if was_edited {
        card_sync::mark_current(layout)?;
    }
    note_end(layout)
}
