//! Uploads each finished benchmark run to the collector, one at a time.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use anyhow::{anyhow, Result};
use pqiot_mqtt::{Message, Session};
use pqiot_protocol::{topic, Ack};
use pqiot_runs::{BenchmarkUpload, REPORT};

use crate::store::Store;

const SCAN_INTERVAL: Duration = Duration::from_secs(5);
/// How long the next run waits for this one's ack.
const ACK_TIMEOUT: Duration = Duration::from_secs(15);
/// A run that is not confirmed is sent again after this time, and then ever less often.
const MIN_RETRY_DELAY: Duration = Duration::from_secs(15);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(24 * 3600);

pub struct Benchmarks {
    gateway: String,
    /// Uploads are recorded under this address, so a new broker gets every run again.
    broker_address: String,
    results: PathBuf,
    scan_at: Instant,
    runs: BTreeMap<PathBuf, Run>,
}

struct Run {
    /// When its report was written. The run is packed again only if that changes.
    written: SystemTime,
    state: State,
    /// Why it has not arrived.
    error: Option<String>,
}

enum State {
    Sent {
        id: String,
        retry_at: Instant,
        retry_delay: Duration,
    },
    /// It is confirmed, or never will be as it is.
    Closed,
}

impl Benchmarks {
    /// `results` is the folder of benchmark runs.
    pub fn new(gateway: String, broker_address: String, results: PathBuf) -> Self {
        Self { gateway, broker_address, results, scan_at: Instant::now(), runs: BTreeMap::new() }
    }

    /// Publishes the next run that is due, if there is one. One that fails delays no other.
    pub(super) fn upload_next(&mut self, session: &Session, store: &Store) -> Result<()> {
        if Instant::now() < self.scan_at {
            return Ok(());
        }
        self.scan_at = Instant::now() + SCAN_INTERVAL;
        let dirs =
            fs::read_dir(&self.results).into_iter().flatten().flatten().map(|entry| entry.path());
        let finished = BTreeMap::from_iter(dirs.filter_map(|dir| {
            let written = dir.join(REPORT).metadata().ok()?.modified().ok()?;
            Some((dir, written))
        }));
        self.runs.retain(|dir, run| finished.get(dir) == Some(&run.written));
        for (dir, written) in finished {
            let retry_delay = match self.runs.get(&dir).map(|run| &run.state) {
                None => MIN_RETRY_DELAY,
                Some(&State::Sent { retry_at, retry_delay, .. }) if retry_at <= Instant::now() => {
                    MAX_RETRY_DELAY.min(2 * retry_delay)
                }
                Some(_) => continue,
            };
            let (state, error) = match self.pack(&dir, session) {
                Ok(None) => continue,
                Err(error) => (State::Closed, Some(format!("{error:#}"))),
                Ok(Some((id, _))) if store.is_delivered(&self.broker_address, &id)? => {
                    (State::Closed, None)
                }
                Ok(Some((id, message))) => {
                    let error = session.publish(&[message]).err().map(|error| format!("{error:#}"));
                    (State::Sent { id, retry_at: Instant::now() + retry_delay, retry_delay }, error)
                }
            };
            let is_sent = matches!(state, State::Sent { .. });
            self.runs.insert(dir, Run { written, state, error });
            if is_sent {
                self.scan_at = Instant::now() + ACK_TIMEOUT;
                break;
            }
        }
        Ok(())
    }

    /// Returns the run's id and its message, or None while the run has not finished.
    fn pack(&self, dir: &Path, session: &Session) -> Result<Option<(String, Message)>> {
        let Some(upload) = BenchmarkUpload::pack(dir)? else { return Ok(None) };
        let (topic, payload) = (topic::benchmark(&self.gateway), upload.to_json()?);
        let message = Message { topic, payload, retained: false };
        session.check_size(&message)?;
        Ok(Some((upload.id, message)))
    }

    pub(super) fn handle_ack(&mut self, ack: &Ack, store: &Store) -> Result<()> {
        for run in self.runs.values_mut() {
            let State::Sent { id, .. } = &run.state else { continue };
            let refusal = ack.refused.iter().find(|refusal| refusal.id == *id);
            if ack.benchmarks.contains(id) {
                store.set_delivered(&self.broker_address, id)?;
            } else if refusal.is_none() {
                continue;
            }
            run.error =
                refusal.map(|refusal| format!("the collector refuses it: {:.200}", refusal.reason));
            (run.state, self.scan_at) = (State::Closed, Instant::now());
        }
        Ok(())
    }

    /// Has every run sent again, to a collector that may have lost them.
    pub(super) fn start_over(&mut self, store: &Store) -> Result<()> {
        self.runs.clear();
        self.scan_at = Instant::now();
        store.forget_delivered(&self.broker_address)
    }

    /// Fails with the reason for the first run that could not be sent.
    pub(super) fn check(&self) -> Result<()> {
        let failed = self.runs.iter().filter_map(|(dir, run)| Some((dir, run.error.as_ref()?)));
        match &Vec::from_iter(failed)[..] {
            [] => Ok(()),
            [(dir, error)] => Err(anyhow!("{}: {error}; it stays on the gateway", dir.display())),
            [(dir, error), others @ ..] => Err(anyhow!(
                "{}: {error}; it and {} more stay on the gateway",
                dir.display(),
                others.len()
            )),
        }
    }
}
