//! Restarts the services that take their settings as they start.

use std::fs;

use anyhow::Result;
use pqiot_device::{keys::Device, Layout};
use pqiot_os::process::{command, output_of};

fn systemctl(words: &str) -> Result<()> {
    output_of(command("systemctl").args(words.split(' '))).map(drop)
}

pub fn restart(layout: &Layout, device: Device) -> Result<()> {
    if device == Device::Broker {
        return systemctl("restart pqiot-settings pqiot-broker pqiot-collector pqiot-benchmark-listener pqiot-ssh");
    }
    let wifi = || fs::read(layout.runtime.join("wpa_supplicant.conf")).ok();
    let before = wifi();
    // A connection over the old Wi-Fi must not be taken as proof that the new one works.
    systemctl("stop pqiot-gateway")?;
    let applied =
        systemctl("restart pqiot-settings").and(systemctl("reload-or-restart systemd-networkd"));
    if wifi() != before {
        systemctl("stop pqiot-wifi")?;
        systemctl("start --no-block pqiot-wifi")?;
    }
    applied.and(systemctl("restart pqiot-gateway pqiot-ssh pqiot-web"))
}

/// A run that is under way saves what it has measured, and goes on if the settings still want it.
pub fn restart_benchmark() -> Result<()> {
    systemctl("restart --no-block pqiot-benchmark pqiot-export")
}
