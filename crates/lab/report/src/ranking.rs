//! What each KEM costs in a run, and how Septien-Hernandez et al. (2022) rank them.

use pqiot_results::Metric;
use pqiot_runs::{AlgorithmFacts, Method, Suite};

use crate::data::{Data, CONNECT, KEM_OPERATIONS};

/// Costs closer than this count as equal, so that noise decides no rank.
pub const EQUAL_WITHIN: f64 = 1.05;

pub const COSTS: [&str; 3] = ["CPU time", "traffic", "memory"];

pub struct Candidate<'a> {
    pub algorithm: &'a AlgorithmFacts,
    /// Its costs, in the order of [`COSTS`].
    pub costs: [Option<f64>; 3],
    /// The time to CONNACK, in nanoseconds.
    pub latency: Option<f64>,
}

pub fn candidate<'a>(data: &Data, algorithm: &'a AlgorithmFacts) -> Candidate<'a> {
    let entry = |suite| data.entry(suite, Method::Default, &algorithm.name);
    let median = |suite, operation, metric| entry(suite)?.median(operation, metric);
    let cpu = KEM_OPERATIONS
        .into_iter()
        .map(|operation| median(Suite::Cpu, operation, Metric::Time))
        .sum();
    let traffic = median(Suite::Handshake, CONNECT, Metric::Bytes);
    Candidate {
        algorithm,
        costs: [cpu, traffic, entry(Suite::Memory).and_then(|entry| entry.peak_memory())],
        latency: median(Suite::Handshake, CONNECT, Metric::Time),
    }
}

/// Returns how many of `candidates` are clearly cheaper, in each cost.
fn places(candidate: &Candidate, candidates: &[&Candidate]) -> [usize; 3] {
    [0, 1, 2].map(|cost| {
        let pairs =
            candidates.iter().filter_map(|other| other.costs[cost].zip(candidate.costs[cost]));
        pairs.filter(|(other, own)| other * EQUAL_WITHIN < *own).count()
    })
}

pub fn rank<'a>(candidates: Vec<&'a Candidate<'a>>) -> Vec<&'a Candidate<'a>> {
    let mut ranked = candidates.clone();
    ranked.sort_by_key(|kem| {
        let [cpu, traffic, memory] = places(kem, &candidates);
        (cpu + traffic, memory, std::cmp::Reverse(kem.algorithm.nist_level))
    });
    ranked
}
