//! Where a gateway keeps its files: on the image, or in one folder on any computer.

use std::{
    env,
    fs::DirBuilder,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use pqiot_mqtt::{Address, Endpoint};
use pqiot_site::{
    nodes::Nodes,
    settings::{Settings, Source},
};

use crate::lock::Lock;

#[derive(Clone)]
pub struct Home {
    pub settings: PathBuf,
    keys: PathBuf,
    pub(crate) data: PathBuf,
    pub(crate) runtime: PathBuf,
    /// What a client needs for the image's own broker.
    local_broker: Option<PathBuf>,
    /// Where there is no battery-backed clock: the file that says a time server has set it.
    pub(crate) clock_flag: Option<PathBuf>,
}

impl Home {
    pub fn of_image(root: &Path) -> Self {
        // The service cannot see the originals, and gets copies from systemd.
        let lent = env::var_os("CREDENTIALS_DIRECTORY").map(PathBuf::from);
        Self {
            settings: root.join("run/pqiot/gateway.toml"),
            keys: root.join("identity/gateway"),
            data: root.join("data/gateway"),
            runtime: root.join("run/pqiot-gateway"),
            local_broker: Some(lent.unwrap_or_else(|| root.join("identity/local"))),
            clock_flag: Some(root.join("run/systemd/timesync/synchronized")),
        }
    }

    pub fn in_folder(dir: &Path) -> Self {
        Self {
            settings: dir.join("pqiot.toml"),
            keys: dir.to_owned(),
            data: dir.to_owned(),
            runtime: dir.join("run"),
            local_broker: None,
            clock_flag: None,
        }
    }

    pub fn read_settings(&self) -> Result<Settings> {
        Ok(Source::find(&self.settings)?.map(|source| source.settings).unwrap_or_default())
    }

    /// The one in the settings, or else the image's own.
    pub fn broker(&self, settings: &Settings) -> Option<Endpoint> {
        let (host, port, files) = match &settings.broker {
            Some(broker) => (broker.host.clone(), broker.port, self.keys.join("broker")),
            None => ("127.0.0.1".to_owned(), 8883, self.local_broker.clone()?),
        };
        Some(Endpoint::with_files_in(Address { host, port }, &files))
    }

    pub fn nodes_file(&self) -> PathBuf {
        self.keys.join("nodes.toml")
    }

    /// Until the result is dropped, no one else changes the keys, and the gateway leaves the
    /// serial ports alone.
    pub fn edit_keys(&self) -> Result<Keys> {
        make_private_folder(&self.keys)?;
        let lock = Lock::take(&self.keys.join(KEYS_LOCK))?
            .context("another `pqiot node` command is running; wait for it to end")?;
        let path = self.nodes_file();
        Ok(Keys { nodes: Nodes::read(&path)?, path, _lock: lock })
    }

    pub(crate) fn keys_are_being_edited(&self) -> bool {
        Lock::is_held(&self.keys.join(KEYS_LOCK))
    }

    pub(crate) fn running_lock(&self) -> PathBuf {
        self.runtime.join("gateway.lock")
    }
}

const KEYS_LOCK: &str = "nodes.lock";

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

/// One that exists stays as it is.
pub(crate) fn make_private_folder(dir: &Path) -> Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(dir);
    made.with_context(|| format!("cannot make the folder {}", dir.display()))
}
