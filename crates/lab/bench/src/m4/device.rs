//! The benchmark's firmware, in QEMU or on a board, and the jobs that it is given.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream},
    time::{Duration, Instant},
};

use anyhow::{bail, ensure, Context, Result};
use pqiot_m4_jobs::{Firmware, Job, Measurement, Outcome, Report, VERSION};
use pqiot_relay::{Event, Relay};
use pqiot_runs::M4Firmware;

use super::qemu::Qemu;
use crate::{m4_plan::M4Plan, stop::Stop};

const START_TIMEOUT: Duration = Duration::from_secs(30);
/// It is longer than the board's watchdog, which ends a job that hangs.
const JOB_TIMEOUT: Duration = Duration::from_secs(300);
/// The first byte of a TLS connection.
const TLS_HANDSHAKE: u8 = 22;

#[derive(Debug, thiserror::Error)]
#[error("the benchmark's firmware does not answer: {0}")]
pub struct NoAnswer(String);

pub struct Device {
    pub firmware: M4Firmware,
    line: Line,
}

impl Device {
    pub fn start(plan: &M4Plan, stop: Stop) -> Result<Self> {
        let mut line = match plan.is_board() {
            true => Line { relay: Relay::open(&plan.target)?, qemu: None, stop },
            false => {
                let (qemu, uart) = Qemu::start(&plan.target)?;
                Line { relay: Relay::over(uart)?, qemu: Some(qemu), stop }
            }
        };
        let Firmware { release, board, is_emulated, libraries, compilers } =
            line.until_started()?.1.firmware;
        // Only a QEMU that was started here surely counts instructions.
        ensure!(
            is_emulated == line.qemu.is_some(),
            "{} is an emulator's port",
            plan.target.display()
        );
        Ok(Self {
            firmware: M4Firmware { release, board, emulated: is_emulated, libraries, compilers },
            line,
        })
    }

    /// The job's own connections lead to `broker`.
    pub fn run(&mut self, job: &Job, broker: Option<SocketAddr>) -> Result<Vec<Measurement>> {
        self.line.until_started()?.0.answer(&postcard::to_allocvec(job)?)?;
        let (control, report) = self.line.next_report(broker, JOB_TIMEOUT)?;
        match report.outcome {
            Outcome::Started { fault } => {
                bail!("the firmware has restarted after {}", fault.as_deref().unwrap_or("a reset"))
            }
            Outcome::Failed(reason) => control.answer(&[]).and_then(|()| bail!(reason)),
            Outcome::Measured(measured) => control.answer(&[]).map(|()| measured),
        }
    }
}

struct Line {
    relay: Relay,
    qemu: Option<Qemu>,
    stop: Stop,
}

impl Line {
    /// Answers any report that is left from an earlier job.
    fn until_started(&mut self) -> Result<(Control, Report)> {
        loop {
            let (control, report) = self.next_report(None, START_TIMEOUT)?;
            match report.outcome {
                Outcome::Started { .. } => return Ok((control, report)),
                _ => control.answer(&[])?,
            }
        }
    }

    /// Relays until a report has come, and returns it with its connection.
    fn next_report(
        &mut self,
        broker: Option<SocketAddr>,
        timeout: Duration,
    ) -> Result<(Control, Report)> {
        let (deadline, mut is_new, mut control) = (Instant::now() + timeout, false, None);
        while Instant::now() < deadline && !self.stop.requested() {
            let events = self.relay.poll().map_err(|error| {
                NoAnswer(self.qemu.as_ref().map_or(format!("{error:#}"), Qemu::log_tail))
            })?;
            is_new |= events.iter().any(|event| matches!(event, Event::Connected));
            if let Some(first) = self.relay.peek().filter(|_| is_new) {
                (is_new, control) = (false, None);
                match (first, broker) {
                    (TLS_HANDSHAKE, Some(broker)) => {
                        self.relay.accept(TcpStream::connect(broker)?)?
                    }
                    (TLS_HANDSHAKE, None) => self.relay.refuse(),
                    _ => control = Some(Control::accept(&mut self.relay)?),
                }
            }
            if let Some(mut current) = control.take() {
                match current.poll()? {
                    Some(report) => return Ok((current, report)),
                    None => control = Some(current),
                }
            }
        }
        bail!(NoAnswer(format!(
            "no report came in {} s. A board needs m4-bench.hex",
            timeout.as_secs()
        )))
    }
}

/// A connection on which the firmware reports.
struct Control {
    stream: TcpStream,
    received: Vec<u8>,
}

impl Control {
    fn accept(relay: &mut Relay) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        relay.accept(TcpStream::connect(listener.local_addr()?)?)?;
        let (stream, _) = listener.accept()?;
        stream.set_nonblocking(true).map(|()| Self { stream, received: Vec::new() })
    }

    /// Returns the report once it is whole.
    fn poll(&mut self) -> Result<Option<Report>> {
        // The read ends when it would block. If the connection has failed, the firmware makes another.
        let _ = self.stream.read_to_end(&mut self.received);
        let whole = self.received.split_first_chunk();
        let whole =
            whole.filter(|(length, body)| body.len() >= u32::from_be_bytes(**length) as usize);
        let Some((_, body)) = whole else { return Ok(None) };
        let other = || NoAnswer("it is of another release; build and flash it again".to_owned());
        ensure!(postcard::from_bytes(body) == Ok(VERSION), other());
        postcard::from_bytes(body).map(Some).ok().with_context(other)
    }

    /// The socket's buffer holds the message until the relay has passed it on.
    fn answer(mut self, message: &[u8]) -> Result<()> {
        Ok(self.stream.write_all(&[&(message.len() as u32).to_be_bytes(), message].concat())?)
    }
}
