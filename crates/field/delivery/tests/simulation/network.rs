//! The simulated clock, and the messages that are on their way.

use std::{collections::BTreeMap, time::Duration};

use fastrand::Rng;
use pqiot_delivery::{Outcome, Outgoing, Ticket};
use pqiot_protocol::{Ack, Probe, Reading};

/// One connection of one gateway. What arrives for an earlier one is lost.
#[derive(Clone, Copy, PartialEq)]
pub struct Connection {
    pub gateway: usize,
    pub number: u64,
    pub latency: Duration,
}

pub enum Packet {
    Connect(Connection),
    Connack(Connection),
    Closed(Connection),
    Publish(Connection, Ticket, Outgoing),
    Puback(Connection, Ticket, Outcome),
    /// From the broker to the collector's connection of that run.
    Upload {
        run: u32,
        gateway: usize,
        upload: Upload,
    },
    /// From the collector to the broker, and on from there.
    Ack(usize, Ack),
    Deliver(Connection, Ack),
}

#[derive(Clone)]
pub enum Upload {
    Status(Option<Probe>),
    Reading(Reading),
    Batch { id: u32, republish: bool, readings: Vec<Reading> },
}

pub struct Network {
    pub now: Duration,
    pub rng: Rng,
    /// The chance of each mishap, for a message between the broker and one of its subscribers.
    pub loss: f64,
    pub duplication: f64,
    pub reordering: f64,
    packets: BTreeMap<(Duration, u64), Packet>,
    sent: u64,
}

impl Network {
    pub fn new(seed: u64) -> Self {
        Self {
            now: Duration::ZERO,
            rng: Rng::with_seed(seed),
            loss: 0.0,
            duplication: 0.0,
            reordering: 0.0,
            packets: BTreeMap::new(),
            sent: 0,
        }
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.rng.f64() < probability
    }

    /// Packets with the same delay keep their order, as on one TCP connection.
    pub fn send(&mut self, delay: Duration, packet: Packet) {
        self.sent += 1;
        self.packets.insert((self.now + delay, self.sent), packet);
        assert!(self.packets.len() < 50_000, "messages pile up");
    }

    pub fn send_unreliably(&mut self, delay: Duration, packet: impl Fn() -> Packet) {
        let copies =
            usize::from(!self.chance(self.loss)) + usize::from(self.chance(self.duplication));
        for _ in 0..copies {
            let late_ms = if self.chance(self.reordering) { self.rng.u64(..90_000) } else { 0 };
            self.send(delay + Duration::from_millis(late_ms), packet());
        }
    }

    pub fn next_arrival(&self) -> Option<Duration> {
        self.packets.first_key_value().map(|(&(at, _), _)| at)
    }

    pub fn receive(&mut self) -> Option<Packet> {
        self.packets
            .first_entry()
            .filter(|first| first.key().0 <= self.now)
            .map(|first| first.remove())
    }
}
