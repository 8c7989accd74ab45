//! The questions that the sections ask of a run.

use pqiot_results::{Metric, Results, Summary};
use pqiot_runs::{AlgorithmFacts, Connections, Method, Run, Scenario, Suite};

use crate::page::Label;

pub struct Data<'a> {
    pub results: &'a Results,
    pub run: &'a Run,
    summaries: Vec<Summary<'a>>,
}

/// One implementation's figures in one suite and scenario.
pub struct Entry<'a> {
    pub algorithm: &'a AlgorithmFacts,
    pub implementation: &'a str,
    /// Where PKIs are compared.
    pub pki: Option<&'a str>,
    summaries: &'a [Summary<'a>],
}

impl<'a> Data<'a> {
    pub fn new(results: &'a Results) -> Self {
        Self { results, run: &results.run, summaries: results.summaries() }
    }

    /// Under the run's own PKI.
    pub fn entries(&self, suite: Suite, method: Method) -> Vec<Entry> {
        self.entries_in(suite, &Scenario::of(method))
    }

    /// One for each PKI that is compared.
    pub fn compared(&self, method: Method) -> Vec<Entry> {
        let under = |pki: &String| {
            self.entries_in(Suite::Handshake, &Scenario { pki: Some(pki.clone()), method })
        };
        self.run.settings.compared_pkis.iter().flat_map(under).collect()
    }

    pub fn connections(&self, entry: &Entry) -> Option<&Connections> {
        self.run.connections_of(&entry.algorithm.name, &entry.summaries[0].of.scenario)
    }

    fn entries_in(&self, suite: Suite, scenario: &Scenario) -> Vec<Entry> {
        // They are sorted by these two.
        let start =
            self.summaries.partition_point(|it| (it.of.suite, &it.of.scenario) < (suite, scenario));
        let end = self
            .summaries
            .partition_point(|it| (it.of.suite, &it.of.scenario) <= (suite, scenario));
        let series = self.summaries[start..end].chunk_by(|a, b| a.of.series() == b.of.series());
        let entries = series.filter_map(|summaries| {
            let of = summaries[0].of;
            Some(Entry {
                algorithm: self.run.algorithms.iter().find(|it| it.name == of.algorithm)?,
                implementation: &of.implementation,
                pki: of.scenario.pki.as_deref(),
                summaries,
            })
        });
        entries.collect()
    }

    /// That of the implementation which TLS uses.
    pub fn entry(&self, suite: Suite, method: Method, algorithm: &str) -> Option<Entry> {
        self.entries(suite, method).into_iter().find(|it| {
            it.algorithm.name == algorithm
                && it.implementation.starts_with(&it.algorithm.tls_library)
        })
    }
}

impl<'a> Entry<'a> {
    pub fn label(&self) -> Label {
        match self.pki {
            Some(pki) => Label {
                name: pki.to_owned(),
                status: String::new(),
                detail: format!("with {}", self.algorithm.name),
                level: None,
            },
            None => Label::new(self.algorithm, self.implementation),
        }
    }

    pub fn get(&self, operation: &str, metric: Metric) -> Option<&'a Summary<'a>> {
        self.summaries.iter().find(|it| it.of.operation == operation && it.of.metric == metric)
    }

    pub fn mean(&self, operation: &str, metric: Metric) -> Option<f64> {
        self.get(operation, metric).map(|it| it.statistics.mean)
    }

    pub fn median(&self, operation: &str, metric: Metric) -> Option<f64> {
        self.get(operation, metric).map(|it| it.statistics.median)
    }

    pub fn operations(&self) -> [&'static str; 3] {
        match &*self.algorithm.kind {
            "signature" => SIGNATURE_OPERATIONS,
            _ => KEM_OPERATIONS,
        }
    }

    /// Of the three operations' means; none unless all three were measured.
    pub fn total(&self, metric: Metric) -> Option<f64> {
        self.operations().into_iter().map(|it| self.mean(it, metric)).sum()
    }

    /// Of the operation that needs the most.
    pub fn peak_memory(&self) -> Option<f64> {
        let peaks = self.operations().map(|it| self.mean(it, Metric::PeakMemory));
        peaks.into_iter().try_fold(0.0, |most, peak| Some(peak?.max(most)))
    }
}

pub const KEM_OPERATIONS: [&str; 3] = ["keygen", "encaps", "decaps"];
pub const SIGNATURE_OPERATIONS: [&str; 3] = ["keygen", "sign", "verify"];
pub const CONNECT: &str = "connect";

/// KEMs and signatures cannot share a table. Each kind comes with its operations and the words
/// to add to a title.
pub fn by_kind(entries: Vec<Entry>) -> Vec<(&'static str, [&'static str; 3], Vec<Entry>)> {
    let (kems, signatures) = entries.into_iter().partition(|it| it.operations() == KEM_OPERATIONS);
    let mut kinds: Vec<(_, _, Vec<_>)> =
        vec![("", KEM_OPERATIONS, kems), (" (signatures)", SIGNATURE_OPERATIONS, signatures)];
    kinds.retain(|(_, _, entries)| !entries.is_empty());
    kinds
}
