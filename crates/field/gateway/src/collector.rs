//! Tracks the collector's acknowledgements, and uploads benchmark runs to it.
//!
//! The collector acknowledges each status too. So a gateway can probe it with a status, and need
//! not send readings twice to learn whether it is online.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{anyhow, Context, Result};
use pqiot_mqtt::{Message, Session};
use pqiot_protocol::{topic, Ack};
use pqiot_runs::BenchmarkUpload;

use crate::{orders::Orders, problems::Problems, shutdown::Shutdown, store::Store};

const OFFLINE: &str = "no collector answers";
const MIN_BACKOFF: Duration = Duration::from_secs(2);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
const BENCHMARK_SCAN_INTERVAL: Duration = Duration::from_secs(60);
/// How long readings wait for the answer to a connection's first probe.
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
/// How long the collector has to confirm what the broker has accepted.
const ACK_TIMEOUT: Duration = Duration::from_secs(15);

pub struct Config {
    pub gateway: String,
    /// Uploads are recorded under this address, so a new broker gets every run again.
    pub broker_address: String,
    /// The folder of benchmark runs.
    pub results: PathBuf,
}

/// The collector, as seen over one connection to the broker.
pub struct Collector<'a> {
    config: &'a Config,
    session: &'a Session,
    /// Orders arrive among the acknowledgements.
    orders: &'a Orders,
    problems: &'a Problems,
    shutdown: &'a Shutdown,
    is_subscribed: bool,
    is_online: bool,
    is_first_probe: bool,
    probe_at: Instant,
    backoff: Duration,
    scan_benchmarks_at: Instant,
    /// The ids that were published and are not yet confirmed.
    unconfirmed: HashSet<String>,
}

impl<'a> Collector<'a> {
    pub fn new(
        config: &'a Config,
        session: &'a Session,
        orders: &'a Orders,
        problems: &'a Problems,
        shutdown: &'a Shutdown,
    ) -> Self {
        let now = Instant::now();
        Self {
            config,
            session,
            orders,
            problems,
            shutdown,
            is_subscribed: false,
            is_online: false,
            is_first_probe: true,
            probe_at: now,
            backoff: MIN_BACKOFF,
            scan_benchmarks_at: now,
            unconfirmed: HashSet::new(),
        }
    }

    /// Handles the messages that have arrived, and returns true if the collector is online.
    pub fn poll(&mut self) -> bool {
        for message in self.session.drain_received() {
            self.handle_message(&message);
        }
        self.is_online
    }

    pub fn needs_probe(&self) -> bool {
        !self.is_online && Instant::now() >= self.probe_at
    }

    /// Probes the collector with a status. Only the first probe waits for the answer.
    pub fn probe(&mut self, publish_status: impl FnOnce()) -> Result<()> {
        if !self.is_subscribed {
            let subscribed = self.session.subscribe(&topic::ack(&self.config.gateway));
            let summary = "cannot subscribe to the collector's acknowledgements";
            self.is_subscribed = self.problems.track(summary, subscribed).is_some();
        }
        publish_status();
        if std::mem::take(&mut self.is_first_probe) {
            self.receive_until(PROBE_TIMEOUT, |collector| collector.is_online)?;
        }
        if !self.is_online {
            self.mark_offline();
        }
        Ok(())
    }

    /// Records ids that were just published. Call it before any more messages are handled.
    pub fn expect_acks<'i>(&mut self, ids: impl IntoIterator<Item = &'i String>) {
        self.unconfirmed.extend(ids.into_iter().cloned());
    }

    /// Returns how many of `ids`, counted from the first, are confirmed before the timeout. They
    /// must have been passed to `expect_acks`.
    pub fn wait_for_acks(&mut self, ids: &[String]) -> Result<usize> {
        let mut count = 0;
        self.receive_until(ACK_TIMEOUT, |collector| {
            count +=
                ids[count..].iter().take_while(|id| !collector.unconfirmed.contains(*id)).count();
            count == ids.len()
        })?;
        match count == ids.len() {
            true => self.backoff = MIN_BACKOFF,
            false if self.shutdown.is_requested() => {}
            false => self.mark_offline(),
        }
        Ok(count)
    }

    /// Uploads each finished run that is not yet confirmed. One that fails delays no other.
    pub fn upload_benchmarks(&mut self, store: &Store) -> Result<()> {
        if !self.is_online || Instant::now() < self.scan_benchmarks_at {
            return Ok(());
        }
        self.scan_benchmarks_at = Instant::now() + BENCHMARK_SCAN_INTERVAL;
        let mut outcome = Ok(());
        for entry in fs::read_dir(&self.config.results).into_iter().flatten().flatten() {
            if self.is_online {
                let dir = entry.path();
                outcome = outcome
                    .and(self.upload(&dir, store).with_context(|| dir.display().to_string()));
            }
        }
        self.problems.track("cannot send a benchmark run", outcome);
        self.session.check()
    }

    fn upload(&mut self, dir: &Path, store: &Store) -> Result<()> {
        let Some(upload) = BenchmarkUpload::pack(dir)? else { return Ok(()) };
        let Config { gateway, broker_address, .. } = self.config;
        if !store.is_delivered(broker_address, &upload.id)? {
            let (topic, payload) = (topic::benchmark(gateway), upload.to_json()?);
            self.session.publish(&[Message { topic, payload, retained: false }])?;
            self.expect_acks([&upload.id]);
            if self.wait_for_acks(&[upload.id.clone()])? == 1 {
                store.set_delivered(broker_address, &upload.id)?;
            }
        }
        Ok(())
    }

    fn receive_until(
        &mut self,
        timeout: Duration,
        mut is_done: impl FnMut(&Self) -> bool,
    ) -> Result<()> {
        let deadline = Instant::now() + timeout;
        while !is_done(self) && Instant::now() < deadline && !self.shutdown.is_requested() {
            if let Some(message) = self.session.receive(Duration::from_millis(250))? {
                self.handle_message(&message);
            }
        }
        Ok(())
    }

    fn handle_message(&mut self, message: &Message) {
        if !self.orders.accept(message) {
            self.handle_ack(&message.payload);
        }
    }

    fn handle_ack(&mut self, payload: &[u8]) {
        let summary = "cannot parse the collector's acknowledgement";
        if let Some(ack) = self.problems.track(summary, Ack::from_json(payload)) {
            self.problems.clear(OFFLINE);
            self.is_online = true;
            for id in ack.readings.iter().chain(&ack.benchmarks) {
                self.unconfirmed.remove(id);
            }
        }
    }

    fn mark_offline(&mut self) {
        let advice = anyhow!(
            "readings stay in the queue until one does; for a broker that has none, set \
             `collector = false` under [broker]"
        );
        self.problems.raise(OFFLINE, &advice);
        self.is_online = false;
        // Everything in the queue is sent again, and so expected again, before any is confirmed.
        self.unconfirmed.clear();
        self.probe_at = Instant::now() + self.backoff;
        self.backoff = MAX_BACKOFF.min(2 * self.backoff);
    }
}
