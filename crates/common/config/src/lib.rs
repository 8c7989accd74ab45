//! pqiot.toml (see docs/reference/settings.md).

pub mod edit;
pub mod file;
pub mod parse;
mod print;
pub mod radio;
#[cfg(test)]
mod tests;
pub mod values;

use std::{fmt, net::SocketAddr, path::PathBuf};

pub use file::{read_text, BadSettings, SettingsFile};
use pqiot_catalogue::Library;
use pqiot_runs::Profile;
use serde::{Serialize, Serializer};

use crate::radio::Band;

pub const FILE: &str = "pqiot.toml";
/// As editors save it.
pub const TXT_FILE: &str = "pqiot.toml.txt";
pub const VERSION: i64 = 1;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Settings {
    pub gateway: Gateway,
    pub broker: Option<Broker>,
    pub wifi: Option<Wifi>,
    pub benchmark: Benchmark,
    pub ssh: Ssh,
    pub web: Web,
    pub radio: Radio,
    pub home_assistant: HomeAssistant,
    pub server: Server,
    pub collector: Collector,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Gateway {
    pub name: String,
    /// The most readings that wait for the broker.
    pub queue: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Broker {
    pub host: String,
    pub port: u16,
    /// Whether a reading waits for a collector's word, and not only for the broker's.
    pub collector: bool,
    /// A name in the catalogue, in place of the usual group.
    pub group: Option<&'static str>,
    /// Names in the catalogue, of certificates' algorithms that only the provider has.
    pub extra_signatures: Vec<&'static str>,
    pub implementation: Library,
    pub username: Option<String>,
    pub password: Option<Secret>,
    /// Where its listener for benchmarks is, if it has one.
    pub benchmark_port: Option<u16>,
}

impl Settings {
    pub fn library(&self) -> Library {
        self.broker.as_ref().map(|it| it.implementation).unwrap_or_default()
    }

    /// Those of `extra_signatures`.
    pub fn signatures(&self) -> Vec<&'static pqiot_catalogue::Algorithm> {
        let names = self.broker.iter().flat_map(|it| &it.extra_signatures);
        names.filter_map(|name| pqiot_catalogue::find(name).ok()).collect()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Wifi {
    pub ssid: String,
    /// None for an open network.
    pub password: Option<Secret>,
    pub country: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Benchmark {
    pub enabled: bool,
    pub profile: Profile,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Ssh {
    pub authorized_keys: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Web {
    pub enabled: bool,
    pub readings: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Radio {
    pub band: Band,
    /// One of the band's.
    pub channel: u8,
    pub network: u8,
    /// In dBm.
    pub power: i8,
    /// In seconds.
    pub interval: u16,
    /// Without one, the bridge is looked for on USB.
    pub port: Option<PathBuf>,
}

impl Radio {
    /// The centre frequency of its channel.
    pub fn khz(&self) -> u32 {
        self.band.channels_khz()[usize::from(self.channel)]
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct HomeAssistant {
    pub discovery: bool,
    /// Puts the gateway's name in a level of its own, where access rules can see it.
    pub topics_by_gateway: bool,
}

/// Of a site's broker.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Server {
    /// Names in the catalogue, accepted beside the standard post-quantum groups.
    pub extra_groups: Vec<&'static str>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Collector {
    /// Without it, readings are kept for good.
    pub retention_days: Option<u32>,
    pub page: SocketAddr,
}

impl Default for Collector {
    fn default() -> Self {
        Self { retention_days: None, page: ([127, 0, 0, 1], 8080).into() }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            // 31 days of 100 nodes at one reading a minute are 4,464,000.
            gateway: Gateway { name: "pqiot".to_owned(), queue: 4_500_000 },
            broker: None,
            wifi: None,
            benchmark: Benchmark { enabled: true, profile: Profile::default() },
            ssh: Ssh { authorized_keys: Vec::new() },
            web: Web { enabled: true, readings: true },
            radio: Radio {
                band: Band::Mhz915,
                channel: 0,
                network: 1,
                power: 10,
                interval: 60,
                port: None,
            },
            home_assistant: HomeAssistant { discovery: false, topics_by_gateway: false },
            server: Server::default(),
            collector: Collector::default(),
        }
    }
}

/// Text that no output shows unless it asks by name.
#[derive(Clone, PartialEq)]
pub struct Secret(String);

const MASK: &str = "********";

impl Secret {
    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// Whether it is only the words that a device leaves in a password's place.
    pub fn is_moved(&self) -> bool {
        self.0 == edit::MOVED
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(MASK)
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(MASK)
    }
}
