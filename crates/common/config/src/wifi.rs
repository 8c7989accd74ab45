//! `[[wifi.fallback]]`: the networks that a gateway joins if it cannot join its first.

use serde::Serialize;
use toml_edit::{Item, TableLike};

use crate::{
    diagnostic::Refusal,
    entries::{offset, refusal, List},
    secret::Secret,
    values,
};

const FALLBACK: List = List { heading: "wifi.fallback", entries: "networks", max_entries: 8 };

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct WifiNetwork {
    pub ssid: String,
    /// None for an open network.
    pub password: Option<Secret>,
}

pub fn fallback(item: &Item) -> Result<Vec<WifiNetwork>, Vec<Refusal>> {
    FALLBACK.read(item, |table, _| read_network(table))
}

fn read_network(table: &dyn TableLike) -> (WifiNetwork, Vec<Refusal>) {
    let (mut network, mut refusals) = (WifiNetwork::default(), Vec::new());
    for (key, item) in table.iter() {
        let checked = match key {
            "ssid" => values::ssid(item).map(|ssid| network.ssid = ssid),
            "password" => values::wifi_password(item).map(|secret| network.password = Some(secret)),
            "country" => Err("is for every network; move it up, under [wifi]".to_owned()),
            // The key is not shown, because it may be a password that has slipped onto its own line.
            _ => {
                let why = "has no such setting; it has: ssid, password".to_owned();
                refusals.push(Refusal { offset: offset(table, key), why });
                continue;
            }
        };
        refusals.extend(checked.err().map(|why| refusal(table, key, &why)));
    }
    if !table.contains_key("ssid") {
        let why = "needs `ssid`, the network's name".to_owned();
        refusals.push(Refusal { offset: offset(table, "password"), why });
    }
    (network, refusals)
}
