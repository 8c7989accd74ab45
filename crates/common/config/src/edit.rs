//! Changes the text of a valid pqiot.toml, and keeps its owner's comments.

use anyhow::Result;
use toml_edit::{DocumentMut, Item, Table, Value};

/// The comment that ends each line that [`overlay`] wrote.
const MARK: &str = "# from the site";
/// The keys that name a network or a broker. The rest of the section applies only to that one.
const IDENTIFYING_KEYS: [(&str, &str); 2] = [("wifi", "ssid"), ("broker", "host")];

/// Returns `base` with the settings of `layer` put over it, for the sections that are `wanted`.
pub fn overlay(base: &str, layer: &str, wanted: impl Fn(&str) -> bool) -> Result<String> {
    let (mut base, layer): (DocumentMut, DocumentMut) = (base.parse()?, layer.parse()?);
    for (name, given) in layer.iter().filter_map(|(name, item)| Some((name, item.as_table_like()?)))
    {
        if !wanted(name) || given.is_empty() {
            continue;
        }
        let section = section(&mut base, name);
        for (key, value) in given.iter().filter_map(|(key, item)| Some((key, as_value(item)?))) {
            if section.get(key).is_some_and(Item::is_array_of_tables) {
                section.remove(key); // Its key is spaced for a header.
            }
            section[key] = Item::Value(value.decorated(" ", format!(" {MARK}")));
        }
    }
    Ok(base.to_string())
}

/// An array of tables becomes one value, with a table on each line, so that one mark covers it.
fn as_value(item: &Item) -> Option<Value> {
    let Item::ArrayOfTables(tables) = item else { return item.as_value().cloned() };
    let mut list = tables.clone().into_array();
    list.iter_mut().for_each(|table| table.decor_mut().set_prefix("\n    "));
    list.set_trailing("\n");
    Some(list.into())
}

/// Empties each section of `base` that is for another network or broker than `layer` names.
/// Each of `aliases` is the same broker under another name.
pub fn without_outdated(base: &str, layer: &str, aliases: &[String]) -> Result<String> {
    let (mut base, layer): (DocumentMut, DocumentMut) = (base.parse()?, layer.parse()?);
    for (name, key) in IDENTIFYING_KEYS {
        let text =
            |document: &DocumentMut| Some(document.get(name)?.get(key)?.as_str()?.to_owned());
        let Some((old, new)) = text(&base).zip(text(&layer)) else { continue };
        if old != new && !(aliases.contains(&old) && aliases.contains(&new)) {
            section(&mut base, name).clear();
        }
    }
    Ok(base.to_string())
}

/// Removes the lines that [`overlay`] wrote, which leaves those that the owner wrote.
pub fn without_marked(text: &str) -> Result<String> {
    let is_marked = |item: &Item| {
        let suffix = item.as_value().and_then(|value| value.decor().suffix()?.as_str());
        suffix.is_some_and(|suffix| suffix.contains(MARK))
    };
    let mut document: DocumentMut = text.parse()?;
    for section in document.iter_mut().filter_map(|(_, item)| item.as_table_mut()) {
        section.retain(|_, item| !is_marked(item));
    }
    Ok(document.to_string())
}

/// Puts the site's settings into a card's, in place of those that an earlier call put there.
pub fn renew(card: &str, site: &str) -> Result<String> {
    overlay(&without_marked(&without_outdated(card, site, &[])?)?, site, |_| true)
}

pub fn is_set(text: &str, section: &str, key: &str) -> bool {
    text.parse::<DocumentMut>()
        .is_ok_and(|document| document.get(section).and_then(|table| table.get(key)).is_some())
}

pub fn without(text: &str, section: &str, key: &str) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    document.get_mut(section).and_then(Item::as_table_like_mut).map(|table| table.remove(key));
    Ok(document.to_string())
}

/// Returns the text with these keys of one section set, as their owner would have typed them.
pub fn with(text: &str, name: &str, values: &[(&str, Value)]) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    for (key, value) in values {
        section(&mut document, name)[key] = Item::Value(value.clone());
    }
    Ok(document.to_string())
}

/// Returns the section as a standard table, since an inline table can hold no comments.
pub(crate) fn section<'a>(document: &'a mut DocumentMut, name: &str) -> &'a mut Table {
    if !document.get(name).is_some_and(Item::is_table) {
        let inline = document.remove(name).and_then(|item| item.into_table().ok());
        document[name] = Item::Table(inline.unwrap_or_default());
    }
    document[name].as_table_mut().expect("it was just made one")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::parse;

    const WIFI: &str = "wifi = { ssid = 'barn', password = 'hunter2 x', country = 'DE' }\n";

    #[test]
    fn the_owners_lines_stay_and_the_sites_earlier_ones_go() {
        for card in [
            format!("# mine\n{WIFI}radio.power = 3"),
            format!("# mine\r\n{WIFI}[radio]\r\npower = 3 # low\r\n"),
            format!("{WIFI}# mine\nweb.enabled = true\nradio = {{ power = 3 }}"),
        ] {
            let first = renew(&card, "[radio]\nnetwork = 7\ninterval = 9").unwrap();
            let second = renew(&first, "radio.network = 8").unwrap();
            let settings = parse(&second).unwrap();
            let radio = settings.radio;
            assert_eq!((radio.power, radio.network, radio.interval), (3, 8, 60), "{second}");
            assert!(settings.wifi.is_some() && second.contains("# mine"), "{second}");
        }
    }

    #[test]
    fn a_sites_runs_replace_a_cards_and_go_when_the_site_drops_them() {
        let site = "[[benchmark.runs]] # first\nname = 'a' # short\n# slow\nsweep.mtu = [576, # small\n 1500]\n\
                    sweep.depth = [1, 2]\n[[benchmark.runs]]\n[benchmark.runs.sweep]\n# many\nclients = [1, 4] # few\n";
        let runs = |text: &str| parse(text).unwrap_or_else(|_| panic!("{text}")).benchmark.runs;
        for card in ["", "benchmark.runs = [{}]", "[benchmark]\n[[benchmark.runs]]\n[web]"] {
            let order = overlay("version = 1\n", site, |_| true).unwrap();
            let first = renew(card, &order).unwrap();
            assert_eq!(runs(&first), runs(site));
            assert_eq!(runs(&renew(&first, &order).unwrap()), runs(site));
            assert_eq!(runs(&renew(&first, "").unwrap()), []);
            assert_eq!(runs(&renew(card, "benchmark.runs = []").unwrap()), []);
        }
        assert_eq!(runs(&renew(site, "benchmark.enabled = false").unwrap()), runs(site));
    }

    #[test]
    fn another_network_or_broker_does_not_inherit_a_password() {
        let card = format!("{WIFI}[broker]\nhost = 'old'\npassword = 'hunter2'");
        let text = renew(&card, "wifi = { ssid = 'open', country = 'DE' }\nbroker.host = 'new'");
        assert!(!text.unwrap().contains("hunter2"));
        let same = renew(&renew(&card, "broker.host = 'old'").unwrap(), "broker.host = 'old'");
        assert_eq!(same.unwrap().matches("hunter2").count(), 2);
    }
}
