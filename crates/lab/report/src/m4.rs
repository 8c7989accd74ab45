//! Looks up the m4 suite's figures, and words what they are.

use pqiot_catalogue::FIELD_GROUP;
use pqiot_pages::format::{Unit, CYCLES, INSTRUCTIONS};
use pqiot_results::{Estimate, Metric, Statistics};
use pqiot_runs::{machine_name, M4Firmware, Method, Run, Scenario, Suite};

use crate::{
    data::{Data, Entry, CONNECT},
    wording::list,
};

pub const RESUME: &str = "resume";

pub struct M4<'a> {
    pub firmware: &'a M4Firmware,
    /// Instructions in QEMU, and cycles on a board.
    pub work: Metric,
    pub unit: Unit,
    pub operations: Vec<Entry<'a>>,
    /// Each has a group and a PKI.
    pub connections: Vec<Entry<'a>>,
}

impl<'a> M4<'a> {
    /// Returns None if the suite did not run.
    pub fn of(data: &'a Data) -> Option<Self> {
        let (settings, firmware) =
            (data.run.settings.m4.as_ref()?, data.run.conditions.m4.as_ref()?);
        let (work, unit) = match firmware.emulated {
            true => (Metric::Instructions, INSTRUCTIONS),
            false => (Metric::Cycles, CYCLES),
        };
        let under = |pki: &String| {
            data.entries_in(Suite::M4, &Scenario::under(pki.clone(), Method::Default))
        };
        let connections = settings.pkis.iter().flat_map(under).collect();
        Some(Self {
            firmware,
            work,
            unit,
            operations: data.entries(Suite::M4, Method::Default),
            connections,
        })
    }

    /// Returns true if the run has no other suite, so that nothing in it is about the computer that it ran on.
    pub fn is_alone_in(data: &Data) -> bool {
        data.run.settings.suites == [Suite::M4]
    }

    /// Returns the mean, since the work of a signature has a long tail that a device pays for too.
    pub fn work_of(&self, entry: &Entry, operation: &str) -> Option<Estimate> {
        entry.mean_estimate(operation, self.work)
    }

    pub fn basis(&self) -> String {
        match self.firmware.emulated {
            true => "These are instructions, counted in QEMU, and not cycles. A real Cortex-M4 needs more cycles than that, for its loads, its branches and its flash.".to_owned(),
            false => format!("These are cycles, read from the counter of the {}.", self.firmware.board),
        }
    }

    /// Returns the cost of a connection under the first PKI or, if there is none, of the first algorithm.
    pub fn sentences(&self) -> Vec<String> {
        let first = self.connections.first().map(|entry| entry.pki);
        let under_first = self.connections.iter().filter(|entry| Some(entry.pki) == first);
        let own = under_first.min_by_key(|entry| entry.algorithm.name != FIELD_GROUP);
        let connection = own.and_then(|entry| {
            Some(format!(
                "A connection with {} and {} takes a Cortex-M4 {}, and a resumed one {}.",
                entry.algorithm.name,
                entry.pki?,
                self.in_words(entry, CONNECT)?,
                self.in_words(entry, RESUME)?,
            ))
        });
        let operations = self.operations.first().and_then(|entry| {
            let each = entry
                .operations()
                .map(|name| Some(format!("{name} {}", self.in_words(entry, name)?)));
            let each: Vec<_> = each.into_iter().collect::<Option<_>>()?;
            Some(format!("With {}, a Cortex-M4 needs for {}.", entry.algorithm.name, list(each)))
        });
        connection.or(operations).into_iter().chain([self.basis()]).collect()
    }

    fn in_words(&self, entry: &Entry, operation: &str) -> Option<String> {
        let Statistics { n, mean, .. } = entry.get(operation, self.work)?.statistics;
        Some(format!("{:.1} million {} (the mean of {n})", mean / 1e6, self.unit.name))
    }
}

/// Returns the name of what a run has measured: its computer or, with no other suite, its Cortex-M4.
pub fn subject_of(run: &Run) -> String {
    let alone = run.conditions.m4.as_ref().filter(|_| run.settings.suites == [Suite::M4]);
    alone.map_or_else(|| machine_name(run), |firmware| firmware.board.clone())
}
