//! Asks a device or the collector, and waits for its answer. Neither message is retained.

use std::time::{Duration, Instant};

use anyhow::Result;
use pqiot_mqtt::{Endpoint, Message};
use pqiot_protocol::topic;
use pqiot_signing::{order::Key, request::Response};

use crate::admin::connect;

/// Sends a sealed request with that sequence number. Returns None if no response comes in time.
pub fn device(
    broker: &Endpoint,
    (name, key): (&str, &Key),
    (sequence, sealed): (u64, Vec<u8>),
    timeout: Duration,
) -> Result<Option<Response>> {
    let open = |payload: &[u8]| {
        key.open_response(payload).ok().filter(|response| response.sequence == sequence)
    };
    exchange(broker, topic::requests(name), sealed, timeout, open)
}

/// Sends the collector the site's roster. Returns None if its report does not come in time.
pub fn collector(broker: &Endpoint, roster: Vec<u8>, timeout: Duration) -> Result<Option<Vec<u8>>> {
    let topics = [topic::ROSTER, topic::FLEET].map(str::to_owned);
    exchange(broker, topics, roster, timeout, |payload| Some(payload.to_vec()))
}

fn exchange<T>(
    broker: &Endpoint,
    [topic, answer_topic]: [String; 2],
    payload: Vec<u8>,
    timeout: Duration,
    open: impl Fn(&[u8]) -> Option<T>,
) -> Result<Option<T>> {
    let session = connect(broker)?;
    session.subscribe(&answer_topic)?;
    session.publish(&[Message { topic, payload, retained: false }]).map_err(|error| {
        error.context("the broker takes no such message if it is of release 0.1.0")
    })?;
    let (deadline, mut answer) = (Instant::now() + timeout, None);
    while answer.is_none() && Instant::now() < deadline {
        answer =
            session.receive(Duration::from_millis(250))?.and_then(|message| open(&message.payload));
    }
    // A request may have restarted the broker.
    let _ = session.close();
    Ok(answer)
}
