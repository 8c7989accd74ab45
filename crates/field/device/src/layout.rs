//! Where things are on the device (see docs/reference/card.md).

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::{gateway_paths::GatewayPaths, keys::Device};

/// The file that lists the errors in the card's files. It is on the card, and in the runtime folder.
pub const ERRORS_FILE: &str = "pqiot-errors.txt";

pub struct Layout {
    pub root: PathBuf,
    pub data: PathBuf,
    /// The FAT partition, which is mounted only while a service needs it.
    pub card: PathBuf,
    pub identity: PathBuf,
    pub results: PathBuf,
    /// An empty file for each run that has been copied to the card.
    pub exported: PathBuf,
    /// The files that are derived from the settings for the other services, at each boot.
    pub runtime: PathBuf,
    pub gateway: GatewayPaths,
    /// The folder of the collector's database.
    pub collector: PathBuf,
    /// The folder of its daily backups.
    pub backups: PathBuf,
    /// Mosquitto's data folder, on both images.
    pub broker: PathBuf,
}

impl Layout {
    pub fn under(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            data: root.join("data"),
            card: root.join("card"),
            identity: root.join("identity"),
            results: root.join("data/results"),
            exported: root.join("data/exported"),
            runtime: root.join("run/pqiot"),
            gateway: GatewayPaths::of_image(root),
            collector: root.join("data/collector"),
            backups: root.join("data/backups"),
            broker: root.join("data/broker"),
        }
    }

    /// The broker image's settings, without passwords, for its services.
    pub fn broker_settings(&self) -> PathBuf {
        self.runtime.join("broker.toml")
    }

    /// The log of warnings that outlasts a restart. The one before it has the extension `old`.
    pub fn warnings(&self) -> PathBuf {
        self.data.join("warnings.log")
    }

    /// The newest receipt, whose number no later order may repeat.
    pub fn last_receipt(&self) -> PathBuf {
        self.identity.join("last-order.json")
    }

    /// Returns the board's name, such as `rpi3`.
    pub fn board(&self) -> Result<String> {
        let path = self.root.join("usr/lib/pqiot/board");
        Ok(fs::read_to_string(&path)
            .with_context(|| format!("cannot read {}", path.display()))?
            .trim()
            .to_owned())
    }

    pub fn device(&self) -> Result<Device> {
        Ok(if self.board()? == "broker" { Device::Broker } else { Device::Gateway })
    }

    /// The signing certificate, where RAUC's configuration expects it.
    pub fn keyring(&self) -> PathBuf {
        self.runtime.join(crate::keys::SIGNING)
    }

    /// Returns the folder of the service that receives the device's orders.
    pub fn mailbox(&self, device: Device) -> PathBuf {
        match device {
            Device::Gateway => self.gateway.runtime.clone(),
            Device::Broker => self.root.join("run/pqiot-collector"),
        }
    }

    /// Returns the folder with the device's certificates and keys.
    pub fn keys(&self, device: Device) -> PathBuf {
        match device {
            Device::Gateway => self.gateway.broker_files(),
            Device::Broker => self.identity.join(device.folder()),
        }
    }

    /// Returns the benchmark runs' numbers and folder names, such as `0002-paper`, oldest first.
    pub fn runs(&self) -> Result<Vec<(u32, String)>> {
        let entries = fs::read_dir(&self.results)
            .with_context(|| format!("cannot read {}", self.results.display()))?;
        let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let mut runs: Vec<_> =
            names.filter_map(|name| Some((name.split_once('-')?.0.parse().ok()?, name))).collect();
        runs.sort();
        Ok(runs)
    }
}

/// A layout in a temporary folder, for other crates' tests.
#[cfg(feature = "test-support")]
pub fn scratch() -> (tempfile::TempDir, Layout) {
    let root = tempfile::tempdir().unwrap();
    let layout = Layout::under(root.path());
    for dir in [&layout.card, &layout.identity, &layout.results, &layout.exported, &layout.runtime]
    {
        fs::create_dir_all(dir).unwrap();
    }
    (root, layout)
}
