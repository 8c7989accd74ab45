//! A gateway: the real `Sender` over a queue in memory, and three nodes.

use std::{collections::BTreeMap, time::Duration};

use pqiot_delivery::{
    Action, Changes, Event, Loaded, Options, Outcome, Outgoing, Position, Progress, Selection,
    Sender, Ticket,
};
use pqiot_protocol::{Compact, Data, Id, Reading, Time, Value};

use crate::{
    collector::START_MS,
    network::{Connection, Network, Packet},
};

/// A DHT22, one with a barometer beside it, and a sensor that release 0.1.0 knows nothing of.
pub const NODES: [&str; 3] = ["shed", "mast", "well"];
/// The most readings that a sender may hold in memory.
const MAX_OUTSTANDING: usize = 2754;

/// What the uplink has written. A power cut takes it back to the last reading, which was synced.
#[derive(Clone, Default)]
pub struct Saved {
    pub progress: Progress,
    pub set_aside: BTreeMap<Position, String>,
}

pub struct Gateway {
    index: usize,
    pub options: Options,
    pub sender: Sender,
    pub queue: BTreeMap<Position, Reading>,
    pub capacity: usize,
    pub saved: Saved,
    unsynced: Option<Saved>,
    /// The readings that have been released since the world last looked.
    pub released: Vec<Reading>,
    pub nodes: &'static [&'static str],
    pub clock_error_ms: i64,
    /// How far the collector's time, as the sender last reported it, is from the truth.
    pub learnt_clock_error_ms: Option<i64>,
    pub latency: Duration,
    pub link_is_down: bool,
    /// The most readings that fit into the broker's largest packet.
    pub max_batch: usize,
    pub connection: Option<Connection>,
    pub is_connected: bool,
    pub connections: u64,
    booted_at: Duration,
    pub wake_at: Option<Duration>,
}

impl Gateway {
    pub fn new(index: usize, options: Options) -> Self {
        Self {
            index,
            options,
            sender: Sender::new(options, Progress::default(), 0),
            queue: BTreeMap::new(),
            capacity: usize::MAX,
            saved: Saved::default(),
            unsynced: None,
            released: Vec::new(),
            nodes: &NODES,
            clock_error_ms: 0,
            learnt_clock_error_ms: None,
            latency: Duration::from_millis(20),
            link_is_down: false,
            max_batch: usize::MAX,
            connection: None,
            is_connected: false,
            connections: 0,
            booted_at: Duration::ZERO,
            wake_at: Some(Duration::ZERO),
        }
    }

    pub fn newest(&self) -> Position {
        self.queue.last_key_value().map_or(0, |(&position, _)| position)
    }

    pub fn waiting(&self) -> Position {
        self.newest() - self.saved.progress.done
    }

    /// Stores and acknowledges the nodes' next readings.
    pub fn measure(&mut self, network: &mut Network, count: usize) {
        for _ in 0..count {
            let position = self.newest() + 1;
            self.queue.insert(position, self.reading(network, position));
            if self.queue.len() > self.capacity {
                let (oldest, _) = self.queue.pop_first().unwrap();
                self.saved.set_aside.remove(&oldest);
                self.saved.progress.done = self.saved.progress.done.max(oldest);
            }
        }
        self.unsynced = None;
        self.handle(network, Event::Queued);
    }

    fn reading(&self, network: &mut Network, position: Position) -> Reading {
        let node = self.nodes[position as usize % self.nodes.len()];
        let mut values = Compact([position % 400, 500, 0, 5000, -70].map(Some)).values().unwrap();
        let other =
            Value { name: "pressure".into(), unit: Some("Pa".into()), data: Data::Number(98765.0) };
        match node {
            "mast" => values.push(other),
            "well" => values = vec![other],
            _ => {}
        }
        Reading {
            gateway: "roof".to_owned(),
            node: node.to_owned(),
            id: Id { key_id: self.index as u64, epoch: 1, sequence: position as u32 },
            time: Time::At {
                unix_ms: START_MS + network.now.as_millis() as i64 + self.clock_error_ms,
            },
            values,
        }
    }

    pub fn restart(&mut self, network: &mut Network, is_power_cut: bool) {
        if let Some(synced) = self.unsynced.take().filter(|_| is_power_cut) {
            self.saved = synced;
        }
        self.sender = Sender::new(self.options, self.saved.progress.clone(), network.rng.u32(..));
        (self.connection, self.is_connected, self.booted_at) = (None, false, network.now);
        self.act(network);
    }

    pub fn disconnect(&mut self, network: &mut Network) {
        if self.connection.take().is_some() {
            self.is_connected = false;
            self.handle(network, Event::Disconnected);
        }
    }

    pub fn handle(&mut self, network: &mut Network, event: Event) {
        self.sender.handle(network.now - self.booted_at, event);
        self.act(network);
    }

    pub fn act(&mut self, network: &mut Network) {
        let uptime = network.now - self.booted_at;
        for count in 0.. {
            assert!(count < 100_000, "the sender never rests");
            let Some(action) = self.sender.poll(uptime) else { break };
            let event = self.perform(network, action);
            event.into_iter().for_each(|event| self.sender.handle(uptime, event));
        }
        assert!(self.sender.outstanding() <= MAX_OUTSTANDING, "the sender's memory is not bounded");
        self.wake_at = self.sender.wake_at().map(|at| at + self.booted_at);
        assert!(self.wake_at.is_none_or(|at| at > network.now), "the sender would spin");
    }

    fn perform(&mut self, network: &mut Network, action: Action) -> Option<Event> {
        match action {
            Action::Connect => {
                self.connections += 1;
                let connection = Connection {
                    gateway: self.index,
                    number: self.connections,
                    latency: self.latency,
                };
                network
                    .send(3 * self.latency, Packet::Connect(*self.connection.insert(connection)));
            }
            Action::Disconnect => {
                (self.connection, self.is_connected) = (None, false);
                return Some(Event::Disconnected);
            }
            Action::Load(selection) => return Some(Event::Loaded(self.load(selection))),
            Action::Publish(ticket, message) => return self.publish(network, ticket, message),
            Action::Save(changes) => self.save(changes),
            Action::ReportGap { .. } => {}
            Action::SetClock { zero_unix_ms } => {
                self.learnt_clock_error_ms =
                    Some(zero_unix_ms - START_MS - self.booted_at.as_millis() as i64)
            }
        }
        None
    }

    fn publish(&self, network: &mut Network, ticket: Ticket, message: Outgoing) -> Option<Event> {
        assert!(self.is_connected, "it publishes with no connection");
        if matches!(&message, Outgoing::Batch(batch) if batch.packs.len() > self.max_batch) {
            return Some(Event::Published(ticket, Outcome::TooLarge));
        }
        let connection = self.connection?;
        network.send(connection.latency, Packet::Publish(connection, ticket, message));
        None
    }

    fn load(&self, selection: Selection) -> Vec<Loaded> {
        let positions = match selection {
            Selection::Range { after, through, limit } => self
                .queue
                .range(after + 1..=through)
                .take(limit)
                .map(|(&position, _)| position)
                .collect(),
            Selection::Positions(positions) => positions,
            Selection::SetAside { after, limit } => self
                .saved
                .set_aside
                .range(after + 1..)
                .take(limit)
                .map(|(&position, _)| position)
                .collect(),
        };
        let rows = positions.into_iter().filter_map(|position| {
            let reading = self.queue.get(&position)?;
            let checked = reading.check().map(|()| reading.clone());
            Some(Loaded { position, reading: checked.map_err(|error| error.to_string()) })
        });
        rows.collect()
    }

    fn save(&mut self, Changes { progress, set_aside, recovered }: Changes) {
        assert!(progress.checkpoints.0.len() <= 64, "the checkpoints are not bounded");
        self.unsynced.get_or_insert_with(|| self.saved.clone());
        let Saved { progress: saved, set_aside: aside } = &mut self.saved;
        aside.extend(
            set_aside.into_iter().filter(|(position, _)| self.queue.contains_key(position)),
        );
        let passed = self.queue.range(saved.done + 1..).map(|(&position, _)| position);
        let passed = passed.take_while(|&position| position <= progress.done);
        let released =
            passed.filter(|position| !aside.contains_key(position)).chain(recovered.clone());
        self.released.extend(released.filter_map(|position| self.queue.get(&position)).cloned());
        recovered.iter().for_each(|position| _ = aside.remove(position));
        *saved = Progress {
            done: saved.done.max(progress.done),
            published: saved.published.max(progress.published),
            ..progress
        };
    }
}
