//! pqiot.toml (see docs/settings.md).

pub(crate) mod file;
pub(crate) mod parse;
#[cfg(test)]
mod tests;
pub(crate) mod values;

use std::{fmt, path::PathBuf};

pub use file::{BadSettings, Source};
use pqiot_radio::{Band, Tuning};
use pqiot_results::Profile;
use serde::{Serialize, Serializer};
use toml_edit::Value;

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
    pub fn tuning(&self) -> Tuning {
        Tuning { khz: self.band.channels_khz()[usize::from(self.channel)], power_dbm: self.power }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct HomeAssistant {
    pub discovery: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            // 31 days of 100 nodes at one reading a minute are 4,464,000.
            gateway: Gateway { name: "pqiot".to_owned(), queue: 4_500_000 },
            broker: None,
            wifi: None,
            benchmark: Benchmark { profile: Profile::default() },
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
            home_assistant: HomeAssistant { discovery: false },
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

/// As TOML, with secrets masked.
impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "[gateway]\nname = {}", Value::from(&self.gateway.name))?;
        writeln!(f, "queue = {}", self.gateway.queue)?;
        if let Some(Broker { host, port }) = &self.broker {
            writeln!(f, "\n[broker]\nhost = {}\nport = {port}", Value::from(host))?;
        }
        if let Some(wifi) = &self.wifi {
            writeln!(f, "\n[wifi]\nssid = {}", Value::from(&wifi.ssid))?;
            if wifi.password.is_some() {
                writeln!(f, "password = \"{MASK}\"")?;
            }
            writeln!(f, "country = \"{}\"", wifi.country)?;
        }
        writeln!(f, "\n[benchmark]\nprofile = \"{}\"", self.benchmark.profile)?;
        writeln!(f, "\n[ssh]\nauthorized_keys = {}", Value::from_iter(&self.ssh.authorized_keys))?;
        writeln!(f, "\n[web]\nenabled = {}\nreadings = {}", self.web.enabled, self.web.readings)?;
        let Radio { band, channel, network, power, interval, port } = &self.radio;
        writeln!(f, "\n[radio]\nband = {}\nchannel = {channel}", u16::from(*band))?;
        writeln!(f, "network = {network}\npower = {power}\ninterval = {interval}")?;
        if let Some(port) = port {
            writeln!(f, "port = {}", Value::from(&*port.to_string_lossy()))?;
        }
        writeln!(f, "\n[home_assistant]\ndiscovery = {}", self.home_assistant.discovery)
    }
}
