//! The messages that wait to be stored, in a bounded queue for each gateway.
//!
//! The gateways take turns, so one that floods delays the others by one turn, and loses only its own
//! messages. What is dropped is not confirmed, and comes again.

use std::{
    collections::{BTreeMap, VecDeque},
    mem,
    ops::Bound::{Excluded, Unbounded},
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use pqiot_mqtt::Message;
use pqiot_protocol::{topic, Batch};

/// About 35,000 readings. A gateway leaves at most 2,000 unconfirmed.
const MAX_GATEWAY_BYTES: usize = 16 << 20;
/// Above this total, the longest queue loses its newer half.
const MAX_BYTES: usize = 64 << 20;
const MAX_QUEUES: usize = 10_000;
/// What a message takes in memory, besides its topic and payload.
const OVERHEAD_BYTES: usize = 200;

/// The work of one gateway's turn, and of one transaction, in readings.
const TURN_COST: usize = 1000;
const ROUND_COST: usize = 5000;
/// A message takes about as long to parse as a reading for each of these.
const BYTES_PER_COST: usize = 256;

/// Messages of one gateway, in the order in which they came.
pub struct Turn {
    /// Empty for messages whose topic is no gateway's.
    pub gateway: String,
    pub messages: Vec<Message>,
    /// How many of its messages were dropped since its last turn.
    pub dropped: u64,
}

#[derive(Default)]
pub struct Inbox {
    state: Mutex<State>,
    arrival: Condvar,
}

#[derive(Default)]
struct State {
    queues: BTreeMap<String, Queue>,
    bytes: usize,
    /// The gateway that had the last turn.
    last: Option<String>,
    /// True if a message has come since the last round.
    has_news: bool,
    /// Dropped messages of gateways that had no queue.
    dropped: u64,
}

#[derive(Default)]
struct Queue {
    messages: VecDeque<Message>,
    bytes: usize,
    dropped: u64,
}

impl Queue {
    /// Returns how many bytes that frees.
    fn drop_newer_half(&mut self) -> usize {
        let newer = self.messages.split_off(self.messages.len() / 2);
        let freed = newer.iter().map(size_of).sum();
        self.bytes -= freed;
        self.dropped += newer.len() as u64;
        freed
    }
}

impl Inbox {
    pub fn push(&self, message: Message) {
        let mut guard = self.lock();
        let State { queues, bytes, has_news, dropped, .. } = &mut *guard;
        let gateway = topic::gateway_of(&message.topic).unwrap_or_default();
        let (size, has_room) = (size_of(&message), queues.len() < MAX_QUEUES);
        let queue = match queues.get_mut(gateway) {
            Some(queue) if queue.bytes + size > MAX_GATEWAY_BYTES => return queue.dropped += 1,
            Some(queue) => queue,
            None if has_room => queues.entry(gateway.to_owned()).or_default(),
            None => return *dropped += 1,
        };
        queue.messages.push_back(message);
        queue.bytes += size;
        *bytes += size;
        while *bytes > MAX_BYTES {
            let longest = queues.values_mut().max_by_key(|queue| queue.bytes);
            *bytes -= longest.expect("some queue holds them").drop_newer_half();
        }
        if !mem::replace(has_news, true) {
            self.arrival.notify_one();
        }
    }

    /// Waits until a message has come since the last round. Returns false if none has.
    pub fn wait(&self, timeout: Duration) -> bool {
        let waited = self.arrival.wait_timeout_while(self.lock(), timeout, |state| !state.has_news);
        waited.unwrap_or_else(PoisonError::into_inner).0.has_news
    }

    /// Takes the next turns, of those gateways for which `is_ready` accepts the first message.
    pub fn take_round(&self, is_ready: impl Fn(&str, &Message) -> bool) -> Vec<Turn> {
        let mut guard = self.lock();
        let State { queues, bytes, last, has_news, dropped } = &mut *guard;
        *has_news = false;
        let (mut turns, mut round_cost) = (Vec::new(), 0);
        for _ in 0..queues.len() {
            let after = last.as_ref().map_or(Unbounded, Excluded);
            let next = queues.range::<String, _>((after, Unbounded)).chain(&*queues).next();
            let Some((gateway, _)) = next.filter(|_| round_cost < ROUND_COST) else { break };
            let gateway = last.insert(gateway.clone());
            let queue = queues.get_mut(gateway).expect("it was just found");

            let (mut messages, mut cost) = (Vec::new(), 0);
            while cost < TURN_COST
                && queue.messages.front().is_some_and(|message| is_ready(gateway, message))
            {
                let message = queue.messages.pop_front().expect("it was just seen");
                queue.bytes -= size_of(&message);
                *bytes -= size_of(&message);
                cost += cost_of(&message);
                messages.push(message);
            }
            round_cost += cost;
            if !messages.is_empty() || queue.dropped > 0 {
                let dropped = mem::take(&mut queue.dropped);
                turns.push(Turn { gateway: gateway.clone(), messages, dropped });
            }
            if queue.messages.is_empty() {
                queues.remove(gateway);
            }
        }
        if *dropped > 0 {
            let dropped = mem::take(dropped);
            turns.push(Turn { gateway: String::new(), messages: Vec::new(), dropped });
        }
        turns
    }

    pub fn is_empty(&self) -> bool {
        self.lock().queues.is_empty()
    }

    fn lock(&self) -> MutexGuard<State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn is_batch(message: &Message) -> bool {
    message.topic.ends_with("/batch")
}

fn size_of(message: &Message) -> usize {
    message.topic.len() + message.payload.len() + OVERHEAD_BYTES
}

/// A batch counts as full, because its size says nothing about what it inflates to.
fn cost_of(message: &Message) -> usize {
    let least = if is_batch(message) { Batch::MAX_READINGS } else { 1 };
    least.max(message.payload.len() / BYTES_PER_COST)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(gateway: &str, number: usize, bytes: usize) -> Message {
        let mut payload = number.to_string().into_bytes();
        payload.resize(bytes, b' ');
        Message { topic: topic::reading(gateway, "shed"), payload, retained: false }
    }

    fn number(message: &Message) -> usize {
        std::str::from_utf8(&message.payload).unwrap().trim().parse().unwrap()
    }

    #[test]
    fn a_flood_loses_only_its_own_excess_and_delays_others_by_one_turn() {
        let inbox = Inbox::default();
        (0..100_000).for_each(|number| inbox.push(message("flood", number, 250)));
        (0..1000).for_each(|number| inbox.push(message("honest", number, 250)));
        assert!(inbox.lock().bytes < MAX_GATEWAY_BYTES + (1 << 20));

        let [flood, honest] = &inbox.take_round(|_, _| true)[..] else { panic!("not two turns") };
        assert!(flood.dropped > 60_000 && honest.dropped == 0);
        for turn in [flood, honest] {
            assert!(turn.messages.iter().map(number).eq(0..1000));
        }
    }

    #[test]
    fn many_floods_are_bounded_together_and_leave_room_and_a_turn_for_another() {
        let inbox = Inbox::default();
        for gateway in 0..12 {
            (0..20).for_each(|number| inbox.push(message(&format!("g{gateway}"), number, 1 << 20)));
        }
        (0..1000).for_each(|number| inbox.push(message("honest", number, 250)));
        assert!(inbox.lock().bytes <= MAX_BYTES);
        let turns = Vec::from_iter((0..13).flat_map(|_| inbox.take_round(|_, _| true)));
        assert_eq!((&*turns[12].gateway, turns[12].messages.len()), ("honest", 1000));
    }

    #[test]
    fn a_gateway_that_is_not_ready_keeps_its_messages() {
        let inbox = Inbox::default();
        ["a", "b", "c"].into_iter().for_each(|gateway| inbox.push(message(gateway, 0, 1)));
        let served = |turns: Vec<Turn>| Vec::from_iter(turns.into_iter().map(|turn| turn.gateway));
        assert_eq!(served(inbox.take_round(|gateway, _| gateway != "b")), ["a", "c"]);
        assert_eq!(served(inbox.take_round(|_, _| true)), ["b"]);
        assert!(inbox.is_empty() && inbox.lock().bytes == 0);
    }
}
