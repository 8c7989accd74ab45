//! Finds the serial ports of M4 nodes, and passes each node's TLS on to the broker.

use std::{
    collections::BTreeMap,
    net::TcpStream,
    path::PathBuf,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use log::info;
use pqiot_os::Address;
use pqiot_relay::{Event, Relay};

use crate::{latest::Latest, shutdown::Shutdown, usb};

const REOPEN_INTERVAL: Duration = Duration::from_secs(1);
/// Most gateways have no M4 node, and listing the ports reads much of sysfs.
const SEARCH_INTERVAL: Duration = Duration::from_secs(10);
/// A node sends a keep-alive every few seconds, or else tries to connect every 30.
const MAX_SILENCE: Duration = Duration::from_secs(45);
const SILENT: &str = "the node has fallen silent";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Whatever is on a port gets no more connections, and no more lines in the log, than these allow.
const MIN_CONNECTION_INTERVAL: Duration = Duration::from_millis(500);
const MAX_LOG_LINES_PER_MINUTE: u32 = 20;

pub struct M4Ports {
    /// If there are none, every nRF52840 DK on USB is served.
    pub configured: Vec<PathBuf>,
    /// None if the gateway has only a broker of its own, which is no site's.
    pub broker: Option<Address>,
    /// The last thing that has happened on each port.
    pub state: Latest<BTreeMap<PathBuf, String>>,
    pub shutdown: Shutdown,
}

impl M4Ports {
    /// Runs until the shutdown. Each port has a thread, which ends when the port fails.
    pub fn run(self) {
        let mut threads = BTreeMap::<PathBuf, JoinHandle<()>>::new();
        while !self.shutdown.is_requested() {
            let paths = match &self.configured[..] {
                // The search for the bridge reports a failure to list the ports.
                [] => usb::m4_kits().unwrap_or_default(),
                configured => configured.to_vec(),
            };
            threads.retain(|_, thread| !thread.is_finished());
            self.state.update(|state| state.retain(|path, _| paths.contains(path)));
            for path in paths {
                threads.entry(path.clone()).or_insert_with(|| {
                    let mut port = Port::new(path, self.broker.clone(), self.state.clone());
                    thread::spawn(move || {
                        if let Err(error) = port.serve() {
                            port.report(format!("{error:#}"));
                        }
                    })
                });
            }
            self.shutdown.sleep(if self.configured.is_empty() {
                SEARCH_INTERVAL
            } else {
                REOPEN_INTERVAL
            });
        }
    }
}

struct Port {
    path: PathBuf,
    broker: Option<Address>,
    state: Latest<BTreeMap<PathBuf, String>>,
    /// When the current minute began, and how many lines were logged in it.
    logged: (Instant, u32),
}

impl Port {
    fn new(
        path: PathBuf,
        broker: Option<Address>,
        state: Latest<BTreeMap<PathBuf, String>>,
    ) -> Self {
        Self { path, broker, state, logged: (Instant::now(), 0) }
    }

    fn serve(&mut self) -> Result<()> {
        let mut relay = Relay::open(&self.path)?;
        self.report("no node has spoken yet".to_owned());
        let (mut next_connection, mut was_refused) = (Instant::now(), false);
        loop {
            if relay.silence().is_some_and(|silence| silence > MAX_SILENCE) {
                self.report(SILENT.to_owned());
            } else if relay.silence().is_some() {
                self.end_silence();
            }
            for event in relay.poll()? {
                match event {
                    // The gateway knows the cause better than the node, which sees only the refusal.
                    Event::Log(_) if std::mem::take(&mut was_refused) => {}
                    Event::Log(text) => self.report(text),
                    Event::Connected => {
                        thread::sleep(next_connection.saturating_duration_since(Instant::now()));
                        next_connection = Instant::now() + MIN_CONNECTION_INTERVAL;
                        let accepted = self.connect().and_then(|stream| Ok(relay.accept(stream)?));
                        was_refused = accepted.is_err();
                        if let Err(error) = accepted {
                            relay.refuse();
                            self.report(format!("{error:#}"));
                        }
                    }
                }
            }
        }
    }

    /// After a short cut, a node may go on with its connection, and have nothing to say.
    fn end_silence(&mut self) {
        if self.state.update(|state| state.get(&self.path).is_some_and(|text| text == SILENT)) {
            self.report("the node is back".to_owned());
        }
    }

    fn connect(&self) -> Result<TcpStream> {
        let broker = self
            .broker
            .as_ref()
            .context("the gateway has no `[broker] host` to pass the node on to")?;
        broker
            .connect(CONNECT_TIMEOUT)
            .with_context(|| format!("the gateway cannot reach {broker}"))
    }

    fn report(&mut self, text: String) {
        let before = self.state.update(|state| state.insert(self.path.clone(), text.clone()));
        if self.logged.0.elapsed() > Duration::from_secs(60) {
            self.logged = (Instant::now(), 0);
        }
        if before.as_ref() != Some(&text) && self.logged.1 < MAX_LOG_LINES_PER_MINUTE {
            self.logged.1 += 1;
            info!("M4 node on {}: {text}", self.path.display());
        }
    }
}
