//! Answers `pqiot site doctor`, `log` and `restart` (see docs/field/push.md).

use std::fs;

use anyhow::{bail, ensure, Context, Result};
use log::{info, warn};
use pqiot_device::{keys::Device, state_file, Layout, Trial};
use pqiot_doctor::Target;
use pqiot_orders::Mailbox;
use pqiot_os::{
    process::{command, output_of},
    replace_file,
};
use pqiot_signing::{
    order::Key,
    request::{Action, Request, Response},
};

use crate::{mailbox, undo, warning_log::JOURNAL_OPTIONS};

const LAST_REQUEST: &str = "last-request.json";
/// A longer log loses its first lines.
const MAX_LOG_BYTES: usize = 256 << 10;

pub fn answer_request(layout: &Layout) -> Result<()> {
    let device = layout.device()?;
    let sealed = mailbox::take(layout, device, Mailbox::REQUEST)?;
    let (key, Request { sequence, action }) = match open(layout, device, &sealed) {
        Ok(opened) => opened,
        Err(error) => {
            warn!("a request is refused: {error:#}");
            return Ok(());
        }
    };
    state_file::write(&layout.runtime.join(LAST_REQUEST), &sequence)?;
    let result = execute(layout, sequence, action).map_err(|error| format!("{error:#}"));
    let must_restart = action == Action::Restart && result.is_ok();
    replace_file(
        &layout.runtime.join(Mailbox::RESPONSE),
        &key.seal_response(&Response { sequence, result })?,
        0o644,
    )?;
    match must_restart {
        true => mailbox::reboot_after_answer(),
        false => Ok(()),
    }
}

fn open(layout: &Layout, device: Device, sealed: &[u8]) -> Result<(Key, Request)> {
    let (key, certificate) =
        mailbox::order_keys(layout, device)?.context("this device takes no orders")?;
    let request = key.open_request(sealed, &certificate)?;
    let seen = [&layout.runtime, &layout.identity]
        .map(|dir| state_file::read(&dir.join(LAST_REQUEST)).unwrap_or(0));
    ensure!(
        seen.into_iter().chain([key.sequence]).all(|last| request.sequence > last),
        "it is no newer than the last one"
    );
    Ok((key, request))
}

fn execute(layout: &Layout, sequence: u64, action: Action) -> Result<String> {
    match action {
        Action::Doctor => Ok(serde_json::to_string(&Target::image(&layout.root).run_checks())?),
        Action::Log { lines } => {
            let limit = format!("--lines={lines}");
            Ok(tail(&output_of(command("journalctl").args(JOURNAL_OPTIONS).arg(limit))?, lines))
        }
        Action::Warnings { lines } => {
            let parts = [layout.warnings().with_extension("old"), layout.warnings()]
                .map(|file| fs::read(file).unwrap_or_default());
            Ok(tail(&String::from_utf8_lossy(&parts.concat()), lines))
        }
        Action::Restart => {
            let is_on_trial = Trial::under(&layout.root).is_running() || undo::is_on_trial(layout);
            ensure!(!is_on_trial, "a restart would undo the update or the order that is on trial; try again in a few minutes");
            // Only this action does harm if it is replayed, and the others must work on a damaged card.
            state_file::write(&layout.identity.join(LAST_REQUEST), &sequence)?;
            info!("the admin asks for a restart");
            Ok(String::new())
        }
        Action::Unknown => bail!("this release does not know that request"),
    }
}

fn tail(log: &str, lines: u32) -> String {
    let mut bytes = 0;
    let fits = |line: &&str| {
        bytes += line.len() + 1;
        bytes <= MAX_LOG_BYTES
    };
    let last = Vec::from_iter(log.lines().rev().take(lines as usize).take_while(fits));
    last.iter().rev().map(|line| line.replace(char::is_control, " ") + "\n").collect()
}
