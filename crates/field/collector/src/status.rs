//! What the collector takes from a gateway's status.

use pqiot_os::unix_ms;
use pqiot_protocol::Probe;
use serde::Deserialize;
use serde_json::Value;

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
