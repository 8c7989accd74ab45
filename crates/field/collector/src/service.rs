//! Listens to the broker, and connects again for ever.
//!
//! Its session does not persist. What it misses is not confirmed, so the gateways send it again.

use std::{
    hash::{BuildHasher, RandomState},
    net::SocketAddr,
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant, SystemTime},
};

use anyhow::Result;
use pqiot_database as database;
use pqiot_mqtt::{Endpoint, Login, Message, Session};
use pqiot_orders::Mailbox;
use pqiot_os::{unix_ms, watchdog};
use pqiot_protocol::topic;

use crate::{http, intake, store::Store};

/// The most messages in one transaction.
const BATCH: usize = 5000;
/// For more messages to join the first, and share its commit.
const GATHERING: Duration = Duration::from_millis(5);
const MINUTE: Duration = Duration::from_secs(60);
const DAY_MS: i64 = 86_400_000;

pub struct Config {
    pub database: PathBuf,
    pub broker: Endpoint,
    pub retention_days: Option<u32>,
    pub page: SocketAddr,
    /// For the orders to the broker's image.
    pub mailbox: Option<Mailbox>,
}

/// Until `stop` is set.
pub fn run(config: &Config, stop: &AtomicBool) -> Result<()> {
    watchdog::heartbeat();
    let store = database::open(&config.database, || Store::open(&config.database))?;
    // The readings matter more than their page.
    match http::serve(config.page, &config.database) {
        Ok(address) => println!("the fleet page is at http://{address}/"),
        Err(error) => {
            println!("warning: there is no fleet page: cannot listen on {}: {error}", config.page)
        }
    }
    let mut collector =
        Collector { config, store, forget_at: Instant::now(), quiet_until: Instant::now() };
    // Whoever knew its id could connect under it, and so put it off the broker.
    let client_id = format!("pqiot-collector-{:016x}", RandomState::new().hash_one(()));
    let login = Login { client_id: &client_id, persistent: false, will: None };

    let mut told = String::new();
    while !stop.load(Relaxed) {
        watchdog::heartbeat();
        let ended = Session::open(&config.broker, &login).and_then(|session| {
            session.subscribe_qos0(&topic::reading("+", "+"))?;
            session.subscribe(&topic::benchmark("+"))?;
            session.subscribe(&topic::status("+"))?;
            println!(
                "collecting from {} into {}",
                config.broker.address,
                config.database.display()
            );
            told.clear();
            config.mailbox.iter().try_for_each(|it| it.subscribe(&session))?;
            let mut sent = Vec::new();
            while !stop.load(Relaxed) {
                watchdog::heartbeat();
                if let Some(Err(error)) =
                    config.mailbox.as_ref().map(|it| it.send_receipt(&session, &mut sent))
                {
                    collector.complain(&format!("cannot send a receipt: {error:#}"));
                }
                collector.take_a_batch(&session)?;
            }
            session.close()
        });
        if let Some(error) = ended.as_ref().err().filter(|it| database::is_damage(it)) {
            database::condemn(&config.database, error)?;
            // Its connection must be closed before the file is moved.
            collector.store = Store::in_memory()?;
            collector.store = database::open(&config.database, || Store::open(&config.database))?;
        }
        if let Some(why) =
            ended.err().map(|error| format!("{error:#}")).filter(|_| !stop.load(Relaxed))
        {
            if why != told {
                println!("the collector is not connected: {why}");
            }
            told = why;
            thread::sleep(Duration::from_secs(1));
        }
    }
    Ok(())
}

struct Collector<'a> {
    config: &'a Config,
    store: Store,
    forget_at: Instant,
    quiet_until: Instant,
}

impl Collector<'_> {
    /// Fails only if the connection has, or the database is damaged.
    fn take_a_batch(&mut self, session: &Session) -> Result<()> {
        if let Err(error) = self.forget_the_old() {
            self.complain(&format!("cannot delete old readings: {error:#}"));
        }
        let Some(first) = session.receive(Duration::from_millis(250))? else { return Ok(()) };
        thread::sleep(GATHERING);
        let mut messages =
            Vec::from_iter([first].into_iter().chain(session.drain_received()).take(BATCH));
        messages.retain(|message| {
            let taken = self.config.mailbox.as_ref().and_then(|it| it.store_if_order(message));
            if let Some(Err(error)) = &taken {
                self.complain(&format!("cannot keep an order: {error:#}"));
            }
            taken.is_none()
        });
        let outcome = match intake::take(&mut self.store, &messages, unix_ms(SystemTime::now())) {
            Ok(outcome) => outcome,
            Err(error) if database::is_damage(&error) => return Err(error),
            Err(error) => {
                self.complain(&format!(
                    "cannot store readings, so the gateways keep theirs: {error:#}"
                ));
                return Ok(());
            }
        };
        if let Some(complaint) = outcome.complaint {
            self.complain(&format!("passed over a message on {complaint}"));
        }
        let acks = Vec::from_iter(outcome.acks.iter().map(|(gateway, ack)| Message {
            topic: topic::ack(gateway),
            payload: ack.to_json(),
            retained: false,
        }));
        acks.chunks(Session::MAX_BATCH).try_for_each(|some| session.publish(some))
    }

    fn forget_the_old(&mut self) -> Result<()> {
        if let Some(days) = self.config.retention_days.filter(|_| Instant::now() >= self.forget_at)
        {
            self.forget_at = Instant::now() + MINUTE;
            if self.store.forget_some(unix_ms(SystemTime::now()) - i64::from(days) * DAY_MS)? > 0 {
                self.forget_at = Instant::now() + Duration::from_millis(100);
            }
        }
        Ok(())
    }

    /// At most once a minute, so that no gateway can fill the log.
    fn complain(&mut self, text: &str) {
        if Instant::now() >= self.quiet_until {
            println!("warning: {text}");
            self.quiet_until = Instant::now() + MINUTE;
        }
    }
}
