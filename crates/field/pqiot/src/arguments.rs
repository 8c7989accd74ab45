//! Parsers for the values of options.

use anyhow::Result;

/// Accepts the name of a gateway or a node.
pub fn name(text: &str) -> Result<String> {
    anyhow::ensure!(pqiot_protocol::is_name(text), "a name {}", pqiot_protocol::NAME_RULE);
    Ok(text.to_owned())
}
