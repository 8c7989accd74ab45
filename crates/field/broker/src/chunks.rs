//! Finds the damage in a persistence file that Mosquitto overlooks as it loads it: an end inside a
//! chunk's header, and a message with no valid topic, on which it crashes as it delivers it.
//!
//! The file is a header and then chunks, each with a type and a length. Numbers are big-endian.

use std::{ops::Range, str};

use anyhow::{ensure, Context, Result};

const HEADER_BYTES: usize = 23;
const VERSION: Range<usize> = 19..23;
/// Mosquitto 2.0's.
const KNOWN_VERSION: usize = 6;

const CHUNK_TYPE: Range<usize> = 0..4;
const CHUNK_LENGTH: Range<usize> = 4..8;
const MESSAGE: usize = 2;

// A message's fixed part is followed by its client id, user name and topic.
const CLIENT_ID_LENGTH: Range<usize> = 22..24;
const USER_NAME_LENGTH: Range<usize> = 24..26;
const TOPIC_LENGTH: Range<usize> = 26..28;
const MESSAGE_FIXED_BYTES: usize = 32;

/// Fails with what is wrong. A file of another version passes.
pub fn check(file: &[u8]) -> Result<()> {
    if number(file, VERSION) != Some(KNOWN_VERSION) {
        return Ok(());
    }
    let mut rest = &file[HEADER_BYTES..];
    while !rest.is_empty() {
        let (content, after) = number(rest, CHUNK_LENGTH)
            .and_then(|length| rest[CHUNK_LENGTH.end..].split_at_checked(length))
            .context("it ends inside a chunk")?;
        if number(rest, CHUNK_TYPE) == Some(MESSAGE) {
            ensure!(topic(content).is_some_and(is_valid), "a message in it has no valid topic");
        }
        rest = after;
    }
    Ok(())
}

fn topic(message: &[u8]) -> Option<&str> {
    let start = MESSAGE_FIXED_BYTES
        + number(message, CLIENT_ID_LENGTH)?
        + number(message, USER_NAME_LENGTH)?;
    str::from_utf8(message.get(start..start + number(message, TOPIC_LENGTH)?)?).ok()
}

fn is_valid(topic: &str) -> bool {
    !topic.is_empty() && !topic.contains(['\0', '+', '#'])
}

fn number(bytes: &[u8], field: Range<usize>) -> Option<usize> {
    Some(bytes.get(field)?.iter().fold(0, |number, &byte| (number << 8) | usize::from(byte)))
}
