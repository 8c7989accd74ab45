//! The device that is checked, and its list of problems.

use std::path::{Path, PathBuf};

use anyhow::Result;
use pqiot_collector::fleet::Fleet;
use pqiot_config::{Settings, SettingsFile};
use pqiot_device::{
    keys::{self, Device},
    GatewayPaths, Layout,
};
use pqiot_gateway::status::Status;
use pqiot_os::time::{now, rfc3339};
use pqiot_problems::{refresh, Code, Inspector, Problem};

use crate::system::system_report;

/// The doctor looks for these itself, so that one that has just been mended does not linger.
const LOOKED_FOR: [Code; 11] = [
    Code::BackupFailed,
    Code::CertificateExpired,
    Code::CertificateExpiring,
    Code::DataDamaged,
    Code::DiskFilling,
    Code::DiskFull,
    Code::OrderFailed,
    Code::RevocationListExpiring,
    Code::ServiceFailed,
    Code::SettingsInvalid,
    Code::UpdateRolledBack,
];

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

    pub(crate) fn broker_image(&self) -> Option<&Layout> {
        self.image.as_ref().filter(|_| self.device == Device::Broker)
    }

    pub(crate) fn problems(&self) -> Vec<Problem> {
        let mut inspector = match self.broker_image() {
            Some(layout) => Inspector::new(
                fleet(layout).database().to_owned(),
                self.device.dated_files(&self.keys),
            )
            .with_broker_data(Some(layout.broker.clone())),
            None => pqiot_gateway::inspector(&self.home).with_system_report(None),
        };
        let mut fresh = inspector.inspect(now()).problems;
        fresh.extend(
            self.image.iter().flat_map(|layout| system_report(layout, self.device).problems),
        );
        let settings = self.settings.as_ref().err();
        fresh.extend(
            settings.map(|error| Problem::new(Code::SettingsInvalid, format_args!("{error:#}"))),
        );
        fresh.extend(self.early_clock());
        let reported = match self.broker_image() {
            Some(layout) => reported_problems(layout),
            None => gateway_problems(&self.status),
        };
        refresh(reported, fresh, |problem| LOOKED_FOR.contains(&problem.code))
    }

    fn early_clock(&self) -> Option<Problem> {
        let floor = keys::earliest_time(&self.device.read(&self.keys).ok()?)?;
        let message = format!("it says {}, before its certificates were made", rfc3339(now()));
        (now() < floor).then(|| Problem::new(Code::ClockUnset, message))
    }
}

/// Returns the list that an image's own service keeps, as it stands. No check is run.
pub fn reported_problems(layout: &Layout) -> Vec<Problem> {
    match layout.device() {
        Ok(Device::Broker) => fleet(layout).broker().problems,
        _ => gateway_problems(&Status::read(&layout.gateway)),
    }
}

fn gateway_problems(status: &Result<Status>) -> Vec<Problem> {
    match status {
        Ok(status) => status.problem_details.clone(),
        Err(error) => vec![Problem::new(Code::ServiceStopped, format_args!("{error:#}"))],
    }
}

fn fleet(layout: &Layout) -> Fleet {
    Fleet::from(&*layout.collector.join(pqiot_collector::FILE))
}
