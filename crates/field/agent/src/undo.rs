//! Keeps the settings and keys from before an order, until the new ones have reached the broker.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use log::warn;
use pqiot_config::FILE;
use pqiot_device::{
    keys::{mode_of, Device},
    Layout,
};
use pqiot_os::{make_private_folder, replace_file};

use crate::card_sync;

fn folder(layout: &Layout) -> PathBuf {
    layout.identity.join("undo")
}

/// This file is gone after a reboot, and so tells a power cut from a trial in progress.
fn trial_flag(layout: &Layout) -> PathBuf {
    layout.runtime.join("order-on-trial")
}

/// Lists the files that an order may change, each with its mode.
fn files(layout: &Layout, device: Device) -> Vec<(PathBuf, u32)> {
    let keys = device
        .file_names()
        .into_iter()
        .map(|name| (layout.keys(device).join(&name), mode_of(&name)));
    keys.chain([(layout.identity.join(FILE), 0o600)]).collect()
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
    fs::write(trial_flag(layout), "")?;
    fs::rename(partial, folder(layout))?;
    Ok(File::open(&layout.identity)?.sync_all()?)
}

/// Discards the saved copies, so that the current settings and keys stay.
pub fn end(layout: &Layout) -> Result<()> {
    let partial = folder(layout).with_extension("partial");
    let _ = fs::remove_dir_all(&partial);
    fs::rename(folder(layout), &partial)?;
    File::open(&layout.identity)?.sync_all()?;
    let _ = fs::remove_file(trial_flag(layout));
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
        }
    }
    card_sync::mark_outdated(layout)?;
    end(layout).map(|()| true)
}

pub fn roll_back_if_interrupted(layout: &Layout, device: Device) -> Result<()> {
    if !trial_flag(layout).exists() && roll_back(layout, device).context("cannot undo an order")? {
        warn!("an order was interrupted, so the settings and keys from before it are back");
    }
    Ok(())
}
