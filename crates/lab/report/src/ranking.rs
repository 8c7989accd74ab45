//! What each KEM costs in a run, and the paper's way to rank them.

use pqiot_results::Metric;
use pqiot_runs::{AlgorithmFacts, Method, Suite};

use crate::data::{Data, CONNECT, KEM_OPERATIONS};

/// Costs closer than this count as equal, so that noise decides no rank.
pub const EQUAL_WITHIN: f64 = 1.05;

pub const COSTS: [&str; 3] = ["CPU time", "traffic", "memory"];

pub struct Candidate<'a> {
    pub algorithm: &'a AlgorithmFacts,
    /// In the order of [`COSTS`].
    pub costs: [Option<f64>; 3],
    /// To CONNACK, in nanoseconds.
    pub latency: Option<f64>,
}

pub fn candidate<'a>(data: &Data, algorithm: &'a AlgorithmFacts) -> Candidate<'a> {
    let entry = |suite| data.entry(suite, Method::Default, &algorithm.name);
    let median = |suite, operation, metric| entry(suite)?.median(operation, metric);
    let cpu = KEM_OPERATIONS.into_iter().map(|it| median(Suite::Cpu, it, Metric::Time)).sum();
    let traffic = median(Suite::Handshake, CONNECT, Metric::Bytes);
    Candidate {
        algorithm,
        costs: [cpu, traffic, entry(Suite::Memory).and_then(|it| it.peak_memory())],
        latency: median(Suite::Handshake, CONNECT, Metric::Time),
    }
}

/// How many of the field are clearly cheaper, in each cost.
fn places(candidate: &Candidate, field: &[&Candidate]) -> [usize; 3] {
    [0, 1, 2].map(|cost| {
        let pairs = field.iter().filter_map(|other| other.costs[cost].zip(candidate.costs[cost]));
        pairs.filter(|(other, own)| other * EQUAL_WITHIN < *own).count()
    })
}

pub fn rank<'a>(field: Vec<&'a Candidate<'a>>) -> Vec<&'a Candidate<'a>> {
    let mut ranked = field.clone();
    ranked.sort_by_key(|it| {
        let [cpu, traffic, memory] = places(it, &field);
        (cpu + traffic, memory, std::cmp::Reverse(it.algorithm.nist_level))
    });
    ranked
}
