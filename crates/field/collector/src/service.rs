//! Opens the database, connects to the broker, and reconnects after every failure.
//!
//! Its session does not persist. What it misses is not confirmed, so the gateways send it again.

use std::{
    hash::{BuildHasher, RandomState},
    net::SocketAddr,
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use anyhow::{ensure, Result};
use log::{info, warn};
use pqiot_database::{self as database, Watch};
use pqiot_mqtt::{Endpoint, Login, Session};
use pqiot_orders::Mailbox;
use pqiot_os::watchdog;

use crate::{
    connection::{Connection, Memory},
    http,
    keeper::Keeper,
    store::{CollectorContents, Store},
};

const RECONNECT_DELAY: Duration = Duration::from_secs(1);

pub struct Config {
    pub database: PathBuf,
    pub broker: Endpoint,
    /// Mosquitto's data folder, if it is on this computer. The fleet page reports damage in it.
    pub broker_data: Option<PathBuf>,
    pub retention_days: Option<u32>,
    pub page: SocketAddr,
    /// Receives the orders for the broker's image. None if it accepts no orders.
    pub mailbox: Option<Mailbox>,
}

/// Runs the collector until `stop` is set.
pub fn run(config: &Config, stop: &AtomicBool) -> Result<()> {
    watchdog::heartbeat();
    let (mut keeper, mut watch) = open(config)?;
    // The readings matter more than their page.
    match http::serve(config.page, &config.database, config.broker_data.clone()) {
        Ok(address) => info!("the fleet page is at http://{address}/"),
        Err(error) => {
            warn!("there is no fleet page: cannot listen on {}: {error}", config.page)
        }
    }
    // The id is random, because a client that connected under it would disconnect the collector.
    let client_id = format!("pqiot-collector-{:016x}", RandomState::new().hash_one(()));
    let login = Login { client_id: &client_id, persistent: false, will: None };

    let (mut memory, mut last_error) = (Memory::default(), String::new());
    while !stop.load(Relaxed) {
        watchdog::heartbeat();
        if watch.must_reopen() {
            // The connections must be closed before the file is moved.
            drop((watch, keeper));
            (keeper, watch) = open(config)?;
        }
        let ended = keeper.maintain(&mut memory.warnings).and_then(|()| {
            let session = Session::open(&config.broker, &login)?;
            let mut connection =
                Connection::subscribe(&session, config.mailbox.as_ref(), &mut memory)?;
            info!("collecting from {} into {}", config.broker.address, config.database.display());
            last_error.clear();
            while !stop.load(Relaxed) {
                watchdog::heartbeat();
                ensure!(!watch.must_reopen(), "its database is damaged, deleted or replaced");
                connection.step(&mut keeper)?;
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
            thread::sleep(RECONNECT_DELAY);
        }
    }
    keeper.save(&mut memory.warnings)
}

fn open(Config { database: path, retention_days, .. }: &Config) -> Result<(Keeper, Watch)> {
    let open = || Keeper::new(Store::open(path)?, *retention_days);
    Ok((database::open(path, &CollectorContents, open)?, Watch::start(path)?))
}
