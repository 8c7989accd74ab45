//! Whether the collector answers, and when the next status is due.
//!
//! Each status is a probe. So a gateway need not send readings twice to learn whether the collector
//! is there.

use std::time::Duration;

use pqiot_protocol::Ack;

use super::interface::{Options, Ticket};
use crate::{acknowledger::MAX_ACK_DELAY, backoff::Backoff};

/// How long readings wait for the answer to a probe, before they go to subscribers alone.
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
/// How long the collector has to confirm what is due.
const ACK_TIMEOUT: Duration = Duration::from_secs(15);
const MIN_PROBE_DELAY: Duration = Duration::from_secs(2);
const MINUTE: Duration = Duration::from_secs(60);
/// For a collector that is told the interval. Any other reader expects a status each minute.
const STATUS_INTERVAL: Duration = Duration::from_secs(300);
const METERED_STATUS_INTERVAL: Duration = Duration::from_secs(900);
/// The least time from one status to the next, for a probe and for a change.
const MIN_PROBE_SPACING: Duration = Duration::from_secs(1);
const MIN_CHANGE_SPACING: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Presence {
    NotExpected,
    /// Nothing but the status is sent. The deadline is set when that has gone.
    Probing(Option<Duration>),
    Online,
    Offline,
}

#[derive(Clone, Copy)]
pub struct SentProbe {
    pub id: u32,
    pub ticket: Ticket,
    pub sent_at: Duration,
    accepted_at: Option<Duration>,
    is_repeat: bool,
}

pub struct Collector {
    pub presence: Presence,
    /// True for a collector that sends marks, answers probes by their id, and holds acks back.
    pub sends_marks: bool,
    pub takes_batches: bool,
    is_metered: bool,
    heard_at: Duration,
    probe: Option<SentProbe>,
    backoff: Backoff,
    status_sent_at: Duration,
    status_at: Duration,
}

impl Collector {
    pub fn new(options: Options) -> Self {
        Self {
            presence: match options.has_collector {
                true => Presence::Probing(None),
                false => Presence::NotExpected,
            },
            sends_marks: false,
            takes_batches: false,
            is_metered: options.batch_interval.is_some(),
            heard_at: Duration::ZERO,
            probe: None,
            backoff: Backoff::new(
                MIN_PROBE_DELAY,
                match options.batch_interval {
                    Some(_) => STATUS_INTERVAL,
                    None => MINUTE,
                },
            ),
            status_sent_at: Duration::ZERO,
            status_at: Duration::ZERO,
        }
    }

    pub fn connected(&mut self, now: Duration) {
        (self.probe, self.status_at) = (None, now);
        if let Presence::Probing(deadline) = &mut self.presence {
            *deadline = None;
        }
    }

    pub fn request_probe(&mut self) {
        self.status_at = self.status_at.min(self.status_sent_at + MIN_PROBE_SPACING);
    }

    pub fn probe_at_once(&mut self, now: Duration) {
        self.status_at = now;
    }

    pub fn status_changed(&mut self) {
        let spacing = if self.is_metered { MINUTE } else { MIN_CHANGE_SPACING };
        self.status_at = self.status_at.min(self.status_sent_at + spacing);
    }

    pub fn status_is_due(&self, now: Duration) -> bool {
        now >= self.status_at()
    }

    /// Returns the most time between two statuses.
    pub fn status_interval(&self) -> Duration {
        match self.presence {
            Presence::Online if !self.sends_marks => MINUTE,
            Presence::NotExpected => MINUTE,
            _ if self.is_metered => METERED_STATUS_INTERVAL,
            _ => STATUS_INTERVAL,
        }
    }

    pub fn status_sent(&mut self, now: Duration, ticket: Ticket, id: u32) {
        self.status_sent_at = now;
        self.status_at = now + self.status_interval();
        match self.presence {
            Presence::NotExpected => return,
            Presence::Probing(None) => self.presence = Presence::Probing(Some(now + PROBE_TIMEOUT)),
            Presence::Offline => self.status_at = now + self.backoff.next(),
            _ => {}
        }
        // An earlier probe's timeout goes on, or frequent statuses would hide a silent collector.
        let accepted_at = self.probe.and_then(|probe| probe.accepted_at);
        self.probe = Some(SentProbe {
            id,
            ticket,
            sent_at: now,
            accepted_at,
            is_repeat: accepted_at.is_some(),
        });
    }

    pub fn status_accepted(&mut self, now: Duration) {
        self.probe.iter_mut().for_each(|probe| _ = probe.accepted_at.get_or_insert(now));
    }

    /// A broker that refuses the status must still get the readings.
    pub fn status_refused(&mut self) {
        self.probe = None;
    }

    pub fn awaits_answer(&self) -> bool {
        self.probe.is_some() && self.presence != Presence::Offline
    }

    /// Returns the probe that `ack` answers, if it is the last one.
    pub fn heard(&mut self, now: Duration, ack: &Ack) -> Option<SentProbe> {
        (self.presence, self.heard_at) = (Presence::Online, now);
        self.sends_marks = ack.mark.is_some();
        self.status_at = self.status_at.min(self.status_sent_at + self.status_interval());
        if !self.sends_marks {
            (self.probe, self.takes_batches) = (None, false);
        }
        let answer = ack.answer.as_ref()?;
        self.takes_batches = answer.takes_batches;
        self.probe.take_if(|probe| probe.id == answer.probe)
    }

    pub fn confirmed_something(&mut self) {
        self.backoff.reset();
    }

    /// Returns when the collector is overdue. `reading_since` is when the oldest unconfirmed
    /// reading reached the broker.
    pub fn deadline(&self, reading_since: Option<Duration>) -> Option<Duration> {
        match self.presence {
            Presence::Probing(deadline) => deadline,
            Presence::Online => {
                let delay = if self.sends_marks { MAX_ACK_DELAY } else { Duration::ZERO };
                let probe_since = self.probe.and_then(|probe| probe.accepted_at);
                let due = reading_since.map(|since| since + delay).into_iter().chain(probe_since);
                Some(due.min()?.max(self.heard_at) + ACK_TIMEOUT)
            }
            _ => None,
        }
    }

    pub fn start_probing(&mut self, now: Duration) {
        (self.presence, self.probe, self.status_at) = (Presence::Probing(None), None, now);
    }

    pub fn mark_offline(&mut self, now: Duration) {
        self.presence = Presence::Offline;
        self.status_at = now + self.backoff.next();
        self.probe.iter_mut().for_each(|probe| probe.accepted_at = None);
    }

    /// A probe that goes unanswered is repeated once, since a broker's limit may have dropped it.
    pub fn status_at(&self) -> Duration {
        let is_expected = self.presence == Presence::Online && self.sends_marks;
        let unanswered = self.probe.filter(|probe| is_expected && !probe.is_repeat);
        let repeat_at = unanswered.and_then(|probe| Some(probe.accepted_at? + PROBE_TIMEOUT));
        repeat_at.map_or(self.status_at, |repeat_at| repeat_at.min(self.status_at))
    }
}
