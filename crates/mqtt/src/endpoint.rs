//! Where a broker is, and how a connection to it is secured.

use std::{
    fmt,
    net::{IpAddr, Ipv6Addr},
    path::{Path, PathBuf},
    str::FromStr,
    time::Duration,
};

use anyhow::{bail, ensure, Context, Result};
use paho_mqtt::{SslOptions, SslOptionsBuilder};
use pqiot_algorithms::TlsGroup;
use serde::{Deserialize, Serialize};

use crate::{hook, Handshake};

pub const TIMEOUT: Duration = Duration::from_secs(30);

/// `HOST:PORT`, with an IPv6 address in brackets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    pub fn is_host(host: &str) -> bool {
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && !label.starts_with('-')
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        host.parse::<IpAddr>().is_ok() || (host.len() <= 253 && host.split('.').all(is_label))
    }
}

impl FromStr for Address {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let expected = "expected HOST:PORT, such as broker.example.org:8883";
        let (host, port) = text.rsplit_once(':').context(expected)?;
        let host = host.trim_start_matches('[').trim_end_matches(']');
        ensure!(Self::is_host(host), expected);
        let port = port.parse().ok().filter(|&port| port > 0);
        Ok(Self {
            host: host.to_owned(),
            port: port.context("the port must be a number from 1 to 65535")?,
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.host.parse::<Ipv6Addr>() {
            Ok(_) => write!(f, "[{}]:{}", self.host, self.port),
            Err(_) => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

/// A broker, and the means to check it. Its certificate and its name are always verified.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Endpoint {
    pub address: Address,
    /// Without one, the system's authorities are trusted.
    pub ca_file: Option<PathBuf>,
    pub identity: Option<Identity>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Identity {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl Endpoint {
    /// With those of ca.crt, client.crt and client.key that are in `dir`.
    pub fn with_files_in(address: Address, dir: &Path) -> Self {
        let present = |name| Some(dir.join(name)).filter(|path| path.exists());
        let identity = present("client.crt")
            .map(|certificate| Identity { certificate, key: dir.join("client.key") });
        Self { address, ca_file: present("ca.crt"), identity }
    }

    pub(crate) fn uri(&self) -> String {
        format!("ssl://{}", self.address)
    }

    pub(crate) fn tls_options(&self) -> Result<SslOptions> {
        let mut ssl = SslOptionsBuilder::new();
        ssl.enable_server_cert_auth(true).verify(true);
        if let Some(ca_file) = &self.ca_file {
            ssl.trust_store(ca_file)?;
        }
        if let Some(identity) = &self.identity {
            ssl.key_store(&identity.certificate)?.private_key(&identity.key)?;
        }
        Ok(ssl.finalize())
    }

    /// Has `connect` offer `group` alone, checks that it got it, and explains a failure.
    pub(crate) fn steer<T>(
        &self,
        group: TlsGroup,
        no_delay: bool,
        connect: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Handshake)> {
        hook::arm(group, no_delay);
        let address = &self.address;
        match (connect(), hook::outcome().transpose()?) {
            (Ok(connected), Some(handshake)) => Ok((connected, handshake)),
            (Ok(_), None) => bail!("the connection to {address} could not be watched, so its group is unknown"),
            (Err(error), None) => bail!("cannot reach {address}, or cannot use the certificate files ({error})"),
            (Err(error), Some(_)) => bail!("the certificate of {address} is for another name, or the broker wants a password or a client certificate ({error})"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_read_back_as_written() {
        for text in ["broker.example.org:8883", "127.0.0.1:1", "[::1]:65535"] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn what_is_not_host_and_port_is_refused() {
        for text in ["host", ":1", "host:0", "host:65536", "ssl://host:1", "a b:1", "-i:1"] {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }
}
