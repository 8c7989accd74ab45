//! Many readings in one compressed message (see docs/field/delivery.md).
//!
//! It is a zlib stream of lines: a header in JSON, and then for each reading its node, a space and
//! its SenML pack.

use anyhow::{ensure, Context, Result};
use miniz_oxide::{deflate::compress_to_vec_zlib, inflate::decompress_to_vec_zlib_with_limit};
use serde::{Deserialize, Serialize};

use crate::{name::is_name, reading::Reading};

const VERSION: u32 = 1;
const COMPRESSION_LEVEL: u8 = 6;
/// The most that a batch may inflate to: the largest readings, with their nodes' names.
const MAX_BYTES: usize = (Batch::MAX_READINGS + 1) * (Reading::MAX_BYTES + 65);

#[derive(Debug, PartialEq)]
pub struct Batch {
    /// The number by which the collector confirms it.
    pub id: u32,
    /// True if the collector is to publish each reading on its own topic. False if subscribers have
    /// had them already.
    pub republish: bool,
    pub packs: Vec<Pack>,
}

/// A reading as it would be published by itself.
#[derive(Debug, PartialEq)]
pub struct Pack {
    pub node: String,
    pub senml: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    id: u32,
    republish: bool,
}

impl From<&Reading> for Pack {
    fn from(reading: &Reading) -> Self {
        Self { node: reading.node.clone(), senml: reading.to_senml() }
    }
}

impl Batch {
    pub const MAX_READINGS: usize = 500;

    pub fn to_bytes(&self) -> Vec<u8> {
        let header = Header { version: VERSION, id: self.id, republish: self.republish };
        let mut text = serde_json::to_vec(&header).expect("numbers are JSON");
        for Pack { node, senml } in &self.packs {
            text.extend([b"\n", node.as_bytes(), b" ", senml].concat());
        }
        compress_to_vec_zlib(&text, COMPRESSION_LEVEL)
    }

    /// The packs themselves are not parsed, so that a bad one costs only itself.
    pub fn from_bytes(payload: &[u8]) -> Result<Self> {
        let text = decompress_to_vec_zlib_with_limit(payload, MAX_BYTES).ok();
        let text =
            text.with_context(|| format!("it is no zlib stream of up to {MAX_BYTES} bytes"))?;
        let mut lines = text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
        let header = lines.next().and_then(|line| serde_json::from_slice(line).ok());
        let Header { version, id, republish } = header.context("it has no batch's header")?;
        ensure!(version == VERSION, "it has version {version}, not {VERSION}");
        let packs: Option<Vec<_>> = lines.by_ref().take(Self::MAX_READINGS).map(pack).collect();
        let packs = packs.context("a line does not start with a node's name")?;
        ensure!(lines.next().is_none(), "it has more than {} readings", Self::MAX_READINGS);
        Ok(Self { id, republish, packs })
    }
}

fn pack(line: &[u8]) -> Option<Pack> {
    let (node, senml) = line.split_at(line.iter().position(|&byte| byte == b' ')?);
    let node = std::str::from_utf8(node).ok().filter(|node| is_name(node))?;
    Some(Pack { node: node.to_owned(), senml: senml[1..].to_vec() })
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = r#"{"version":1,"id":7,"republish":true}"#;

    #[test]
    fn the_published_form_stays_as_it_is() {
        let packs = vec![Pack { node: "shed".to_owned(), senml: b"[{} ]".to_vec() }];
        let batch = Batch { id: 7, republish: true, packs };
        let text = decompress_to_vec_zlib_with_limit(&batch.to_bytes(), 100).unwrap();
        assert_eq!(text, format!("{HEADER}\nshed [{{}} ]").as_bytes());
        assert_eq!(Batch::from_bytes(&batch.to_bytes()).unwrap(), batch);
    }

    #[test]
    fn what_is_no_batch_or_is_too_large_is_refused_with_the_reason() {
        for (text, reason) in [
            (" ".repeat(MAX_BYTES + 1), "zlib stream"),
            (String::new(), "header"),
            (HEADER.replace(":1", ":2"), "version 2"),
            (format!("{HEADER}\n../x []"), "name"),
            (format!("{HEADER}{}", "\na []".repeat(501)), "more than 500"),
        ] {
            let error = Batch::from_bytes(&compress_to_vec_zlib(text.as_bytes(), 1)).unwrap_err();
            assert!(error.to_string().contains(reason), "{error}");
        }
    }
}
