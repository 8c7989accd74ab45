//! The status as a whole, and its parts other than the nodes.

use std::{collections::BTreeMap, fmt, fs, path::PathBuf};

use anyhow::{ensure, Context, Result};
use pqiot_config::radio::Mode;
use pqiot_device::{GatewayPaths, NO_BAND};
use pqiot_os::Lock;
use pqiot_problems::Problem;
use serde::{Deserialize, Serialize};

use super::node::{self, Node};

pub const VERSION: u32 = 1;
pub(crate) const FILE: &str = "status.json";

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub version: u32,
    pub online: bool,
    pub gateway: String,
    #[serde(default)]
    pub release: String,
    /// It has dealt with every order up to this number. None if it takes no orders.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<u64>,
    pub clock_is_set: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock_source: Option<ClockSource>,
    /// None while there is no band.
    pub radio_khz: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub radio_mode: Mode,
    pub radio_power_dbm: Option<i8>,
    pub network: u8,
    pub bridge: Bridge,
    /// The last thing that has happened on each port for an M4 node.
    #[serde(default, skip_serializing_if = "is_default")]
    pub m4_ports: BTreeMap<PathBuf, String>,
    pub broker: Broker,
    pub queue: Queue,
    pub frames: Frames,
    /// The messages of `problem_details`.
    pub problems: Vec<String>,
    #[serde(default)]
    pub problem_details: Vec<Problem>,
    pub nodes: Vec<Node>,
}

/// Whose time the readings are dated by.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClockSource {
    TimeServer,
    User,
    Collector,
    /// The clock of an ordinary computer, which is trusted.
    System,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Bridge {
    pub port: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub firmware: Option<u8>,
    pub problem: Option<String>,
}

impl Bridge {
    /// These two states pass by themselves.
    pub(crate) const PAUSED: &str = "paused while `pqiot node` uses the ports";
    pub(crate) const TUNING: &str = "being tuned";
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Broker {
    pub address: String,
    /// The key exchange group that TLS negotiated. None while there is no connection.
    pub group: Option<String>,
    pub problem: Option<String>,
}

/// The counts from `lost` on are left out while they are 0.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Queue {
    pub waiting: u64,
    pub capacity: u32,
    pub dropped: u64,
    /// Readings that were on damaged pages of the queue.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lost: u64,
    /// Readings that are impossible or were refused. They do not count as waiting.
    #[serde(default, skip_serializing_if = "is_default")]
    pub set_aside: u64,
    /// Delivered readings with values that no collector is known to have stored.
    #[serde(default, skip_serializing_if = "is_default")]
    pub incomplete: u64,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Counts of frames since the service started. They are not stored, so that unauthenticated
/// frames cannot wear the card out.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Frames {
    pub stored: u64,
    pub repeated: u64,
    pub replayed: u64,
    pub forged: u64,
    pub unknown: u64,
    pub foreign: u64,
    pub malformed: u64,
    pub line_noise: u64,
    /// Frames whose answer the duty cycle had no room for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unanswered: u64,
    /// How often the bridge has found its receiver stuck.
    #[serde(default, skip_serializing_if = "is_default")]
    pub receiver_restarts: u64,
}

impl Status {
    /// Reads the status that the running gateway last wrote.
    pub fn read(home: &GatewayPaths) -> Result<Self> {
        let hint = match home.is_an_images() {
            true => "see `systemctl status pqiot-gateway`".to_owned(),
            false => format!("start it with `pqiot gateway --dir {}`", home.data.display()),
        };
        ensure!(Lock::is_held(&home.running_lock()), "the gateway is not running; {hint}");
        let path = home.runtime.join(FILE);
        ensure!(path.try_exists().unwrap_or(true), "the gateway is still starting");
        let text = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        serde_json::from_slice(&text).with_context(|| format!("cannot parse {}", path.display()))
    }

    /// Returns the status as labelled lines of text.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let Frames {
            stored,
            repeated,
            replayed,
            forged,
            unknown,
            foreign,
            malformed,
            line_noise,
            unanswered,
            receiver_restarts,
        } = self.frames;
        let clock = match self.clock_source {
            Some(source) => format!("set, by {source}"),
            None => "not set, so readings are marked".to_owned(),
        };
        let radio =
            self.radio_khz.zip(self.radio_power_dbm).map_or(NO_BAND.to_owned(), |(khz, dbm)| {
                format!(
                    "{} MHz, network {}, {} mode, {dbm} dBm",
                    f64::from(khz) / 1000.0,
                    self.network,
                    self.radio_mode
                )
            });
        let rare = [
            (unanswered, "unanswered for the duty cycle"),
            (receiver_restarts, "restarts of a stuck receiver"),
        ];
        let rare = String::from_iter(
            rare.iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, what)| format!(", {count} {what}")),
        );
        let m4_ports = self.m4_ports.iter();
        let m4_ports =
            m4_ports.map(|(path, state)| ("M4 node", format!("{}: {state}", path.display())));
        let own = [
            ("gateway", self.gateway.clone()),
            ("release", self.release.clone()),
            ("clock", clock),
            ("radio", radio),
            ("bridge", self.bridge.to_string()),
            ("broker", self.broker.to_string()),
            ("queue", self.queue.to_string()),
            ("frames", format!("{stored} stored, {repeated} repeated, {foreign} of other networks{rare}")),
            ("refused", format!("{forged} forged, {replayed} replayed, {unknown} of unknown nodes, {malformed} malformed, {line_noise} damaged on the cable")),
        ];
        own.into_iter().chain(m4_ports).collect()
    }

    /// Returns true if it is connected to its broker.
    pub fn has_uplink(&self) -> bool {
        self.broker.group.is_some()
    }

    pub fn has_bridge(&self) -> bool {
        self.bridge.port.is_some() && self.bridge.problem.is_none()
    }

    /// Returns the nodes' newest readings, and their health. Each table starts with its headings.
    pub fn tables(&self) -> [Vec<Vec<String>>; 2] {
        [node::readings_table(&self.nodes), node::health_table(&self.nodes)]
    }
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { waiting, capacity, dropped, lost, set_aside, incomplete } = *self;
        write!(f, "{waiting} waiting of at most {capacity}, {dropped} dropped")?;
        [(lost, "lost to damage"), (set_aside, "set aside"), (incomplete, "not collected whole")]
            .into_iter()
            .filter(|&(count, _)| count > 0)
            .try_for_each(|(count, what)| write!(f, ", {count} {what}"))
    }
}

impl fmt::Display for ClockSource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::TimeServer => "a time server",
            Self::User => "a user",
            Self::Collector => "the site's collector",
            Self::System => "this computer",
        })
    }
}

impl fmt::Display for Bridge {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.port, &self.problem) {
            (Some(port), None) => {
                write!(f, "listening, on {}", port.display())?;
                self.firmware.iter().try_for_each(|version| write!(f, ", with firmware {version}"))
            }
            (Some(port), Some(problem)) => write!(f, "on {}: {problem}", port.display()),
            (None, problem) => f.write_str(problem.as_deref().unwrap_or("being looked for")),
        }
    }
}

impl fmt::Display for Broker {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let address = &self.address;
        match (&self.group, &self.problem) {
            (Some(group), _) => {
                write!(f, "connected to {address} with {group}")?;
                let status = pqiot_catalogue::find(group).map(|algorithm| algorithm.status);
                let unusual =
                    status.ok().filter(|&status| status != pqiot_catalogue::Status::Standard);
                unusual.map_or(Ok(()), |status| write!(f, " ({status})"))?;
                self.problem.iter().try_for_each(|problem| write!(f, ", but {problem}"))
            }
            (None, Some(problem)) => write!(f, "not connected to {address}: {problem}"),
            (None, None) => write!(f, "connecting to {address}"),
        }
    }
}
