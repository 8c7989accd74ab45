//! Assembles the status from the queue and from what the threads report.

use std::path::PathBuf;

use anyhow::Result;
use pqiot_config::Radio;
use pqiot_device::broker_data;
use pqiot_protocol::Row;

use crate::{
    clock::Clock,
    latest::Latest,
    node_keys::NodeKeys,
    problems::Problems,
    status::{Bridge, Broker, Frames, Node, Status, VERSION},
    store::Store,
};

const MISSED_INTERVALS_UNTIL_OVERDUE: i64 = 3;

/// Reads the sources of the status, and changes none of them.
#[derive(Clone)]
pub struct Reporter {
    pub gateway: String,
    pub radio: Radio,
    /// The queue's file, beside which damage is recorded.
    pub queue: PathBuf,
    pub local_broker_data: Option<PathBuf>,
    pub clock: Clock,
    pub keys: NodeKeys,
    pub bridge: Latest<Bridge>,
    pub broker: Latest<Broker>,
    pub frames: Latest<Frames>,
    pub problems: Problems,
}

impl Reporter {
    pub fn status(&self, store: &Store) -> Result<Status> {
        let (now, clock_source) = (self.clock.now(), self.clock.source());
        let known = self.keys.current();
        let nodes = known.iter().map(|(name, node)| {
            let (counts, newest) = store.sender(node.key_id(), now)?;
            let age_ms = newest
                .as_ref()
                .and_then(|reading| now.age_ms(reading.time))
                .unwrap_or(now.uptime_ms);
            let overdue = counts.interval_s.is_some_and(|interval_s| {
                age_ms > MISSED_INTERVALS_UNTIL_OVERDUE * 1000 * i64::from(interval_s)
            });
            let newest = newest.as_ref().map(Row::from);
            Ok(Node { name: name.to_owned(), address: node.address, counts, overdue, newest })
        });
        let (nodes, queue) = (nodes.collect::<Result<_>>()?, store.queue()?);
        let damaged = pqiot_database::notices(&self.queue).into_iter().map(|notice| notice.message);
        let damaged =
            damaged.chain(self.local_broker_data.as_deref().and_then(broker_data::damage_report));
        Ok(Status {
            version: VERSION,
            online: true,
            gateway: self.gateway.clone(),
            clock_is_set: clock_source.is_some(),
            clock_source,
            radio_khz: self.radio.khz(),
            network: self.radio.network,
            bridge: self.bridge.get(),
            broker: self.broker.get(),
            queue,
            frames: self.frames.get(),
            problems: self.problems.list().into_iter().chain(damaged).collect(),
            nodes,
        })
    }
}
