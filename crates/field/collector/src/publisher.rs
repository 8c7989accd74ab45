//! Publishes acks, and the readings of batches, without waiting for the broker.
//!
//! A gateway whose messages pile up here gets no turn meanwhile. That keeps its acks in order and
//! this memory bounded, and holds up no other gateway.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::{Duration, Instant},
};

use anyhow::{ensure, Result};
use pqiot_delivery::Receipt;
use pqiot_mqtt::{Answer, Message, Outbox, Session, TIMEOUT};
use pqiot_protocol::{topic, Ack};

use crate::{inbox, ingest::Republication, split::split, warnings::Warnings};

/// An ack waits behind at most this many readings, on its way to the broker.
const MAX_READINGS_IN_FLIGHT: usize = 100;
const MAX_ACKS_PER_GATEWAY: usize = 8;
/// No batch is opened while the readings of earlier ones take more than this.
const MAX_HELD_BYTES: usize = 16 << 20;
/// How long a gateway is told to send no batches, after one could not be republished.
const PAUSE: Duration = Duration::from_secs(3600);

/// The gateways whose batches are not taken, each until when. It outlives a connection, because
/// some brokers refuse a message by disconnecting.
#[derive(Default)]
pub struct Pauses {
    until: BTreeMap<String, Instant>,
    /// The gateways whose last republishing was cut short by the end of the connection.
    suspects: BTreeSet<String>,
}

impl Pauses {
    pub fn contains(&self, gateway: &str) -> bool {
        self.until.get(gateway).is_some_and(|&until| Instant::now() < until)
    }

    /// The first time is more likely a restart of the broker than a refusal.
    pub fn suspect(&mut self, gateway: &str, warnings: &mut Warnings) {
        if !self.suspects.insert(gateway.to_owned()) {
            self.add(gateway, warnings);
        }
    }

    fn add(&mut self, gateway: &str, warnings: &mut Warnings) {
        self.until.retain(|_, until| Instant::now() < *until);
        self.until.insert(gateway.to_owned(), Instant::now() + PAUSE);
        warnings.warn("republish", gateway, format_args!(
            "the broker does not let the collector publish on {}, so {gateway} must send its readings one by one; check the broker's access rules",
            topic::reading(gateway, "+")
        ));
    }
}

pub struct Publisher<'a> {
    session: &'a Session,
    outbox: Outbox<u64>,
    /// What the outbox holds. The tags count up, and the first here has `first_tag`.
    flights: VecDeque<Flight>,
    first_tag: u64,
    moved_at: Instant,
    acks: VecDeque<(String, Message)>,
    /// How many of each gateway's acks wait, here or for the broker's answer.
    open_acks: BTreeMap<String, usize>,
    held: BTreeMap<String, Held>,
    held_bytes: usize,
    readings_in_flight: usize,
    /// The gateways that have readings to publish, in the order of their turns.
    rota: VecDeque<String>,
}

enum Flight {
    Ack { gateway: String },
    Reading { gateway: String },
}

/// A receipt that waits until its readings are republished.
struct Held {
    receipt: Receipt,
    /// Its messages are in reverse order.
    republication: Republication,
    bytes: usize,
    in_flight: usize,
    is_refused: bool,
}

impl<'a> Publisher<'a> {
    pub fn new(session: &'a Session) -> Self {
        Self {
            session,
            outbox: Outbox::default(),
            flights: VecDeque::new(),
            first_tag: 0,
            moved_at: Instant::now(),
            acks: VecDeque::new(),
            open_acks: BTreeMap::new(),
            held: BTreeMap::new(),
            held_bytes: 0,
            readings_in_flight: 0,
            rota: VecDeque::new(),
        }
    }

    /// Returns true if there is room for what the gateway's next message may cause.
    pub fn is_ready_for(&self, gateway: &str, message: &Message) -> bool {
        !self.held.contains_key(gateway)
            && self.open_acks.get(gateway).is_none_or(|&count| count < MAX_ACKS_PER_GATEWAY)
            && self.acks.len() < Session::MAX_UNANSWERED
            && (self.held_bytes < MAX_HELD_BYTES || !inbox::is_batch(message))
    }

    /// Returns true if anything waits for the broker's answers.
    pub fn is_backed_up(&self) -> bool {
        !(self.acks.is_empty() && self.held.is_empty())
    }

    /// Returns the gateways with a republished reading that the broker has not answered.
    pub fn unanswered_gateways(&self) -> impl Iterator<Item = &str> {
        self.held.iter().filter(|(_, held)| held.in_flight > 0).map(|(gateway, _)| &**gateway)
    }

    pub fn acknowledge(&mut self, gateway: String, ack: Ack) {
        let topic = topic::ack(&gateway);
        for payload in split(ack, self.session.limits.max_payload_bytes(&topic)) {
            let message = Message { topic: topic.clone(), payload, retained: false };
            *self.open_acks.entry(gateway.clone()).or_default() += 1;
            self.acks.push_back((gateway.clone(), message));
        }
    }

    /// `take_receipts` returns the receipt when the broker has answered for each of the readings.
    pub fn republish(&mut self, gateway: String, receipt: Receipt, mut what: Republication) {
        let bytes = what.messages.iter().map(|message| message.payload.len()).sum();
        what.messages.reverse();
        self.held_bytes += bytes;
        self.rota.push_back(gateway.clone());
        let held = Held { receipt, republication: what, bytes, in_flight: 0, is_refused: false };
        self.held.insert(gateway, held);
    }

    /// Collects the broker's answers, and returns the receipts that waited for them. One whose
    /// readings were not all accepted does not confirm them. Fails if the connection has.
    pub fn take_receipts(
        &mut self,
        pauses: &mut Pauses,
        warnings: &mut Warnings,
    ) -> Result<Vec<(String, Receipt)>> {
        for (tag, answer) in self.outbox.take_answers(self.session)? {
            self.moved_at = Instant::now();
            // A message that the broker has passed over counts as refused.
            while self.first_tag <= tag {
                let flight = self.flights.pop_front().expect("each tag has its flight");
                self.settle(flight, self.first_tag == tag && answer == Answer::Accepted, warnings);
                self.first_tag += 1;
            }
        }
        ensure!(
            self.flights.is_empty() || self.moved_at.elapsed() < TIMEOUT,
            "the broker does not answer what the collector publishes"
        );

        let is_over = |held: &Held| held.in_flight == 0 && held.republication.messages.is_empty();
        let over = self.held.iter().filter(|(_, held)| is_over(held));
        let over = Vec::from_iter(over.map(|(gateway, _)| gateway.clone()));
        let receipts = over.into_iter().map(|gateway| {
            let Held { mut receipt, republication, bytes, is_refused, .. } =
                self.held.remove(&gateway).expect("it was just found");
            self.held_bytes -= bytes;
            if is_refused {
                pauses.add(&gateway, warnings);
            } else {
                pauses.suspects.remove(&gateway);
                receipt.batches.extend(republication.batches);
                receipt.readings.extend(republication.readings);
            }
            (gateway, receipt)
        });
        Ok(receipts.collect())
    }

    /// Hands the broker as much as may be in flight, acks first.
    pub fn send(&mut self, warnings: &mut Warnings) {
        while self.flights.len() < Session::MAX_UNANSWERED {
            let (flight, message) = if let Some((gateway, message)) = self.acks.pop_front() {
                (Flight::Ack { gateway }, message)
            } else if let Some((gateway, message)) = self.next_reading() {
                (Flight::Reading { gateway }, message)
            } else {
                break;
            };
            if self.flights.is_empty() {
                self.moved_at = Instant::now();
            }
            let tag = self.first_tag + self.flights.len() as u64;
            match self.outbox.publish(self.session, tag, &message) {
                Ok(()) => self.flights.push_back(flight),
                Err(too_large) => {
                    warnings.warn("size", "", format_args!("{too_large}"));
                    self.settle(flight, false, warnings);
                }
            }
        }
    }

    fn next_reading(&mut self) -> Option<(String, Message)> {
        if self.readings_in_flight >= MAX_READINGS_IN_FLIGHT {
            return None;
        }
        let gateway = self.rota.pop_front()?;
        let held = self.held.get_mut(&gateway).expect("the rota has only those that are held");
        let message = held.republication.messages.pop().expect("and only while they have readings");
        held.in_flight += 1;
        self.readings_in_flight += 1;
        if !held.republication.messages.is_empty() {
            self.rota.push_back(gateway.clone());
        }
        Some((gateway, message))
    }

    fn settle(&mut self, flight: Flight, is_accepted: bool, warnings: &mut Warnings) {
        match flight {
            Flight::Ack { gateway } => {
                let count = self.open_acks.get_mut(&gateway).expect("each ack is counted");
                *count -= 1;
                if *count == 0 {
                    self.open_acks.remove(&gateway);
                }
                if !is_accepted {
                    warnings.warn(
                        "ack",
                        &gateway,
                        format_args!(
                            "the broker did not accept a message on {}; check its access rules",
                            topic::ack(&gateway)
                        ),
                    );
                }
            }
            Flight::Reading { gateway } => {
                let held = self.held.get_mut(&gateway).expect("it is held until it is answered");
                held.in_flight -= 1;
                self.readings_in_flight -= 1;
                if !is_accepted {
                    held.is_refused = true;
                    held.republication.messages.clear();
                    self.rota.retain(|other| *other != gateway);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_second_lost_connection_stops_a_gateways_batches() {
        let (mut pauses, mut warnings) = (Pauses::default(), Warnings::default());
        ["roof", "cellar", "roof"].iter().for_each(|name| pauses.suspect(name, &mut warnings));
        assert!(pauses.contains("roof") && !pauses.contains("cellar"));
    }
}
