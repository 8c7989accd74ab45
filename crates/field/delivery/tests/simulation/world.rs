//! Joins the models, advances the clock, and checks what must always hold.

use std::time::Duration;

use pqiot_delivery::{Event, Options};
use pqiot_protocol::Compact;

use crate::{
    broker::Broker,
    collector::Collector,
    gateway::Gateway,
    network::{Connection, Network, Packet},
};

pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);

pub const DEFAULT: Options = Options { has_collector: true, batch_interval: None };
pub const METERED: Options = Options { batch_interval: Some(Duration::from_secs(300)), ..DEFAULT };
pub const NO_COLLECTOR: Options = Options { has_collector: false, ..DEFAULT };

pub struct World {
    pub network: Network,
    pub broker: Broker,
    pub collector: Collector,
    pub gateways: Vec<Gateway>,
}

impl World {
    pub fn new(seed: u64, gateways: &[Options]) -> Self {
        let gateways =
            gateways.iter().enumerate().map(|(index, &options)| Gateway::new(index, options));
        let mut world = Self {
            network: Network::new(seed),
            broker: Broker::default(),
            collector: Collector::default(),
            gateways: gateways.collect(),
        };
        world.restart_collector();
        world
    }

    pub fn restart_collector(&mut self) {
        self.collector.connect(&mut self.network, &mut self.broker);
    }

    /// Has each gateway store that many readings at once.
    pub fn measure(&mut self, count: usize) {
        self.gateways.iter_mut().for_each(|gateway| gateway.measure(&mut self.network, count));
    }

    /// Runs with a new reading at each gateway in each `interval`.
    pub fn run_measuring(&mut self, duration: Duration, interval: Duration) {
        for _ in 0..duration.as_millis().div_ceil(interval.as_millis()) {
            self.measure(1);
            self.run(interval.min(duration));
        }
    }

    /// Returns how long it took until no reading waited. Panics if that is more than `limit`.
    pub fn drain(&mut self, limit: Duration) -> Duration {
        let began = self.network.now;
        while self.gateways.iter().any(|gateway| gateway.waiting() > 0) {
            assert!(self.network.now - began < limit, "a queue does not drain");
            self.run(SECOND / 10);
        }
        self.network.now - began
    }

    pub fn run(&mut self, duration: Duration) {
        let end = self.network.now + duration;
        while self.network.now < end {
            let timers = self.gateways.iter().map(|gateway| gateway.wake_at);
            let due = timers.chain([self.network.next_arrival(), self.collector.wake_at()]);
            self.network.now = due.flatten().fold(end, Duration::min);
            while let Some(packet) = self.network.receive() {
                self.deliver(packet);
            }
            self.collector.poll(&mut self.network);
            for gateway in &mut self.gateways {
                if gateway.wake_at.is_some_and(|at| at <= self.network.now) {
                    gateway.act(&mut self.network);
                }
            }
            self.check_released();
        }
    }

    fn deliver(&mut self, packet: Packet) {
        let Self { network, broker, collector, gateways } = self;
        let connection = match &packet {
            Packet::Upload { run, gateway, upload } => {
                return collector.receive(network, broker, *run, *gateway, upload.clone());
            }
            Packet::Ack(gateway, ack) => {
                let open =
                    gateways[*gateway].connection.filter(|_| gateways[*gateway].is_connected);
                return open
                    .into_iter()
                    .for_each(|to| network.send(to.latency, Packet::Deliver(to, ack.clone())));
            }
            Packet::Connect(connection)
            | Packet::Connack(connection)
            | Packet::Closed(connection)
            | Packet::Publish(connection, ..)
            | Packet::Puback(connection, ..)
            | Packet::Deliver(connection, _) => *connection,
        };
        if gateways[connection.gateway].connection == Some(connection) {
            self.deliver_on(connection, packet);
        }
    }

    fn deliver_on(&mut self, connection: Connection, packet: Packet) {
        let Self { network, broker, gateways, .. } = self;
        let gateway = &mut gateways[connection.gateway];
        let is_cut = gateway.link_is_down || broker.is_down;
        match packet {
            Packet::Connect(_) if !is_cut => {
                network.send(connection.latency, Packet::Connack(connection))
            }
            Packet::Connect(_) | Packet::Closed(_) => gateway.disconnect(network),
            Packet::Connack(_) => {
                gateway.is_connected = true;
                gateway.handle(network, Event::Connected);
            }
            // TCP loses nothing in the middle, so a connection that has lost one packet stays silent.
            _ if is_cut => broker.closed.extend([(connection.gateway, connection.number)]),
            Packet::Publish(..)
                if broker.closed.get(&connection.gateway) == Some(&connection.number) => {}
            Packet::Publish(_, ticket, message) => {
                if !broker.publish(network, connection, ticket, message) {
                    broker.closed.insert(connection.gateway, connection.number);
                    network.send(connection.latency, Packet::Closed(connection));
                }
            }
            Packet::Puback(_, ticket, outcome) => {
                gateway.handle(network, Event::Published(ticket, outcome))
            }
            Packet::Deliver(_, ack) => gateway.handle(network, Event::Acknowledged(ack)),
            Packet::Upload { .. } | Packet::Ack(..) => {
                unreachable!("they are on no gateway's connection")
            }
        }
    }

    /// A reading is released only once a collector has stored it. One that an old collector cannot
    /// store is released sooner, and `assert_all_is_stored` shows that it is not forgotten.
    fn check_released(&mut self) {
        for gateway in &mut self.gateways {
            for reading in gateway.released.drain(..).filter(|_| gateway.options.has_collector) {
                assert!(
                    self.collector.ever_stored.contains(&reading.id)
                        || !Compact::has_all_required(&reading.values),
                    "{} was released, and no collector has stored it",
                    reading.id
                );
            }
        }
    }

    /// Checks that nothing waits, and that each reading that a gateway still holds has arrived
    /// whole or, if it is impossible, is set aside.
    pub fn assert_all_is_stored(&self) {
        for gateway in &self.gateways {
            assert_eq!(gateway.waiting(), 0, "a queue has not drained");
            for (position, reading) in &gateway.queue {
                let (id, aside) = (reading.id, gateway.saved.set_aside.get(position));
                assert_eq!(
                    aside.is_some(),
                    reading.check().is_err(),
                    "{id} is set aside: {aside:?}"
                );
                if aside.is_none() && gateway.options.has_collector {
                    let stored = self.collector.database.readings.get(&id);
                    assert_eq!(stored, Some(&reading.values), "{id} is not stored whole");
                } else if aside.is_none() {
                    let is_excused = self.broker.dropped.contains(&id);
                    assert!(
                        self.broker.seen.contains_key(&id) || is_excused,
                        "{id} never reached the broker"
                    );
                }
            }
            assert_eq!(gateway.sender.outstanding(), 0, "a sender still holds readings");
        }
    }
}
