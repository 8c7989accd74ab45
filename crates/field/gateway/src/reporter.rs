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
const INCOMPLETE: &str =
    "readings have values that no collector is known to have stored, since one \
    of release 0.1.0 drops them; update the broker, and they are sent again";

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
        // These hold no count, since each change of a problem is published at once.
        let set_aside = store.oldest_set_aside()?.map(|oldest| {
            format!("readings are set aside, and are tried again from time to time; the oldest is {oldest}")
        });
        let incomplete = (queue.incomplete > 0).then(|| INCOMPLETE.to_owned());
        let problems =
            self.problems.list().into_iter().chain(damaged).chain(set_aside).chain(incomplete);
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
            problems: problems.collect(),
            nodes,
        })
    }
}
