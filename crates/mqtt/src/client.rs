//! Connects to a broker, checks the group, and leaves.

use std::{process, sync::mpsc, time::Instant};

use anyhow::{Context, Result};
use paho_mqtt::{AsyncClient, ConnectOptionsBuilder, CreateOptionsBuilder};
use pqiot_algorithms::{Algorithm, TlsGroup};

use crate::{endpoint::TIMEOUT, provider, synchronous, Endpoint, Handshake};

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
        let visit = || match &self.synchronous {
            Some(paho) => paho.visit(&self.endpoint, &id).map(|times| (times, None)),
            None => self.visit_asynchronously(&id),
        };
        let (((called, acknowledged), _client), handshake) =
            self.endpoint.steer(self.group, self.synchronous.is_none(), visit)?;
        Ok(Connection { called, handshake, acknowledged, _client })
    }

    fn visit_asynchronously(&self, id: &str) -> Result<((Instant, Instant), Option<AsyncClient>)> {
        let options = ConnectOptionsBuilder::with_mqtt_version(paho_mqtt::MQTT_VERSION_3_1_1)
            .clean_session(true)
            .connect_timeout(TIMEOUT)
            .ssl_options(self.endpoint.tls_options()?)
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
