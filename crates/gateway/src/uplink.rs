//! Publishes the queue, the status and Home Assistant's discovery, and connects again for ever.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use pqiot_mqtt::{Endpoint, Login, Message, Session};
use pqiot_readings::topic;
use pqiot_site::nodes::Nodes;
use serde_json::{json, Value};

use crate::{
    discovery,
    service::Shared,
    status::{self, Broker},
    store::Store,
};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const STATUS_EVERY: Duration = Duration::from_secs(60);

pub fn run(shared: &Shared, mut store: Store, broker: Endpoint) {
    let address = broker.address.to_string();
    let show = |group, problem| {
        let broker = Broker { address: address.clone(), group, problem };
        let mut live = shared.live();
        if live.broker != broker {
            println!("broker: {broker}");
            live.broker = broker;
        }
    };
    let client_id = format!("pqiot-gateway-{}", shared.settings.gateway.name);
    let login = Login { client_id: &client_id, persistent: false, will: Some(offline(shared)) };

    shared.live().broker.address = address.clone();
    let mut pause = FIRST_PAUSE;
    while !shared.is_stopping() {
        let began = Instant::now();
        let ended = Session::open(&broker, &login).and_then(|session| {
            show(Some(session.handshake.group.clone()), None);
            carry(shared, &mut store, &session)
        });
        let Err(error) = ended else { return };
        let was_steady = shared.live().broker.group.is_some() && began.elapsed() > LONGEST_PAUSE;
        show(None, Some(format!("{error:#}")));
        pause = if was_steady { FIRST_PAUSE } else { LONGEST_PAUSE.min(2 * pause) };
        shared.rest(pause);
    }
}

/// Until the gateway stops, or the connection fails.
fn carry(shared: &Shared, store: &mut Store, session: &Session) -> Result<()> {
    let mut announced: Option<Arc<Nodes>> = None;
    let mut status_at = Instant::now();
    // A batch that fails is sent again whole. Starting small, a poor link still makes headway.
    let mut batch_size = 1;
    while !shared.is_stopping() {
        session.check()?;
        let (nodes, stored) = {
            let live = shared.live();
            (live.nodes.clone(), live.frames.stored)
        };
        // A broker that refuses these two must still get the readings.
        if Instant::now() >= status_at {
            let published = online(shared, store).and_then(|it| session.publish(&[it]));
            shared.note("cannot publish the status", published);
            status_at = Instant::now() + STATUS_EVERY;
        }
        if announced.as_ref() != Some(&nodes) {
            let published = discovery::announce(&shared.settings, &nodes, store, session);
            shared.note("cannot announce the nodes to Home Assistant", published);
            announced = Some(nodes);
        }

        let batch = store.waiting(batch_size, shared.clock.now())?;
        let Some(&(last, _)) = batch.last() else {
            shared.wait(Duration::from_secs(1), |live| live.frames.stored != stored);
            continue;
        };
        let messages = batch.iter().map(|(_, reading)| Message {
            topic: reading.topic(),
            payload: reading.to_senml(),
            retained: false,
        });
        session.publish(&Vec::from_iter(messages))?;
        store.release(last)?;
        batch_size = Session::BATCH.min(2 * batch_size);
    }
    session.publish(&[offline(shared)])?;
    session.close()
}

fn online(shared: &Shared, store: &Store) -> Result<Message> {
    let mut summary = serde_json::to_value(status::gather(shared, store)?)?;
    // Each node speaks for itself in its readings, and the link may be metered.
    summary["nodes"] = summary["nodes"].as_array().map(Vec::len).into();
    Ok(status_message(shared, summary))
}

fn offline(shared: &Shared) -> Message {
    status_message(shared, json!({"version": status::VERSION, "online": false}))
}

fn status_message(shared: &Shared, status: Value) -> Message {
    let topic = topic::status(&shared.settings.gateway.name);
    Message { topic, payload: status.to_string().into(), retained: true }
}
