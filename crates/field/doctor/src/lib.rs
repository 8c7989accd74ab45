//! `pqiot doctor`: what is wrong with a device, and what to do about it.

mod board;
mod link;
mod support;

use std::{
    fmt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use pqiot_config::{Settings, SettingsFile};
use pqiot_device::{keys::Device, GatewayPaths, Layout};
use pqiot_gateway::status::Status;
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Ok,
    /// There is no sensor for it, or the service that would know is down.
    Unknown,
    Warning,
    Failed,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub verdict: Verdict,
    pub finding: String,
    pub remedy: Option<String>,
}

/// A check without its name.
struct Finding(Verdict, String, Option<String>);

fn ok(finding: impl ToString) -> Finding {
    Finding(Verdict::Ok, finding.to_string(), None)
}

fn unknown(finding: impl ToString) -> Finding {
    Finding(Verdict::Unknown, finding.to_string(), None)
}

fn warning(finding: impl ToString, remedy: &str) -> Finding {
    Finding(Verdict::Warning, finding.to_string(), Some(remedy.to_owned()))
}

fn failed(finding: impl ToString, remedy: &str) -> Finding {
    Finding(Verdict::Failed, finding.to_string(), Some(remedy.to_owned()))
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, " {:8} {:13} {}", self.verdict, self.name, self.finding)?;
        self.remedy.as_ref().map_or(Ok(()), |remedy| write!(f, "\n {:22} {remedy}", ""))
    }
}

pub struct Patient {
    device: Device,
    home: GatewayPaths,
    /// None for a gateway in a folder.
    image: Option<Layout>,
    keys: PathBuf,
    settings: Result<Settings>,
    /// A gateway's.
    status: Result<Status>,
}

impl Patient {
    pub fn gateway(home: GatewayPaths) -> Self {
        let (keys, settings, status) =
            (home.broker_files(), home.read_settings(), Status::read(&home));
        Self { device: Device::Gateway, home, image: None, keys, settings, status }
    }

    pub fn image(root: &Path) -> Self {
        let layout = Layout::under(root);
        let mut it = Self::gateway(layout.gateway.clone());
        if layout.device().is_ok_and(|it| it == Device::Broker) {
            let settings = SettingsFile::read(&layout.broker_settings());
            it = Self {
                device: Device::Broker,
                keys: layout.keys(Device::Broker),
                settings: settings.map(|it| it.settings).map_err(Into::into),
                ..it
            };
        }
        Self { image: Some(layout), ..it }
    }

    pub fn examine(&self) -> Vec<Check> {
        let (sys, is_gateway) = (Path::new("/sys"), self.device == Device::Gateway);
        let mut all = vec![("settings", self.settings())];
        all.extend(self.image.as_ref().map(|_| ("services", board::services())));
        all.extend(is_gateway.then(|| ("radio", self.radio())));
        all.extend([("clock", self.clock()), ("network", self.network())]);
        all.extend(self.certificates().into_iter().map(|it| ("certificates", it)));
        all.push(("broker", self.broker()));
        all.extend(self.storage().into_iter().map(|it| ("storage", it)));
        all.extend(self.image.as_ref().map(|it| ("updates", board::updates(it))));
        if is_gateway {
            all.extend([("supply", board::supply(sys)), ("temperature", board::temperature(sys))]);
        }
        all.into_iter()
            .map(|(name, Finding(verdict, finding, remedy))| Check {
                name,
                verdict,
                finding,
                remedy,
            })
            .collect()
    }

    fn settings(&self) -> Finding {
        let mistakes = self.image.as_ref().and_then(|it| {
            std::fs::read_to_string(it.runtime.join(pqiot_device::layout::ERRORS_FILE)).ok()
        });
        match (&self.settings, mistakes) {
            (Err(error), _) => {
                failed(format!("{error:#}"), "Mend pqiot.toml; `pqiot config check` tries it.")
            }
            (_, Some(text)) => failed(
                text.trim_start_matches('\u{feff}').replace("\r\n", " "),
                "Mend that on the card, and restart.",
            ),
            _ => ok("in effect as written"),
        }
    }

    fn radio(&self) -> Finding {
        let Ok(status) = &self.status else { return unknown("the gateway is not running") };
        if status.bridge.port.is_none() || status.bridge.problem.is_some() {
            return failed(
                format!("the bridge is {}", status.bridge),
                "Check its USB cable and its radio's wiring, or run `pqiot node flash --bridge`.",
            );
        }
        let silent = status.nodes.iter().filter(|it| it.overdue || it.tally.received == 0);
        match Vec::from_iter(silent.map(|it| &*it.name)).join(", ") {
            _ if status.nodes.is_empty() => warning(
                "the bridge listens, and there are no nodes",
                "Add one with `pqiot node provision NAME`.",
            ),
            names if names.is_empty() => {
                ok(format!("the bridge hears all {} nodes", status.nodes.len()))
            }
            names => warning(
                format!("not heard lately: {names}"),
                "Check their power and antennas, and that they have the bridge's band and network.",
            ),
        }
    }
}
