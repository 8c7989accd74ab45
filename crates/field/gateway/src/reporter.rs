//! Assembles the status from the queue and from what the threads report.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Result;
use pqiot_problems::{Code, Problem, SystemReport, Tracker};

use crate::{
    clock::Clock,
    findings,
    latest::Latest,
    node_report::NodeReporter,
    problems::Problems,
    status::{Bridge, Broker, Frames, Status, VERSION},
    store::Store,
};

/// Reads the sources of the status, and changes none of them.
#[derive(Clone)]
pub struct Reporter {
    pub gateway: String,
    pub release: String,
    pub clock: Clock,
    pub nodes: NodeReporter,
    pub bridge: Latest<Bridge>,
    pub m4_ports: Latest<BTreeMap<PathBuf, String>>,
    pub broker: Latest<Broker>,
    pub frames: Latest<Frames>,
    pub problems: Problems,
    /// What the observer has found.
    pub inspection: Latest<SystemReport>,
    pub tracker: Latest<Tracker>,
}

impl Reporter {
    pub fn status(&self, store: &Store) -> Result<Status> {
        let (now, clock_source) = (self.clock.now(), self.clock.source());
        let SystemReport { problems: mut all, order } = self.inspection.get();
        let network = self.nodes.network();
        let mut status = Status {
            version: VERSION,
            online: true,
            gateway: self.gateway.clone(),
            release: self.release.clone(),
            order,
            clock_is_set: clock_source.is_some(),
            clock_source,
            radio_khz: network.map(|network| network.channel.khz),
            radio_mode: self.nodes.radio.mode,
            radio_power_dbm: network.map(|network| network.defaults.power_dbm),
            network: self.nodes.radio.network,
            bridge: self.bridge.get(),
            m4_ports: self.m4_ports.get(),
            broker: self.broker.get(),
            queue: store.queue()?,
            frames: self.frames.get(),
            problems: Vec::new(),
            problem_details: Vec::new(),
            nodes: self.nodes.nodes(store, now)?,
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
}
