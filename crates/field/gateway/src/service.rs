//! Builds the gateway's parts, starts their threads, and supervises them.

use std::{
    fs,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{ensure, Context, Result};
use log::warn;
use pqiot_config::Settings;
use pqiot_database::{self as database, Watch};
use pqiot_delivery::Options;
use pqiot_device::GatewayPaths;
use pqiot_mqtt::Endpoint;
use pqiot_orders::Mailbox;
use pqiot_os::{make_private_folder, watchdog, Lock};

use crate::{
    backlog::Backlog,
    bridge::Bridge,
    client_id::ClientId,
    clock::{self, Clock},
    held::Held,
    latest::Latest,
    m4_ports::M4Ports,
    node_keys::NodeKeys,
    node_report::NodeReporter,
    observer::{self, Observer},
    orders::Orders,
    problems::Problems,
    receiver::Receiver,
    reporter::Reporter,
    shutdown::Shutdown,
    status,
    store::{self, QueueContents, Reserve, Store},
    transmitter::Transmitter,
    uplink::{Benchmarks, Uplink},
};

/// A ping costs about 200 bytes. Mobile networks forget an idle connection after five minutes or more.
const METERED_KEEP_ALIVE: Duration = Duration::from_secs(240);
/// How long the threads get to finish. No reading is lost if they do not.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

/// Why the gateway has ended.
#[must_use]
pub enum Ending {
    /// SIGTERM or SIGINT came.
    Stopped,
    /// The queue is damaged, or has gone. The program must start again, since only that surely
    /// closes every thread's connection before the salvage.
    MustRestart,
}

pub fn run(home: GatewayPaths, settings: Settings, broker: Endpoint) -> Result<Ending> {
    make_private_folder(&home.data)?;
    make_private_folder(&home.runtime)?;
    let _lock =
        Lock::try_acquire(&home.running_lock())?.context("this gateway is running already")?;
    // An earlier run's status must not be taken for this one's. An error here recurs, and is
    // reported, when the file is written.
    let _ = fs::remove_file(home.runtime.join(status::FILE));

    let config = store::Config::new(&home, &settings, clock::boot_id()?);
    watchdog::heartbeat();
    let reserve = Reserve::beside(&config.path);
    let ending = serve(home, settings, broker, config);
    if let Err(error) = reserve.take_what_is_free() {
        warn!("cannot keep room for the next start: {error:#}");
    }
    ending
}

fn serve(
    home: GatewayPaths,
    settings: Settings,
    broker: Endpoint,
    config: store::Config,
) -> Result<Ending> {
    let contents = QueueContents { nodes_file: home.nodes_file() };
    let open = || Store::open(config.clone(), clock::apparent_boot_ms());
    let store = database::open(&config.path, &contents, open)?;
    let watch = Watch::start(&config.path)?;
    let (problems, shutdown) = (Problems::new(config.path), Shutdown::on_signals()?);
    let threads = start_threads(home, settings, broker, store, &problems, &shutdown)?;
    supervise(&threads, &watch, &shutdown)
}

fn start_threads(
    home: GatewayPaths,
    settings: Settings,
    broker: Endpoint,
    store: Store,
    problems: &Problems,
    shutdown: &Shutdown,
) -> Result<[JoinHandle<()>; 4]> {
    let (uplink_store, observer_store) = (store.connect_again()?, store.connect_again()?);
    let name = &settings.gateway.name;
    let clock = Clock::new(&home, clock::boot_id()?, store.initial_boot_ms);
    let keys = NodeKeys::load(home.nodes_file(), problems.clone());
    let (bridge_state, broker_state, frames) =
        (Latest::default(), Latest::default(), Latest::default());
    let m4_ports = M4Ports {
        configured: settings.gateway.m4_ports.clone(),
        broker: settings.broker.as_ref().map(|_| broker.address.clone()),
        state: Latest::default(),
        shutdown: shutdown.clone(),
    };
    let reporter = Reporter {
        gateway: name.clone(),
        release: pqiot_os::release("/".as_ref()),
        nodes: NodeReporter {
            radio: settings.radio.clone(),
            keys: keys.clone(),
            watched: Latest::default(),
        },
        clock: clock.clone(),
        bridge: bridge_state.clone(),
        m4_ports: m4_ports.state.clone(),
        broker: broker_state.clone(),
        frames: frames.clone(),
        problems: problems.clone(),
        inspection: Latest::default(),
        tracker: Latest::default(),
    };
    if let Some(limit) =
        reporter.nodes.network().and_then(|network| network.describe_limit(&settings.radio))
    {
        warn!("{limit}");
    }
    let batch_seconds = settings.broker.as_ref().and_then(|broker| broker.batch_seconds);
    let options = Options {
        has_collector: settings.broker.as_ref().is_some_and(|broker| broker.collector),
        batch_interval: batch_seconds.map(|seconds| Duration::from_secs(seconds.into())),
    };
    let mut observer = Observer {
        folder: home.runtime.clone(),
        web: settings.web.clone(),
        reporter: reporter.clone(),
        inspector: observer::inspector(&home).with_log(),
        backlog: Backlog::new(options.batch_interval),
        shutdown: shutdown.clone(),
    };
    // The first status that is published must be complete.
    observer.inspect();
    let mailbox =
        Mailbox::new(name, &home.runtime, &home.settings).filter(|_| settings.broker.is_some());
    let keep_alive = batch_seconds.map_or(broker.keep_alive, |_| METERED_KEEP_ALIVE);
    let benchmarks =
        Benchmarks::new(name.clone(), broker.address.to_string(), home.results.clone());
    let uplink = Uplink {
        gateway: name.clone(),
        client_id: ClientId::new(&settings, &broker, &home.data),
        broker: Endpoint { keep_alive, ..broker },
        options,
        ticket_file: home.ticket_file(),
        home_assistant: settings.home_assistant.clone(),
        orders: Orders { mailbox, problems: problems.clone() },
        reporter,
        state: broker_state,
        problems: problems.clone(),
        shutdown: shutdown.clone(),
    };
    let bridge = Bridge {
        home,
        radio: settings.radio,
        m4_ports: m4_ports.configured.clone(),
        transmitter: Transmitter::new(frames.clone(), problems.clone()),
        receiver: Receiver {
            keys,
            store,
            clock,
            frames,
            problems: problems.clone(),
            held: Held::default(),
            answered: Default::default(),
        },
        state: bridge_state,
        shutdown: shutdown.clone(),
    };
    Ok([
        thread::spawn(|| bridge.run()),
        thread::spawn(|| uplink.run(uplink_store, benchmarks)),
        thread::spawn(|| observer.run(observer_store)),
        thread::spawn(|| m4_ports.run()),
    ])
}

/// Waits for the shutdown. Fails, so that systemd restarts the service, if it cannot go on.
fn supervise(threads: &[JoinHandle<()>], watch: &Watch, shutdown: &Shutdown) -> Result<Ending> {
    while !shutdown.is_requested() && !watch.must_reopen() {
        ensure!(
            !threads.iter().any(JoinHandle::is_finished) || shutdown.is_requested(),
            "a thread of the gateway has died"
        );
        thread::sleep(Duration::from_millis(250));
    }
    shutdown.request();
    let deadline = Instant::now() + SHUTDOWN_TIMEOUT;
    while Instant::now() < deadline && !threads.iter().all(JoinHandle::is_finished) {
        thread::sleep(Duration::from_millis(20));
    }
    Ok(if shutdown.is_signalled() { Ending::Stopped } else { Ending::MustRestart })
}
