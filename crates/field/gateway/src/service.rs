//! Starts the gateway's threads, and holds what they share.

use std::{
    collections::BTreeMap,
    fs,
    sync::{
        atomic::{AtomicBool, Ordering::Relaxed},
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{ensure, Context, Result};
use pqiot_config::Settings;
use pqiot_database as database;
use pqiot_device::{nodes::Nodes, GatewayPaths};
use pqiot_mqtt::{Endpoint, Message};
use pqiot_orders::Mailbox;
use pqiot_os::{make_private_folder, watchdog, Lock};
use pqiot_protocol::topic;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::{
    bridge,
    clock::{self, Clock},
    observer,
    status::{self, Bridge, Broker, Frames},
    store::{self, Store},
    uplink,
};

const QUEUE: &str = "queue.sqlite";
/// How long the threads get to say goodbye. Nothing is lost without it.
const FAREWELL: Duration = Duration::from_secs(5);

pub struct Shared {
    pub home: GatewayPaths,
    pub settings: Settings,
    pub clock: Clock,
    pub mailbox: Option<Mailbox>,
    /// Set when the queue turns out to be damaged. Only a new start can replace it.
    is_condemned: AtomicBool,
    live: Mutex<Live>,
    news: Condvar,
    stop: Arc<AtomicBool>,
}

#[derive(Default)]
pub struct Live {
    pub nodes: Arc<Nodes>,
    pub bridge: Bridge,
    pub broker: Broker,
    pub frames: Frames,
    /// What failed when it was last tried, and why.
    pub problems: BTreeMap<&'static str, String>,
}

/// Until SIGTERM or SIGINT.
pub fn run(home: GatewayPaths, settings: Settings, broker: Endpoint) -> Result<()> {
    make_private_folder(&home.data)?;
    make_private_folder(&home.runtime)?;
    let _lock =
        Lock::try_acquire(&home.running_lock())?.context("this gateway is running already")?;
    // An earlier run's must not pass for this one's. Any trouble here recurs when it is written.
    let _ = fs::remove_file(home.runtime.join(status::FILE));
    let config = store::Config {
        path: home.data.join(QUEUE),
        gateway: settings.gateway.name.clone(),
        capacity: settings.gateway.queue,
        boot_id: clock::boot_id()?,
    };
    watchdog::heartbeat();
    let store =
        database::open(&config.path, || Store::open(config.clone(), clock::claimed_boot_ms()))?;
    let (for_uplink, for_observer) = (store.another()?, store.another()?);

    let shared = Arc::new(Shared {
        clock: Clock { flag: home.clock_flag.clone(), first_claim_ms: store.first_claim_ms },
        mailbox: Mailbox::new(topic::orders(&settings.gateway.name), &home.runtime, &home.settings)
            .filter(|_| settings.broker.is_some()),
        is_condemned: AtomicBool::new(false),
        home,
        settings,
        live: Mutex::default(),
        news: Condvar::new(),
        stop: Arc::default(),
    });
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, shared.stop.clone())?;
    }
    shared.reload_nodes();

    let threads = [
        spawn(&shared, |shared| bridge::run(shared, store)),
        spawn(&shared, |shared| uplink::run(shared, for_uplink, broker)),
        spawn(&shared, |shared| observer::run(shared, for_observer)),
    ];
    while !shared.is_stopping() {
        ensure!(
            !threads.iter().any(|it| it.is_finished()) || shared.is_stopping(),
            "a thread of the gateway has died"
        );
        ensure!(
            !shared.is_condemned.load(Relaxed),
            "the queue is damaged, and the next start replaces it"
        );
        thread::sleep(Duration::from_millis(250));
    }
    shared.wake_all();
    let deadline = Instant::now() + FAREWELL;
    while Instant::now() < deadline && !threads.iter().all(|it| it.is_finished()) {
        thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

fn spawn(shared: &Arc<Shared>, job: impl FnOnce(&Shared) + Send + 'static) -> JoinHandle<()> {
    let shared = shared.clone();
    thread::spawn(move || job(&shared))
}

impl Shared {
    pub fn live(&self) -> MutexGuard<Live> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Every thread asks often, so asking is also its sign of life.
    pub fn is_stopping(&self) -> bool {
        watchdog::heartbeat();
        self.stop.load(Relaxed)
    }

    pub fn wake_all(&self) {
        self.news.notify_all();
    }

    /// Ends early if the gateway stops, or `is_done`.
    pub fn wait(&self, most: Duration, is_done: impl Fn(&Live) -> bool) {
        let goes_on = |live: &mut Live| !self.is_stopping() && !is_done(live);
        drop(self.news.wait_timeout_while(self.live(), most, goes_on));
    }

    pub fn rest(&self, most: Duration) {
        self.wait(most, |_| false);
    }

    /// For what the gateway outlives: a failure is logged once, and stays in the status until
    /// the same thing succeeds.
    pub fn note<T>(&self, failure: &'static str, outcome: Result<T>) -> Option<T> {
        outcome.as_ref().err().into_iter().for_each(|it| self.look_for_damage(it));
        let mut live = self.live();
        match &outcome {
            Ok(_) => drop(live.problems.remove(failure)),
            Err(error) => {
                let why = format!("{error:#}");
                if live.problems.insert(failure, why.clone()).as_ref() != Some(&why) {
                    println!("{failure}: {why}");
                }
            }
        }
        outcome.ok()
    }

    pub fn look_for_damage(&self, error: &anyhow::Error) {
        if database::is_damage(error)
            && database::condemn(&self.home.data.join(QUEUE), error).is_ok()
        {
            self.is_condemned.store(true, Relaxed);
        }
    }

    /// Tells whether it was one.
    pub fn take_order(&self, message: &Message) -> bool {
        let taken = self.mailbox.as_ref().and_then(|it| it.store_if_order(message));
        taken.map(|it| self.note("cannot keep an order", it)).is_some()
    }

    pub fn reload_nodes(&self) {
        let read = Nodes::read(&self.home.nodes_file()).map_err(Into::into);
        if let Some(nodes) = self.note("cannot read the nodes' keys, and keeps those it has", read)
        {
            self.live().nodes = Arc::new(nodes);
        }
    }
}
