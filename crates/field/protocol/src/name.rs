//! The rule for the names of gateways and nodes.

pub const NAME_RULE: &str =
    "must be 1 to 63 letters (a to z), digits, hyphens and underscores, and start with a letter or a digit";

/// Returns true for a valid name. It has no character that is special to MQTT, SenML, a
/// spreadsheet or a terminal.
pub fn is_name(name: &str) -> bool {
    name.len() <= 63
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}
