//! The collector's side: decides when each gateway gets an ack, and what is in it.
//!
//! An ack for each reading would be a third of a gateway's traffic. So a gateway that sends probes
//! gets one for several, and any other gateway, which waits for each ack, gets it at once.

use std::{collections::BTreeMap, time::Duration};

use pqiot_protocol::{Ack, Answer, Id, Probe, Refusal};

use crate::history::History;

/// The longest that an ack is held back. A reading that comes this long after the last were confirmed
/// is confirmed at once: its ack then travels with the PUBACK, and needs no TCP ACK of its own.
pub(crate) const MAX_ACK_DELAY: Duration = Duration::from_secs(40);
/// This many readings are a backlog, and are confirmed at once.
const MAX_HELD_READINGS: usize = 100;
/// A gateway that is silent for this long is forgotten, until its next status.
const FORGET_AFTER: Duration = Duration::from_secs(3 * 3600);

/// What one transaction, which is now on the disk, did with one gateway's messages.
#[derive(Debug, Default)]
pub struct Receipt {
    pub readings: Vec<Id>,
    pub batches: Vec<u32>,
    pub benchmarks: Vec<String>,
    pub refused: Vec<Refusal>,
    /// The last online status among them, with its probe if it had one.
    pub status: Option<Option<Probe>>,
    /// The gateway's history, as that transaction left it.
    pub history: History,
}

impl Receipt {
    /// Returns true if the transaction must record itself in the gateway's history.
    pub fn confirms_anything(&self) -> bool {
        !(self.readings.is_empty() && self.batches.is_empty() && self.benchmarks.is_empty())
    }
}

/// Lives as long as one connection to the broker, which is one run.
pub struct Acknowledger {
    run: u32,
    /// Set this while batches can be received, and their readings republished.
    pub takes_batches: bool,
    gateways: BTreeMap<String, Gateway>,
}

#[derive(Default)]
struct Gateway {
    can_wait: bool,
    heard_at: Duration,
    readings_confirmed_at: Option<Duration>,
    /// The next ack, and when it is due.
    pending: Option<(Ack, Duration)>,
}

impl Acknowledger {
    /// `run` must be a new random number, and the database must not be replaced during the run.
    pub fn new(run: u32) -> Self {
        Self { run, takes_batches: false, gateways: BTreeMap::new() }
    }

    pub fn run(&self) -> u32 {
        self.run
    }

    pub fn record(&mut self, now: Duration, gateway: &str, receipt: Receipt) {
        let Receipt { readings, batches, benchmarks, refused, status, history } = receipt;
        let gateway = self.gateways.entry(gateway.to_owned()).or_default();
        gateway.heard_at = now;
        gateway.can_wait = status.map_or(gateway.can_wait, |probe| probe.is_some());
        let (ack, due_at) = gateway.pending.get_or_insert((Ack::default(), now + MAX_ACK_DELAY));

        let has_only_readings =
            status.is_none() && batches.is_empty() && benchmarks.is_empty() && refused.is_empty();
        ack.readings.extend(readings.iter().map(Id::to_string));
        ack.batches.extend(batches);
        ack.benchmarks.extend(benchmarks);
        ack.refused.extend(refused);
        ack.mark = Some(history.mark(self.run));
        if let Some(Some(probe)) = status {
            ack.answer = Some(Answer {
                probe: probe.id,
                time_ms: None,
                takes_batches: self.takes_batches,
                history: (probe.run != Some(self.run)).then_some(history.0),
            });
        }

        let can_be_held = gateway.can_wait
            && has_only_readings
            && ack.readings.len() < MAX_HELD_READINGS
            && gateway.readings_confirmed_at.is_some_and(|then| now < then + MAX_ACK_DELAY);
        if !can_be_held {
            *due_at = now;
        }
    }

    /// Takes the acks that are due, each with its gateway. `unix_ms` is the time, if it is trusted.
    pub fn poll(&mut self, now: Duration, unix_ms: Option<i64>) -> Vec<(String, Ack)> {
        let mut due = Vec::new();
        self.gateways.retain(|name, gateway| {
            if let Some((mut ack, _)) = gateway.pending.take_if(|(_, due_at)| *due_at <= now) {
                ack.answer.iter_mut().for_each(|answer| answer.time_ms = unix_ms);
                if !ack.readings.is_empty() {
                    gateway.readings_confirmed_at = Some(now);
                }
                due.push((name.clone(), ack));
            }
            now < gateway.heard_at + FORGET_AFTER
        });
        due
    }

    /// Returns when `poll` next has an ack, unless something is recorded first.
    pub fn wake_at(&self) -> Option<Duration> {
        self.gateways.values().filter_map(|gateway| Some(gateway.pending.as_ref()?.1)).min()
    }
}
