//! A floor for the time. A Pi boots with the date of its image, when no certificate is valid yet.

use std::time::SystemTime;

use anyhow::{Context, Result};
use log::info;
use pqiot_device::{
    keys::{self, Files},
    Layout,
};
use pqiot_os::unix_seconds;
use rustix::time::{clock_settime, ClockId, Timespec};

/// The file whose modification time pqiot-clock.service keeps current.
const SAVED: &str = "clock";

/// Advances the clock to the latest time known to have passed, unless a time server has set it.
pub fn raise(layout: &Layout, keys: &Files) -> Result<()> {
    let saved = layout.identity.join(SAVED).metadata().and_then(|file| file.modified()).ok();
    let moments = [
        keys::earliest_time(keys).map(|time| (time, "its certificates were made")),
        saved.map(|modified| (unix_seconds(modified), "it was last saved")),
    ];
    let is_set = layout.gateway.clock_flag.as_ref().is_some_and(|flag| flag.exists());
    if let Some((floor, when)) = moments
        .into_iter()
        .flatten()
        .max()
        .filter(|&(floor, _)| !is_set && unix_seconds(SystemTime::now()) < floor)
    {
        clock_settime(ClockId::Realtime, Timespec { tv_sec: floor, tv_nsec: 0 })
            .context("cannot set the clock")?;
        info!("moved the clock on to when {when}");
    }
    Ok(())
}
