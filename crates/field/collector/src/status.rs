//! What the collector takes from a gateway's status.

use pqiot_mqtt::Message;
use pqiot_os::unix_ms;
use pqiot_protocol::Probe;
use serde::Deserialize;
use serde_json::Value;

pub const MAX_BYTES: usize = 16 << 10;

/// Returns the payload of the last status among a gateway's messages.
pub fn last_in(messages: &[Message]) -> Option<Vec<u8>> {
    let is_status = |message: &&Message| {
        message.topic.ends_with("/status") && message.payload.len() <= MAX_BYTES
    };
    messages.iter().rfind(is_status).map(|message| message.payload.clone())
}

pub fn probe(status: &Value) -> Option<Probe> {
    Probe::deserialize(&status["probe"]).ok()
}

/// Returns false if the gateway may have got its time from the collector. Only one that sends
/// probes can have, and a last will does not say.
pub fn has_own_clock(status: &Value) -> bool {
    status["online"] != false
        && status["clock_source"]
            .as_str()
            .map_or(probe(status).is_none(), |source| source != "collector")
}

/// Returns the date of the gateway's newest reading.
pub fn newest_ms(status: &Value) -> Option<i64> {
    humantime::parse_rfc3339(status["newest"].as_str()?).ok().map(unix_ms)
}

/// Returns true if the gateway has readings from a time with no broker, which no collector has had.
pub fn has_local_readings(status: &Value) -> bool {
    status["has_local_readings"] == true
}

/// Returns a last `will` with what still holds of the status `before` it.
pub fn offline(mut will: Value, before: &Value) -> String {
    for key in ["kind", "release", "order"].into_iter().filter(|&key| !before[key].is_null()) {
        will[key] = before[key].clone();
    }
    // The metric must go on, since an alert compares it with its value before the outage.
    if let Some(dropped) = before["queue"]["dropped"].as_u64() {
        will["queue"] = serde_json::json!({"dropped": dropped});
    }
    will.to_string()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_last_will_keeps_the_release_and_the_count_of_dropped_readings() {
        let before = json!({"online": true, "release": "1", "queue": {"waiting": 3, "dropped": 7}});
        let after: Value = offline(json!({"online": false}), &before).parse().unwrap();
        assert_eq!(after, json!({"online": false, "release": "1", "queue": {"dropped": 7}}));
    }
}
