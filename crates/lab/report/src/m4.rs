//! Looks up the m4 suite's figures, and words what they are.

use pqiot_pages::format::{Unit, CYCLES, INSTRUCTIONS};
use pqiot_results::{Estimate, Metric};
use pqiot_runs::{M4Firmware, Method, Scenario, Suite};

use crate::data::{Data, Entry, CONNECT};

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

    /// Returns what a connection costs under the first PKI, with the node's own group if that was measured.
    pub fn sentences(&self) -> Vec<String> {
        let first = self.connections.first().map(|entry| entry.pki);
        let own = self.connections.iter().rfind(|entry| Some(entry.pki) == first);
        let connection = own.and_then(|entry| {
            let millions = |operation| Some(self.work_of(entry, operation)?.value / 1e6);
            Some(format!(
                "A connection with {} and {} takes a Cortex-M4 {:.1} million {} on average, and a resumed one {:.1} million.",
                entry.algorithm.name,
                entry.pki?,
                millions(CONNECT)?,
                self.unit.name,
                millions(RESUME)?,
            ))
        });
        let count = self.operations.len();
        let operations = (count > 0)
            .then(|| format!("The report has {count} of its algorithms beside pqm4's figures."));
        connection.into_iter().chain(operations).chain([self.basis()]).collect()
    }
}
