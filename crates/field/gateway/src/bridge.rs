//! Finds the bridge, keeps it tuned, and acknowledges the frames that it receives.

use std::{
    collections::HashMap,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::mpsc::{self, SyncSender},
    thread,
    time::{Duration, Instant},
};

use anyhow::{bail, ensure, Result};
use log::{log, warn, Level};
use pqiot_config::Radio;
use pqiot_device::{GatewayPaths, Network, NO_BAND};
use pqiot_radio::link::{Identity, Noise, Reply, Request, Role};

use crate::{
    clock::uptime_ms,
    latest::Latest,
    receiver::Receiver,
    shutdown::Shutdown,
    status,
    transmitter::Transmitter,
    usb::{self, Port, Window},
};

const SEARCH_INTERVAL: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_secs(2);
const READ_TIMEOUT: Duration = Duration::from_millis(250);
/// After this many polls without a reply, the port is reopened, which resets the board. A timeout
/// would also expire while the gateway is stalled.
const MAX_UNANSWERED_POLLS: u32 = 8;
/// How many reads can wait for a slow commit. Further input waits in the port's buffer.
const MAX_WAITING_READS: usize = 1024;
/// How long a board that does not run pqiot's firmware is left alone.
const UNKNOWN_BOARD_RETRY_DELAY: Duration = Duration::from_secs(60);

/// What a read of the port gave, and when that arrived.
type Input = (Result<Option<Result<Reply, Noise>>>, Window);

pub struct Bridge {
    pub home: GatewayPaths,
    pub radio: Radio,
    /// They are not probed, though their adapters may be those of an Arduino.
    pub m4_ports: Vec<PathBuf>,
    pub receiver: Receiver,
    pub transmitter: Transmitter,
    pub state: Latest<status::Bridge>,
    pub shutdown: Shutdown,
}

impl Bridge {
    /// Runs until the shutdown.
    pub fn run(mut self) {
        let mut search = Search::default();
        while !self.shutdown.is_requested() {
            let (level, problem) = if self.home.keys_are_being_edited() {
                // `pqiot node` may turn any board into a bridge, so all are probed again afterwards.
                search = Search::default();
                (Level::Info, status::Bridge::PAUSED.to_owned())
            } else {
                let found = search
                    .find(self.radio.port.as_deref(), &self.m4_ports, || self.must_release_ports());
                match found.and_then(|(port, identity)| self.serve(port, identity)) {
                    Ok(()) => continue,
                    Err(error) => (Level::Warn, format!("{error:#}")),
                }
            };
            self.set_state(level, status::Bridge { problem: Some(problem), ..Default::default() });
            self.receiver.store_expired(uptime_ms());
            self.shutdown.sleep(SEARCH_INTERVAL);
        }
    }

    /// Runs until the port must be released, or the bridge is lost.
    fn serve(&mut self, port: Port, identity: Identity) -> Result<()> {
        let output = port.try_clone()?;
        let (sender, inputs) = mpsc::sync_channel(MAX_WAITING_READS);
        thread::scope(|scope| {
            scope.spawn(|| read_inputs(port, sender));
            self.handle_inputs(inputs, output, Identity { is_set_up: false, ..identity })
        })
    }

    fn handle_inputs(
        &mut self,
        inputs: mpsc::Receiver<Input>,
        mut port: Port,
        mut identity: Identity,
    ) -> Result<()> {
        let (mut poll_at, mut unanswered_polls) = (Instant::now(), 0);
        // `pqiot node` may have changed the keys a moment ago.
        self.receiver.keys.reload();
        while !self.must_release_ports() {
            let network = Network::of(&self.radio, &self.receiver.keys.current());
            if Instant::now() >= poll_at {
                ensure!(
                    unanswered_polls < MAX_UNANSWERED_POLLS,
                    "{} has stopped responding",
                    port.path.display()
                );
                port.send(
                    &network
                        .filter(|network| {
                            !identity.is_set_up && identity.has_mode(network.channel.mode)
                        })
                        .map_or(Request::Identify, |network| Request::Tune {
                            channel: network.channel,
                            power_dbm: network.defaults.power_dbm,
                        }),
                )?;
                unanswered_polls += 1;
                poll_at = Instant::now() + POLL_INTERVAL;
            }
            let (reply, arrival) = inputs.recv()?;
            match reply? {
                Some(Ok(Reply::Received { rssi_dbm, frame })) => {
                    unanswered_polls = 0;
                    let Some(network) = network else { continue };
                    // Where it has missed the frame's strength, firmware 1 gives that of the noise.
                    let is_noise = |&dbm: &i16| {
                        identity.has_first_firmware() && dbm < network.channel.sensitivity_dbm()
                    };
                    let rssi_dbm = rssi_dbm.filter(|dbm| !is_noise(dbm));
                    if let Some(answer) =
                        self.receiver.handle_frame(&network, &frame, rssi_dbm, arrival)
                    {
                        // The uplink may be waiting for a new reading.
                        self.shutdown.wake_all();
                        self.transmitter.send(&mut port, &identity, &network, &answer)?;
                    }
                }
                Some(Ok(Reply::Identity(new))) => {
                    if identity.is_set_up && !new.is_set_up {
                        poll_at = Instant::now();
                    }
                    if new.is_set_up
                        && identity.is_set_up
                        && new.radio_restarts != identity.radio_restarts
                    {
                        warn!("bridge: its receiver was stuck, and it has restarted that");
                        let restarts = new.radio_restarts.wrapping_sub(identity.radio_restarts);
                        self.receiver
                            .frames
                            .update(|frames| frames.receiver_restarts += u64::from(restarts));
                    }
                    (identity, unanswered_polls) = (new, 0);
                    let (level, problem) = problem_of(&identity, network);
                    let (port, firmware) = (Some(port.path.clone()), Some(identity.firmware));
                    self.set_state(
                        level,
                        status::Bridge { port, firmware, problem: problem.map(str::to_owned) },
                    );
                }
                Some(Ok(Reply::Provisioned(_) | Reply::Probes(_)) | Err(Noise)) => {
                    self.receiver.frames.update(|frames| frames.line_noise += 1)
                }
                None => {}
            }
            // Until then, all that the nodes have sent has been handled.
            self.receiver.store_expired(arrival.earliest_ms);
            self.transmitter.expire_problem();
        }
        Ok(())
    }

    fn set_state(&self, level: Level, state: status::Bridge) {
        if self.state.set(&state) {
            log!(level, "bridge: {state}");
        }
    }

    fn must_release_ports(&self) -> bool {
        self.shutdown.is_requested() || self.home.keys_are_being_edited()
    }
}

fn problem_of(bridge: &Identity, network: Option<Network>) -> (Level, Option<&'static str>) {
    match network.map(|network| network.channel.mode) {
        _ if !bridge.has_radio => (Level::Warn, Some(usb::NO_RADIO)),
        None => (Level::Warn, Some(NO_BAND)),
        Some(mode) if !bridge.has_mode(mode) => {
            (Level::Warn, Some("its firmware lacks the slow mode; run `pqiot node flash --bridge`"))
        }
        Some(_) if !bridge.is_set_up => (Level::Info, Some(status::Bridge::TUNING)),
        Some(_) => (Level::Info, None),
    }
}

/// Reads the port until no one takes its input. On a thread of its own, it sees when each frame
/// arrives however long a commit takes.
fn read_inputs(mut port: Port, inputs: SyncSender<Input>) {
    loop {
        let reply = port.receive(READ_TIMEOUT);
        let has_failed = reply.is_err();
        if inputs.send((reply, port.arrival())).is_err() || has_failed {
            return;
        }
    }
}

/// Opening a port resets its board, so one that is not the bridge is skipped: a node until it is
/// plugged in again, and any other board for a while.
#[derive(Default)]
struct Search {
    skipped: HashMap<DeviceFile, Skip>,
}

struct Skip {
    /// None skips the board for as long as it stays plugged in.
    until: Option<Instant>,
    reason: String,
}

/// A path with its inode and change time, which differ once the board is plugged in again.
#[derive(Clone, PartialEq, Eq, Hash)]
struct DeviceFile(PathBuf, [i64; 3]);

impl DeviceFile {
    fn at(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self(path.to_owned(), [file.ino() as i64, file.ctime(), file.ctime_nsec()]))
    }
}

impl Search {
    /// Probes the `configured` port, or else every board on USB but the `excluded`.
    fn find(
        &mut self,
        configured: Option<&Path>,
        excluded: &[PathBuf],
        is_cancelled: impl Fn() -> bool,
    ) -> Result<(Port, Identity)> {
        let mut paths = configured.map_or_else(usb::boards, |path| Ok(vec![path.to_owned()]))?;
        let excluded = Vec::from_iter(excluded.iter().filter_map(|path| path.canonicalize().ok()));
        paths.retain(|path| configured.is_some() || !excluded.contains(path));
        let present = Vec::from_iter(paths.iter().filter_map(|path| DeviceFile::at(path)));
        self.skipped.retain(|file, skip| {
            present.contains(file) && skip.until.is_none_or(|until| Instant::now() < until)
        });
        let retry_delay =
            if configured.is_some() { POLL_INTERVAL } else { UNKNOWN_BOARD_RETRY_DELAY };
        let mut reasons = Vec::new();
        for file in present.into_iter().take_while(|_| !is_cancelled()) {
            if !self.skipped.contains_key(&file) {
                let after = |delay| Some(Instant::now() + delay);
                let path = file.0.display();
                let probed = Port::open(&file.0).and_then(|mut port| Ok((port.identify()?, port)));
                let (until, reason) = match probed {
                    Ok((Some(identity), port)) if identity.role == Role::Bridge => {
                        return Ok((port, identity))
                    }
                    Ok((Some(_), _)) => (None, format!("{path} is a node")),
                    Ok((None, _)) => {
                        let advice = "if it is the bridge, run `pqiot node flash --bridge`";
                        (after(retry_delay), format!("{path} does not answer; {advice}"))
                    }
                    Err(error) => (after(POLL_INTERVAL), format!("{error:#}")),
                };
                self.skipped.insert(file.clone(), Skip { until, reason });
            }
            reasons.push(self.skipped[&file].reason.clone());
        }
        match configured {
            _ if !reasons.is_empty() => bail!("not found: {}", reasons.join("; ")),
            Some(path) => bail!("not found: there is no {}", path.display()),
            None => bail!("not found: no Arduino is plugged in"),
        }
    }
}
