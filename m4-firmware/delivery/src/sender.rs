//! Decides what to publish, and when. It does no I/O and reads no clock.
//!
//! A round is a few readings and then a status with a probe. The collector's answer confirms all
//! that it got before the probe, so whatever is left of the round was lost or refused.

use alloc::{string::String, vec::Vec};

use embedded_storage::nor_flash::NorFlash;
use serde::Serialize;

use crate::{
    ack::{Ack, Answer},
    queue::Queue,
    reading::{Id, Reading},
};

const ROUND_READINGS: usize = 16;
const STATUS_INTERVAL_S: u32 = 60;
const ANSWER_TIMEOUT_MS: u64 = 10_000;
/// What a round has left is sent again after a delay that doubles between these two.
const MIN_RETRY_MS: u64 = 10_000;
const MAX_RETRY_MS: u64 = 3_600_000;
/// It comes before every reading, since the first epoch is 1.
const START: (u32, u32) = (0, 0);

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Probe {
    id: u32,
    /// Naming the collector's run keeps its history out of the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<u32>,
    next_s: u32,
}

pub struct Round {
    pub readings: Vec<Reading>,
    pub probe: Probe,
}

/// Lives as long as one connection.
pub struct Sender {
    probe: Probe,
    /// Readings go only to a collector that has answered the last probe.
    has_collector: bool,
    is_waiting: bool,
    next_status_ms: u64,
    /// The position of the last reading that was sent.
    sent: (u32, u32),
    unconfirmed: Vec<Id>,
    retry_at_ms: Option<u64>,
    retry_delay_ms: u64,
    refusal: Option<String>,
}

impl Sender {
    /// `first_probe` is random, so that no answer to an earlier connection is taken for one to this.
    pub fn new(first_probe: u32) -> Self {
        Self {
            probe: Probe { id: first_probe, run: None, next_s: STATUS_INTERVAL_S },
            has_collector: false,
            is_waiting: false,
            next_status_ms: 0,
            sent: START,
            unconfirmed: Vec::new(),
            retry_at_ms: None,
            retry_delay_ms: MIN_RETRY_MS,
            refusal: None,
        }
    }

    /// Returns why the collector has refused a reading that is still in the queue.
    pub fn refusal(&self) -> Option<&str> {
        self.refusal.as_deref()
    }

    /// Returns the round that is due, if one is.
    pub fn poll<F: NorFlash>(
        &mut self,
        now_ms: u64,
        queue: &mut Queue<F>,
    ) -> Result<Option<Round>, F::Error> {
        let is_status_due = now_ms >= self.next_status_ms;
        if self.is_waiting && !is_status_due {
            return Ok(None);
        }
        self.has_collector &= !self.is_waiting;
        let mut readings = Vec::new();
        if self.has_collector && queue.waiting() > 0 {
            if queue.newest() <= self.sent && self.retry_at_ms.take_if(|at| now_ms >= *at).is_some()
            {
                self.sent = START;
            }
            if queue.newest() > self.sent {
                readings = queue.after(self.sent, ROUND_READINGS)?;
                self.sent = readings.last().map_or(queue.newest(), |last| last.id.position());
            }
        }
        if readings.is_empty() && !is_status_due {
            return Ok(None);
        }
        self.unconfirmed.extend(readings.iter().map(|reading| reading.id));
        self.probe.id = self.probe.id.wrapping_add(1);
        (self.is_waiting, self.next_status_ms) = (true, now_ms + ANSWER_TIMEOUT_MS);
        Ok(Some(Round { readings, probe: self.probe }))
    }

    /// Returns the collector's time, in milliseconds since 1970. A late answer has none that is still true.
    pub fn time_in(&self, ack: &Ack) -> Option<u64> {
        self.awaited_answer(ack)?.time_ms
    }

    fn awaited_answer(&self, ack: &Ack) -> Option<Answer> {
        ack.answer.filter(|answer| self.is_waiting && answer.probe == self.probe.id)
    }

    pub fn handle_ack<F: NorFlash>(
        &mut self,
        now_ms: u64,
        ack: Ack,
        queue: &mut Queue<F>,
    ) -> Result<(), F::Error> {
        let confirmed = Vec::from_iter(ack.readings.iter().filter_map(|id| Id::parse(id)));
        queue.release(&confirmed)?;
        self.unconfirmed.retain(|id| !confirmed.contains(id));
        if let Some(refusal) = ack.refused.first() {
            self.refusal = Some(refusal.reason.clone());
        }
        if self.awaited_answer(&ack).is_some() {
            (self.has_collector, self.is_waiting) = (true, false);
            self.next_status_ms = now_ms + 1000 * u64::from(STATUS_INTERVAL_S);
            self.probe.run = ack.mark.map(|(run, _)| run);
            if !self.unconfirmed.is_empty() && self.retry_at_ms.is_none() {
                self.retry_at_ms = Some(now_ms + self.retry_delay_ms);
                self.retry_delay_ms = MAX_RETRY_MS.min(2 * self.retry_delay_ms);
            }
            self.unconfirmed.clear();
        }
        if queue.waiting() == 0 {
            (self.retry_at_ms, self.retry_delay_ms, self.refusal) = (None, MIN_RETRY_MS, None);
        }
        Ok(())
    }
}
