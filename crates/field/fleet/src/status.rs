//! Reads a gateway's published status. A gateway may be compromised, so nothing in it is trusted.

use pqiot_os::time::parse_rfc3339;
use pqiot_problems::{Code, Problem};
use pqiot_protocol::is_name;
use serde::Deserialize;
use serde_json::Value;

const MAX_PROBLEMS: usize = 100;
const MAX_RELEASE_CHARS: usize = 64;
/// A gateway that does not say otherwise sends its status each minute.
const DEFAULT_INTERVAL_S: u64 = 60;
const MAX_INTERVAL_S: u64 = 86_400;

/// Returns the most seconds until its next status.
pub fn interval_s(status: &Value) -> i64 {
    status["probe"]["next_s"].as_u64().unwrap_or(DEFAULT_INTERVAL_S).min(MAX_INTERVAL_S) as i64
}

pub fn release(status: &Value) -> Option<String> {
    let characters =
        status["release"].as_str()?.chars().filter(|character| !character.is_control());
    Some(characters.take(MAX_RELEASE_CHARS).collect())
}

pub fn problems(status: &Value) -> Vec<Problem> {
    let messages = status["problems"].as_array().into_iter().flatten().take(MAX_PROBLEMS);
    let listed = messages.enumerate().filter_map(|(index, message)| {
        let details = &status["problem_details"][index];
        // Release 0.1.0 advises this whenever no collector answers, and following it loses readings.
        if details.is_null() && message.as_str()?.contains("`collector = false`") {
            return Some(Problem::new(Code::CollectorSilent, "no collector answers"));
        }
        let problem = Problem::new(
            Code::deserialize(&details["code"]).unwrap_or(Code::Other),
            message.as_str()?,
        );
        let node = details["node"].as_str().filter(|node| is_name(node)).map(str::to_owned);
        Some(Problem { node, ..problem.since(details["since"].as_str().and_then(parse_rfc3339)) })
    });
    let mut all = Vec::from_iter(listed);
    // In the status of release 0.1.0, these two are not among the problems.
    if status["release"].is_null() {
        let bridge = status["bridge"]["problem"].as_str();
        all.extend(
            bridge.map(|why| Problem::new(Code::BridgeMissing, format_args!("the bridge: {why}"))),
        );
        let is_unset = status["clock_is_set"] == false;
        all.extend(is_unset.then(|| Problem::new(Code::ClockUnset, "the clock is not set")));
    }
    all
}
