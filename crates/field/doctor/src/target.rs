//! The device that is checked, with the settings and the status that the checks share.

use std::path::{Path, PathBuf};

use anyhow::Result;
use pqiot_config::{Settings, SettingsFile};
use pqiot_device::{keys::Device, GatewayPaths, Layout};
use pqiot_gateway::status::Status;

pub struct Target {
    pub(crate) device: Device,
    pub(crate) home: GatewayPaths,
    /// None for a gateway in a folder.
    pub(crate) image: Option<Layout>,
    pub(crate) keys: PathBuf,
    pub(crate) settings: Result<Settings>,
    /// The gateway's status, which a broker does not have.
    pub(crate) status: Result<Status>,
}

impl Target {
    pub fn gateway(home: GatewayPaths) -> Self {
        let (keys, settings, status) =
            (home.broker_files(), home.read_settings(), Status::read(&home));
        Self { device: Device::Gateway, home, image: None, keys, settings, status }
    }

    pub fn image(root: &Path) -> Self {
        let layout = Layout::under(root);
        let mut target = Self::gateway(layout.gateway.clone());
        if layout.device().is_ok_and(|device| device == Device::Broker) {
            let settings = SettingsFile::read(&layout.broker_settings());
            target = Self {
                device: Device::Broker,
                keys: layout.keys(Device::Broker),
                settings: settings.map(|source| source.settings).map_err(Into::into),
                ..target
            };
        }
        Self { image: Some(layout), ..target }
    }
}
