//! The report in Prometheus's text format. docs/field/fleet.md lists the metrics.

use std::collections::BTreeMap;

use pqiot_os::time::parse_rfc3339;
use pqiot_protocol::{Data, Reading};

use crate::report::{Gateway, Report, State};

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// A sample's labels and its value.
type Sample = (String, f64);

/// `newest` has each node's newest reading, with its time in seconds since 1970.
pub fn render(report: &Report, newest: &[(Reading, Option<f64>)]) -> String {
    let per_gateway = |value: fn(&Gateway) -> Option<f64>| {
        let sample =
            |gateway: &Gateway| Some((labels([("gateway", &gateway.name)]), value(gateway)?));
        Vec::from_iter(report.gateways.iter().filter_map(sample))
    };
    let (problems, onsets) = problems(report);
    let counts = report
        .devices()
        .map(|(name, _, problems)| (labels([("device", name)]), problems.len() as f64));
    let releases = report.devices().filter_map(|(name, release, _)| {
        Some((labels([("device", name), ("release", release?)]), 1.0))
    });
    let times = newest.iter().filter_map(|(reading, time)| {
        Some((labels([("gateway", &reading.gateway), ("node", &reading.node)]), (*time)?))
    });
    let families = [
        ("problem", "How many problems of that code a device or a node has.", problems),
        ("problem_since_timestamp_seconds", "When the first of them began.", onsets),
        ("problems", "How many problems a device has in all.", counts.collect()),
        ("release_info", "The release that a device runs.", releases.collect()),
        (
            "gateway_online",
            "1 if the gateway is online.",
            per_gateway(|gateway| {
                let is_judged = !matches!(gateway.state, State::Revoked | State::Unknown);
                is_judged.then(|| f64::from(gateway.state == State::Online))
            }),
        ),
        (
            "gateway_last_contact_timestamp_seconds",
            "When its last message came.",
            per_gateway(|gateway| Some(parse_rfc3339(gateway.last_contact.as_ref()?)? as f64)),
        ),
        (
            "queue_waiting_readings",
            "Readings that it has yet to deliver.",
            per_gateway(|gateway| Some(gateway.waiting? as f64)),
        ),
        (
            "queue_dropped_readings_total",
            "Readings that it has deleted undelivered.",
            per_gateway(|gateway| Some(gateway.dropped? as f64)),
        ),
        (
            "reading",
            "Each number in a node's newest reading.",
            newest.iter().flat_map(|(reading, _)| values(reading)).collect(),
        ),
        ("reading_timestamp_seconds", "When that reading was measured.", times.collect()),
    ];
    let mut text = String::new();
    for (name, help, samples) in families {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        text += &format!("# HELP pqiot_{name} {help}\n# TYPE pqiot_{name} {kind}\n");
        text.extend(
            samples.iter().map(|(labels, value)| format!("pqiot_{name}{{{labels}}} {value}\n")),
        );
    }
    text
}

/// Returns the counts and the onsets. Problems that differ only in their message share a sample.
fn problems(report: &Report) -> (Vec<Sample>, Vec<Sample>) {
    let mut all = BTreeMap::<String, (f64, Option<i64>)>::new();
    for (device, problem) in report.problems() {
        let (code, severity) = (problem.code.to_string(), problem.severity.to_string());
        let node = problem.node.as_deref().unwrap_or_default();
        let key =
            labels([("device", device), ("node", node), ("code", &code), ("severity", &severity)]);
        let (count, onset) = all.entry(key).or_default();
        *count += 1.0;
        *onset =
            onset.iter().copied().chain(problem.since.as_deref().and_then(parse_rfc3339)).min();
    }
    let onsets =
        all.iter().filter_map(|(key, (_, onset))| Some((key.clone(), (*onset)? as f64))).collect();
    (all.into_iter().map(|(key, (count, _))| (key, count)).collect(), onsets)
}

fn values(Reading { gateway, node, values, .. }: &Reading) -> impl Iterator<Item = Sample> + '_ {
    values.iter().filter_map(move |value| {
        let number = match value.data {
            Data::Number(number) => number,
            Data::Boolean(boolean) => f64::from(boolean),
            Data::Text(_) => return None,
        };
        Some((
            labels([("gateway", gateway), ("node", node), ("quantity", &value.column())]),
            number,
        ))
    })
}

fn labels<const N: usize>(pairs: [(&str, &str); N]) -> String {
    let escaped =
        |value: &str| value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    pairs.map(|(name, value)| format!("{name}=\"{}\"", escaped(value))).join(",")
}
