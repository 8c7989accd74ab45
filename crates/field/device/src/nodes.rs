//! nodes.toml: each node's name, address and key (see docs/field/nodes.md).

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result};
use pqiot_config::{
    diagnostic::{line_at, syntax_error, LineError},
    file, values, BadSettings,
};
use pqiot_os::{refuse_unless, replace_file};
use pqiot_protocol::{is_name, NAME_RULE};
use pqiot_radio::{Key, ADDRESSES};
use toml_edit::{ImDocument, Item};

pub const FILE: &str = "nodes.toml";
const VERSION: i64 = 1;

#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    pub address: u8,
    pub key: Key,
}

impl Node {
    pub fn with_new_key(address: u8) -> Result<Self> {
        let mut key = Key([0; 16]);
        openssl::rand::rand_priv_bytes(&mut key.0).context("cannot make a key")?;
        Ok(Self { address, key })
    }

    /// Returns a public identifier of the key, which reveals nothing about it.
    pub fn key_id(&self) -> u64 {
        let digest = openssl::sha::sha256(&[b"pqiot key id", &self.key.0[..]].concat());
        u64::from_be_bytes(std::array::from_fn(|at| digest[at]))
    }
}

/// A gateway's nodes, by name. No two share an address or a key.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Nodes(BTreeMap<String, Node>);

impl Nodes {
    /// Reads a nodes.toml. A missing file means no nodes.
    pub fn read(path: &Path) -> Result<Self, BadSettings> {
        match path.try_exists() {
            Ok(false) => Ok(Self::default()),
            _ => file::read(path, |text| Self::parse(&text)),
        }
    }

    pub fn from_bytes(path: &Path, bytes: &[u8]) -> Result<Self, BadSettings> {
        file::from_bytes(path, bytes, |text| Self::parse(&text))
    }

    /// Writes the file, readable by its owner and by the group of the gateway's service.
    pub fn write(&self, path: &Path) -> Result<()> {
        replace_file(path, self.to_toml().as_bytes(), 0o640)
    }

    pub fn to_toml(&self) -> String {
        let mut text = format!("# The nodes' keys. Keep this file secret.\nversion = {VERSION}\n");
        for (name, Node { address, key }) in &self.0 {
            let key = hex::encode(key.0);
            text += &format!("\n[nodes.{name}]\naddress = {address}\nkey = \"{key}\"\n");
        }
        text
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.0.iter().map(|(name, node)| (name.as_str(), node))
    }

    pub fn at(&self, address: u8) -> Option<(&str, &Node)> {
        self.iter().find(|(_, node)| node.address == address)
    }

    pub fn get(&self, name: &str) -> Option<&Node> {
        self.0.get(name)
    }

    /// Returns that node's address, or for a new node the lowest free one.
    pub fn address_for(&self, name: &str) -> Option<u8> {
        let known = self.0.get(name).map(|node| node.address);
        let mut all = ADDRESSES;
        known.or_else(|| all.find(|&address| self.at(address).is_none()))
    }

    /// Adds a node, in place of any node of that name.
    pub fn insert(&mut self, name: &str, node: Node) -> Result<()> {
        refuse_unless!(is_name(name), "a node's name {NAME_RULE}");
        for (other, known) in self.iter().filter(|&(other, _)| other != name) {
            refuse_unless!(
                known.address != node.address,
                "{name} has the address of {other}, {}",
                known.address
            );
            refuse_unless!(known.key != node.key, "{name} has the key of {other}");
        }
        self.0.insert(name.to_owned(), node);
        Ok(())
    }

    /// Each of `others` replaces the node of its name.
    pub fn merge(&mut self, others: &Self) -> Result<()> {
        // The old ones are removed first, so that two nodes can swap addresses.
        self.0.retain(|name, _| !others.0.contains_key(name));
        others.iter().try_for_each(|(name, node)| self.insert(name, node.clone()))
    }

    pub fn remove(&mut self, name: &str) -> Option<Node> {
        self.0.remove(name)
    }

    fn parse(text: &str) -> Result<Self, Vec<LineError>> {
        let document = ImDocument::parse(text).map_err(|error| vec![syntax_error(text, &error)])?;
        let error_at = |key: Option<&toml_edit::Key>, message: String| LineError {
            line: line_at(text, key.and_then(|key| key.span()).map_or(0, |span| span.start)),
            message,
        };
        if document.get("version").and_then(Item::as_integer) != Some(VERSION) {
            let message = format!("version must be {VERSION}, the only one that this pqiot reads");
            return Err(vec![error_at(document.key("version"), message)]);
        }

        let (mut nodes, mut errors) = (Self::default(), Vec::new());
        for (section, item) in document.iter().filter(|&(section, _)| section != "version") {
            let Some(table) = item.as_table_like().filter(|_| section == "nodes") else {
                let message = "each node must have a section like [nodes.shed]".to_owned();
                errors.push(error_at(document.key(section), message));
                continue;
            };
            for (name, entry) in table.iter() {
                let added = parse_node(entry)
                    .and_then(|node| nodes.insert(name, node).map_err(|error| error.to_string()));
                errors.extend(added.err().map(|message| error_at(table.key(name), message)));
            }
        }
        errors.is_empty().then_some(nodes).ok_or(errors)
    }
}

fn parse_node(entry: &Item) -> Result<Node, String> {
    let size = entry.as_table_like().map(|table| table.len());
    let (Some(2), Some(address), Some(digits)) = (size, entry.get("address"), entry.get("key"))
    else {
        return Err("a node must have an address and a key, and nothing else".to_owned());
    };
    let mut key = Key([0; 16]);
    hex::decode_to_slice(digits.as_str().unwrap_or_default(), &mut key.0)
        .map_err(|_| "this node's key must be 32 hexadecimal digits, in \"quotes\"")?;
    let address = values::within(ADDRESSES)(address);
    Ok(Node { address: address.map_err(|why| format!("this node's address {why}"))?, key })
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "000102030405060708090a0b0c0d0e0f";

    #[test]
    fn a_node_at_every_address_is_written_and_read_back() {
        let mut nodes = Nodes::default();
        for number in ADDRESSES {
            let name = format!("{number:063}");
            let node = Node::with_new_key(nodes.address_for(&name).unwrap()).unwrap();
            nodes.insert(&name, node).unwrap();
        }
        assert_eq!(nodes.address_for("one-more"), None);
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("nodes.toml");
        nodes.write(&path).unwrap();
        assert_eq!(Nodes::read(&path).unwrap(), nodes);
    }

    #[test]
    fn each_error_has_its_line_and_shows_no_key() {
        let first = format!("version = 1\n[nodes.a]\naddress = 1\nkey = '{KEY}'\n");
        let other = KEY.replace('f', "0");
        for (more, expected) in [
            (format!("[nodes.b]\naddress = 1\nkey = '{other}'"), "b has the address of a"),
            (format!("[nodes.b]\naddress = 2\nkey = '{KEY}'"), "b has the key of a"),
            (format!("[nodes.b]\naddress = 2\nkey = '{KEY}0'"), "32 hexadecimal digits"),
            (format!("[nodes.b]\naddress = 255\nkey = '{other}'"), "from 1 to 254"),
            (format!("[nodes.'b/#']\naddress = 2\nkey = '{other}'"), "a node's name must be"),
            ("[nodes.b]\naddress = 2".to_owned(), "an address and a key"),
            ("[node.b]".to_owned(), "like [nodes.shed]"),
        ] {
            let errors = Nodes::parse(&format!("{first}{more}")).unwrap_err();
            let LineError { line, message } = &errors[0];
            assert!(
                *line == 5 && message.contains(expected) && !message.contains("0102"),
                "{line}: {message}"
            );
        }
        assert!(Nodes::parse("version = 2").unwrap_err()[0].message.contains("version must be 1"));
    }
}
