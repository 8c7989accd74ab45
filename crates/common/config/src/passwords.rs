//! Finds and replaces the passwords in the text of a valid pqiot.toml.

use anyhow::Result;
use toml_edit::{DocumentMut, Item, TableLike, Value};

pub use crate::secret::MOVED;
use crate::{schema::Settings, secret::Secret};

/// Where a password stands in the file.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Broker,
    /// An index into `Wifi::networks`.
    Wifi(usize),
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Broker => f.write_str("[broker]"),
            Self::Wifi(0) => f.write_str("[wifi]"),
            Self::Wifi(entry) => write!(f, "[wifi] fallback entry {entry}:"),
        }
    }
}

/// A password, and the broker or the network that it is for.
pub struct Account {
    pub place: Place,
    pub name: String,
    pub password: Secret,
}

pub fn accounts(settings: &Settings) -> Vec<Account> {
    let broker = settings.broker.iter().cloned();
    let broker = broker.map(|broker| (Place::Broker, broker.host, broker.password));
    let networks = settings.wifi.iter().flat_map(|wifi| wifi.networks()).enumerate();
    let networks = networks.map(|(index, wifi)| (Place::Wifi(index), wifi.ssid, wifi.password));
    let with_password = |(place, name, password): (_, _, Option<_>)| {
        Some(Account { place, name, password: password? })
    };
    broker.chain(networks).filter_map(with_password).collect()
}

/// Returns the text with [`MOVED`] in place of each password.
pub fn without(text: &str) -> Result<String> {
    change(text, |_, password| (password != MOVED).then(|| MOVED.to_owned()))
}

/// Calls `other` with each password. A value that it returns replaces the password.
pub fn change(text: &str, mut other: impl FnMut(Place, &str) -> Option<String>) -> Result<String> {
    let (mut document, mut is_changed): (DocumentMut, _) = (text.parse()?, false);
    let mut visit = |place, table: &mut dyn TableLike| {
        let Some(value) = table.get_mut("password").and_then(Item::as_value_mut) else { return };
        if let Some(other) = other(place, value.as_str().unwrap_or_default()) {
            let decor = value.decor().clone();
            *value = Value::from(other);
            (*value.decor_mut(), is_changed) = (decor, true);
        }
    };
    if let Some(broker) = document.get_mut("broker").and_then(Item::as_table_like_mut) {
        visit(Place::Broker, broker);
    }
    if let Some(wifi) = document.get_mut("wifi").and_then(Item::as_table_like_mut) {
        visit(Place::Wifi(0), wifi);
        for (index, table) in wifi.get_mut("fallback").into_iter().flat_map(tables_of).enumerate() {
            visit(Place::Wifi(index + 1), table);
        }
    }
    Ok(if is_changed { document.to_string() } else { text.to_owned() })
}

fn tables_of(list: &mut Item) -> Vec<&mut dyn TableLike> {
    match list {
        Item::ArrayOfTables(tables) => tables.iter_mut().map(|table| table as _).collect(),
        _ => (list.as_array_mut().into_iter().flat_map(|entries| entries.iter_mut()))
            .filter_map(|entry| Some(entry.as_inline_table_mut()? as _))
            .collect(),
    }
}
