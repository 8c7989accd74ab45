//! Connects to a broker, checks the group, and disconnects.

mod synchronous;
#[cfg(test)]
#[path = "../../../field/mqtt/tests/broker/mod.rs"]
mod test_broker;

use std::{
    process,
    sync::mpsc,
    time::{Duration, Instant},
};

use anyhow::{ensure, Context, Result};
use paho_mqtt::{AsyncClient, ConnectOptionsBuilder, CreateOptionsBuilder, Message};
use pqiot_catalogue::{Algorithm, TlsGroup};
use pqiot_mqtt::{connect_with_policy, Endpoint, Handshake, PahoTls, Ticket, TlsOptions, TIMEOUT};
use pqiot_tls::provider;

const TOPIC: &str = "pqiot";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// The asynchronous library, with Nagle's algorithm off.
    NoDelay,
    /// Like `NoDelay`, and each connection but the first resumes the one before it.
    Resuming,
    /// Like `NoDelay`, with one message of this many bytes at QoS 1.
    Publishing(usize),
    /// The synchronous library, with every default.
    Synchronous,
}

/// A connection that reached CONNACK and was closed again.
pub struct Connection {
    pub times: Times,
    pub handshake: Handshake,
    /// Dropping this waits about 100 ms for Paho's threads, so the caller chooses when.
    _client: Option<AsyncClient>,
}

pub struct Times {
    pub called: Instant,
    pub acknowledged: Instant,
    /// When the PUBACK came.
    pub delivered: Option<Instant>,
}

/// Makes timed connections to one broker, with one group.
pub struct Client {
    /// The limit for each step of a connection. The synchronous library uses its own.
    pub timeout: Duration,
    /// See [`TlsOptions::before_handshake`].
    pub before_handshake: Option<fn()>,
    endpoint: Endpoint,
    group: TlsGroup,
    style: Style,
    synchronous: Option<synchronous::Paho>,
    ticket: Option<Ticket>,
}

impl Client {
    pub fn new(endpoint: Endpoint, algorithm: &Algorithm, style: Style) -> Result<Self> {
        // The provider is loaded for every group, since its signature schemes lengthen the
        // ClientHello, and the broker's certificate may need one. Without it, OpenSSL's own
        // groups can still be measured.
        if let (Err(error), true) = (provider::load(), algorithm.needs_provider()) {
            return Err(error.into());
        }
        Ok(Self {
            timeout: TIMEOUT,
            before_handshake: None,
            endpoint: endpoint.routed(),
            group: algorithm
                .tls_group()
                .with_context(|| format!("{} is not a TLS group", algorithm.name))?,
            style,
            synchronous: (style == Style::Synchronous).then(synchronous::Paho::open).transpose()?,
            ticket: None,
        })
    }

    pub fn connect_once(&mut self) -> Result<Connection> {
        // The id has a fixed length, so that the bytes on the wire do not depend on it.
        let id = format!("pqiot-{:08}", process::id());
        let resume = self.ticket.as_ref().map(Ticket::fresh_copy).transpose()?;
        let connect = |tls: &PahoTls| match &self.synchronous {
            Some(paho) => paho.connect_once(&self.endpoint, tls.cipher_list(), &id).map(
                |(called, acknowledged)| (Times { called, acknowledged, delivered: None }, None),
            ),
            None => self.connect_asynchronously(tls, &id),
        };
        let options = TlsOptions {
            no_delay: self.synchronous.is_none(),
            prefers_chacha: false,
            // The suite measures OpenSSL's default, so that its runs compare with published ones.
            omits_root: false,
            resume,
            before_handshake: self.before_handshake,
        };
        let ((times, _client), handshake) =
            connect_with_policy(&self.endpoint, self.group, options, connect)?;
        if self.style == Style::Resuming {
            ensure!(
                self.ticket.is_none() || handshake.resumed,
                "the broker did not resume the session"
            );
            self.ticket = Some(handshake.session.clone().context("the broker gave no ticket")?);
        }
        Ok(Connection { times, handshake, _client })
    }

    fn connect_asynchronously(
        &self,
        tls: &PahoTls,
        id: &str,
    ) -> Result<(Times, Option<AsyncClient>)> {
        let timeout = self.timeout;
        let options = ConnectOptionsBuilder::with_mqtt_version(paho_mqtt::MQTT_VERSION_3_1_1)
            .clean_session(true)
            .connect_timeout(timeout)
            .ssl_options(tls.ssl_options()?)
            .finalize();
        let client = CreateOptionsBuilder::new_v3()
            .server_uri(self.endpoint.uri())
            .client_id(id)
            .persistence(None)
            .create_client()?;
        let message = match self.style {
            Style::Publishing(bytes) => Some(Message::new(TOPIC, vec![b'0'; bytes], 1)),
            _ => None,
        };

        // The time is taken on Paho's own thread, as it reads the CONNACK.
        let (sender, acknowledged) = mpsc::channel();
        let called = Instant::now();
        let on_connack = move |_: &AsyncClient, _| _ = sender.send(Instant::now());
        client.connect_with_callbacks(options, on_connack, |_, _, _| {}).wait_for(2 * timeout)?;
        let acknowledged = acknowledged.recv_timeout(timeout)?;
        let mut delivered = None;
        if let Some(message) = message {
            client.publish(message).wait_for(timeout)?;
            delivered = Some(Instant::now());
        }
        client.disconnect(None).wait_for(timeout)?;
        Ok((Times { called, acknowledged, delivered }, Some(client)))
    }
}

pub fn paho_version() -> Result<String> {
    synchronous::Paho::open()?.version()
}
