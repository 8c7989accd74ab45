//! Connects to a broker, checks the group, and leaves.

use std::{
    fmt,
    net::{IpAddr, Ipv6Addr},
    path::PathBuf,
    process,
    str::FromStr,
    sync::mpsc,
    time::{Duration, Instant},
};

use anyhow::{bail, ensure, Context, Result};
use paho_mqtt::{AsyncClient, ConnectOptionsBuilder, CreateOptionsBuilder, SslOptionsBuilder};
use pqiot_algorithms::{Algorithm, TlsGroup};
use serde::{Deserialize, Serialize};

use crate::{hook, provider, synchronous, Handshake};

const TIMEOUT: Duration = Duration::from_secs(30);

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
    pub(crate) fn uri(&self) -> String {
        format!("ssl://{}", self.address)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// The asynchronous library, with Nagle's algorithm off.
    Prompt,
    /// The synchronous library, with every default.
    Stock,
}

/// A connection that reached CONNACK and was closed again.
pub struct Connection {
    pub called: Instant,
    pub handshake: Handshake,
    pub acknowledged: Instant,
    /// Dropping this waits about 100 ms for Paho's threads, so the caller chooses when.
    _client: Option<AsyncClient>,
}

/// The group is a setting of the whole process, so a process has one client at a time.
pub struct Client {
    endpoint: Endpoint,
    group: TlsGroup,
    synchronous: Option<synchronous::Paho>,
}

impl Client {
    pub fn new(endpoint: Endpoint, algorithm: &Algorithm, style: Style) -> Result<Self> {
        if algorithm.needs_provider() {
            provider::load()?;
        }
        Ok(Self {
            endpoint,
            group: algorithm
                .tls_group()
                .with_context(|| format!("{} is not a TLS group", algorithm.name))?,
            synchronous: (style == Style::Stock).then(synchronous::Paho::open).transpose()?,
        })
    }

    pub fn visit(&self) -> Result<Connection> {
        // Of one length, so that the bytes on the wire do not depend on it.
        let id = format!("pqiot-{:08}", process::id());
        hook::arm(self.group, self.synchronous.is_none());
        let visit = match &self.synchronous {
            Some(paho) => paho.visit(&self.endpoint, &id).map(|times| (times, None)),
            None => self.visit_asynchronously(&id),
        };
        let address = &self.endpoint.address;
        match (visit, hook::outcome().transpose()?) {
            (Ok(((called, acknowledged), _client)), Some(handshake)) => Ok(Connection { called, handshake, acknowledged, _client }),
            (Ok(_), None) => bail!("the connection to {address} could not be watched, so its group is unknown"),
            (Err(error), None) => bail!("cannot reach {address}, or cannot use the certificate files ({error})"),
            (Err(error), Some(_)) => bail!("the certificate of {address} is for another name, or the broker wants a password or a client certificate ({error})"),
        }
    }

    fn visit_asynchronously(&self, id: &str) -> Result<((Instant, Instant), Option<AsyncClient>)> {
        let mut ssl = SslOptionsBuilder::new();
        ssl.enable_server_cert_auth(true).verify(true);
        if let Some(ca_file) = &self.endpoint.ca_file {
            ssl.trust_store(ca_file)?;
        }
        if let Some(identity) = &self.endpoint.identity {
            ssl.key_store(&identity.certificate)?.private_key(&identity.key)?;
        }
        let options = ConnectOptionsBuilder::with_mqtt_version(paho_mqtt::MQTT_VERSION_3_1_1)
            .clean_session(true)
            .connect_timeout(TIMEOUT)
            .ssl_options(ssl.finalize())
            .finalize();
        let client = CreateOptionsBuilder::new_v3()
            .server_uri(self.endpoint.uri())
            .client_id(id)
            .persistence(None)
            .create_client()?;

        // The time is taken on Paho's own thread, as it reads the CONNACK.
        let (sender, acknowledged) = mpsc::channel();
        let called = Instant::now();
        let on_connack = move |_: &AsyncClient, _| _ = sender.send(Instant::now());
        client.connect_with_callbacks(options, on_connack, |_, _, _| {}).wait_for(2 * TIMEOUT)?;
        let acknowledged = acknowledged.recv_timeout(TIMEOUT)?;
        client.disconnect(None).wait_for(TIMEOUT)?;
        Ok(((called, acknowledged), Some(client)))
    }
}

pub fn paho_version() -> Result<String> {
    synchronous::Paho::open()?.version()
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
