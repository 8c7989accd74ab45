//! Restarts the device.

use anyhow::Result;
use log::info;
use pqiot_os::process::{command, output_of};

pub fn reboot() -> Result<()> {
    info!("restarting");
    output_of(command("systemctl").args(["--no-block", "reboot"])).map(drop)
}
