//! The problems that only root can find on an image.

use std::fs;

use pqiot_collector::backup::DailyBackups;
use pqiot_device::{
    keys::{Device, ORDER_KEY},
    layout::ERRORS_FILE,
    state_file, Layout,
};
use pqiot_os::process::{command, output_of};
use pqiot_problems::{disk, invalid_keys, Code, Problem, SystemReport};
use pqiot_signing::order::{self, Key, Receipt};
use pqiot_update::Status;

/// The note that /usr/libexec/pqiot/repair-data leaves after a repair.
const REPAIR_NOTE: &str = "was-damaged.txt";

pub fn system_report(layout: &Layout, device: Device) -> SystemReport {
    let (receipt, status) =
        (state_file::read::<Receipt>(&layout.last_receipt()), Status::read(layout).ok());
    let backup = DailyBackups(layout.backups.clone()).failure();
    let rollback = status.as_ref().and_then(rollback);
    let problems = [
        card_errors(layout),
        failed_services(),
        invalid_keys(device, &layout.keys(device)),
        disk::check(&layout.identity),
        repair(layout),
        backup.map(|cause| {
            Problem::new(Code::BackupFailed, format_args!("the daily backup has failed: {cause}"))
        }),
        receipt.as_ref().and_then(|receipt| failed_order(receipt, status.as_ref())),
        rollback,
    ];
    let key = fs::read(layout.keys(device).join(ORDER_KEY))
        .ok()
        .and_then(|json| Key::from_json(&json).ok());
    let order = key.map(|key| key.sequence.max(receipt.map_or(0, |receipt| receipt.sequence)));
    SystemReport { problems: problems.into_iter().flatten().collect(), order }
}

fn card_errors(layout: &Layout) -> Option<Problem> {
    const MAX_CHARACTERS: usize = 500;
    let text = fs::read_to_string(layout.runtime.join(ERRORS_FILE)).ok()?;
    let text = text.trim_start_matches('\u{feff}').trim_end().replace("\r\n", " ");
    Some(Problem::new(Code::SettingsInvalid, format_args!("{text:.MAX_CHARACTERS$}")))
}

fn failed_services() -> Option<Problem> {
    let listed = output_of(command("systemctl").args([
        "list-units",
        "--state=failed,auto-restart",
        "--plain",
        "--no-legend",
    ]));
    let message = match listed {
        Ok(units) if units.trim().is_empty() => return None,
        Ok(units) => format!(
            "failed: {}",
            Vec::from_iter(units.lines().filter_map(|line| line.split(' ').next())).join(", ")
        ),
        Err(error) => format!("cannot list the services: {error:#}"),
    };
    Some(Problem::new(Code::ServiceFailed, message))
}

fn repair(layout: &Layout) -> Option<Problem> {
    let note = layout.data.join(REPAIR_NOTE);
    let text = fs::read_to_string(&note).ok()?;
    Some(Problem::new(
        Code::DataDamaged,
        format_args!("{} Delete {} to end this warning.", text.trim(), note.display()),
    ))
}

fn rollback(status: &Status) -> Option<Problem> {
    status.has_open_rollback().then(|| Problem::new(Code::UpdateRolledBack, status.sentence()))
}

/// An update that was rolled back is a problem of its own.
fn failed_order(receipt: &Receipt, status: Option<&Status>) -> Option<Problem> {
    let is_rollback = status.is_some_and(|status| status.sentence() == receipt.detail);
    let has_failed =
        matches!(receipt.outcome, order::Outcome::Undone | order::Outcome::Failed) && !is_rollback;
    has_failed.then(|| {
        Problem::new(
            Code::OrderFailed,
            format_args!("its last order is {}: {:.500}", receipt.outcome, receipt.detail),
        )
    })
}
