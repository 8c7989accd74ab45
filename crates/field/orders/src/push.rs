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

/// For the receipts that the broker has kept.
const SHORTEST_TURN: Duration = Duration::from_secs(2);
const TIME_TO_RESTART: Duration = Duration::from_secs(5);
const LONGEST_TURN: Duration = Duration::from_secs(20);

fn connect(broker: &Endpoint) -> Result<Session> {
    let client_id = format!("pqiot-desk-{:016x}", RandomState::new().hash_one(()));
    Session::open(broker, &Login { client_id: &client_id, persistent: false, will: None })
}

/// Each is retained, for a device that is away, and replaces any earlier one.
pub fn send(broker: &Endpoint, orders: Vec<(String, Vec<u8>)>) -> Result<()> {
    let message = |(name, payload): (String, _)| {
        let [topic, _] = topic::orders(&name);
        Message { topic, payload, retained: true }
    };
    let messages = Vec::from_iter(orders.into_iter().map(message));
    let attempt = || -> Result<()> {
        let session = connect(broker)?;
        messages.chunks(1).try_for_each(|one| session.publish(one))?;
        // The last may have been the broker's own, and have restarted it.
        let _ = session.close();
        Ok(())
    };
    // `pqiot site serve` restarts its broker just after the change that is being pushed.
    attempt().or_else(|_| {
        thread::sleep(TIME_TO_RESTART);
        attempt()
    })
}

/// The receipts for each device's newest order, as far as they come in time.
/// A device that an order moves answers on the broker that it moves to, so each is asked in turn.
pub fn receipts(
    brokers: &[Endpoint],
    keys: &BTreeMap<String, Key>,
    patience: Duration,
) -> Result<BTreeMap<String, Receipt>> {
    let (mut receipts, started) = (BTreeMap::<_, Receipt>::new(), Instant::now());
    let is_settled = |receipts: &BTreeMap<_, Receipt>| {
        receipts.values().filter(|it| it.outcome != Outcome::Updating).count() == keys.len()
    };
    let listen = |broker: &Endpoint, receipts: &mut BTreeMap<String, Receipt>| -> Result<()> {
        let session = connect(broker)?;
        session.subscribe(&topic::orders("+")[1])?;
        let deadline = Instant::now()
            + patience.saturating_sub(started.elapsed()).clamp(SHORTEST_TURN, LONGEST_TURN);
        while Instant::now() < deadline && !is_settled(receipts) {
            let Some(message) = session.receive(Duration::from_millis(250))? else { continue };
            let Some((name, key)) =
                topic::gateway_of(&message.topic).and_then(|it| keys.get_key_value(it))
            else {
                continue;
            };
            // Any other is an older one, or not the device's.
            if let Some(receipt) =
                key.open_receipt(&message.payload).ok().filter(|it| it.sequence == key.sequence)
            {
                if receipts.get(name).is_none_or(|it| it.outcome == Outcome::Updating) {
                    receipts.insert(name.clone(), receipt);
                }
            }
        }
        let _ = session.close();
        Ok(())
    };
    loop {
        let mut turns = Vec::from_iter(brokers.iter().map(|it| listen(it, &mut receipts)));
        turns.sort_by_key(Result::is_ok);
        let best = turns.pop().unwrap_or(Ok(()));
        if is_settled(&receipts) || started.elapsed() >= patience {
            return best.map(|()| receipts);
        }
        // An order to the broker restarts it.
        if best.is_err() {
            thread::sleep(SHORTEST_TURN);
        }
    }
}
