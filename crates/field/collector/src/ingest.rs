//! Parses a round of messages, stores them in one transaction, and says what may be confirmed.

use anyhow::{Context, Result};
use pqiot_delivery::Receipt;
use pqiot_mqtt::Message;
use pqiot_protocol::{topic, Batch, Id, Pack, Reading, Refusal, Time};
use pqiot_runs::BenchmarkUpload;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    clock::{Clock, HOUR_MS},
    inbox::Turn,
    status,
    store::{Store, Transaction},
};

const MAX_BENCHMARK_ID_BYTES: usize = 64;

/// What became of one gateway's turn.
#[derive(Default)]
pub struct Outcome {
    pub gateway: String,
    /// None if nothing calls for an ack.
    pub receipt: Option<Receipt>,
    pub republication: Republication,
    /// The first message or reading that was not stored, and why.
    pub first_error: Option<String>,
}

/// Stored readings that subscribers have not had, and what may be confirmed once they have.
#[derive(Default)]
pub struct Republication {
    pub messages: Vec<Message>,
    pub batches: Vec<u32>,
    pub readings: Vec<Id>,
}

/// Stores the messages. Whatever the outcomes confirm is on the disk.
pub fn store_round(
    store: &mut Store,
    turns: Vec<Turn>,
    run: u32,
    clock: &mut Clock,
    retention_ms: Option<i64>,
) -> Result<Vec<Outcome>> {
    let mut tx = store.begin(clock.system_ms())?;
    let (mut outcomes, mut has_readings) = (Vec::new(), false);
    let (is_in_doubt, mut is_behind) = (clock.is_in_doubt(), clock.is_behind());
    for Turn { gateway, messages, .. } in turns {
        let mut ingest =
            Ingest { tx: &mut tx, gateway: &gateway, clock, retention_ms, found: Found::default() };
        messages.into_iter().try_for_each(|message| ingest.message(message))?;
        let Found { mut receipt, republication, first_error, newest_ms, needs_ack, is_contact } =
            ingest.found;

        if let Some(newest_ms) = newest_ms {
            // A reading from the future shows that one of the two clocks is wrong.
            is_behind |= newest_ms > clock.system_ms() + HOUR_MS;
            if clock.needs_witness() && status::has_own_clock(&tx.status(&gateway)?) {
                clock.witness(newest_ms);
            }
        }
        if is_contact {
            tx.record_contact(&gateway)?;
        }
        if needs_ack {
            receipt.history = tx.history(&gateway)?;
        }
        if receipt.confirms_anything() || !republication.messages.is_empty() {
            has_readings = true;
            receipt.history.record_commit(run);
            tx.set_history(&gateway, &receipt.history)?;
        }
        let receipt = needs_ack.then_some(receipt);
        outcomes.push(Outcome { gateway, receipt, republication, first_error });
    }
    // Retention may be turned on later, and would then delete at once what has too early a time.
    if has_readings && (retention_ms.is_some() || is_behind) {
        tx.set_doubt((is_in_doubt || is_behind).then_some(clock.times().running_ms))?;
    }
    tx.commit().map(|()| outcomes)
}

/// Stores one gateway's turn. Its methods fail only if the database does.
struct Ingest<'a, 'db> {
    tx: &'a mut Transaction<'db>,
    gateway: &'a str,
    clock: &'a Clock,
    retention_ms: Option<i64>,
    found: Found,
}

#[derive(Default)]
struct Found {
    receipt: Receipt,
    republication: Republication,
    first_error: Option<String>,
    /// The latest date among the readings.
    newest_ms: Option<i64>,
    needs_ack: bool,
    is_contact: bool,
}

/// What became of a reading.
enum Fate {
    Stored(Id),
    Refused,
    /// It has no id, so no ack can name it.
    Skipped,
}

impl Ingest<'_, '_> {
    fn message(&mut self, Message { topic, payload, retained }: Message) -> Result<()> {
        let is_answered = match topic.rsplit_once('/').map(|(_, leaf)| leaf) {
            _ if self.gateway.is_empty() => self.skip(&topic, "its topic is no gateway's"),
            Some("status") => self.status(&topic, &payload)?,
            Some("benchmark") => self.benchmark(&topic, &payload)?,
            Some("batch") => self.batch(&topic, &payload)?,
            _ => match self.reading(&topic, &payload, None)? {
                Fate::Stored(id) => {
                    self.found.receipt.readings.push(id);
                    true
                }
                Fate::Refused => true,
                Fate::Skipped => false,
            },
        };
        self.found.needs_ack |= is_answered;
        // A retained message may be of any age.
        self.found.is_contact |= is_answered && !retained;
        Ok(())
    }

    /// Returns true if the status is an online one.
    fn status(&mut self, topic: &str, payload: &[u8]) -> Result<bool> {
        if payload.len() > status::MAX_BYTES {
            return Ok(self.skip(topic, &format!("it is larger than {} bytes", status::MAX_BYTES)));
        }
        let text = std::str::from_utf8(payload).unwrap_or_default();
        let status: Value = serde_json::from_str(text).unwrap_or_default();
        let Some(is_online) = status["online"].as_bool() else {
            return Ok(self.skip(topic, "it is not a status"));
        };
        if is_online {
            self.tx.set_status(self.gateway, text)?;
            self.found.receipt.status = Some(status::probe(&status));
        } else {
            self.tx.set_status(
                self.gateway,
                &status::offline(status, &self.tx.status(self.gateway)?),
            )?;
        }
        Ok(is_online)
    }

    /// Returns true if the run is confirmed or refused.
    fn benchmark(&mut self, topic: &str, payload: &[u8]) -> Result<bool> {
        let parsed = BenchmarkUpload::from_json(payload).and_then(|upload| {
            Ok((upload.id, std::str::from_utf8(payload).context("it is not UTF-8")?))
        });
        let (id, verdict) = match parsed {
            Ok((id, text)) => (Some(id.clone()), self.tx.add_benchmark(self.gateway, &id, text)?),
            Err(error) => (benchmark_id(payload), Err(error.to_string())),
        };
        let has_id = id.is_some();
        match verdict {
            Ok(()) => self.found.receipt.benchmarks.extend(id),
            Err(reason) => self.refuse(topic, id, reason),
        }
        Ok(has_id)
    }

    /// Returns true if it is a batch.
    fn batch(&mut self, topic: &str, payload: &[u8]) -> Result<bool> {
        let Batch { id, republish, packs } = match Batch::from_bytes(payload) {
            Ok(batch) => batch,
            Err(error) => return Ok(self.skip(topic, &error.to_string())),
        };
        let resent = if republish { None } else { Some(self.resent()?) };
        let (mut stored, mut is_accounted_for) = (Vec::new(), true);
        for Pack { node, senml: payload } in packs {
            let topic = topic::reading(self.gateway, &node);
            match self.reading(&topic, &payload, resent)? {
                Fate::Stored(id) => {
                    stored.push(id);
                    let message = republish.then_some(Message { topic, payload, retained: false });
                    self.found.republication.messages.extend(message);
                }
                Fate::Refused => {}
                Fate::Skipped => is_accounted_for = false,
            }
        }
        let Found { receipt, republication, .. } = &mut self.found;
        let (batches, readings) = match republish && !stored.is_empty() {
            true => (&mut republication.batches, &mut republication.readings),
            false => (&mut receipt.batches, &mut receipt.readings),
        };
        // The batch's id would also confirm what was skipped.
        match is_accounted_for {
            true => batches.push(id),
            false => readings.extend(stored),
        }
        Ok(true)
    }

    fn resent(&self) -> Result<Resent> {
        let Some(period_ms) = self.retention_ms else { return Ok(Resent::WithoutRetention) };
        let status = self.tx.status(self.gateway)?;
        if status::has_local_readings(&status) {
            return Ok(Resent::WithoutRetention);
        }
        // A new database has only the system clock's word, so the gateway's must agree.
        let newest_ms = status::newest_ms(&status).filter(|_| status::has_own_clock(&status));
        let cutoff_ms =
            newest_ms.map(|newest_ms| self.clock.cutoff_ms(period_ms).min(newest_ms - period_ms));
        Ok(Resent::WithRetention { cutoff_ms })
    }

    fn reading(&mut self, topic: &str, payload: &[u8], resent: Option<Resent>) -> Result<Fate> {
        let (reading, resent) = match Reading::from_marked_senml(topic, payload) {
            Ok((reading, true)) => (reading, Some(self.resent()?)),
            Ok((reading, false)) => (reading, resent),
            Err(error) => {
                let id = Id::in_senml(payload);
                self.refuse(topic, id.map(|id| id.to_string()), error.to_string());
                return Ok(id.map_or(Fate::Skipped, |_| Fate::Refused));
            }
        };
        let has_expired = match resent {
            Some(Resent::WithRetention { cutoff_ms }) => {
                self.tx.has_expired(&reading, cutoff_ms)?
            }
            _ => false,
        };
        if has_expired || (resent.is_some() && self.tx.has_under_another_name(&reading)?) {
            return Ok(Fate::Stored(reading.id));
        }
        if let Err(reason) = self.tx.add_reading(&reading)? {
            self.refuse(topic, Some(reading.id.to_string()), reason);
            return Ok(Fate::Refused);
        }
        if resent.is_some() {
            self.tx.delete_unnamed_copy(&reading)?;
        }
        if let Time::At { unix_ms } = reading.time {
            self.found.newest_ms = self.found.newest_ms.max(Some(unix_ms));
        }
        Ok(Fate::Stored(reading.id))
    }

    fn refuse(&mut self, topic: &str, id: Option<String>, reason: String) {
        self.skip(topic, &reason);
        self.found.receipt.refused.extend(id.map(|id| Refusal { id, reason }));
    }

    /// Notes the reason for the log. Returns false, since the message gets no answer.
    fn skip(&mut self, topic: &str, reason: &str) -> bool {
        self.found.first_error.get_or_insert_with(|| format!("{topic:.200?}: {reason}"));
        false
    }
}

/// Marks a reading that was delivered before. Retention may have deleted it since.
#[derive(Clone, Copy)]
enum Resent {
    WithoutRetention,
    WithRetention { cutoff_ms: Option<i64> },
}

/// Returns the id in a message that is no valid benchmark run, so that its refusal can name it.
fn benchmark_id(payload: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Named {
        id: String,
    }
    let Named { id } = serde_json::from_slice(payload).ok()?;
    (id.len() <= MAX_BENCHMARK_ID_BYTES).then_some(id)
}
