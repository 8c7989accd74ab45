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

/// Time for a reset, either bootloader and the firmware's start.
const STARTUP_TIMEOUT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Debug, thiserror::Error)]
#[error("{} is in use by another program", .0.display())]
struct Busy(PathBuf);

pub struct Port {
    pub path: PathBuf,
    tty: TTYPort,
    decoder: Decoder,
    inbox: VecDeque<Result<Reply, Noise>>,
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
        Ok(Self { path: path.to_owned(), tty, decoder: Decoder::default(), inbox: VecDeque::new() })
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
            self.tty.set_timeout(timeout)?;
            let size = match self.tty.read(&mut bytes) {
                Ok(0) => return Err(anyhow!(self.unplugged_message())),
                Err(error)
                    if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::Interrupted) =>
                {
                    0
                }
                read => read.with_context(|| self.unplugged_message())?,
            };
            let messages = bytes[..size].iter().filter_map(|&byte| self.decoder.push(byte));
            self.inbox.extend(messages.map(|message| Reply::parse(&message?)));
        }
        Ok(self.inbox.pop_front())
    }

    fn unplugged_message(&self) -> String {
        format!("{} was unplugged", self.path.display())
    }
}
