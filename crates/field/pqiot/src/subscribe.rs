//! `pqiot subscribe`
//!
//! Paho acknowledges each message as it comes, and a broker silently drops what it cannot queue.
//! So receiving never waits for the output's reader, and both outputs go through a `Spool`.

use std::{
    fmt, io, process,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use anyhow::{anyhow, ensure, Context, Result};
use pqiot_cli::stop_flag;
use pqiot_mqtt::{options::Access, Endpoint, Identity, Login, Message, Session};
use pqiot_os::Address;
use pqiot_protocol::{topic, Reading};

use crate::{
    arguments::name,
    display::{Display, Format},
    folder::{self, Folder},
    received_ids::ReceivedIds,
    spool::Spool,
};

/// About a million readings as JSON.
const MAX_UNREAD_OUTPUT_BYTES: usize = 256 << 20;
const MAX_UNREAD_WARNING_BYTES: usize = 1 << 20;
const RECEIVE_TIMEOUT: Duration = Duration::from_millis(250);
const RECONNECT_DELAY: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Arguments {
    /// How to print the readings. On a terminal, the table keeps each node's newest
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// More columns for CSV, named as in JSON, such as pressure_Pa
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    extra_columns: Vec<String>,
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
    /// Returns the broker, and whether it is an image's own, which has only one client certificate.
    fn endpoint(&self) -> Result<(Endpoint, bool)> {
        let Some(address) = self.broker.clone() else {
            let paths = self.folder.existing()?;
            let settings = paths.read_settings()?;
            return Ok((folder::broker(&paths, &settings)?, settings.broker.is_none()));
        };
        Ok((self.access.for_broker(address)?, false))
    }
}

pub fn run(arguments: Arguments) -> Result<()> {
    let (endpoint, is_own_broker) = arguments.endpoint()?;
    let any_or = |name: &Option<String>| name.clone().unwrap_or("+".to_owned());
    let filter = topic::reading(&any_or(&arguments.gateway), &any_or(&arguments.node));
    let nanos = SystemTime::now().duration_since(UNIX_EPOCH)?.subsec_nanos();
    let name = arguments.session.clone().unwrap_or(format!("{}-{nanos}", process::id()));
    // A session keeps its subscriptions, so each choice of readings has one of its own.
    let [gateway, node] =
        [&arguments.gateway, &arguments.node].map(|name| name.as_deref().unwrap_or(""));
    // Two members may choose the same name, and a site's broker keeps an id for the member that it ends in.
    let identity =
        endpoint.identity.as_ref().filter(|_| arguments.session.is_some() && !is_own_broker);
    let subject = identity.map(Identity::subject).transpose()?.flatten();
    let owner = subject.map(|subject| format!("@{}", subject.member)).unwrap_or_default();
    let client_id = format!("pqiot-subscriber-{name}:{gateway}:{node}{owner}");
    let login =
        Login { client_id: &client_id, persistent: arguments.session.is_some(), will: None };

    let session = Session::open(&endpoint, &login)?;
    let stop = stop_flag()?;
    let printer = Printer::new(&arguments);
    let mut subscriber = Subscriber { endpoint, login, filter, stop: &stop, printer };
    let received = subscriber.run(session);
    subscriber.printer.finish().and(received)
}

struct Subscriber<'a> {
    endpoint: Endpoint,
    login: Login<'a>,
    filter: String,
    stop: &'a AtomicBool,
    printer: Printer<'a>,
}

impl Subscriber<'_> {
    fn run(&mut self, mut session: Session) -> Result<()> {
        let (mut has_subscribed, mut was_interrupted) = (false, false);
        loop {
            let subscribed = session.subscribe(&self.filter);
            has_subscribed |= subscribed.is_ok();
            let ended = subscribed.and_then(|()| self.receive(&session));
            // If the connection is gone already, nothing more can come either.
            let _ = session.close();
            // Even before its SUBACK, a persistent session gets messages.
            session.drain_received().for_each(|message| self.printer.handle(&message));
            let Err(error) = ended else { break };
            if !has_subscribed {
                return Err(error);
            }
            was_interrupted = true;
            let Some(next) = self.reconnect(error) else { break };
            session = next;
        }
        ensure!(
            !was_interrupted || self.login.persistent || self.printer.has_enough(),
            "the connection was lost, so any readings that came meanwhile are missing; with \
             --session, the broker keeps them"
        );
        Ok(())
    }

    /// Returns when it is time to stop, or with the connection's failure.
    fn receive(&mut self, session: &Session) -> Result<()> {
        let (filter, address, group) =
            (&self.filter, &self.endpoint.address, &session.handshake.group);
        self.printer.note(format_args!("Subscribed to {filter} at {address} with {group}."));
        while !self.is_stopping() {
            session.receive(RECEIVE_TIMEOUT)?.inspect(|message| self.printer.handle(message));
        }
        if self.login.persistent || self.printer.is_done() {
            return Ok(());
        }
        // What the broker still holds would end with the connection.
        session.unsubscribe(&self.filter)?;
        while let Some(message) = session.receive(RECEIVE_TIMEOUT)? {
            self.printer.handle(&message);
        }
        Ok(())
    }

    /// Connects again, and reports each new cause of failure. Returns None if it must stop first.
    fn reconnect(&self, mut error: anyhow::Error) -> Option<Session> {
        let mut reported = String::new();
        while !self.is_stopping() {
            let why = format!("{error:#}");
            if why != reported {
                self.printer.note(format_args!("warning: {why}; trying again"));
                reported = why;
            }
            thread::sleep(RECONNECT_DELAY);
            match Session::open(&self.endpoint, &self.login) {
                Ok(session) => return Some(session),
                Err(next) => error = next,
            }
        }
        None
    }

    fn is_stopping(&self) -> bool {
        self.stop.load(Relaxed) || self.printer.is_done()
    }
}

/// Shows each wanted reading once.
struct Printer<'a> {
    arguments: &'a Arguments,
    display: Display,
    ids: ReceivedIds,
    shown: u64,
    stdout: Spool,
    stderr: Spool,
    /// Why a reading could not be shown. None is shown after it.
    failure: Option<anyhow::Error>,
}

impl<'a> Printer<'a> {
    fn new(arguments: &'a Arguments) -> Self {
        let format = if arguments.json { Format::Json } else { arguments.format };
        Self {
            arguments,
            display: Display::new(format, &arguments.extra_columns),
            ids: ReceivedIds::default(),
            shown: 0,
            stdout: Spool::new(io::stdout(), MAX_UNREAD_OUTPUT_BYTES),
            stderr: Spool::new(io::stderr(), MAX_UNREAD_WARNING_BYTES),
            failure: None,
        }
    }

    fn has_enough(&self) -> bool {
        Some(self.shown) == self.arguments.count
    }

    fn is_done(&self) -> bool {
        self.has_enough() || self.failure.is_some() || self.stdout.has_failed()
    }

    /// Warnings that nobody reads must not cost readings, so they are dropped.
    fn note(&self, line: fmt::Arguments) {
        let _ = self.stderr.write(format!("{line}\n").as_bytes());
    }

    fn handle(&mut self, message: &Message) {
        match Reading::from_senml(&message.topic, &message.payload) {
            Ok(reading) if !self.is_done() && self.ids.is_new(reading.id) => {
                if let Err(error) = self.show(&reading) {
                    self.note(format_args!("warning: {error:#}; no more readings are taken"));
                    self.failure = Some(error);
                }
            }
            Ok(_) => {}
            Err(error) => self
                .note(format_args!("warning: skipped a message on {:?}: {error}", message.topic)),
        }
    }

    fn show(&mut self, reading: &Reading) -> Result<()> {
        for column in self.display.newly_omitted_columns(reading) {
            self.note(format_args!(
                "warning: the CSV has no column for {column}; use --extra-columns {column}, or --json"
            ));
        }
        self.stdout.write(&self.display.format(reading)?)?;
        self.shown += 1;
        Ok(())
    }

    /// Waits until the output's reader has taken all of it.
    fn finish(self) -> Result<()> {
        if let missing @ 1.. = self.ids.missing() {
            self.note(format_args!(
                "warning: the nodes' sequences lack {missing} of their readings: lost on the radio, \
                 still queued, or dropped by a broker whose queue was full"
            ));
        }
        let written = self.stdout.finish();
        let _ = self.stderr.finish();
        match (written, self.failure) {
            // A plain broken pipe is no failure, as under `| head`. A session has lost readings.
            (Err(error), _) if self.arguments.session.is_some() => {
                Err(anyhow!("cannot print readings that the broker has handed over: {error}"))
            }
            (Err(error), _) => Err(error).context("cannot print the readings"),
            (_, Some(error)) => Err(error.context(format!(
                "stopped after {} readings; read the output faster, or send it to a file",
                self.shown
            ))),
            (Ok(()), None) => Ok(()),
        }
    }
}
