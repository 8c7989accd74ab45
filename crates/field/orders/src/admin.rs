//! The connections of the admin's computer.

use std::hash::{BuildHasher, RandomState};

use anyhow::Result;
use pqiot_mqtt::{Endpoint, Login, Message, Session};
use pqiot_protocol::topic;

/// Another admin's marker may hide this one's, so the visits must end by themselves.
const MAX_NODES: usize = 7;

fn random_tag() -> String {
    format!("{:016x}", RandomState::new().hash_one(()))
}

pub fn connect(broker: &Endpoint) -> Result<Session> {
    let client_id = format!("pqiot-desk-{}", random_tag());
    Session::open(broker, &Login { client_id: &client_id, persistent: false, will: None })
}

/// Calls `visit` with a session to each node of the broker. A single broker has one.
///
/// A cluster keeps a retained message only on the node where it was published, and gives the admin
/// each node in turn. So this leaves a marker wherever it has been, until it meets one.
pub fn on_each_node(
    broker: &Endpoint,
    mut visit: impl FnMut(&Session) -> Result<()>,
) -> Result<()> {
    let marker =
        [Message { topic: topic::MARKER.to_owned(), payload: random_tag().into(), retained: true }];
    let mut session = connect(broker)?;
    for _ in 0..MAX_NODES {
        visit(&session)?;
        // An order to the broker restarts it, and the broker of release 0.1.0 takes no marker.
        let next = session.publish(&marker).and_then(|()| {
            let next = connect(broker)?;
            next.subscribe_all(&[topic::MARKER.to_owned()]).map(|()| next)
        });
        let _ = session.close();
        let Ok(next) = next else { return Ok(()) };
        session = next;
        if session.drain_received().any(|message| message.payload == marker[0].payload) {
            break;
        }
    }
    let _ = session.close();
    Ok(())
}
