//! Goes back to the other slot on request.

use std::fs;

use anyhow::{ensure, Context, Result};
use log::info;
use pqiot_device::Layout;
use pqiot_os::BadInput;

use crate::{
    boot::{revert_flag, Boot},
    boot_state::BootState,
    data_level::{self, OnLoss},
    install,
    links::Links,
    status::Status,
    trial::{self, TrialRecord},
};

/// Reverts or cancels the update. Returns true if the device must restart for that.
pub fn revert(layout: &Layout, on_loss: OnLoss) -> Result<bool> {
    let _lock = install::lock(layout)?;
    let mut boot = Boot::read(layout)?;
    let (running, other) = (boot.running, boot.running.other());
    if boot.is_on_trial() {
        fs::write(revert_flag(layout), "")?;
        boot.change(BootState::mark_bad, running)?;
        trial::acknowledge(layout)?;
        info!("slot {running} is abandoned, and the next boot is slot {other}'s");
        return Ok(true);
    }
    if boot.state.tries.contains(&other) {
        boot.change(|state, _| state.tries.clear(), other)?;
        trial::acknowledge(layout)?;
        info!("slot {other} will not be tried");
        return Ok(false);
    }
    if !boot.state.order.contains(&other) && acknowledge_rollback(layout)? {
        info!("the update has been rolled back already, and will not be tried again");
        return Ok(false);
    }
    ensure!(
        boot.state.order.contains(&other),
        BadInput(format!("slot {other} holds nothing that has worked, so there is no way back"))
    );
    data_level::check(layout, data_level::of_other_slot(layout, other), on_loss)
        .with_context(|| BadInput(format!("going back to slot {other} is refused")))?;
    TrialRecord {
        is_acknowledged: true,
        ..TrialRecord::new(layout, other, Links::present(layout))
    }
    .write(layout)?;
    boot.change(BootState::put_on_trial, other)?;
    info!("the next boot tries slot {other}");
    Ok(true)
}

/// Ends the warning and the retries of an update that was rolled back. Returns false if there is none.
pub fn acknowledge_rollback(layout: &Layout) -> Result<bool> {
    match Status::read(layout).is_ok_and(|status| status.has_open_rollback()) {
        true => trial::acknowledge(layout).map(|()| true),
        false => Ok(false),
    }
}
