//! Publishes the queue, the status and Home Assistant's discovery, and connects again for ever.

use std::{
    fs,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use pqiot_device::nodes::Nodes;
use pqiot_mqtt::{Endpoint, Identity, Login, Message, Session, TicketCache};
use pqiot_os::replace_file;
use pqiot_protocol::{topic, Reading};
use serde_json::{json, Value};

use crate::{
    collector::Collector,
    discovery,
    service::Shared,
    status::{self, Broker},
    store::Store,
};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const ANNOUNCE_AGAIN: Duration = Duration::from_secs(600);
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
    shared.live().broker.address = address.clone();
    let (mut pause, mut announce_at) = (FIRST_PAUSE, Instant::now());
    let ticket_file = shared.home.ticket_file();
    let mut wallet = TicketCache::from(fs::read(&ticket_file).unwrap_or_default());
    let _ = fs::remove_file(&ticket_file);
    while !shared.is_stopping() {
        let began = Instant::now();
        let client_id = client_id(shared, &broker);
        let login = Login { client_id: &client_id, persistent: false, will: Some(offline(shared)) };
        let ended = Session::resume(&broker, &login, &mut wallet).and_then(|session| {
            let (handshake, how) = (&session.handshake, ["a full handshake", "a resumed session"]);
            show(Some(handshake.group.clone()), None);
            println!("broker: {}, under {}", how[usize::from(handshake.resumed)], handshake.cipher);
            Uplink::new(shared, &mut store, &session, &address).carry(&mut announce_at)
        });
        let Err(error) = ended else { break };
        shared.look_for_damage(&error);
        let was_steady = shared.live().broker.group.is_some() && began.elapsed() > LONGEST_PAUSE;
        show(None, Some(format!("{error:#}")));
        pause = if was_steady { FIRST_PAUSE } else { LONGEST_PAUSE.min(2 * pause) };
        shared.rest(pause);
    }
    if let Some(bytes) = wallet.as_bytes() {
        shared.note("cannot save the session's ticket", replace_file(&ticket_file, bytes, 0o600));
    }
}

/// The same each time, so that a new connection replaces a dead one. Among a site's members it
/// cannot be guessed, since connecting under it would put this gateway off the broker.
fn client_id(shared: &Shared, broker: &Endpoint) -> String {
    let has_collector = shared.settings.broker.as_ref().is_some_and(|it| it.collector);
    let tag = broker.identity.as_ref().filter(|_| has_collector).and_then(Identity::secret_tag);
    let tag = tag.map(|tag| format!(":{tag:016x}")).unwrap_or_default();
    format!("pqiot-gateway-{}{tag}", shared.settings.gateway.name)
}

/// One connection's work.
struct Uplink<'a> {
    shared: &'a Shared,
    store: &'a mut Store,
    session: &'a Session,
    /// None if the broker's word is enough.
    collector: Option<Collector<'a>>,
    /// A batch that fails is sent again whole. Starting small, a poor link still makes headway.
    batch_size: usize,
    /// A full batch that the collector may still be storing as the next one goes.
    under_way: Option<Sent>,
}

/// The readings of a batch, in the queue's order.
struct Sent {
    places: Vec<i64>,
    ids: Vec<String>,
}

impl<'a> Uplink<'a> {
    fn new(
        shared: &'a Shared,
        store: &'a mut Store,
        session: &'a Session,
        address: &'a str,
    ) -> Self {
        let is_expected = shared.settings.broker.as_ref().is_some_and(|it| it.collector);
        let collector = is_expected.then(|| Collector::new(shared, session, address));
        Self { shared, store, session, collector, batch_size: 1, under_way: None }
    }

    /// Until the gateway stops, or the connection fails.
    fn carry(&mut self, announce_at: &mut Instant) -> Result<()> {
        let (shared, session) = (self.shared, self.session);
        if self.collector.is_none() {
            self.store.release(self.store.published()?)?;
        }
        let mut announced: Option<Arc<Nodes>> = None;
        let (mut status_at, mut receipt) = (Instant::now(), Vec::new());
        if let Some(mailbox) = &shared.mailbox {
            shared.note("cannot listen for orders", mailbox.subscribe(session));
        }
        while !shared.is_stopping() {
            session.check()?;
            if self.collector.is_none() {
                session.drain_received().for_each(|it| _ = shared.take_order(&it));
            }
            if let Some(mailbox) =
                shared.mailbox.as_ref().filter(|_| Instant::now() >= *announce_at)
            {
                let sent = mailbox.send_receipt(session, &mut receipt);
                if shared.note("cannot send a receipt", sent).is_none() {
                    check_after_extras(session, announce_at)?;
                }
            }
            let (nodes, stored) = {
                let live = shared.live();
                (live.nodes.clone(), live.frames.stored)
            };
            // A broker that refuses these two must still get the readings.
            if Instant::now() >= status_at
                || self.collector.as_ref().is_some_and(Collector::should_be_called)
            {
                let publish = || {
                    let published =
                        online(shared, self.store).and_then(|it| session.publish(&[it]));
                    shared.note("cannot publish the status", published);
                };
                match &mut self.collector {
                    Some(collector) => collector.call(publish)?,
                    None => publish(),
                }
                status_at = Instant::now() + STATUS_EVERY;
            }
            if announced.as_ref() != Some(&nodes) && Instant::now() >= *announce_at {
                let published = discovery::announce(&shared.settings, &nodes, self.store, session);
                shared.note("cannot announce the nodes to Home Assistant", published);
                announced = Some(nodes);
                check_after_extras(session, announce_at)?;
            }
            if !self.send_a_batch()? {
                self.collector.as_mut().map_or(Ok(()), |it| it.deliver_benchmarks(self.store))?;
                shared.wait(Duration::from_secs(1), |live| live.frames.stored != stored);
            }
        }
        session.publish(&[offline(shared)])?;
        session.close()
    }

    /// Tells whether there was one.
    ///
    /// With no collector to hear, subscribers still get each reading, once. When one answers,
    /// all that it has not confirmed is sent again.
    fn send_a_batch(&mut self) -> Result<bool> {
        let (now, size) = (self.shared.clock.now(), self.batch_size);
        let is_heard = self.collector.as_mut().is_some_and(Collector::is_there);
        let earlier = self.under_way.take().filter(|_| is_heard);
        let batch = if is_heard {
            let after = earlier.as_ref().and_then(|it| it.places.last().copied());
            self.store.waiting(after.unwrap_or(0), size, now)?
        } else {
            self.store.unpublished(size, now)?
        };
        let Some(&(last, _)) = batch.last() else {
            return earlier.map_or(Ok(false), |it| self.settle(&it).map(|_| true));
        };
        self.session.publish(&Vec::from_iter(batch.iter().map(|(_, reading)| message(reading))))?;
        self.batch_size = Session::MAX_BATCH.min(2 * size);

        let Some(collector) = &mut self.collector else {
            return self.store.release(last).map(|()| true);
        };
        self.store.set_published(last)?;
        if is_heard {
            let (places, ids) = batch.iter().map(|(place, it)| (*place, it.id.to_string())).unzip();
            let sent = Sent { places, ids };
            collector.expect(&sent.ids);
            // Releasing a reading releases all before it, so none is settled beyond a gap.
            if earlier.map_or(Ok(true), |it| self.settle(&it))? {
                match batch.len() {
                    Session::MAX_BATCH => self.under_way = Some(sent),
                    _ => _ = self.settle(&sent)?,
                }
            }
        }
        Ok(true)
    }

    /// Releases what the collector confirms in time, and tells whether that was all.
    fn settle(&mut self, Sent { places, ids }: &Sent) -> Result<bool> {
        let confirmed = self.collector.as_mut().map_or(Ok(0), |it| it.confirms(ids))?;
        if let Some(&place) = places[..confirmed].last() {
            self.store.release(place)?;
        }
        if confirmed < ids.len() {
            self.batch_size = 1;
        }
        Ok(confirmed == ids.len())
    }
}

/// Some brokers refuse by hanging up. The readings then get some connections to themselves.
fn check_after_extras(session: &Session, again_at: &mut Instant) -> Result<()> {
    session.check().inspect_err(|_| *again_at = Instant::now() + ANNOUNCE_AGAIN)
}

fn message(reading: &Reading) -> Message {
    Message { topic: reading.topic(), payload: reading.to_senml(), retained: false }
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
