//! Keeps a connection to the broker, and schedules what is sent over it: readings, the status,
//! receipts and Home Assistant's discovery messages.

use std::{
    fs,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::Result;
use log::{info, log, Level};
use pqiot_config::HomeAssistant;
use pqiot_mqtt::{Endpoint, Identity, Login, Message, Session, TicketCache};
use pqiot_os::replace_file;
use pqiot_protocol::topic;
use serde_json::{json, Value};

use crate::{
    collector::{self, Collector},
    discovery,
    latest::Latest,
    orders::Orders,
    problems::Problems,
    reporter::Reporter,
    sender::Sender,
    shutdown::Shutdown,
    status::{self, Broker},
    store::Store,
};

const MIN_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// How long receipts and discovery messages are held back once one has cost the connection.
const OPTIONAL_RETRY_DELAY: Duration = Duration::from_secs(600);
const STATUS_INTERVAL: Duration = Duration::from_secs(60);

pub struct Uplink {
    pub gateway: String,
    pub broker: Endpoint,
    /// Keeps the TLS session ticket while the service is stopped.
    pub ticket_file: PathBuf,
    /// None when `[broker] collector = false`.
    pub collector: Option<collector::Config>,
    pub home_assistant: HomeAssistant,
    pub orders: Orders,
    pub reporter: Reporter,
    pub state: Latest<Broker>,
    pub problems: Problems,
    pub shutdown: Shutdown,
}

impl Uplink {
    /// Runs until the shutdown, and reconnects after every failure.
    pub fn run(self, mut store: Store) {
        self.state.update(|state| state.address = self.broker.address.to_string());
        let (mut backoff, mut optional_at) = (MIN_BACKOFF, Instant::now());
        let mut tickets = TicketCache::from(fs::read(&self.ticket_file).unwrap_or_default());
        let _ = fs::remove_file(&self.ticket_file);
        while !self.shutdown.is_requested() {
            let began = Instant::now();
            let client_id = self.client_id();
            let login = Login {
                client_id: &client_id,
                persistent: false,
                will: Some(self.offline_status()),
            };
            let ended = Session::resume(&self.broker, &login, &mut tickets).and_then(|session| {
                let handshake = &session.handshake;
                let kind = if handshake.resumed { "a resumed session" } else { "a full handshake" };
                self.set_state(Some(handshake.group.clone()), None);
                info!("broker: {kind}, under {}", handshake.cipher);
                self.run_session(&session, &mut store, &mut optional_at)
            });
            let Err(error) = ended else { break };
            self.problems.check_for_damage(&error);
            let was_stable = self.state.get().group.is_some() && began.elapsed() > MAX_BACKOFF;
            self.set_state(None, Some(format!("{error:#}")));
            backoff = if was_stable { MIN_BACKOFF } else { MAX_BACKOFF.min(2 * backoff) };
            self.shutdown.sleep(backoff);
        }
        if let Some(bytes) = tickets.as_bytes() {
            let saved = replace_file(&self.ticket_file, bytes, 0o600);
            self.problems.track("cannot save the session's ticket", saved);
        }
    }

    /// Runs until the shutdown, or until the connection fails. No receipt or discovery message is
    /// sent before `optional_at`.
    fn run_session(
        &self,
        session: &Session,
        store: &mut Store,
        optional_at: &mut Instant,
    ) -> Result<()> {
        let Self { orders, problems, shutdown, .. } = self;
        let Reporter { clock, keys, frames, .. } = &self.reporter;
        let collector = self
            .collector
            .as_ref()
            .map(|config| Collector::new(config, session, orders, problems, shutdown));
        let mut sender = Sender::new(session, collector);
        if sender.collector.is_none() {
            store.release(store.published()?)?;
        }
        let (mut status_at, mut last_receipt, mut announced) = (Instant::now(), Vec::new(), None);
        orders.subscribe(session);
        while !shutdown.is_requested() {
            session.check()?;
            if sender.collector.is_none() {
                session.drain_received().for_each(|message| _ = orders.accept(&message));
            }
            if Instant::now() >= *optional_at && !orders.send_receipt(session, &mut last_receipt) {
                check_after_optional_message(session, optional_at)?;
            }
            let (nodes, stored) = (keys.current(), frames.get().stored);
            // A broker that refuses the status or the discovery must still get the readings.
            if Instant::now() >= status_at
                || sender.collector.as_ref().is_some_and(Collector::needs_probe)
            {
                let publish_status = || {
                    let published =
                        self.online_status(store).and_then(|status| session.publish(&[status]));
                    problems.track("cannot publish the status", published);
                };
                match &mut sender.collector {
                    Some(collector) => collector.probe(publish_status)?,
                    None => publish_status(),
                }
                status_at = Instant::now() + STATUS_INTERVAL;
            }
            if announced.as_ref() != Some(&nodes) && Instant::now() >= *optional_at {
                let published = discovery::announce(
                    &self.gateway,
                    &self.home_assistant,
                    &nodes,
                    store,
                    session,
                );
                problems.track("cannot announce the nodes to Home Assistant", published);
                announced = Some(nodes);
                check_after_optional_message(session, optional_at)?;
            }
            if !sender.send_batch(store, clock.now())? {
                if let Some(collector) = &mut sender.collector {
                    collector.upload_benchmarks(store)?;
                }
                shutdown.wait_until(Duration::from_secs(1), || frames.get().stored != stored);
            }
        }
        session.publish(&[self.offline_status()])?;
        session.close()
    }

    /// The id is constant, so that a new connection replaces a dead one. Other members of the site
    /// cannot guess it, since connecting under it would disconnect this gateway.
    fn client_id(&self) -> String {
        let identity = self.broker.identity.as_ref().filter(|_| self.collector.is_some());
        let tag = identity.and_then(Identity::secret_tag).map(|tag| format!(":{tag:016x}"));
        format!("pqiot-gateway-{}{}", self.gateway, tag.unwrap_or_default())
    }

    fn set_state(&self, group: Option<String>, problem: Option<String>) {
        let level = if problem.is_some() { Level::Warn } else { Level::Info };
        let state = Broker { address: self.broker.address.to_string(), group, problem };
        if self.state.set(&state) {
            log!(level, "broker: {state}");
        }
    }

    fn online_status(&self, store: &Store) -> Result<Message> {
        let mut summary = serde_json::to_value(self.reporter.status(store)?)?;
        // The nodes are only counted: their readings have the details, and the link may be metered.
        summary["nodes"] = summary["nodes"].as_array().map(Vec::len).into();
        Ok(self.status_message(summary))
    }

    fn offline_status(&self) -> Message {
        self.status_message(json!({"version": status::VERSION, "online": false}))
    }

    fn status_message(&self, status: Value) -> Message {
        Message {
            topic: topic::status(&self.gateway),
            payload: status.to_string().into(),
            retained: true,
        }
    }
}

/// Some brokers refuse a message by disconnecting. Optional messages are then postponed, so that
/// the readings get through.
fn check_after_optional_message(session: &Session, retry_at: &mut Instant) -> Result<()> {
    session.check().inspect_err(|_| *retry_at = Instant::now() + OPTIONAL_RETRY_DELAY)
}
