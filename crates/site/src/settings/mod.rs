//! pqiot.toml (see docs/settings.md).

mod file;
mod parse;
#[cfg(test)]
mod tests;
mod values;

use std::fmt;

pub use file::{BadSettings, Source};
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
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Gateway {
    pub name: String,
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
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            gateway: Gateway { name: "pqiot".to_owned() },
            broker: None,
            wifi: None,
            benchmark: Benchmark { profile: Profile::default() },
            ssh: Ssh { authorized_keys: Vec::new() },
            web: Web { enabled: true },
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
        writeln!(f, "\n[web]\nenabled = {}", self.web.enabled)
    }
}
