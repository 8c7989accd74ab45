//! Opens the database, connects to the broker, and reconnects after every failure.
//!
//! Its session does not persist. What it misses is not confirmed, so the gateways send it again.

use std::{
    hash::{BuildHasher, RandomState},
    net::SocketAddr,
    path::PathBuf,
    sync::{
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use anyhow::{ensure, Result};
use log::{info, warn};
use pqiot_database::{self as database, Watch};
use pqiot_mqtt::{Endpoint, Login, OptionalSubscription, Session};
use pqiot_orders::Mailbox;
use pqiot_os::{watchdog, Presence};
use pqiot_problems::{Code, Inspector};
use pqiot_protocol::topic;

use crate::{
    admin::Admin,
    connection::{Connection, Memory},
    fleet::Fleet,
    keeper::Keeper,
    observer::{Failures, Observer},
    store::{CollectorContents, Store},
    web,
};

const RECONNECT_DELAY: Duration = Duration::from_secs(1);
const INSPECTION_INTERVAL: Duration = Duration::from_secs(1);

pub struct Config {
    pub database: PathBuf,
    pub broker: Endpoint,
    /// The files whose dates the site depends on.
    pub certificates: Vec<PathBuf>,
    /// Mosquitto's data folder, if it is on this computer.
    pub broker_data: Option<PathBuf>,
    /// The file with root's report, on the broker's image.
    pub system_report: Option<PathBuf>,
    pub retention_days: Option<u32>,
    pub page: SocketAddr,
    /// Receives the orders for the broker's image. None if it accepts no orders.
    pub mailbox: Option<Mailbox>,
}

/// Runs the collector until `stop` is set.
pub fn run(config: &Config, stop: &AtomicBool) -> Result<()> {
    watchdog::heartbeat();
    let (opened, fleet) = (open(config)?, Fleet::from(&*config.database));
    let inspector = Inspector::new(fleet.database().to_owned(), config.certificates.clone())
        .with_broker_data(config.broker_data.clone())
        .with_system_report(config.system_report.clone());
    let (mut observer, failures) =
        (Observer::new(fleet.clone(), inspector.with_log()), Failures::default());
    observer.step(&failures);
    // The readings matter more than their page and the report.
    let _presence =
        Presence::announce(&fleet.presence_file()).inspect_err(|error| warn!("{error:#}"));
    match web::serve(config.page, fleet.clone()) {
        Ok(address) => info!("the fleet page is at http://{address}/"),
        Err(error) => {
            warn!("there is no fleet page: cannot listen on {}: {error}", config.page)
        }
    }
    let (ending, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let (failures, _ending) = (&failures, ending);
        scope.spawn(move || {
            while ended.recv_timeout(INSPECTION_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                observer.step(failures);
            }
        });
        collect(config, opened, &fleet, failures, stop)
    })
}

fn collect(
    config: &Config,
    (mut keeper, mut watch): (Keeper, Watch),
    fleet: &Fleet,
    failures: &Failures,
    stop: &AtomicBool,
) -> Result<()> {
    // The id is random, because on another broker a client that connected under it would
    // disconnect the collector.
    let client_id = format!("pqiot-collector-{:016x}", RandomState::new().hash_one(()));
    let login = Login { client_id: &client_id, persistent: false, will: None };

    let roster = OptionalSubscription::new(topic::ROSTER.to_owned());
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
            let admin = Admin::new(&session, config.mailbox.as_ref(), fleet, &roster);
            let mut connection = Connection::subscribe(&session, admin, &mut memory)?;
            failures.set(Code::BrokerUnreachable, None);
            info!("collecting from {} into {}", config.broker.address, config.database.display());
            last_error.clear();
            while !stop.load(Relaxed) {
                watchdog::heartbeat();
                ensure!(!watch.must_reopen(), "its database is damaged, deleted or replaced");
                connection.step(&mut keeper)?;
                let failure = keeper
                    .failure()
                    .map(|cause| format!("the collector cannot store readings: {cause}"));
                failures.set(Code::CollectorCannotStore, failure);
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
            failures.set(
                Code::BrokerUnreachable,
                Some(format!("the collector is not connected: {why}")),
            );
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
