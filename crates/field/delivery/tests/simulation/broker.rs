//! A broker, with the rules and limits that real ones have.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use pqiot_delivery::{Outcome, Outgoing, Ticket};
use pqiot_protocol::{topic, Id, Pack, Probe, Reading};

use crate::network::{Connection, Network, Packet, Upload};

/// What a broker does with a message that it does not want.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rejection {
    Refuse,
    Ignore,
    AcceptAndDrop,
    Disconnect,
}

impl Rejection {
    pub const ALL: [Self; 4] = [Self::Refuse, Self::Ignore, Self::AcceptAndDrop, Self::Disconnect];
}

#[derive(Debug, Clone, Copy)]
pub enum Unwanted {
    AllReadings,
    Node(&'static str),
    /// The readings whose sequence is a multiple of this.
    EveryNth(u32),
    Batches,
    /// Each client's messages beyond this many in one second of the clock.
    Above(u32),
}

#[derive(Default)]
pub struct Broker {
    pub is_down: bool,
    pub rule: Option<(Unwanted, Rejection)>,
    /// The run of the collector's connection, while it has one.
    pub collector_run: Option<u32>,
    pub retained: BTreeMap<usize, Option<Probe>>,
    /// How often a subscriber has got each reading.
    pub seen: BTreeMap<Id, u32>,
    /// How many readings a subscriber got after one with a higher id.
    pub overtaken: u64,
    /// The readings that it has accepted and dropped, which only a collector can make up for.
    pub dropped: BTreeSet<Id>,
    pub messages: u64,
    /// How many readings it has passed on that were marked as part of a backfill.
    pub single_backfills: u64,
    /// The last connection of each gateway that it has stopped reading.
    pub closed: BTreeMap<usize, u64>,
    /// Each gateway's messages in the present second.
    counts: BTreeMap<usize, (u64, u32)>,
}

impl Broker {
    /// Returns false if it closes the connection.
    pub fn publish(
        &mut self,
        network: &mut Network,
        from: Connection,
        ticket: Ticket,
        message: Outgoing,
    ) -> bool {
        self.messages += 1;
        let rejection = self.rejection(network.now, from.gateway, &message);
        let outcome = match rejection {
            None | Some(Rejection::AcceptAndDrop) => Outcome::Accepted,
            Some(Rejection::Refuse) => Outcome::Refused,
            Some(Rejection::Ignore) => return true,
            Some(Rejection::Disconnect) => return false,
        };
        network.send(from.latency, Packet::Puback(from, ticket, outcome));
        match (rejection, message) {
            (None, message) => self.forward(network, from.gateway, message),
            (Some(Rejection::AcceptAndDrop), Outgoing::Reading { reading, .. }) => {
                _ = self.dropped.insert(reading.id)
            }
            _ => {}
        }
        true
    }

    pub fn show_to_subscribers(&mut self, reading: &Reading) {
        let is_late = self.seen.range(reading.id..).next().is_some_and(|(id, _)| *id > reading.id);
        self.overtaken += u64::from(is_late);
        *self.seen.entry(reading.id).or_default() += 1;
    }

    fn rejection(
        &mut self,
        now: Duration,
        gateway: usize,
        message: &Outgoing,
    ) -> Option<Rejection> {
        let (unwanted, rejection) = self.rule?;
        let is_unwanted = match (unwanted, message) {
            (Unwanted::AllReadings, Outgoing::Reading { .. } | Outgoing::Batch(_)) => true,
            (Unwanted::Node(node), Outgoing::Reading { reading, .. }) => reading.node == node,
            (Unwanted::EveryNth(n), Outgoing::Reading { reading, .. }) => {
                reading.id.sequence % n == 0
            }
            (Unwanted::Batches, Outgoing::Batch(_)) => true,
            (Unwanted::Above(limit), _) => {
                let (second, count) = self.counts.entry(gateway).or_default();
                *count = if std::mem::replace(second, now.as_secs()) == *second {
                    *count + 1
                } else {
                    1
                };
                *count > limit
            }
            _ => false,
        };
        is_unwanted.then_some(rejection)
    }

    fn forward(&mut self, network: &mut Network, gateway: usize, message: Outgoing) {
        let parse = |Pack { node, senml }: &Pack| {
            Reading::from_senml(&topic::reading("roof", node), senml).unwrap()
        };
        let upload = match message {
            Outgoing::Status(probe) => {
                self.retained.insert(gateway, probe);
                Upload::Status(probe)
            }
            Outgoing::Reading { reading, is_backfill } => {
                self.single_backfills += u64::from(is_backfill);
                self.show_to_subscribers(&reading);
                Upload::Reading(reading)
            }
            Outgoing::Batch(batch) => Upload::Batch {
                id: batch.id,
                republish: batch.republish,
                readings: batch.packs.iter().map(parse).collect(),
            },
        };
        if let Some(run) = self.collector_run {
            let packet = || Packet::Upload { run, gateway, upload: upload.clone() };
            network.send_unreliably(Duration::from_millis(5), packet);
        }
    }
}
