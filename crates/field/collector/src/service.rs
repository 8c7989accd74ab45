//! Subscribes to the gateways' topics, and reconnects after every failure.
//!
//! Its session does not persist. What it misses is not confirmed, so the gateways send it again.

use std::{
    hash::{BuildHasher, RandomState},
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{ensure, Result};
use log::{info, warn};
use pqiot_database::{self as database, Watch};
use pqiot_mqtt::{Endpoint, Login, Message, Session};
use pqiot_orders::Mailbox;
use pqiot_os::{unix_ms, watchdog};
use pqiot_protocol::topic;

use crate::{
    http, ingest,
    store::{CollectorContents, Store},
};

/// The most messages in one transaction.
const MAX_BATCH: usize = 5000;
/// How long to wait for more messages, which then share the first one's commit.
const BATCH_DELAY: Duration = Duration::from_millis(5);
const MINUTE: Duration = Duration::from_secs(60);
const DAY_MS: i64 = 86_400_000;

pub struct Config {
    pub database: PathBuf,
    pub broker: Endpoint,
    pub retention_days: Option<u32>,
    pub page: SocketAddr,
    /// Receives the orders for the broker's image. None if it accepts no orders.
    pub mailbox: Option<Mailbox>,
}

/// Runs the collector until `stop` is set.
pub fn run(config: &Config, stop: &AtomicBool) -> Result<()> {
    watchdog::heartbeat();
    let (store, mut watch) = open(&config.database)?;
    // The readings matter more than their page.
    match http::serve(config.page, &config.database) {
        Ok(address) => info!("the fleet page is at http://{address}/"),
        Err(error) => {
            warn!("there is no fleet page: cannot listen on {}: {error}", config.page)
        }
    }
    let mut collector =
        Collector { config, store, expire_at: Instant::now(), quiet_until: Instant::now() };
    // The id is random, because a client that connected under it would disconnect the collector.
    let client_id = format!("pqiot-collector-{:016x}", RandomState::new().hash_one(()));
    let login = Login { client_id: &client_id, persistent: false, will: None };

    let mut last_error = String::new();
    while !stop.load(Relaxed) {
        watchdog::heartbeat();
        if watch.must_reopen() {
            // The connections must be closed before the file is moved.
            drop(watch);
            collector.store = Store::in_memory()?;
            (collector.store, watch) = open(&config.database)?;
        }
        let ended = Session::open(&config.broker, &login).and_then(|session| {
            session.subscribe_qos0(&topic::reading("+", "+"))?;
            session.subscribe(&topic::benchmark("+"))?;
            session.subscribe(&topic::status("+"))?;
            info!("collecting from {} into {}", config.broker.address, config.database.display());
            last_error.clear();
            config.mailbox.iter().try_for_each(|mailbox| mailbox.subscribe(&session))?;
            let mut sent = Vec::new();
            while !stop.load(Relaxed) {
                watchdog::heartbeat();
                ensure!(!watch.must_reopen(), "its database is damaged, deleted or replaced");
                if let Some(Err(error)) =
                    config.mailbox.as_ref().map(|mailbox| mailbox.send_receipt(&session, &mut sent))
                {
                    collector.warn_throttled(&format!("cannot send a receipt: {error:#}"));
                }
                collector.process_batch(&session)?;
            }
            session.close()
        });
        if let Some(error) = ended.as_ref().err().filter(|error| database::is_damage(error)) {
            database::mark_damaged(&config.database, error)?;
        }
        if let Some(why) =
            ended.err().map(|error| format!("{error:#}")).filter(|_| !stop.load(Relaxed))
        {
            if why != last_error {
                warn!("the collector is not connected: {why}");
            }
            last_error = why;
            thread::sleep(Duration::from_secs(1));
        }
    }
    Ok(())
}

fn open(path: &Path) -> Result<(Store, Watch)> {
    let store = database::open(path, &CollectorContents, || Store::open(path))?;
    Ok((store, Watch::start(path)))
}

struct Collector<'a> {
    config: &'a Config,
    store: Store,
    expire_at: Instant,
    quiet_until: Instant,
}

impl Collector<'_> {
    /// Fails only if the connection has, or the database is damaged.
    fn process_batch(&mut self, session: &Session) -> Result<()> {
        if let Err(error) = self.delete_expired() {
            self.warn_throttled(&format!("cannot delete old readings: {error:#}"));
        }
        let Some(first) = session.receive(Duration::from_millis(250))? else { return Ok(()) };
        thread::sleep(BATCH_DELAY);
        let mut messages =
            Vec::from_iter([first].into_iter().chain(session.drain_received()).take(MAX_BATCH));
        messages.retain(|message| {
            let taken =
                self.config.mailbox.as_ref().and_then(|mailbox| mailbox.store_if_order(message));
            if let Some(Err(error)) = &taken {
                self.warn_throttled(&format!("cannot save an order: {error:#}"));
            }
            taken.is_none()
        });
        let outcome =
            match ingest::store_batch(&mut self.store, &messages, unix_ms(SystemTime::now())) {
                Ok(outcome) => outcome,
                Err(error) if database::is_damage(&error) => return Err(error),
                Err(error) => {
                    self.warn_throttled(&format!(
                        "cannot store readings, so the gateways keep theirs: {error:#}"
                    ));
                    return Ok(());
                }
            };
        if let Some(error) = outcome.first_error {
            self.warn_throttled(&format!("skipped a message on {error}"));
        }
        let acks = Vec::from_iter(outcome.acks.iter().map(|(gateway, ack)| Message {
            topic: topic::ack(gateway),
            payload: ack.to_json(),
            retained: false,
        }));
        acks.chunks(Session::MAX_BATCH).try_for_each(|batch| session.publish(batch))
    }

    fn delete_expired(&mut self) -> Result<()> {
        if let Some(days) = self.config.retention_days.filter(|_| Instant::now() >= self.expire_at)
        {
            self.expire_at = Instant::now() + MINUTE;
            if self.store.delete_expired(unix_ms(SystemTime::now()) - i64::from(days) * DAY_MS)? > 0
            {
                self.expire_at = Instant::now() + Duration::from_millis(100);
            }
        }
        Ok(())
    }

    /// Logs at most one warning a minute, so that no gateway can fill the log.
    fn warn_throttled(&mut self, text: &str) {
        if Instant::now() >= self.quiet_until {
            warn!("{text}");
            self.quiet_until = Instant::now() + MINUTE;
        }
    }
}
