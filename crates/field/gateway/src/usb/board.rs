//! Finds the boards that are plugged in.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure, Context, Result};
use pqiot_radio::link::{Identity, Role};
use serialport::SerialPortType::UsbPort;

use super::port::Port;

pub const NO_RADIO: &str =
    "its radio does not answer; check the RFM69's wires and its 3.3 V supply";

/// Recognises the USB chips of Arduinos and their clones.
/// A modem's or a GPS's port is never opened.
fn is_board(vendor: u16, product: u16) -> bool {
    matches!(
        (vendor, product),
        (0x2341 | 0x2a03, _) // Arduino
        | (0x1a86, 0x7522 | 0x7523 | 0x55d3 | 0x55d4) // WCH CH340, CH343, CH9102
        | (0x0403, 0x6001 | 0x6015) // FTDI FT232R, FT231X
        | (0x10c4, 0xea60) // Silicon Labs CP2102
    )
}

/// Lists the ports that may belong to a board. Only a probe tells what firmware it runs.
pub(crate) fn boards() -> Result<Vec<PathBuf>> {
    ports_of(is_board)
}

/// Lists the ports of SEGGER's debuggers, one of which is on each nRF52840 DK.
pub(crate) fn m4_kits() -> Result<Vec<PathBuf>> {
    ports_of(|vendor, _| vendor == 0x1366)
}

fn ports_of(is_board: fn(u16, u16) -> bool) -> Result<Vec<PathBuf>> {
    // The library would panic.
    ensure!(Path::new("/sys/class/tty").is_dir(), "cannot list the serial ports without /sys");
    let ports = serialport::available_ports().context("cannot list the serial ports")?;
    let boards = ports
        .into_iter()
        .filter(|port| matches!(&port.port_type, UsbPort(usb) if is_board(usb.vid, usb.pid)));
    let mut paths = Vec::from_iter(boards.map(|port| PathBuf::from(port.port_name)));
    paths.sort();
    Ok(paths)
}

/// Returns the only board that does not report the other role.
pub(super) fn only_board_for(role: Role) -> Result<PathBuf> {
    let mut candidates = Vec::new();
    for path in boards()? {
        if Port::open_when_free(&path)?.identify()?.is_none_or(|identity| identity.role == role) {
            candidates.push(path);
        }
    }
    match &candidates[..] {
        [only] => Ok(only.clone()),
        [] => bail!(
            "no board that could be the {role} is on USB; plug it in, or name its port with --port"
        ),
        several => {
            let names = Vec::from_iter(several.iter().map(|path| path.to_string_lossy()));
            bail!("the {role} could be any of {}; choose with --port", names.join(", "))
        }
    }
}

/// A board that has been set up.
pub struct Board {
    pub port: PathBuf,
    pub has_radio: bool,
}

impl Board {
    pub(super) fn new(port: &Path, identity: Identity) -> Self {
        Self { port: port.to_owned(), has_radio: identity.has_radio }
    }
}
