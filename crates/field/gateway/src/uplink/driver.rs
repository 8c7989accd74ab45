//! Carries out the sender's actions, and brings it events.

use std::{
    hash::{BuildHasher, RandomState},
    thread,
    time::{Duration, Instant},
};

use anyhow::{anyhow, Error, Result};
use log::{info, warn};
use pqiot_delivery::{Action, Changes, Event, Outgoing, Selection, Sender, Ticket, Trouble};
use pqiot_mqtt::{Message, SessionCache};
use pqiot_problems::Code;
use pqiot_protocol::topic;

use super::{benchmarks::Benchmarks, connection::Connection, parts::Uplink};
use crate::{clock, store::Store};

pub const CANNOT_READ: &str = "cannot read the queue";
/// How often the queue, the receipt, the nodes and the status are looked at for changes.
const HOUSEKEEPING_INTERVAL: Duration = Duration::from_secs(1);
/// Paho cannot wake this thread for a PUBACK. Waking for each would cost more than the PUBACK, too.
const PUBACK_POLL_INTERVAL: Duration = Duration::from_millis(2);
/// How long a new reading may wait while an ack is awaited.
const ACK_POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How long a stopping service waits for its last ack. Without it, a few readings are sent twice.
const LAST_ACK_TIMEOUT: Duration = Duration::from_secs(2);
/// Events are looked for after this many loads, however much there is to do.
const MAX_LOADS_IN_A_ROW: usize = 16;

pub struct Driver<'a> {
    uplink: &'a Uplink,
    store: &'a mut Store,
    benchmarks: &'a mut Benchmarks,
    cache: &'a mut SessionCache,
    sender: Sender,
    connection: Option<Connection<'a>>,
    /// What could not be saved, as on a full disk. Delivery goes on meanwhile.
    unsaved: Option<Changes>,
    has_dated_boot: bool,
    frames_stored: u64,
    housekeeping_at: Instant,
    optional_at: Instant,
}

impl<'a> Driver<'a> {
    /// Runs until the shutdown. Fails only if the queue cannot be read.
    pub fn run(
        uplink: &'a Uplink,
        store: &'a mut Store,
        benchmarks: &'a mut Benchmarks,
        cache: &'a mut SessionCache,
    ) -> Result<()> {
        let nonce = RandomState::new().hash_one(()) as u32;
        let mut driver = Self {
            sender: Sender::new(uplink.options, store.progress()?, nonce),
            uplink,
            store,
            benchmarks,
            cache,
            connection: None,
            unsaved: None,
            has_dated_boot: false,
            frames_stored: 0,
            housekeeping_at: Instant::now(),
            optional_at: Instant::now(),
        };
        while !uplink.shutdown.is_requested() {
            driver.act()?;
            driver.wait_for_events();
        }
        driver.stop()
    }

    fn stop(mut self) -> Result<()> {
        self.handle(Event::Stopping);
        let deadline = Instant::now() + LAST_ACK_TIMEOUT;
        while self.connection.is_some() {
            self.act()?;
            if !self.sender.expects_answer() || Instant::now() >= deadline {
                break;
            }
            self.receive(ACK_POLL_INTERVAL);
        }
        if let Some(Err(error)) = self.connection.map(Connection::close) {
            warn!("broker: cannot say goodbye: {error:#}");
        }
        Ok(())
    }

    fn handle(&mut self, event: Event) {
        self.sender.handle(uptime(), event);
    }

    fn act(&mut self) -> Result<()> {
        let mut loads = 0;
        while let Some(action) = self.sender.poll(uptime()) {
            match action {
                Action::Connect => self.connect(),
                Action::Disconnect => self.disconnect(&anyhow!("the broker has stopped answering")),
                Action::Load(selection) => {
                    self.load(&selection)?;
                    loads += 1;
                }
                Action::Publish(ticket, outgoing) => self.publish(ticket, outgoing),
                Action::Save(changes) => self.save(Some(changes)),
                Action::ReportGap { after, through } => self.report_gap(after, through),
                Action::SetClock { zero_unix_ms } => {
                    self.uplink.reporter.clock.set_by_collector(zero_unix_ms)
                }
            }
            if loads >= MAX_LOADS_IN_A_ROW {
                break;
            }
        }
        Ok(())
    }

    fn load(&mut self, selection: &Selection) -> Result<()> {
        let Uplink { reporter, problems, .. } = self.uplink;
        let now = reporter.clock.now();
        // The observer would save it a moment later, and with slightly other dates than those sent.
        if now.booted_unix_ms.is_some() && !std::mem::replace(&mut self.has_dated_boot, true) {
            if let Err(error) = self.store.save_boot_time(now) {
                warn!("cannot store the time: {error:#}");
            }
        }
        let rows = self.store.load(selection, now)?;
        problems.clear(CANNOT_READ);
        self.handle(Event::Loaded(rows));
        Ok(())
    }

    fn connect(&mut self) {
        match Connection::open(self.uplink, self.cache) {
            Ok(connection) => {
                (self.connection, self.housekeeping_at) = (Some(connection), Instant::now());
                self.handle(Event::Connected);
            }
            Err(error) => self.disconnect(&error),
        }
    }

    fn disconnect(&mut self, why: &Error) {
        self.connection = None;
        self.uplink.set_state(None, Some(format!("{why:#}")));
        self.handle(Event::Disconnected);
        report(self.uplink, self.sender.trouble(), None);
    }

    fn publish(&mut self, ticket: Ticket, outgoing: Outgoing) {
        let connection = self.connection.as_mut().expect("a sender publishes only while connected");
        let message = |topic, payload| Message { topic, payload, retained: false };
        let outcome = match outgoing {
            Outgoing::Status(probe) => connection.publish_status(ticket, probe, self.store),
            Outgoing::Reading { reading, is_backfill } => connection
                .publish(ticket, &message(reading.topic(), reading.to_marked_senml(is_backfill))),
            Outgoing::Batch(batch) => connection
                .publish(ticket, &message(topic::batch(&self.uplink.gateway), batch.to_bytes())),
        };
        outcome.into_iter().for_each(|outcome| self.handle(Event::Published(ticket, outcome)));
    }

    fn save(&mut self, newer: Option<Changes>) {
        let Some(changes) =
            self.unsaved.take().into_iter().chain(newer).reduce(Changes::followed_by)
        else {
            return;
        };
        let saved = self.uplink.problems.track(
            Code::StorageError,
            "cannot record what is delivered",
            self.store.save(&changes),
        );
        self.unsaved = saved.is_none().then_some(changes);
    }

    fn report_gap(&mut self, after: i64, through: i64) {
        if after < through {
            info!(
                "the collector's database is new to this gateway, or was restored or salvaged, so \
                 up to {} readings are sent again",
                through - after
            );
        }
        let forgotten = self.benchmarks.start_over(self.store);
        self.uplink.problems.track(
            Code::StorageError,
            "cannot record what is delivered",
            forgotten,
        );
    }

    fn wait_for_events(&mut self) {
        let Uplink { shutdown, reporter, .. } = self.uplink;
        let until_due = self.sender.wake_at().map(|due| due.saturating_sub(uptime()));
        let until_housekeeping = self.housekeeping_at.saturating_duration_since(Instant::now());
        let timeout = until_due.map_or(until_housekeeping, |due| due.min(until_housekeeping));
        let mut receive_timeout = Duration::ZERO;
        match &self.connection {
            Some(connection) if connection.awaits_pubacks() => {
                thread::sleep(timeout.min(PUBACK_POLL_INTERVAL))
            }
            Some(_) if self.sender.expects_answer() => {
                receive_timeout = timeout.min(ACK_POLL_INTERVAL)
            }
            _ => {
                shutdown.wait_until(timeout, || reporter.frames.get().stored != self.frames_stored)
            }
        }
        // Housekeeping can block, so what the broker says meanwhile is taken before any timeout.
        if Instant::now() >= self.housekeeping_at {
            self.keep_house();
            self.housekeeping_at = Instant::now() + HOUSEKEEPING_INTERVAL;
        }
        self.receive(receive_timeout);
        let stored = reporter.frames.get().stored;
        if std::mem::replace(&mut self.frames_stored, stored) != stored {
            self.handle(Event::Queued);
        }
    }

    fn receive(&mut self, timeout: Duration) {
        match self
            .connection
            .as_mut()
            .map_or(Ok(Vec::new()), |connection| connection.receive(timeout))
        {
            Err(error) => self.disconnect(&error),
            Ok(events) => {
                for event in events {
                    if let Event::Acknowledged(ack) = &event {
                        let recorded = self.benchmarks.handle_ack(ack, self.store);
                        self.uplink.problems.track(
                            Code::StorageError,
                            "cannot record a benchmark run's ack",
                            recorded,
                        );
                    }
                    self.handle(event);
                }
            }
        }
    }

    fn keep_house(&mut self) {
        self.handle(Event::Queued);
        self.save(None);
        let Some(connection) = &mut self.connection else { return };
        if let Err(error) = connection.send_optional(self.store, &mut self.optional_at) {
            return self.disconnect(&error);
        }
        if self.sender.collector_is_online() && !self.sender.expects_answer() {
            let sent = self.benchmarks.upload_next(&connection.session, self.store);
            self.uplink.problems.track(
                Code::BrokerRefuses,
                "cannot send a benchmark run",
                sent.and(self.benchmarks.check()),
            );
        }
        report(self.uplink, self.sender.trouble(), Some(connection));
        if connection.status_is_stale(self.store) {
            self.handle(Event::StatusChanged);
        }
    }
}

/// The sender's time. Its zero is the boot, so the collector's time comes back as the boot's.
fn uptime() -> Duration {
    Duration::from_millis(clock::uptime_ms().unsigned_abs())
}

/// Without a connection, nothing is known about the collector.
fn report(uplink: &Uplink, trouble: Trouble, connection: Option<&Connection>) {
    let (Trouble { collector_is_silent, refusal, unbatched }, problems) =
        (trouble, &uplink.problems);
    let failure = connection.and_then(Connection::collector_failure);
    let is_silent = collector_is_silent && connection.is_some() && failure.is_none();
    problems.set(Code::CollectorCannotStore, "the collector cannot store readings", failure);
    let consequence = is_silent.then_some("readings stay in the queue until one does");
    problems.set(Code::CollectorSilent, "no collector answers", consequence);
    problems.set(
        Code::BatchesUnused,
        "batch_seconds has no effect, and readings go one by one",
        unbatched,
    );
    if let Some(connection) = connection {
        let refusal = refusal.map(|(node, how)| format!("a reading of {node} waits: {how}"));
        uplink.set_state(Some(connection.session.handshake.group.clone()), refusal);
    }
}
