//! Keeps an earlier release from destroying or ignoring what this one has stored.
//!
//! Every release can read every file, since the formats only grow. A release's data level says what
//! of their content it keeps. Release 0.1.0 states none, and has level 0.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{bail, Context, Result};
use log::warn;
use pqiot_config::{stored, FILE};
use pqiot_device::{keys::Device, nodes::Nodes, state_file, Layout};
use pqiot_gateway::{QueueReader, QUEUE};
use pqiot_os::BadInput;

use crate::{boot_state::Slot, history::History};

/// The level of this release. Its image states the same, for its bundle's manifest.
const RUNNING: u32 = 1;

/// What to do if a release would destroy the only copy of readings, or cut the device off.
#[derive(Clone, Copy, Default)]
pub enum OnLoss {
    #[default]
    Refuse,
    Proceed,
}

impl OnLoss {
    fn handle(self, reason: &str, remedy: &str) -> Result<()> {
        match self {
            Self::Proceed => warn!("{reason}"),
            Self::Refuse => bail!(BadInput(format!("{reason}. {remedy}"))),
        }
        Ok(())
    }
}

/// The levels of the two slots' versions. They are not in updates.json, because release 0.1.0
/// rewrites that without them.
type Levels = BTreeMap<String, u32>;

fn file(layout: &Layout) -> PathBuf {
    layout.identity.join("data-levels.json")
}

/// Records the levels of the running release, and of the one that goes into the other slot.
pub fn record(layout: &Layout, version: &str, level: u32) -> Result<()> {
    let running = (pqiot_os::release(&layout.root), RUNNING);
    state_file::write(&file(layout), &Levels::from([(version.to_owned(), level), running]))
}

/// Returns the level of `slot`, which is not running. A release that has installed this one, and
/// has not recorded itself, is of level 0.
pub fn of_other_slot(layout: &Layout, slot: Slot) -> u32 {
    // Until the first update, both slots are as they were flashed.
    if !History::exists(layout) {
        return RUNNING;
    }
    let levels: Levels = state_file::read(&file(layout)).unwrap_or_default();
    let version = History::read(layout).versions.remove(&slot);
    version.and_then(|version| levels.get(&version).copied()).unwrap_or(0)
}

/// Fails, with the reason, if a release of `level` would destroy the only copy of readings, or
/// cut the device off.
pub fn check(layout: &Layout, level: u32, on_loss: OnLoss) -> Result<()> {
    if let Some(setting) = ignored_at(layout, level) {
        let reason =
            format!("that release ignores {setting}, and may leave this device unreachable");
        on_loss
            .handle(&reason, "Remove that setting, or repeat this on the device with --force")?;
    }
    let reason = match losses_at(layout, level) {
        Ok(losses) if losses.is_empty() => return Ok(()),
        Ok(losses) => {
            format!("that release would destroy the only copy of readings: {}", losses.join("; "))
        }
        Err(error) => format!("that release may destroy the only copy of readings: {error:#}"),
    };
    on_loss.handle(
        &reason,
        "Save them with `pqiot export`, and then repeat this on the device with --force",
    )
}

/// Returns a setting in use that a release of `level` ignores, and may not be reached without. Its
/// trial would not notice.
fn ignored_at(layout: &Layout, level: u32) -> Option<&'static str> {
    if level >= RUNNING {
        return None;
    }
    let settings = stored::find(&layout.identity.join(FILE)).ok()??.settings;
    let has_second_port =
        layout.device().ok()? == Device::Broker && settings.broker_image_ports().len() > 1;
    (!settings.network.address.is_empty())
        .then_some("[network] address")
        .or(has_second_port.then_some("[broker] port"))
}

fn losses_at(layout: &Layout, level: u32) -> Result<Vec<String>> {
    let (home, queue) = (&layout.gateway, layout.gateway.data.join(QUEUE));
    // A queue that cannot be read must not hold up an update, which may be what repairs it.
    if level >= RUNNING || !queue.exists() {
        return Ok(Vec::new());
    }
    let settings = home.read_settings().context("cannot read the gateway's settings")?;
    QueueReader::open(&queue, home, &settings)?.losses_at(level, &Nodes::read(&home.nodes_file())?)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_release_that_would_not_be_reached_is_refused_unless_forced() {
        let port = "broker = { host = 'a', port = 443 }";
        for (board, settings, is_refused) in [
            ("rpi3", "network.address = '10.0.0.2/8'", true),
            ("rpi3", port, false),
            ("broker", port, true),
        ] {
            let (_root, layout) = pqiot_device::layout::scratch();
            fs::create_dir_all(layout.root.join("usr/lib/pqiot")).unwrap();
            fs::write(layout.root.join("usr/lib/pqiot/board"), board).unwrap();
            fs::write(layout.identity.join(FILE), settings).unwrap();
            assert_eq!(check(&layout, 0, OnLoss::Refuse).is_err(), is_refused);
            check(&layout, 0, OnLoss::Proceed).and(check(&layout, 1, OnLoss::Refuse)).unwrap();
        }
    }

    #[test]
    fn the_image_states_the_level_of_this_program() {
        let line = format!("\nPQIOT_DATA_LEVEL={}\n", super::RUNNING);
        assert!(include_str!("../../../../board/common/post-build.sh").contains(&line));
    }
}
