//! Keeps the settings and keys from before an order, until the new ones have reached the broker.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use pqiot_config::FILE;
use pqiot_device::{
    keys::{mode_of, Device},
    Layout,
};
use pqiot_os::{make_private_folder, replace_file};

fn folder(layout: &Layout) -> PathBuf {
    layout.identity.join("undo")
}

/// It is gone after a restart of the device, and so tells a power cut from a trial under way.
fn under_way(layout: &Layout) -> PathBuf {
    layout.runtime.join("order-on-trial")
}

/// Each with its mode.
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
    for (file, _) in files(layout, device).iter().filter(|it| it.0.exists()) {
        replace_file(&copy_in(&partial, file), &fs::read(file)?, 0o600)?;
    }
    fs::write(under_way(layout), "")?;
    fs::rename(partial, folder(layout))?;
    Ok(File::open(&layout.identity)?.sync_all()?)
}

/// What is in effect stays.
pub fn end(layout: &Layout) -> Result<()> {
    let partial = folder(layout).with_extension("partial");
    let _ = fs::remove_dir_all(&partial);
    fs::rename(folder(layout), &partial)?;
    File::open(&layout.identity)?.sync_all()?;
    let _ = fs::remove_file(under_way(layout));
    Ok(fs::remove_dir_all(partial)?)
}

/// Tells whether there was anything to undo.
pub fn go_back(layout: &Layout, device: Device) -> Result<bool> {
    if !folder(layout).exists() {
        return Ok(false);
    }
    for (file, mode) in files(layout, device) {
        let copy = copy_in(&folder(layout), &file);
        if copy.exists() {
            replace_file(&file, &fs::read(copy)?, mode)?;
        }
    }
    crate::settings::outdate_the_card(layout)?;
    end(layout).map(|()| true)
}

pub fn after_a_power_cut(layout: &Layout, device: Device) -> Result<()> {
    if !under_way(layout).exists() && go_back(layout, device).context("cannot undo an order")? {
        println!("an order was cut short, so the settings and keys from before it are back");
    }
    Ok(())
}
