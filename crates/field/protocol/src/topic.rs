//! The MQTT topics. A `+` for a name makes a filter.

use crate::name::is_name;

pub fn reading(gateway: &str, node: &str) -> String {
    format!("pqiot/{gateway}/{node}/reading")
}

pub fn batch(gateway: &str) -> String {
    format!("pqiot/{gateway}/batch")
}

pub fn status(gateway: &str) -> String {
    format!("pqiot/{gateway}/status")
}

pub fn benchmark(gateway: &str) -> String {
    format!("pqiot/{gateway}/benchmark")
}

pub fn ack(gateway: &str) -> String {
    format!("pqiot/{gateway}/ack")
}

/// Returns the topics for the admin's orders to a device, and for its receipts.
pub fn orders(device: &str) -> [String; 2] {
    ["settings", "receipt"].map(|leaf| format!("pqiot/{device}/{leaf}"))
}

/// Returns the topics for the admin's requests to a device, and for its responses.
pub fn requests(device: &str) -> [String; 2] {
    ["request", "response"].map(|leaf| format!("pqiot/{device}/{leaf}"))
}

/// The admin's computer tells the collector who the site's members are.
pub const ROSTER: &str = "pqiot/broker/roster";
/// The collector answers each roster with the state of the fleet.
pub const FLEET: &str = "pqiot/broker/fleet";
/// By this retained message, the admin's computer tells the nodes of a cluster apart.
pub const MARKER: &str = "pqiot/broker/marker";

/// Returns the gateway that a topic belongs to.
pub fn gateway_of(topic: &str) -> Option<&str> {
    Some(topic.strip_prefix("pqiot/")?.split_once('/')?.0).filter(|name| is_name(name))
}

/// Returns the gateway and the node of a reading's topic.
pub fn parse_reading(topic: &str) -> Option<(&str, &str)> {
    let names = topic.strip_prefix("pqiot/")?.strip_suffix("/reading")?.split_once('/');
    names.filter(|(gateway, node)| is_name(gateway) && is_name(node))
}
