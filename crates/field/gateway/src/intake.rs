//! Decides what each frame is, stores the readings, and makes their acknowledgements.

use pqiot_protocol::Id;
use pqiot_radio::frame::Frame;

use crate::{
    service::Shared,
    status::Frames,
    store::{Arrival, Store, Verdict},
};

/// The acknowledgement to send, if the frame's reading is safely stored.
pub fn take(shared: &Shared, store: &mut Store, frame: &[u8], rssi_dbm: i16) -> Option<Vec<u8>> {
    let refuse = |counter: fn(&mut Frames) -> &mut u64| {
        *counter(&mut shared.live().frames) += 1;
        None
    };
    let sealed = match Frame::parse(frame) {
        Frame::Reading(sealed) if sealed.header.network == shared.settings.radio.network => sealed,
        Frame::Reading(_) | Frame::Acknowledgement => return refuse(|it| &mut it.foreign),
        Frame::Malformed => return refuse(|it| &mut it.malformed),
    };
    let header = sealed.header;
    let nodes = shared.live().nodes.clone();
    let Some((name, node)) = nodes.at(header.address) else { return refuse(|it| &mut it.unknown) };
    let Some(report) = sealed.open(&node.key) else { return refuse(|it| &mut it.forged) };

    let id = Id { key_id: node.key_id(), epoch: header.epoch, sequence: header.sequence };
    let verdict = store.take(&Arrival { node: name, id, report, rssi_dbm }, shared.clock.now());
    match shared.note("cannot store a reading, so the nodes keep theirs", verdict)? {
        Verdict::Replay => return refuse(|it| &mut it.replayed),
        Verdict::Repeat => shared.live().frames.repeated += 1,
        Verdict::Stored => {
            shared.live().frames.stored += 1;
            shared.wake_all();
        }
    }
    Some(header.acknowledge(&node.key))
}
