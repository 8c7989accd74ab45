//! Root's end of the mailbox, in which the service that talks to the broker leaves orders and requests.

use std::{
    fs::{self, File},
    io::Read,
    thread,
    time::Duration,
};

use anyhow::Result;
use openssl::x509::X509;
use pqiot_device::{
    keys::{Device, ORDER_KEY, SIGNING},
    Layout,
};
use pqiot_signing::order::{self, Key};
use rustix::fs::{Mode, OFlags};

/// Time for that service to publish an answer.
const SEND_TIME: Duration = Duration::from_secs(5);

/// Reads and removes a file. The service may be compromised, so links, pipes and size are guarded.
pub fn take(layout: &Layout, device: Device, name: &str) -> Result<Vec<u8>> {
    let (path, mut sealed) = (layout.mailbox(device).join(name), Vec::new());
    let opened = rustix::fs::open(&path, OFlags::NOFOLLOW | OFlags::NONBLOCK, Mode::empty());
    let _ = fs::remove_file(path);
    File::from(opened?).take(order::MAX_BYTES as u64 + 1).read_to_end(&mut sealed)?;
    Ok(sealed)
}

/// Returns None if the device accepts no orders.
pub fn order_keys(layout: &Layout, device: Device) -> Result<Option<(Key, X509)>> {
    let files = device.read(&layout.keys(device))?;
    let both = files.get(ORDER_KEY).zip(files.get(SIGNING));
    both.map(|(key, certificate)| Ok((Key::from_json(key)?, X509::from_pem(certificate)?)))
        .transpose()
}

pub fn reboot_after_answer() -> Result<()> {
    thread::sleep(SEND_TIME);
    pqiot_update::reboot()
}
