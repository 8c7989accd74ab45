//! One board's serial port.

use std::{
    collections::VecDeque,
    io::{ErrorKind, Read, Write},
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{anyhow, ensure, Context, Result};
use pqiot_radio::link::{self, Decoder, Identity, Noise, Reply, Request};
use serialport::{ClearBuffer, SerialPort, TTYPort};

use super::backlog::{Backlog, Found, Window};
use crate::clock::uptime_ms;

/// Time for a reset, either bootloader and the firmware's start.
const STARTUP_TIMEOUT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// A line that is quiet for this long after a stall has no more old input.
const QUIET_TIME: Duration = Duration::from_millis(20);

#[derive(Debug, thiserror::Error)]
#[error("{} is in use by another program", .0.display())]
struct Busy(PathBuf);

pub struct Port {
    pub path: PathBuf,
    tty: TTYPort,
    decoder: Decoder,
    inbox: VecDeque<Result<Reply, Noise>>,
    backlog: Backlog,
}

impl Port {
    /// Opens the port, which resets an Arduino.
    pub fn open(path: &Path) -> Result<Self> {
        let opened = serialport::new(path.to_string_lossy(), link::BAUD).open_native();
        let mut tty = opened.map_err(|error| match error.kind {
            serialport::ErrorKind::NoDevice if path.exists() => Busy(path.to_owned()).into(),
            serialport::ErrorKind::Io(ErrorKind::PermissionDenied) => {
                anyhow!("may not open {}; on most systems, join the group dialout", path.display())
            }
            _ => anyhow!("cannot open {}: {error}", path.display()),
        })?;
        // A pseudo-terminal has no DTR, and a board that is not reset still answers.
        if tty.write_data_terminal_ready(false).is_ok() {
            thread::sleep(Duration::from_millis(50));
            tty.write_data_terminal_ready(true)?;
        }
        // Buffered input is of unknown age.
        tty.clear(ClearBuffer::Input)?;
        Ok(Self::new(path, tty))
    }

    /// Returns a second handle, with which to send while another thread receives with this one.
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self::new(&self.path, self.tty.try_clone_native()?))
    }

    fn new(path: &Path, tty: TTYPort) -> Self {
        let (decoder, backlog) = (Decoder::default(), Backlog::empty_at(uptime_ms()));
        Self { path: path.to_owned(), tty, decoder, inbox: VecDeque::new(), backlog }
    }

    /// Opens the port, waiting for the gateway to release it.
    pub fn open_when_free(path: &Path) -> Result<Self> {
        let deadline = Instant::now() + 2 * STARTUP_TIMEOUT;
        loop {
            match Self::open(path) {
                Err(error) if error.is::<Busy>() && Instant::now() < deadline => {
                    thread::sleep(POLL_INTERVAL)
                }
                outcome => return outcome,
            }
        }
    }

    /// Returns None if the board does not run pqiot's firmware.
    pub fn identify(&mut self) -> Result<Option<Identity>> {
        let deadline = Instant::now() + STARTUP_TIMEOUT;
        while Instant::now() < deadline {
            let as_identity =
                |reply| if let Reply::Identity(identity) = reply { Some(identity) } else { None };
            if let Some(identity) = self.wait_for(POLL_INTERVAL, as_identity)? {
                ensure!(
                    identity.version == link::VERSION,
                    "the {} on {} uses protocol version {}, and this pqiot {}; flash it with `pqiot node flash --port`",
                    identity.role,
                    self.path.display(),
                    identity.version,
                    link::VERSION
                );
                return Ok(Some(identity));
            }
            self.send(&Request::Identify)?;
        }
        Ok(None)
    }

    /// Returns the first reply that `pick` accepts.
    pub fn wait_for<T>(
        &mut self,
        timeout: Duration,
        pick: impl Fn(Reply) -> Option<T>,
    ) -> Result<Option<T>> {
        let deadline = Instant::now() + timeout;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            if let Some(picked) = self.receive(left)?.and_then(Result::ok).and_then(&pick) {
                return Ok(Some(picked));
            }
        }
        Ok(None)
    }

    pub fn send(&mut self, request: &Request) -> Result<()> {
        self.tty.set_timeout(STARTUP_TIMEOUT)?;
        self.tty.write_all(&request.encode()).with_context(|| self.unplugged_message())
    }

    /// Reads at most once, so it may return None before the timeout.
    pub fn receive(&mut self, timeout: Duration) -> Result<Option<Result<Reply, Noise>>> {
        if self.inbox.is_empty() {
            let mut bytes = [0; 256];
            let limit = if self.backlog.is_catching_up() { QUIET_TIME } else { timeout };
            self.tty.set_timeout(timeout.min(limit))?;
            let began_ms = uptime_ms();
            let (size, found) = match self.tty.read(&mut bytes) {
                Ok(0) => return Err(anyhow!(self.unplugged_message())),
                Ok(size) if size < bytes.len() => (size, Found::Rest),
                Ok(size) => (size, Found::Part),
                Err(error) if error.kind() == ErrorKind::TimedOut => (0, Found::Nothing),
                Err(error) if error.kind() == ErrorKind::Interrupted => (0, Found::Part),
                Err(error) => return Err(error).with_context(|| self.unplugged_message()),
            };
            self.backlog.record(began_ms, uptime_ms(), found);
            let messages = bytes[..size].iter().filter_map(|&byte| self.decoder.push(byte));
            self.inbox.extend(messages.map(|message| Reply::parse(&message?)));
        }
        Ok(self.inbox.pop_front())
    }

    /// Returns when the reply that `receive` last returned reached this computer.
    pub fn arrival(&self) -> Window {
        self.backlog.arrival
    }

    fn unplugged_message(&self) -> String {
        format!("{} was unplugged", self.path.display())
    }
}
