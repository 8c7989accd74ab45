//! Where a gateway keeps its files: on the image, or in one folder on any computer.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use pqiot_config as settings;
use pqiot_config::{Settings, SettingsFile};
use pqiot_mqtt::{Account, Endpoint};
use pqiot_os::{make_private_folder, Address, Lock};

use crate::{
    keys::{Device, BENCHMARK_CA},
    nodes::{self, Nodes},
    trial::Trial,
};

#[derive(Clone)]
pub struct GatewayPaths {
    pub settings: PathBuf,
    keys: PathBuf,
    pub data: PathBuf,
    pub runtime: PathBuf,
    /// A folder for each of its benchmark runs.
    pub results: PathBuf,
    /// The folder with a client's files for the image's own broker.
    local_broker: Option<PathBuf>,
    /// The data folder of the image's own broker.
    pub local_broker_data: Option<PathBuf>,
    /// The file that says that a time server has set the clock. None on an ordinary computer.
    pub clock_flag: Option<PathBuf>,
    /// None on an ordinary computer.
    pub trial: Option<Trial>,
}

impl GatewayPaths {
    pub fn of_image(root: &Path) -> Self {
        // The service cannot see the originals, and gets copies from systemd.
        let credentials = env::var_os("CREDENTIALS_DIRECTORY").map(PathBuf::from);
        Self {
            settings: root.join("run/pqiot/gateway.toml"),
            keys: root.join("identity/gateway"),
            data: root.join("data/gateway"),
            runtime: root.join("run/pqiot-gateway"),
            results: root.join("data/results"),
            local_broker: Some(credentials.unwrap_or_else(|| root.join("identity/local"))),
            local_broker_data: Some(root.join("data/broker")),
            clock_flag: Some(root.join("run/systemd/timesync/synchronized")),
            trial: Some(Trial::under(root)),
        }
    }

    pub fn in_folder(dir: &Path) -> Self {
        Self {
            settings: dir.join(settings::FILE),
            keys: dir.to_owned(),
            data: dir.to_owned(),
            runtime: dir.join("run"),
            results: dir.join("results"),
            local_broker: None,
            local_broker_data: None,
            clock_flag: None,
            trial: None,
        }
    }

    pub fn read_settings(&self) -> Result<Settings> {
        Ok(SettingsFile::find(&self.settings)?.map(|source| source.settings).unwrap_or_default())
    }

    /// Returns the broker that the settings name, or else the image's own, if there is one.
    pub fn broker(&self, settings: &Settings) -> Result<Option<Endpoint>> {
        let Some(broker) = &settings.broker else {
            let address = Address { host: "127.0.0.1".to_owned(), port: 8883 };
            return Ok(self.local_broker.as_ref().map(|dir| Endpoint::with_files_in(address, dir)));
        };
        let password = match &broker.password {
            Some(given) if !given.is_moved() => Some(given.reveal().to_owned()),
            Some(_) => {
                let path = self.password_file();
                let cannot = || format!("cannot read the broker's password in {}", path.display());
                Some(fs::read_to_string(&path).with_context(cannot)?)
            }
            None => None,
        };
        let address = Address { host: broker.host.clone(), port: broker.port };
        Ok(Some(Endpoint {
            group: broker.group.map(pqiot_catalogue::find).transpose()?,
            signatures: settings.signatures(),
            library: broker.implementation,
            account: Account::if_given(broker.username.clone(), password),
            ..Endpoint::with_files_in(address, &self.broker_files())
        }))
    }

    pub fn broker_files(&self) -> PathBuf {
        self.keys.join(Device::Gateway.folder())
    }

    /// Returns the benchmark listener's CA. It is beside the settings, since the benchmark cannot
    /// read the keys' folder.
    pub fn benchmark_ca(&self) -> PathBuf {
        self.settings.with_file_name(BENCHMARK_CA)
    }

    /// Returns the file of the [`ClockFloor`](crate::ClockFloor), which only an image has.
    pub fn clock_floor(&self) -> PathBuf {
        self.settings.with_file_name("clock-floor.json")
    }

    /// Returns the file that holds the broker's password, once it has been moved off the card.
    pub fn password_file(&self) -> PathBuf {
        self.keys.join("broker-password")
    }

    /// Returns true on an image, and false for a gateway in a folder.
    pub fn is_an_images(&self) -> bool {
        self.trial.is_some()
    }

    pub fn nodes_file(&self) -> PathBuf {
        self.keys.join(nodes::FILE)
    }

    /// Until the result is dropped, no one else changes the keys, and the gateway leaves the
    /// serial ports alone.
    pub fn lock_ports(&self) -> Result<Lock> {
        make_private_folder(&self.keys)?;
        Lock::try_acquire(&self.keys.join(KEYS_LOCK))?
            .context("another `pqiot node` command is running; wait for it to end")
    }

    /// Reads the nodes' keys for editing. The result holds the lock of [`Self::lock_ports`].
    pub fn edit_keys(&self) -> Result<Keys> {
        let (lock, path) = (self.lock_ports()?, self.nodes_file());
        Ok(Keys { nodes: Nodes::read(&path)?, path, _lock: lock })
    }

    pub fn keys_are_being_edited(&self) -> bool {
        Lock::is_held(&self.keys.join(KEYS_LOCK))
    }

    /// Returns the file of the TLS session ticket, which exists only between a clean stop and the
    /// next start.
    pub fn ticket_file(&self) -> PathBuf {
        self.data.join("ticket")
    }

    pub fn running_lock(&self) -> PathBuf {
        self.runtime.join("gateway.lock")
    }
}

const KEYS_LOCK: &str = "nodes.lock";

/// The nodes' keys, locked for editing.
pub struct Keys {
    pub nodes: Nodes,
    path: PathBuf,
    _lock: Lock,
}

impl Keys {
    pub fn save(&self) -> Result<()> {
        self.nodes.write(&self.path)
    }
}
