//! Works out what a refused value was meant to be, so that its error can say what to write.
//!
//! A guess is offered only if the setting's own check accepts it.

use isocountry::CountryCode;
use pqiot_os::Address;
use toml_edit::{Item, Value};

use crate::{
    quoting::{placeholder, to_toml, BACKSLASH, QUOTES},
    ssh_keys,
};

pub struct Correction {
    /// Completes "[section] key …" in place of the setting's rule.
    pub cause: Option<String>,
    /// The keys to write, each with its value as [`shown`] gives it.
    pub settings: Vec<(&'static str, String)>,
}

/// `typed` is the value as the file has it, with its quotes and escapes.
pub fn find(
    key: &'static str,
    item: &Item,
    typed: &str,
    is_accepted: impl Fn(&Item) -> bool,
) -> Option<Correction> {
    let value = item.as_value()?;
    let correction = |cause: Option<&str>, value: Option<Value>| Correction {
        cause: cause.map(str::to_owned),
        settings: Vec::from_iter(value.map(|value| (key, shown(key, &value)))),
    };
    if key == "authorized_keys" {
        let (cause, keys) = ssh_keys::recover(typed)?;
        return Some(correction(Some(cause), keys));
    }
    let mut guesses = guesses(key, value, typed).into_iter();
    match guesses.find(|(_, guess)| is_accepted(&Item::Value(guess.clone()))) {
        Some((cause, guess)) => Some(correction(cause, Some(guess))),
        None if key == "host" => split_host(value.as_str()?),
        None => None,
    }
}

/// Returns the end of an error message, with the lines to write.
pub fn advice(lines: &[String]) -> String {
    match lines {
        [] => String::new(),
        [line] => format!("; write: {line}"),
        _ => format!("; write:\n    {}", lines.join("\n    ")),
    }
}

/// Returns a value in TOML, with a placeholder for anything that may be or hold a password.
pub fn shown(key: &str, value: &Value) -> String {
    let lowercase = to_toml(value).to_lowercase();
    let names_one =
        ["passw", "passphrase", "psk", "pwd"].iter().any(|word| lowercase.contains(word));
    match key {
        "password" => placeholder(value, "YOUR PASSWORD"),
        _ if names_one && key != "authorized_keys" => placeholder(value, "YOUR TEXT"),
        _ => to_toml(value),
    }
}

/// Returns what the value may stand for, the likeliest first. Some guesses come with their cause.
fn guesses(key: &str, value: &Value, typed: &str) -> Vec<(Option<&'static str>, Value)> {
    let text = match value {
        Value::String(text) => text.value(),
        Value::Array(list) => {
            let entries: Option<Vec<_>> = list.iter().map(|entry| entry.as_str()).collect();
            let entries = Vec::from_iter(entries.unwrap_or_default().into_iter().map(trim));
            return match entries[..] {
                [] => Vec::new(),
                [only] => vec![(None, Value::from_iter([only])), (None, only.into())],
                _ => vec![(None, Value::from_iter(entries))],
            };
        }
        Value::InlineTable(_) if key != "password" => return Vec::new(),
        _ => typed,
    };
    let mut guesses = Vec::new();
    if typed.starts_with('"') && typed.contains('\\') {
        let quote = if typed.starts_with("\"\"\"") { 3 } else { 1 };
        guesses.push((Some(BACKSLASH), typed[quote..typed.len() - quote].into()));
    }
    guesses.push((None, text.into()));
    if key == "password" {
        return guesses;
    }
    guesses.push((Some("has a space at its start or end"), trim(text).into()));
    let text = trim(trim(text).trim_matches(QUOTES)).trim_end_matches('.');
    let others = [
        Some(text.into()),
        boolean(text).map(Value::from),
        number(key, text).map(Value::from),
        Some(Value::from_iter(text.split([',', ' ']).filter(|entry| !entry.is_empty()))),
        respelled(key, text).map(Value::from),
    ];
    let others = others.into_iter().flatten().filter(|_| !text.is_empty());
    guesses.extend(others.map(|guess| (None, guess)));
    guesses
}

/// Removes spaces, and the invisible characters that come with text from a web page.
fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || ['\u{200b}', '\u{feff}'].contains(&c))
}

fn boolean(text: &str) -> Option<bool> {
    match &*text.to_lowercase() {
        "true" | "yes" | "y" | "on" | "enable" | "enabled" | "1" => Some(true),
        "false" | "no" | "n" | "off" | "disable" | "disabled" | "0" => Some(false),
        _ => None,
    }
}

/// Reads a number that has separators or a unit, and converts it to the unit of `key`.
fn number(key: &str, text: &str) -> Option<i64> {
    let text = text.to_lowercase().replace(['−', '–'], "-");
    let (digits, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let factor = match (key, unit) {
        (_, "") | ("band", "mhz") | ("power", "dbm") | ("queue", "readings") => 1,
        ("interval" | "batch_seconds", "s" | "sec" | "secs" | "second" | "seconds") => 1,
        ("interval" | "batch_seconds", "m" | "min" | "mins" | "minute" | "minutes") => 60,
        ("interval" | "batch_seconds", "h" | "hr" | "hour" | "hours") => 3600,
        ("retention_days", "d" | "day" | "days") => 1,
        ("retention_days", "w" | "week" | "weeks") => 7,
        ("retention_days", "y" | "year" | "years") => 365,
        _ => return None,
    };
    let digits = digits.trim();
    let groups = Vec::from_iter(digits.split([',', '.', ' ', '_', '\'']));
    let is_grouped = groups.len() > 1 && groups[1..].iter().all(|group| group.len() == 3);
    let number: f64 = match is_grouped {
        // 1.500 is one and a half in some countries, and fifteen hundred in others.
        true if groups.len() == 2 && digits.contains('.') => return None,
        true => groups.concat().parse().ok()?,
        false => digits.replace(',', ".").parse().ok()?,
    };
    let number = number * f64::from(factor);
    (number.fract() == 0.0).then_some(number as i64)
}

/// Returns the usual spelling of a text that only this key takes.
fn respelled(key: &str, text: &str) -> Option<String> {
    let without_url = text.trim_start_matches("http://").trim_end_matches('/');
    match key {
        "name" => Some(without_url.trim_end_matches(".local").replace([' ', '_'], "-")),
        "page" => Some(without_url.replace(' ', "").replace("localhost", "127.0.0.1")),
        "port" if text.starts_with("dev/") => Some(format!("/{text}")),
        "port" if text.starts_with("tty") => Some(format!("/dev/{text}")),
        "country" if text.eq_ignore_ascii_case("UK") => Some("GB".to_owned()),
        "country" => CountryCode::iter()
            .find(|code| {
                [code.alpha3(), code.name()].iter().any(|name| name.eq_ignore_ascii_case(text))
            })
            .map(|code| code.alpha2().to_owned()),
        _ => None,
    }
}

/// Splits a URL, or a host with a port or a login, into the settings that it stands for.
fn split_host(text: &str) -> Option<Correction> {
    let parts = Address::find_in(text)?;
    let values = [
        ("host", Some(Value::from(parts.host))),
        ("port", parts.port.map(|port| i64::from(port).into())),
        ("username", parts.username.map(Value::from)),
        ("password", parts.has_password.then(|| "".into())),
    ];
    let settings = values.into_iter().filter_map(|(key, value)| Some((key, shown(key, &value?))));
    let cause = parts.warning.map(|warning| format!("is the URL of another protocol; {warning}"));
    Some(Correction { cause, settings: settings.collect() })
}
