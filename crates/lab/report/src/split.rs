//! Where a connection's time goes, in the terms of Schöffel et al. (2022).

use pqiot_results::Metric;
use pqiot_runs::{Method, Suite};

use crate::data::{Data, Entry, CONNECT, KEM_OPERATIONS};

pub const PARTS: [&str; 4] = ["baseline", "key exchange", "signatures", "bytes and the rest"];

/// What the cpu suite says that a connection computes on this machine, in nanoseconds: for the
/// key exchange, and for the signatures. Those count only where PKIs are compared; elsewhere they
/// are the same for all, and part of the baseline.
pub fn computation(data: &Data, entry: &Entry) -> Option<[f64; 2]> {
    let median = |algorithm: &str, operation| {
        data.entry(Suite::Cpu, Method::Default, algorithm)?.median(operation, Metric::Time)
    };
    let is_ours = |operation: &&str| data.run.settings.broker.is_none() || *operation != "encaps";
    let kem = KEM_OPERATIONS
        .into_iter()
        .filter(is_ours)
        .map(|operation| median(&entry.algorithm.name, operation));
    let mut signatures = 0.0;
    if let Some((ca, parties)) = entry.pki.and_then(|pki| pki.split_once('/')) {
        for party in parties.split('/') {
            signatures += median(ca, "verify")? + median(party, "sign")? + median(party, "verify")?;
        }
    }
    Some([kem.sum::<Option<f64>>()?, signatures])
}

/// Returns the least time that any of `entries` needs besides its computation.
pub fn baseline(data: &Data, entries: &[Entry]) -> Option<f64> {
    let rest = |entry: &Entry| {
        Some(entry.median(CONNECT, Metric::Time)? - computation(data, entry)?.iter().sum::<f64>())
    };
    entries.iter().filter_map(rest).filter(|&rest| rest >= 0.0).reduce(f64::min)
}

/// The median time in [`PARTS`]. Computation is cut to fit, where the cpu suite found more than a
/// whole connection took.
pub fn parts(data: &Data, entry: &Entry, baseline: Option<f64>) -> Option<[f64; 4]> {
    let (mut left, [kem, signatures]) =
        (entry.median(CONNECT, Metric::Time)?, computation(data, entry)?);
    Some([baseline?, kem, signatures, f64::INFINITY].map(|wanted| {
        let taken = wanted.min(left);
        left -= taken;
        taken
    }))
}
