//! A floor for the time. A Pi boots with the date of its image, when no certificate is valid yet.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use log::info;
use pqiot_device::{
    keys::{self, Files},
    ClockFloor, Layout,
};
use pqiot_os::{unix_ms, unix_seconds};
use rustix::time::{clock_gettime, clock_settime, ClockId};

/// The file whose modification time pqiot-clock.service keeps current.
const SAVED: &str = "clock";

/// Advances the clock to the latest time known to have passed, unless a time server has set it.
pub fn raise(layout: &Layout, keys: &Files) -> Result<()> {
    let saved = layout.identity.join(SAVED).metadata().and_then(|file| file.modified()).ok();
    let moments = [
        keys::earliest_time(keys).map(|time| (time, "its certificates were made")),
        saved.map(|modified| (unix_seconds(modified), "it was last saved")),
    ];
    let Some((seconds, when)) = moments.into_iter().flatten().max() else { return Ok(()) };
    let path = layout.gateway.clock_floor();
    let mut floor = ClockFloor { unix_ms: seconds * 1000, ..ClockFloor::read(&path) };
    let is_synchronized = || layout.gateway.clock_flag.as_ref().is_some_and(|flag| flag.exists());
    if is_synchronized() || unix_ms(SystemTime::now()) >= floor.unix_ms {
        return floor.write(&path);
    }

    // The leap is recorded before the gateway can see it. TLS needs it even if that fails.
    let boot_ms = floor.unix_ms - uptime_ms()?;
    floor.raised_boots_ms.push(boot_ms);
    let recorded = floor.write(&path);
    if !is_synchronized() {
        let now = Duration::from_millis((boot_ms + uptime_ms()?).try_into()?);
        clock_settime(ClockId::Realtime, now.try_into()?).context("cannot set the clock")?;
        info!("moved the clock on to when {when}");
    }
    recorded
}

fn uptime_ms() -> Result<i64> {
    Ok(Duration::try_from(clock_gettime(ClockId::Boottime))?.as_millis() as i64)
}
