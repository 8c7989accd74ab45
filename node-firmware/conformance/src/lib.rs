//! What the property tests and the fuzz target share.

pub mod firmware;

use pqiot_radio::{
    frame::{Frame, Header},
    link::{self, Decoder, Reply},
    Key,
};

/// The messages that the gateway finds on a line.
pub fn decode(line: &[u8]) -> Vec<Vec<u8>> {
    let mut decoder = Decoder::default();
    line.iter().filter_map(|&byte| decoder.push(byte)?.ok()).collect()
}

/// Gives any bytes to every parser, and panics if one of them misbehaves.
pub fn check_parsers(bytes: &[u8]) {
    // As a line: both ends find the same messages, and then the next whole one.
    let line = [bytes, &link::wrap(b"next")].concat();
    assert_eq!(decode(&line), firmware::decode(&line));
    assert_eq!(decode(&line).last().unwrap(), b"next");

    // As a message behind a good CRC, which chance would never find.
    let message = &bytes[..bytes.len().min(100)];
    let line = firmware::encode(message);
    assert_eq!(line, link::wrap(message));
    let expected = Vec::from_iter((1..=66).contains(&message.len()).then_some(message));
    assert_eq!(decode(&line), expected);
    assert_eq!(firmware::decode(&line), expected);
    if let Ok(Reply::Received { frame, rssi_dbm }) = Reply::parse(message) {
        assert!(message.ends_with(&frame) && (-127..=0).contains(&rssi_dbm));
    }

    // As a frame from someone without the key.
    let key = Key(*b"not in the input");
    let sent = Header { network: 1, address: 2, epoch: 2, counter: 0, sequence: 0 };
    assert!(!firmware::acknowledges(&key, &sent, message));
    if let Frame::Reading(sealed) = Frame::parse(message) {
        assert_eq!(sealed.open(&key), None);
    }
}
