//! Leaves orders on the broker, and waits for their receipts.

use std::{
    collections::BTreeMap,
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use pqiot_mqtt::{Endpoint, Message, Session};
use pqiot_protocol::topic;
use pqiot_signing::order::{Key, Outcome, Receipt};

use crate::admin::on_each_node;

const BROKER_RESTART_TIME: Duration = Duration::from_secs(5);
const RETRY_DELAY: Duration = Duration::from_secs(2);
/// The longest time to listen to one broker, while another may have the receipt.
const MAX_LISTEN_TIME: Duration = Duration::from_secs(20);

/// Publishes the orders. Each is retained, for a device that is offline, and replaces any earlier one.
pub fn send(broker: &Endpoint, orders: Vec<(String, Vec<u8>)>) -> Result<()> {
    let message = |(name, payload): (String, _)| {
        let [topic, _] = topic::orders(&name);
        Message { topic, payload, retained: true }
    };
    let messages = Vec::from_iter(orders.into_iter().map(message));
    let attempt = || {
        on_each_node(broker, |session| messages.chunks(1).try_for_each(|one| session.publish(one)))
    };
    // `pqiot site serve` restarts its broker just after the change that is being pushed.
    attempt().or_else(|_| {
        thread::sleep(BROKER_RESTART_TIME);
        attempt()
    })
}

/// Returns the receipt for each device's newest order, if it arrives within `timeout`.
/// A device that an order moves answers on the broker that it moves to, so each is asked in turn.
pub fn receipts(
    brokers: &[Endpoint],
    keys: &BTreeMap<String, Key>,
    timeout: Duration,
) -> Result<BTreeMap<String, Receipt>> {
    let (mut found, deadline) =
        (Receipts { keys, by_name: BTreeMap::new() }, Instant::now() + timeout);
    // The first round takes only what is retained.
    let mut listen_time = Duration::ZERO;
    loop {
        let ask = |broker| {
            on_each_node(broker, |session| {
                found.listen(session, deadline.min(Instant::now() + listen_time))
            })
        };
        let best = brokers.iter().map(ask).max_by_key(Result::is_ok).unwrap_or(Ok(()));
        if found.are_all_final() {
            return Ok(found.by_name);
        }
        if Instant::now() >= deadline {
            return best.map(|()| found.by_name);
        }
        // An order to the broker restarts it.
        if best.is_err() {
            thread::sleep(RETRY_DELAY);
        }
        listen_time = MAX_LISTEN_TIME;
    }
}

struct Receipts<'a> {
    keys: &'a BTreeMap<String, Key>,
    by_name: BTreeMap<String, Receipt>,
}

impl Receipts<'_> {
    fn are_all_final(&self) -> bool {
        self.by_name.len() == self.keys.len()
            && self.by_name.values().all(|receipt| receipt.outcome != Outcome::Updating)
    }

    /// RabbitMQ gives no retained message to a wildcard, so each device has a subscription.
    fn listen(&mut self, session: &Session, until: Instant) -> Result<()> {
        session.subscribe_all(&Vec::from_iter(
            self.keys.keys().map(|name| topic::orders(name)[1].clone()),
        ))?;
        session.drain_received().for_each(|message| self.add(&message));
        while Instant::now() < until && !self.are_all_final() {
            session.receive(Duration::from_millis(250))?.inspect(|message| self.add(message));
        }
        Ok(())
    }

    /// A receipt for an older order, or under another key, is ignored.
    fn add(&mut self, message: &Message) {
        let Some((name, key)) =
            topic::gateway_of(&message.topic).and_then(|name| self.keys.get_key_value(name))
        else {
            return;
        };
        let receipt = key
            .open_receipt(&message.payload)
            .ok()
            .filter(|receipt| receipt.sequence == key.sequence);
        // A cluster's nodes may retain the receipts from each stage of an update.
        let stage = |receipt: &Receipt| match receipt.outcome {
            Outcome::Updating => 0,
            Outcome::Undone | Outcome::Failed => 1,
            Outcome::Applied => 2,
        };
        let is_later = |receipt: &Receipt| {
            self.by_name.get(name).is_none_or(|known| stage(known) <= stage(receipt))
        };
        if let Some(receipt) = receipt.filter(is_later) {
            self.by_name.insert(name.clone(), receipt);
        }
    }
}
