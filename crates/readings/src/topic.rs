//! The MQTT topics. A `+` for a name makes a filter.

use crate::is_name;

pub fn reading(gateway: &str, node: &str) -> String {
    format!("pqiot/{gateway}/{node}/reading")
}

pub fn status(gateway: &str) -> String {
    format!("pqiot/{gateway}/status")
}

/// The gateway and the node.
pub(crate) fn parse_reading(topic: &str) -> Option<(&str, &str)> {
    let names = topic.strip_prefix("pqiot/")?.strip_suffix("/reading")?.split_once('/');
    names.filter(|(gateway, node)| is_name(gateway) && is_name(node))
}
