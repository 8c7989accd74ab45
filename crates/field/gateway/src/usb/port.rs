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
const START: Duration = Duration::from_secs(5);
const ASK_EVERY: Duration = Duration::from_millis(500);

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
    /// This resets the board, as opening an Arduino's port does.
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
        // What waits there is of unknown age.
        tty.clear(ClearBuffer::Input)?;
        Ok(Self { path: path.to_owned(), tty, decoder: Decoder::default(), inbox: VecDeque::new() })
    }

    /// Gives the gateway time to let go of it.
    pub fn open_when_free(path: &Path) -> Result<Self> {
        let deadline = Instant::now() + 2 * START;
        loop {
            match Self::open(path) {
                Err(error) if error.is::<Busy>() && Instant::now() < deadline => {
                    thread::sleep(ASK_EVERY)
                }
                outcome => return outcome,
            }
        }
    }

    /// Nothing if it does not run pqiot's firmware.
    pub fn identify(&mut self) -> Result<Option<Identity>> {
        let deadline = Instant::now() + START;
        while Instant::now() < deadline {
            let identity = |reply| if let Reply::Identity(it) = reply { Some(it) } else { None };
            if let Some(it) = self.wait_for(ASK_EVERY, identity)? {
                ensure!(
                    it.version == link::VERSION,
                    "the {} on {} speaks version {}, and this pqiot {}; flash it with `pqiot node flash --port`",
                    it.role,
                    self.path.display(),
                    it.version,
                    link::VERSION
                );
                return Ok(Some(it));
            }
            self.send(&Request::Identify)?;
        }
        Ok(None)
    }

    /// The first reply that `pick` makes something of.
    pub fn wait_for<T>(
        &mut self,
        most: Duration,
        pick: impl Fn(Reply) -> Option<T>,
    ) -> Result<Option<T>> {
        let deadline = Instant::now() + most;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            if let Some(picked) = self.receive(left)?.and_then(Result::ok).and_then(&pick) {
                return Ok(Some(picked));
            }
        }
        Ok(None)
    }

    pub fn send(&mut self, request: &Request) -> Result<()> {
        self.tty.set_timeout(START)?;
        self.tty.write_all(&request.encode()).with_context(|| self.lost())
    }

    /// Waits at most for one read, so it may bring nothing sooner than that.
    pub fn receive(&mut self, most: Duration) -> Result<Option<Result<Reply, Noise>>> {
        if self.inbox.is_empty() {
            let mut bytes = [0; 256];
            self.tty.set_timeout(most)?;
            let size = match self.tty.read(&mut bytes) {
                Ok(0) => return Err(anyhow!(self.lost())),
                Err(error)
                    if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::Interrupted) =>
                {
                    0
                }
                read => read.with_context(|| self.lost())?,
            };
            let messages = bytes[..size].iter().filter_map(|&byte| self.decoder.push(byte));
            self.inbox.extend(messages.map(|message| Reply::parse(&message?)));
        }
        Ok(self.inbox.pop_front())
    }

    fn lost(&self) -> String {
        format!("{} was unplugged", self.path.display())
    }
}
