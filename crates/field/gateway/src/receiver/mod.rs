//! Checks each radio frame, stores its reading, and makes the acknowledgement.

#[cfg(test)]
mod tests;

use pqiot_problems::Code;
use pqiot_protocol::{Compact, Id};
use pqiot_radio::frame::{Frame, Report};

use crate::{
    clock::{Clock, Now},
    held::{Held, Received},
    latest::Latest,
    node_keys::NodeKeys,
    problems::Problems,
    status::Frames,
    store::{Arrival, Store, Verdict},
    usb::Window,
};

pub struct Receiver {
    pub network: u8,
    pub keys: NodeKeys,
    pub store: Store,
    pub clock: Clock,
    pub frames: Latest<Frames>,
    pub problems: Problems,
    pub held: Held,
}

impl Receiver {
    /// Returns the acknowledgement to send, if the frame's reading is safely stored.
    pub fn handle_frame(
        &mut self,
        frame: &[u8],
        rssi_dbm: i16,
        arrival: Window,
    ) -> Option<Vec<u8>> {
        let reject = |counter| {
            self.count(counter);
            None
        };
        let sealed = match Frame::parse(frame) {
            Frame::Reading(sealed) if sealed.header.network == self.network => sealed,
            Frame::Reading(_) | Frame::Acknowledgement => {
                return reject(|frames| &mut frames.foreign)
            }
            Frame::Malformed => return reject(|frames| &mut frames.malformed),
        };
        let header = sealed.header;
        let nodes = self.keys.current();
        let Some((name, node)) = nodes.at(header.address) else {
            return reject(|frames| &mut frames.unknown);
        };
        let Some(report) = sealed.open(&node.key) else {
            return reject(|frames| &mut frames.forged);
        };

        let id = Id { key_id: node.key_id(), epoch: header.epoch, sequence: header.sequence };
        let received = Received { node: name.to_owned(), id, report, rssi_dbm, arrival };
        self.accept(received).then(|| header.acknowledge(&node.key))
    }

    /// Stores the held readings whose nodes have not sent them again.
    pub fn store_expired(&mut self, uptime_ms: i64) {
        self.store_held(self.held.expired(uptime_ms));
    }

    /// Returns true if the reading is to be acknowledged.
    fn accept(&mut self, received: Received) -> bool {
        if !received.arrival.is_precise() {
            if !self.held.hold(received) {
                self.count(|frames| &mut frames.repeated);
            }
            return false;
        }
        if !self.store_held(self.held.before(&received)) {
            return false;
        }
        let Some(verdict) = self.store(&received, Some(received.arrival.latest_ms)) else {
            return false;
        };
        if self.held.remove(&received) {
            self.count(|frames| &mut frames.repeated);
        }
        if verdict == Verdict::Stored {
            self.held.note_dated(received);
        }
        verdict != Verdict::Replay
    }

    /// Returns false, and goes no further, if one cannot be stored.
    fn store_held(&mut self, readings: Vec<(Received, Option<i64>)>) -> bool {
        readings.iter().all(|(received, arrived_ms)| {
            self.store(received, *arrived_ms).is_some() && self.held.remove(received)
        })
    }

    /// `arrived_ms` is the uptime at which the frame arrived. Without it the reading has no time.
    fn store(&mut self, received: &Received, arrived_ms: Option<i64>) -> Option<Verdict> {
        let Received { ref node, id, report, rssi_dbm, .. } = *received;
        let arrived = arrived_ms.map(|uptime_ms| Now { uptime_ms, ..self.clock.now() });
        let Report { age_ms, interval_s, .. } = report;
        let verdict = Compact::from_report(&report, rssi_dbm).values().and_then(|values| {
            self.store.insert(&Arrival { node, id, values: &values, age_ms, interval_s }, arrived)
        });
        let verdict = self.problems.track(
            Code::StorageError,
            "cannot store a reading, so the nodes keep theirs",
            verdict,
        )?;
        self.count(match verdict {
            Verdict::Replay => |frames| &mut frames.replayed,
            Verdict::Repeat => |frames| &mut frames.repeated,
            Verdict::Stored => |frames| &mut frames.stored,
        });
        Some(verdict)
    }

    fn count(&self, counter: fn(&mut Frames) -> &mut u64) {
        self.frames.update(|frames| *counter(frames) += 1)
    }
}
