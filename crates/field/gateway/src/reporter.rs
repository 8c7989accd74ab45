//! Assembles the status from the queue and from what the threads report.

use std::collections::BTreeMap;

use anyhow::Result;
use pqiot_config::Radio;
use pqiot_problems::{Code, Problem, SystemReport, Tracker};
use pqiot_protocol::Row;

use crate::{
    clock::{Clock, Now},
    findings,
    latest::Latest,
    node_keys::NodeKeys,
    problems::Problems,
    status::{Bridge, Broker, Frames, Node, Status, VERSION},
    store::Store,
};

pub const MISSED_INTERVALS_UNTIL_OVERDUE: u32 = 3;

/// Reads the sources of the status, and changes none of them.
#[derive(Clone)]
pub struct Reporter {
    pub gateway: String,
    pub release: String,
    pub radio: Radio,
    pub clock: Clock,
    pub keys: NodeKeys,
    pub bridge: Latest<Bridge>,
    pub broker: Latest<Broker>,
    pub frames: Latest<Frames>,
    pub problems: Problems,
    /// What the observer has found.
    pub inspection: Latest<SystemReport>,
    pub tracker: Latest<Tracker>,
    /// The uptime at which each key was first seen, for the nodes that have never been heard.
    pub awaited_since_ms: Latest<BTreeMap<u64, i64>>,
}

impl Reporter {
    pub fn status(&self, store: &Store) -> Result<Status> {
        let (now, clock_source) = (self.clock.now(), self.clock.source());
        let SystemReport { problems: mut all, order } = self.inspection.get();
        let mut status = Status {
            version: VERSION,
            online: true,
            gateway: self.gateway.clone(),
            release: self.release.clone(),
            order,
            clock_is_set: clock_source.is_some(),
            clock_source,
            radio_khz: self.radio.khz(),
            network: self.radio.network,
            bridge: self.bridge.get(),
            broker: self.broker.get(),
            queue: store.queue()?,
            frames: self.frames.get(),
            problems: Vec::new(),
            problem_details: Vec::new(),
            nodes: self.nodes(store, now)?,
        };
        all.extend(self.problems.list().into_iter().chain(findings::of(&status)));
        all.extend(store.oldest_set_aside()?.map(|oldest| {
            Problem::new(
                Code::ReadingsSetAside,
                format_args!("readings are set aside; the oldest is {oldest}"),
            )
        }));
        status.problem_details =
            self.tracker.update(|tracker| tracker.date(all, now.unix_seconds()));
        status.problems =
            status.problem_details.iter().map(|problem| problem.message.clone()).collect();
        Ok(status)
    }

    fn nodes(&self, store: &Store, now: Now) -> Result<Vec<Node>> {
        let known = self.keys.current();
        let nodes = known.iter().map(|(name, node)| {
            let (counts, newest) = store.sender(node.key_id(), now)?;
            let age_ms = match counts.received {
                0 => {
                    now.uptime_ms
                        - self
                            .awaited_since_ms
                            .update(|all| *all.entry(node.key_id()).or_insert(now.uptime_ms))
                }
                _ => newest
                    .as_ref()
                    .and_then(|reading| now.age_ms(reading.time))
                    .unwrap_or(now.uptime_ms),
            };
            let interval_s = u32::from(counts.interval_s.unwrap_or(self.radio.interval));
            let overdue = age_ms > i64::from(MISSED_INTERVALS_UNTIL_OVERDUE * interval_s) * 1000;
            let newest = newest.as_ref().map(Row::from);
            Ok(Node { name: name.to_owned(), address: node.address, counts, overdue, newest })
        });
        nodes.collect()
    }
}
