//! The receipt of the last order, and the keys that protect orders and receipts.

use anyhow::Result;
use openssl::x509::X509;
use pqiot_device::{
    keys::{Device, ORDER_KEY, SIGNING},
    state_file, Layout,
};
use pqiot_orders::Mailbox;
use pqiot_os::replace_file;
use pqiot_signing::order::{Key, Outcome, Receipt};
use pqiot_update::{self as update, Status};

use crate::file::set_file;

/// The newest receipt, whose number no later order may repeat.
pub const LAST_RECEIPT: &str = "last-order.json";

/// Returns None if the device accepts no orders.
pub fn order_keys(layout: &Layout, device: Device) -> Result<Option<(Key, X509)>> {
    let files = device.read(&layout.keys(device))?;
    let both = files.get(ORDER_KEY).zip(files.get(SIGNING));
    both.map(|(key, certificate)| Ok((Key::from_json(key)?, X509::from_pem(certificate)?)))
        .transpose()
}

/// Puts the newest receipt where the service finds it, with what has since become of its update.
pub fn publish(layout: &Layout) -> Result<()> {
    let (path, last) = (layout.runtime.join(Mailbox::RECEIPT), layout.identity.join(LAST_RECEIPT));
    let Some((key, _)) = order_keys(layout, layout.device()?)? else {
        return set_file(&path, None, 0o644);
    };
    let Some(mut receipt) = state_file::read::<Receipt>(&last) else {
        return set_file(&path, Some(""), 0o644);
    };
    if let Some(Ok(status)) = (receipt.outcome == Outcome::Updating).then(|| Status::read(layout)) {
        receipt.outcome = match status.last_update.as_ref().map(|update| update.outcome) {
            Some(update::Outcome::Confirmed) => Outcome::Applied,
            Some(update::Outcome::RolledBack) => Outcome::Undone,
            _ => Outcome::Updating,
        };
        receipt.detail = status.sentence();
        state_file::write(&last, &receipt)?;
    }
    replace_file(&path, &key.seal_receipt(&receipt)?, 0o644)
}
