//! Chooses among the PKIs that a run compared.

use pqiot_catalogue::{Algorithm, Status};
use pqiot_pages::format::{BYTES, MILLISECONDS};
use pqiot_results::{Metric, Results};
use pqiot_runs::Method;
use serde::Serialize;

use super::{Priority, Requirements};
use crate::data::{Data, Entry, CONNECT};

#[derive(Debug, Serialize)]
pub struct Certificates {
    /// None if nothing meets the limits.
    pub pki: Option<String>,
    pub reason: String,
}

/// Returns None if the run compared no PKIs. Only those that are post-quantum throughout are advised.
pub fn certificates(results: &Results, requirements: &Requirements) -> Option<Certificates> {
    let data = Data::new(results);
    let compared = data.compared(Method::Default);
    let group = &compared.first()?.algorithm.name;
    let figures = |entry: &Entry| {
        entry.median(CONNECT, Metric::Bytes).zip(entry.median(CONNECT, Metric::Time))
    };
    let suits = |algorithm: &Algorithm| {
        algorithm.is_sound()
            && algorithm.nist_level >= requirements.level
            && (!requirements.standardised || algorithm.status == Status::Standard)
    };
    let meeting = Vec::from_iter(compared.iter().filter_map(|entry| {
        let (pki, (bytes, time)) = entry.pki.zip(figures(entry))?;
        let is_within = requirements.connection_bytes.is_none_or(|most| bytes <= most)
            && requirements.latency_ns.is_none_or(|most| time <= most);
        (is_within && pki.split('/').all(|name| pqiot_catalogue::find(name).is_ok_and(suits)))
            .then_some((pki, bytes, time))
    }));
    let by_time = matches!(requirements.priority, Priority::Cpu | Priority::Latency);
    let best =
        meeting
            .iter()
            .min_by(|a, b| if by_time { a.2.total_cmp(&b.2) } else { a.1.total_cmp(&b.1) });
    let reason = match best {
        None => format!("None of the {} PKIs that were compared, with {group}, is wholly post-quantum and within the limits.", compared.len()),
        Some(&(_, bytes, time)) => format!(
            "It has the least {} of the wholly post-quantum PKIs within the limits ({} of {}). With {group}: traffic {} bytes; latency {} ms.",
            if by_time { "latency" } else { "traffic" },
            meeting.len(),
            compared.len(),
            BYTES.show(bytes),
            MILLISECONDS.show(time),
        ),
    };
    Some(Certificates { pki: best.map(|best| best.0.to_owned()), reason })
}
