//! Decides whether a slot on trial is kept. It asks nothing of the uplink, the radio or the clock.

use std::{
    collections::HashMap,
    thread,
    time::{Duration, Instant},
};

use anyhow::{bail, Context, Result};
use pqiot_config::{SettingsFile, FILE};
use pqiot_device::Layout;
use pqiot_os::process::{command, output_of};

use super::{boot_state::BootState, given_up, Boot};

/// Each must be up, unless the image lacks it or the settings leave it off.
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
/// It starts only if there is an adapter, so only its failure counts.
const WIFI: &str = "pqiot-wifi.service";
const PROPERTIES: &str =
    "--property=Id,LoadState,ActiveState,NRestarts,ConditionResult,ConditionTimestampMonotonic";
const STEADY_FOR: Duration = Duration::from_secs(30);
const PATIENCE: Duration = Duration::from_secs(600);
const MOST_RESTARTS: u32 = 3;

/// Calls `on_kept` once the slot is marked good. On an error, the unit restarts the device.
pub fn judge_the_trial(layout: &Layout, on_kept: impl FnOnce() -> Result<()>) -> Result<()> {
    let health = wait_until_steady().and_then(|()| understands_what_is_stored(layout));
    let mut boot = Boot::read(layout)?;
    let slot = boot.running;
    if !boot.is_on_trial() || given_up(layout).exists() {
        return Ok(());
    }
    if let Err(why) = health {
        boot.change(BootState::mark_bad, slot)?;
        println!("slot {slot} has failed its trial, so slot {} comes back: {why:#}", slot.other());
        return Err(why);
    }
    boot.change(BootState::mark_good, slot)?;
    if let Err(error) = on_kept() {
        println!("{error:#}");
    }
    println!("slot {slot} is healthy, and is kept");
    Ok(())
}

/// If not, its services run on the defaults, and are off the network.
fn understands_what_is_stored(layout: &Layout) -> Result<()> {
    SettingsFile::find(&layout.identity.join(FILE))
        .context("it cannot read the stored settings")?;
    let device = layout.device()?;
    device
        .read(&layout.keys(device))
        .and_then(|keys| device.check(&keys))
        .context("it cannot use the stored keys")
}

fn wait_until_steady() -> Result<()> {
    let (began, mut steady_since, mut restarts) = (Instant::now(), Instant::now(), 0);
    while steady_since.elapsed() < STEADY_FOR {
        let look =
            Look::at(&output_of(command("systemctl").args(["show", PROPERTIES]).args(UNITS))?)?;
        if std::mem::replace(&mut restarts, look.restarts) != look.restarts
            || look.awaited.is_some()
        {
            steady_since = Instant::now();
        }
        if let Some(unit) = look.awaited.filter(|_| began.elapsed() > PATIENCE) {
            bail!("{unit} has not started");
        }
        thread::sleep(Duration::from_secs(3));
    }
    Ok(())
}

#[derive(Debug, Default, PartialEq)]
struct Look {
    awaited: Option<String>,
    restarts: u32,
}

impl Look {
    /// Fails if there is no hope.
    fn at(shown: &str) -> Result<Self> {
        let mut look = Self::default();
        for unit in shown.split("\n\n") {
            let all = HashMap::<_, _>::from_iter(unit.lines().filter_map(|it| it.split_once('=')));
            let get = |name| all.get(name).copied().unwrap_or_default();
            let (id, restarts) = (get("Id"), get("NRestarts").parse().unwrap_or(0));
            let is_off =
                get("ConditionResult") == "no" && get("ConditionTimestampMonotonic") != "0";
            match get("ActiveState") {
                "failed" => bail!("{id} has failed"),
                _ if restarts >= MOST_RESTARTS => bail!("{id} keeps stopping"),
                "active" => {}
                _ if is_off || id == WIFI || get("LoadState") == "not-found" => {}
                _ => look.awaited = Some(id.to_owned()),
            }
            look.restarts += restarts;
        }
        Ok(look)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_from_a_later_release_fail_the_trial() {
        let (_root, layout) = pqiot_device::layout::scratch();
        std::fs::write(layout.identity.join(FILE), "gateway.not_yet_known = 1").unwrap();
        let why = understands_what_is_stored(&layout).unwrap_err().to_string();
        assert_eq!(why, "it cannot read the stored settings");
    }

    #[test]
    fn a_unit_that_is_off_is_no_obstacle_and_one_that_has_not_had_its_turn_is() {
        let look = |state: &str, checked_at: u32, restarts: u32| {
            let unit = format!("Id=x\nActiveState={state}\nNRestarts={restarts}\nConditionResult=no\nConditionTimestampMonotonic={checked_at}");
            Look::at(&format!("Id=y\nLoadState=not-found\n\n{unit}"))
                .map(|it| it.awaited)
                .map_err(|it| it.to_string())
        };
        assert_eq!(look("inactive", 7, 0), Ok(None));
        assert_eq!(look("inactive", 0, 0), Ok(Some("x".to_owned())));
        assert_eq!(look("failed", 0, 0), Err("x has failed".to_owned()));
        assert_eq!(look("active", 0, 3), Err("x keeps stopping".to_owned()));
    }
}
