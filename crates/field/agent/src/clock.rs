//! A floor for the time. A Pi wakes at the date of its image, when no certificate is valid yet.

use std::time::SystemTime;

use anyhow::{Context, Result};
use pqiot_device::{
    keys::{self, Files},
    Layout,
};
use pqiot_os::unix_seconds;
use rustix::time::{clock_settime, ClockId, Timespec};

/// pqiot-clock.service touches it.
const SAVED: &str = "clock";

/// Moves it on to the latest moment that has surely passed, unless a time server has set it.
pub fn raise(layout: &Layout, keys: &Files) -> Result<()> {
    let saved = layout.identity.join(SAVED).metadata().and_then(|it| it.modified()).ok();
    let moments = [
        keys::earliest_time(keys).map(|it| (it, "its certificates were made")),
        saved.map(|it| (unix_seconds(it), "it was last saved")),
    ];
    let is_set = layout.gateway.clock_flag.as_ref().is_some_and(|flag| flag.exists());
    if let Some((floor, when)) = moments
        .into_iter()
        .flatten()
        .max()
        .filter(|it| !is_set && unix_seconds(SystemTime::now()) < it.0)
    {
        clock_settime(ClockId::Realtime, Timespec { tv_sec: floor, tv_nsec: 0 })
            .context("cannot set the clock")?;
        println!("moved the clock on to when {when}");
    }
    Ok(())
}
