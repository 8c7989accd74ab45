//! The receipt of the last order.

use anyhow::Result;
use pqiot_device::{state_file, Layout};
use pqiot_orders::Mailbox;
use pqiot_os::replace_file;
use pqiot_signing::order::{Outcome, Receipt};
use pqiot_update::{self as update, Status};

use crate::{file::set_file, mailbox::order_keys};

pub fn last(layout: &Layout) -> Option<Receipt> {
    state_file::read(&layout.last_receipt())
}

pub fn store(layout: &Layout, receipt: &Receipt) -> Result<()> {
    state_file::write(&layout.last_receipt(), receipt)
}

/// Puts the newest receipt where the service finds it, with what has since become of its update.
pub fn publish(layout: &Layout) -> Result<()> {
    let path = layout.runtime.join(Mailbox::RECEIPT);
    let Some((key, _)) = order_keys(layout, layout.device()?)? else {
        return set_file(&path, None, 0o644);
    };
    let Some(mut receipt) = last(layout) else {
        return set_file(&path, Some(""), 0o644);
    };
    if let Some(Ok(status)) = (receipt.outcome == Outcome::Updating).then(|| Status::read(layout)) {
        let update = status.last_update.as_ref();
        // An update that awaited another trial may have been overwritten by hand.
        let is_replaced = update
            .zip(receipt.bundle.as_ref())
            .is_some_and(|(update, ordered)| update.installed.digest != *ordered);
        receipt.outcome = match update.map(|update| update.outcome) {
            _ if is_replaced => Outcome::Undone,
            Some(update::Outcome::Confirmed) => Outcome::Applied,
            Some(update::Outcome::RolledBack) => Outcome::Undone,
            _ => Outcome::Updating,
        };
        receipt.detail = status.sentence();
        // The stored one goes on waiting for an update that will have another trial.
        if !update.is_some_and(|update| update.will_be_retried) {
            store(layout, &receipt)?;
        }
    }
    replace_file(&path, &key.seal_receipt(&receipt)?, 0o644)
}
