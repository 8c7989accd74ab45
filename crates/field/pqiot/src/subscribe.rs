//! `pqiot subscribe`

use std::{
    collections::{HashSet, VecDeque},
    process,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use anyhow::Result;
use pqiot_cli::stop_flag;
use pqiot_mqtt::{options::Access, Endpoint, Login, Message, Session};
use pqiot_os::Address;
use pqiot_protocol::{topic, Id, Reading};

use crate::{
    arguments::name,
    display::{Display, Format},
    folder::{self, Folder},
};

/// How many identities are remembered. A gateway repeats its last batch, or all that waited for
/// its collector.
const MAX_RECENT_IDS: usize = 100_000;

#[derive(clap::Args)]
pub struct Arguments {
    /// How to print the readings. On a terminal, the table keeps each node's newest
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Only this gateway's readings
    #[arg(long, value_name = "NAME", value_parser = name)]
    gateway: Option<String>,
    /// Only this node's readings
    #[arg(long, value_name = "NAME", value_parser = name)]
    node: Option<String>,
    /// Have the broker keep readings under this name while the subscriber is offline
    #[arg(long, value_name = "NAME", value_parser = name)]
    session: Option<String>,
    /// Stop after N readings
    #[arg(long, value_name = "N", conflicts_with = "session", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// The broker [default: the gateway's]
    #[arg(long, value_name = "HOST:PORT", conflicts_with = "dir")]
    broker: Option<Address>,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    folder: Folder,
}

impl Arguments {
    fn endpoint(&self) -> Result<Endpoint> {
        let Some(address) = self.broker.clone() else {
            let paths = self.folder.paths()?;
            return folder::broker(&paths, &paths.read_settings()?);
        };
        self.access.for_broker(address)
    }
}

pub fn run(arguments: Arguments) -> Result<()> {
    let endpoint = arguments.endpoint()?;
    let any_or = |name: &Option<String>| name.clone().unwrap_or("+".to_owned());
    let filter = topic::reading(&any_or(&arguments.gateway), &any_or(&arguments.node));
    let nanos = SystemTime::now().duration_since(UNIX_EPOCH)?.subsec_nanos();
    let name = arguments.session.clone().unwrap_or(format!("{}-{nanos}", process::id()));
    // A session keeps its subscriptions, so each choice of readings has one of its own.
    let [gateway, node] =
        [&arguments.gateway, &arguments.node].map(|name| name.as_deref().unwrap_or(""));
    let client_id = format!("pqiot-subscriber-{name}:{gateway}:{node}");
    let login =
        Login { client_id: &client_id, persistent: arguments.session.is_some(), will: None };
    let connect = || -> Result<Session> {
        let session = Session::open(&endpoint, &login)?;
        session.subscribe(&filter)?;
        eprintln!(
            "Subscribed to {filter} at {} with {}.",
            endpoint.address, session.handshake.group
        );
        Ok(session)
    };

    let mut session = connect()?;
    let stop = stop_flag()?;

    let mut printer = Printer::new(&arguments);
    while !stop.load(Relaxed) && !printer.is_done() {
        match session.receive(Duration::from_millis(250)) {
            Ok(Some(message)) => printer.handle(&message)?,
            Ok(None) => {}
            Err(error) => session = reconnect(error, connect, &stop).unwrap_or(session),
        }
    }
    // If the connection is gone already, nothing more can come either.
    let _ = session.close();
    let rest = session.drain_received().try_for_each(|message| printer.handle(&message));
    rest
}

/// Connects again, and reports each new cause of failure. Returns None if `stop` is set first.
fn reconnect(
    mut error: anyhow::Error,
    connect: impl Fn() -> Result<Session>,
    stop: &AtomicBool,
) -> Option<Session> {
    let mut reported = String::new();
    while !stop.load(Relaxed) {
        let why = format!("{error:#}");
        if why != reported {
            eprintln!("warning: {why}; trying again");
            reported = why;
        }
        thread::sleep(Duration::from_secs(2));
        match connect() {
            Ok(session) => return Some(session),
            Err(next) => error = next,
        }
    }
    None
}

/// Shows each wanted reading once.
struct Printer<'a> {
    arguments: &'a Arguments,
    display: Display,
    seen: RecentIds,
    shown: u64,
}

impl<'a> Printer<'a> {
    fn new(arguments: &'a Arguments) -> Self {
        let format = if arguments.json { Format::Json } else { arguments.format };
        Self { arguments, display: Display::new(format), seen: RecentIds::default(), shown: 0 }
    }

    fn is_done(&self) -> bool {
        Some(self.shown) == self.arguments.count
    }

    fn handle(&mut self, message: &Message) -> Result<()> {
        match Reading::from_senml(&message.topic, &message.payload) {
            Ok(reading) if !self.is_done() && self.seen.is_new(reading.id) => {
                self.display.show(&reading)?;
                self.shown += 1;
            }
            Ok(_) => {}
            Err(error) => {
                eprintln!("warning: skipped a message on {:?}: {error}", message.topic)
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct RecentIds {
    ids: HashSet<Id>,
    order: VecDeque<Id>,
}

impl RecentIds {
    fn is_new(&mut self, id: Id) -> bool {
        let is_new = self.ids.insert(id);
        self.order.extend(is_new.then_some(id));
        for oldest in self.order.drain(..self.order.len().saturating_sub(MAX_RECENT_IDS)) {
            self.ids.remove(&oldest);
        }
        is_new
    }
}
