//! Decides whether a slot on trial is kept. Its services must run, and reach what they reached before.

use std::{
    collections::HashMap,
    thread,
    time::{Duration, Instant},
};

use anyhow::{bail, Context, Result};
use log::{error, info, warn};
use pqiot_config::{stored, FILE};
use pqiot_device::{Layout, Trial};
use pqiot_os::process::{command, output_of};

use crate::{
    boot::{revert_flag, Boot},
    boot_state::BootState,
    links::Links,
    trial::TrialRecord,
};

/// Each unit must be active, unless the image lacks it or the settings leave it off.
const UNITS: [&str; 9] = [
    "pqiot-settings.service",
    "pqiot-broker.service",
    "pqiot-gateway.service",
    "pqiot-collector.service",
    "pqiot-ssh.service",
    "pqiot-order.path",
    "systemd-networkd.service",
    "systemd-resolved.service",
    WIFI,
];
/// This unit starts only if there is an adapter, so only its failure counts.
const WIFI: &str = "pqiot-wifi.service";
const PROPERTIES: &str =
    "--property=Id,LoadState,ActiveState,NRestarts,ConditionResult,ConditionTimestampMonotonic";
const STABLE_PERIOD: Duration = Duration::from_secs(30);
const STARTUP_TIMEOUT: Duration = Duration::from_secs(600);
/// How long Wi-Fi, DHCP, the connection and the search for the bridge may take.
const LINK_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_RESTARTS: u32 = 3;

/// Calls `on_confirmed` once the slot is marked good. On an error, the unit restarts the device.
/// `was_ordered` tells whether an order has brought the update, and so that there was an uplink.
pub fn confirm_or_roll_back(
    layout: &Layout,
    was_ordered: impl FnOnce() -> bool,
    on_confirmed: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let health = wait_until_stable().and_then(|()| check_stored_configuration(layout));
    let slot = Boot::read(layout)?.running;
    // Release 0.1.0 leaves no record.
    let recorded = TrialRecord::read(layout).filter(|record| record.slot == slot);
    let record = recorded.unwrap_or_else(|| {
        TrialRecord::new(layout, slot, if was_ordered() { Links::OF_AN_ORDER } else { Links::NONE })
    });
    let services_are_healthy = health.is_ok();
    let health = health.and_then(|()| record.needs.wait_for(layout, LINK_TIMEOUT));
    let mut boot = Boot::read(layout)?;
    if revert_flag(layout).exists() {
        return Ok(());
    }
    let tell_services = || {
        if let Err(error) = Trial::under(&layout.root).mark_passed() {
            warn!("cannot tell the services that the trial is over: {error}");
        }
    };
    if !boot.is_on_trial() {
        tell_services();
        return Ok(());
    }
    if let Err(why) = health {
        boot.change(BootState::mark_bad, slot)?;
        let failed = TrialRecord {
            reason: Some(format!("{why:#}")),
            lacked_links: services_are_healthy,
            ..record
        };
        failed.write(layout).unwrap_or_else(|error| warn!("{error:#}"));
        error!("slot {slot} has failed its trial, so slot {} comes back: {why:#}", slot.other());
        return Err(why);
    }
    boot.change(BootState::mark_good, slot)?;
    tell_services();
    if let Err(error) = on_confirmed() {
        warn!("{error:#}");
    }
    info!("slot {slot} is healthy, and is kept");
    Ok(())
}

/// A release that cannot read the stored settings and keys would run on defaults, and be offline.
fn check_stored_configuration(layout: &Layout) -> Result<()> {
    stored::find(&layout.identity.join(FILE)).context("it cannot read the stored settings")?;
    let device = layout.device()?;
    device
        .read(&layout.keys(device))
        .and_then(|keys| device.check(&keys))
        .context("it cannot use the stored keys")
}

fn wait_until_stable() -> Result<()> {
    let (began, mut stable_since, mut restarts) = (Instant::now(), Instant::now(), 0);
    while stable_since.elapsed() < STABLE_PERIOD {
        let units = UnitStates::parse(&output_of(
            command("systemctl").args(["show", PROPERTIES]).args(UNITS),
        )?)?;
        if std::mem::replace(&mut restarts, units.restarts) != units.restarts
            || units.awaited.is_some()
        {
            stable_since = Instant::now();
        }
        if let Some(unit) = units.awaited.filter(|_| began.elapsed() > STARTUP_TIMEOUT) {
            bail!("{unit} has not started");
        }
        thread::sleep(Duration::from_secs(3));
    }
    Ok(())
}

#[derive(Debug, Default, PartialEq)]
struct UnitStates {
    awaited: Option<String>,
    restarts: u32,
}

impl UnitStates {
    /// Parses the output of `systemctl show`. Fails if a unit has failed or keeps restarting.
    fn parse(shown: &str) -> Result<Self> {
        let mut units = Self::default();
        for unit in shown.split("\n\n") {
            let all =
                HashMap::<_, _>::from_iter(unit.lines().filter_map(|line| line.split_once('=')));
            let get = |name| all.get(name).copied().unwrap_or_default();
            let (id, restarts) = (get("Id"), get("NRestarts").parse().unwrap_or(0));
            let is_off =
                get("ConditionResult") == "no" && get("ConditionTimestampMonotonic") != "0";
            match get("ActiveState") {
                "failed" => bail!("{id} has failed"),
                _ if restarts >= MAX_RESTARTS => bail!("{id} keeps stopping"),
                "active" => {}
                _ if is_off || id == WIFI || get("LoadState") == "not-found" => {}
                _ => units.awaited = Some(id.to_owned()),
            }
            units.restarts += restarts;
        }
        Ok(units)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_from_a_later_release_fail_the_trial() {
        let (_root, layout) = pqiot_device::layout::scratch();
        std::fs::write(layout.identity.join(FILE), "gateway.not_yet_known = 1").unwrap();
        let why = check_stored_configuration(&layout).unwrap_err().to_string();
        assert_eq!(why, "it cannot read the stored settings");
    }

    #[test]
    fn a_disabled_unit_is_ignored_and_one_that_has_not_started_is_awaited() {
        let awaited = |state: &str, checked_at: u32, restarts: u32| {
            let unit = format!("Id=x\nActiveState={state}\nNRestarts={restarts}\nConditionResult=no\nConditionTimestampMonotonic={checked_at}");
            UnitStates::parse(&format!("Id=y\nLoadState=not-found\n\n{unit}"))
                .map(|units| units.awaited)
                .map_err(|error| error.to_string())
        };
        assert_eq!(awaited("inactive", 7, 0), Ok(None));
        assert_eq!(awaited("inactive", 0, 0), Ok(Some("x".to_owned())));
        assert_eq!(awaited("failed", 0, 0), Err("x has failed".to_owned()));
        assert_eq!(awaited("active", 0, 3), Err("x keeps stopping".to_owned()));
    }
}
