//! Quotes as people type them, and as TOML needs them.

use toml_edit::Value;

pub const BACKSLASH: &str =
    "has a backslash, which starts an escape in double quotes, so it needs single quotes";
/// Straight quotes, and those that editors and keyboards put in their place.
pub const QUOTES: [char; 11] = ['"', '\'', '“', '”', '„', '‘', '’', '«', '»', '`', '´'];

/// Returns `words` in the quotes that `value` needs.
pub fn placeholder(value: &Value, words: &str) -> String {
    let quote = quote_for(value.as_str().unwrap_or_default());
    format!("{quote}{words}{quote}")
}

/// Returns a value in TOML, on one line and with no escapes.
pub fn to_toml(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{0}{1}{0}", quote_for(text.value()), text.value()),
        Value::Array(list) => format!("[{}]", Vec::from_iter(list.iter().map(to_toml)).join(", ")),
        _ => value.clone().decorated("", "").to_string(),
    }
}

fn quote_for(text: &str) -> &'static str {
    match (text.contains(['"', '\\']), text.contains('\'')) {
        (false, _) => "\"",
        (true, false) => "'",
        (true, true) => "'''",
    }
}
