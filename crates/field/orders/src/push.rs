//! Leaves orders on the broker, and waits for their receipts.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use pqiot_mqtt::{Endpoint, Login, Message, Session};
use pqiot_protocol::topic;
use pqiot_signing::order::{Key, Outcome, Receipt};

/// The shortest time to listen to one broker, which is enough for its retained receipts.
const MIN_LISTEN_TIME: Duration = Duration::from_secs(2);
const BROKER_RESTART_TIME: Duration = Duration::from_secs(5);
const MAX_LISTEN_TIME: Duration = Duration::from_secs(20);

fn connect(broker: &Endpoint) -> Result<Session> {
    let client_id = format!("pqiot-desk-{:016x}", RandomState::new().hash_one(()));
    Session::open(broker, &Login { client_id: &client_id, persistent: false, will: None })
}

/// Publishes the orders. Each is retained, for a device that is offline, and replaces any earlier one.
pub fn send(broker: &Endpoint, orders: Vec<(String, Vec<u8>)>) -> Result<()> {
    let message = |(name, payload): (String, _)| {
        let [topic, _] = topic::orders(&name);
        Message { topic, payload, retained: true }
    };
    let messages = Vec::from_iter(orders.into_iter().map(message));
    let attempt = || -> Result<()> {
        let session = connect(broker)?;
        messages.chunks(1).try_for_each(|one| session.publish(one))?;
        // Closing may fail: the last order may have been the broker's, which restarts it.
        let _ = session.close();
        Ok(())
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
    let (mut receipts, started) = (BTreeMap::<_, Receipt>::new(), Instant::now());
    let are_all_final = |receipts: &BTreeMap<_, Receipt>| {
        receipts.values().filter(|receipt| receipt.outcome != Outcome::Updating).count()
            == keys.len()
    };
    let listen = |broker: &Endpoint, receipts: &mut BTreeMap<String, Receipt>| -> Result<()> {
        let session = connect(broker)?;
        session.subscribe(&topic::orders("+")[1])?;
        let deadline = Instant::now()
            + timeout.saturating_sub(started.elapsed()).clamp(MIN_LISTEN_TIME, MAX_LISTEN_TIME);
        while Instant::now() < deadline && !are_all_final(receipts) {
            let Some(message) = session.receive(Duration::from_millis(250))? else { continue };
            let Some((name, key)) =
                topic::gateway_of(&message.topic).and_then(|name| keys.get_key_value(name))
            else {
                continue;
            };
            // A receipt for an older order, or under another key, is ignored.
            if let Some(receipt) = key
                .open_receipt(&message.payload)
                .ok()
                .filter(|receipt| receipt.sequence == key.sequence)
            {
                if receipts.get(name).is_none_or(|known| known.outcome == Outcome::Updating) {
                    receipts.insert(name.clone(), receipt);
                }
            }
        }
        let _ = session.close();
        Ok(())
    };
    loop {
        let mut results =
            Vec::from_iter(brokers.iter().map(|broker| listen(broker, &mut receipts)));
        results.sort_by_key(Result::is_ok);
        let best = results.pop().unwrap_or(Ok(()));
        if are_all_final(&receipts) || started.elapsed() >= timeout {
            return best.map(|()| receipts);
        }
        // An order to the broker restarts it.
        if best.is_err() {
            thread::sleep(MIN_LISTEN_TIME);
        }
    }
}
