//! Checks each radio frame, stores its reading, and makes the acknowledgement.

use pqiot_protocol::Id;
use pqiot_radio::frame::Frame;

use crate::{
    clock::Clock,
    latest::Latest,
    node_keys::NodeKeys,
    problems::Problems,
    status::Frames,
    store::{Arrival, Store, Verdict},
};

pub struct Receiver {
    pub network: u8,
    pub keys: NodeKeys,
    pub store: Store,
    pub clock: Clock,
    pub frames: Latest<Frames>,
    pub problems: Problems,
}

impl Receiver {
    /// Returns the acknowledgement to send, if the frame's reading is safely stored.
    pub fn handle_frame(&mut self, frame: &[u8], rssi_dbm: i16) -> Option<Vec<u8>> {
        let count = |counter: fn(&mut Frames) -> &mut u64| {
            self.frames.update(|frames| *counter(frames) += 1)
        };
        let reject = |counter| {
            count(counter);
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
        let verdict =
            self.store.insert(&Arrival { node: name, id, report, rssi_dbm }, self.clock.now());
        match self.problems.track("cannot store a reading, so the nodes keep theirs", verdict)? {
            Verdict::Replay => return reject(|frames| &mut frames.replayed),
            Verdict::Repeat => count(|frames| &mut frames.repeated),
            Verdict::Stored => count(|frames| &mut frames.stored),
        }
        Some(header.acknowledge(&node.key))
    }
}
