//! A collector: the real `Acknowledger` over a database in memory, or a model of release 0.1.0's.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use pqiot_delivery::{Acknowledger, History, Receipt};
use pqiot_protocol::{Ack, Compact, Id, Reading, Value};

use crate::{
    broker::Broker,
    network::{Network, Packet, Upload},
};

/// The true time when the simulation begins.
pub const START_MS: i64 = 1_800_000_000_000;

#[derive(Clone, Default)]
pub struct Database {
    pub readings: BTreeMap<Id, Vec<Value>>,
    histories: BTreeMap<usize, History>,
}

#[derive(Default)]
pub struct Collector {
    pub database: Database,
    /// What any database has held at any time.
    pub ever_stored: BTreeSet<Id>,
    /// True for release 0.1.0: it has no marks or batches, and drops the values that it does not know.
    pub is_old: bool,
    pub disk_is_full: bool,
    pub clock_error_ms: i64,
    pub acks: u64,
    /// How many readings have come, repeats included.
    pub received: u64,
    acknowledger: Option<Acknowledger>,
}

impl Collector {
    /// Starts, or starts again. The acks that were held back are lost.
    pub fn connect(&mut self, network: &mut Network, broker: &mut Broker) {
        let run = network.rng.u32(..);
        broker.collector_run = Some(run);
        self.acknowledger.insert(Acknowledger::new(run)).takes_batches = true;
        for (&gateway, &probe) in &broker.retained {
            network.send(
                Duration::ZERO,
                Packet::Upload { run, gateway, upload: Upload::Status(probe) },
            );
        }
    }

    pub fn stop(&mut self, broker: &mut Broker) {
        (self.acknowledger, broker.collector_run) = (None, None);
    }

    pub fn receive(
        &mut self,
        network: &mut Network,
        broker: &mut Broker,
        run: u32,
        gateway: usize,
        upload: Upload,
    ) {
        if broker.collector_run != Some(run) || self.disk_is_full {
            return;
        }
        if self.is_old {
            return self.receive_as_old(network, gateway, upload);
        }
        let mut receipt = Receipt::default();
        match upload {
            Upload::Status(probe) => receipt.status = Some(probe),
            Upload::Reading(reading) => {
                receipt.readings.push(reading.id);
                self.store(reading);
            }
            Upload::Batch { id, republish, readings } => {
                receipt.batches.push(id);
                for reading in readings {
                    if republish {
                        broker.show_to_subscribers(&reading);
                    }
                    self.store(reading);
                }
            }
        }
        let history = self.database.histories.entry(gateway).or_default();
        if receipt.confirms_anything() {
            history.record_commit(run);
        }
        receipt.history = history.clone();
        self.acknowledger.as_mut().unwrap().record(network.now, &gateway.to_string(), receipt);
        self.poll(network);
    }

    pub fn wake_at(&self) -> Option<Duration> {
        self.acknowledger.as_ref()?.wake_at()
    }

    pub fn poll(&mut self, network: &mut Network) {
        let unix_ms = START_MS + network.now.as_millis() as i64 + self.clock_error_ms;
        let due =
            self.acknowledger.as_mut().map(|machine| machine.poll(network.now, Some(unix_ms)));
        for (gateway, ack) in due.into_iter().flatten() {
            self.send(network, gateway.parse().unwrap(), &ack);
        }
    }

    fn store(&mut self, reading: Reading) {
        self.received += 1;
        self.ever_stored.insert(reading.id);
        self.database.readings.insert(reading.id, reading.values);
    }

    fn receive_as_old(&mut self, network: &mut Network, gateway: usize, upload: Upload) {
        let mut ack = Ack::default();
        match upload {
            Upload::Status(_) => {}
            Upload::Reading(Reading { id, values, .. }) if Compact::has_all_required(&values) => {
                let known = Compact::nearest(&values).0.values().unwrap();
                self.database.readings.entry(id).or_insert(known);
                self.ever_stored.insert(id);
                ack.readings.push(id.to_string());
            }
            _ => return,
        }
        self.send(network, gateway, &ack);
    }

    fn send(&mut self, network: &mut Network, gateway: usize, ack: &Ack) {
        self.acks += 1;
        network.send_unreliably(Duration::from_millis(5), || Packet::Ack(gateway, ack.clone()));
    }
}
