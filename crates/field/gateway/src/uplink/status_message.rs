//! The status as it is published.

use anyhow::Result;
use pqiot_mqtt::{Limits, Message};
use pqiot_problems::Problem;
use pqiot_protocol::{topic, Probe};
use serde_json::{json, Value};

use crate::status::{Status, VERSION};

/// The collector takes no larger status.
const MAX_BYTES: usize = 16 << 10;
/// The keys that a status needs. The others are left out, the largest first, until it fits.
const ESSENTIAL: [&str; 3] = ["version", "online", "probe"];
/// The keys whose change is published before the next status is due.
const WATCHED: [&str; 6] = ["problems", "bridge", "broker", "clock_is_set", "nodes", "order"];
/// A status that shows this many waiting readings is renewed when they have gone.
const BACKLOG: u64 = 10;

/// A status with its nodes only counted: their readings have the details, and the link may be metered.
pub struct Summary(Value);

impl Summary {
    pub fn of(status: Status, has_local_readings: bool) -> Result<Self> {
        let mut summary = serde_json::to_value(&status)?;
        summary["nodes"] = status.nodes.len().into();
        // The messages are in `problems`, and the rest follows from the code.
        let details = status.problem_details.iter().map(|Problem { code, node, since, .. }| {
            let optional = [("node", node), ("since", since)].into_iter();
            let present = optional.filter_map(|(key, value)| Some((key, json!(value.as_ref()?))));
            Value::from_iter([("code", json!(code))].into_iter().chain(present))
        });
        summary["problem_details"] = details.collect();
        if let Some(fields) = summary.as_object_mut().filter(|_| status.problems.is_empty()) {
            fields.remove("problem_details");
        }
        // By this date, a collector with a new database knows which readings are past its retention.
        let dates = status.nodes.iter().filter_map(|node| node.newest.as_ref()?.time.as_deref());
        if let Some(newest) = dates.max() {
            summary["newest"] = newest.into();
        }
        if has_local_readings {
            summary["has_local_readings"] = true.into();
        }
        Ok(Self(summary))
    }

    /// Stands in for a status that cannot be put together, since the probe must still go.
    pub fn bare() -> Self {
        Self(json!({"version": VERSION, "online": true}))
    }

    pub fn differs_from(&self, published: &Self) -> bool {
        WATCHED.iter().any(|key| self.0[key] != published.0[key])
    }

    pub fn has_drained_since(&self, published: &Self) -> bool {
        let [now, then] = [self, published].map(|summary| summary.0["queue"]["waiting"].as_u64());
        now.zip(then).is_some_and(|(now, then)| then >= BACKLOG && now < then / BACKLOG)
    }

    /// Returns the message, and the keys that it leaves out.
    pub fn message(
        &self,
        gateway: &str,
        probe: Option<Probe>,
        limits: Limits,
    ) -> (Message, Vec<String>) {
        let topic = topic::status(gateway);
        let max_bytes = limits.max_payload_bytes(&topic).min(MAX_BYTES);
        let mut fields = self.0.as_object().cloned().unwrap_or_default();
        fields.extend(probe.map(|probe| ("probe".to_owned(), json!(probe))));
        let mut left_out = Vec::new();
        loop {
            let payload = json!(fields).to_string().into_bytes();
            let optional = fields.iter().filter(|(key, _)| !ESSENTIAL.contains(&key.as_str()));
            let largest = optional.max_by_key(|(_, value)| value.to_string().len());
            let Some(key) =
                largest.filter(|_| payload.len() > max_bytes).map(|(key, _)| key.clone())
            else {
                return (Message { topic, payload, retained: true }, left_out);
            };
            fields.remove(&key);
            left_out.push(key);
        }
    }
}

/// Returns the last will.
pub fn offline(gateway: &str) -> Message {
    let payload = json!({"version": VERSION, "online": false}).to_string().into();
    Message { topic: topic::status(gateway), payload, retained: true }
}
