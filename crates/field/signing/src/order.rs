//! An order from the admin's computer to one device, and the device's receipt. Both pass through the broker.
//!
//! Each is encrypted under a key that only the site and that device have. An order is signed as
//! well, so that a copy of a device's keys is not enough to command it.

use std::{collections::BTreeMap, ops::Not};

use anyhow::{ensure, Context, Result};
use openssl::{
    rand::{rand_bytes, rand_priv_bytes},
    symm::{decrypt_aead, encrypt_aead, Cipher},
    x509::X509,
};
use serde::{de::DeserializeOwned, Deserialize, Serialize};

use crate::{
    cms::{self, Signer},
    request::{Request, Response},
};

/// The largest size of an order, as it is sent.
pub const MAX_BYTES: usize = 1 << 20;
const VERSION: u8 = 1;
const NONCE_BYTES: usize = 12;
const TAG_BYTES: usize = 16;

/// All that the device should have, so that a missed order does no harm.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Order {
    /// Higher than that of every earlier order to this device.
    pub sequence: u64,
    pub settings: String,
    /// Certificates, keys and the revocation list, by file name.
    pub keys: BTreeMap<String, String>,
    pub nodes: String,
    pub update: Option<Update>,
    /// The radio may be retuned, although the gateway's nodes keep their tuning.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub allow_radio_change: bool,
    /// The sequence numbers of the site's newest bundles, by version. A device that was flashed
    /// learns its own from them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub releases: BTreeMap<String, u64>,
    /// `[radio] interval` and `power` as they were when the site provisioned a node, by its key's id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub provisioned_with: BTreeMap<u64, (u16, i8)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Update {
    pub url: String,
    /// The bundle's digest, so that no other signed bundle can be put in its place.
    pub digest: String,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub allow_downgrade: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub sequence: u64,
    pub outcome: Outcome,
    pub detail: String,
    /// What the order has set, and is not in effect.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending: Vec<String>,
    /// The device's own list, if the order lacked some of its revocations.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revocation_list: Option<String>,
    /// The digest of the bundle that the order has installed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bundle: Option<String>,
}

impl Receipt {
    pub fn new(sequence: u64, outcome: Outcome, detail: impl Into<String>) -> Self {
        Self {
            sequence,
            outcome,
            detail: detail.into(),
            pending: Vec::new(),
            revocation_list: None,
            bundle: None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Applied,
    /// The update is installed, and has not passed its health check yet.
    Updating,
    /// The settings or the update were tried, and rolled back.
    Undone,
    Failed,
}

/// The file order.key.
#[derive(Serialize, Deserialize)]
pub struct Key {
    version: u8,
    key: String,
    /// The sequence number of the newest order. A device that gets this file takes only later ones.
    pub sequence: u64,
}

impl Key {
    pub fn new() -> Result<Self> {
        let mut key = [0; 32];
        rand_priv_bytes(&mut key)?;
        Ok(Self { version: VERSION, key: hex::encode(key), sequence: 0 })
    }

    pub fn from_json(json: &[u8]) -> Result<Self> {
        let parsed: Self = serde_json::from_slice(json).ok().context("it is damaged")?;
        ensure!(
            parsed.version == VERSION,
            "it has version {}, and this pqiot reads {VERSION}",
            parsed.version
        );
        ensure!(hex::decode(&parsed.key).is_ok_and(|key| key.len() == 32), "its key is damaged");
        Ok(parsed)
    }

    pub fn to_json(&self) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec(self)?)
    }

    pub fn seal_order(&self, order: &Order, signer: Signer) -> Result<Vec<u8>> {
        let sealed = signer.sign(&self.seal(b"order", order)?)?;
        ensure!(sealed.len() <= MAX_BYTES, "the order is larger than 1 MiB");
        Ok(sealed)
    }

    pub fn open_order(&self, sealed: &[u8], certificate: &X509) -> Result<Order> {
        ensure!(sealed.len() <= MAX_BYTES, "it is larger than 1 MiB");
        self.open(b"order", &cms::verify(sealed, certificate)?)
    }

    pub fn seal_receipt(&self, receipt: &Receipt) -> Result<Vec<u8>> {
        self.seal(b"receipt", receipt)
    }

    pub fn open_receipt(&self, sealed: &[u8]) -> Result<Receipt> {
        self.open(b"receipt", sealed)
    }

    pub fn seal_request(&self, request: &Request, signer: Signer) -> Result<Vec<u8>> {
        signer.sign(&self.seal(b"request", request)?)
    }

    pub fn open_request(&self, sealed: &[u8], certificate: &X509) -> Result<Request> {
        self.open(b"request", &cms::verify(sealed, certificate)?)
    }

    pub fn seal_response(&self, response: &Response) -> Result<Vec<u8>> {
        self.seal(b"response", response)
    }

    pub fn open_response(&self, sealed: &[u8]) -> Result<Response> {
        self.open(b"response", sealed)
    }

    /// Returns the version, a random nonce, the tag, and the JSON under ChaCha20-Poly1305.
    fn seal(&self, kind: &[u8], content: &impl Serialize) -> Result<Vec<u8>> {
        let (mut nonce, mut tag) = ([0; NONCE_BYTES], [0; TAG_BYTES]);
        rand_bytes(&mut nonce)?;
        let (key, json) = (hex::decode(&self.key)?, serde_json::to_vec(content)?);
        let sealed =
            encrypt_aead(Cipher::chacha20_poly1305(), &key, Some(&nonce), kind, &json, &mut tag)?;
        Ok([&[VERSION][..], &nonce, &tag, &sealed].concat())
    }

    fn open<T: DeserializeOwned>(&self, kind: &[u8], sealed: &[u8]) -> Result<T> {
        ensure!(
            sealed.len() > 1 + NONCE_BYTES + TAG_BYTES && sealed[0] == VERSION,
            "it is not of version {VERSION}"
        );
        let (nonce, rest) = sealed[1..].split_at(NONCE_BYTES);
        let (tag, sealed) = rest.split_at(TAG_BYTES);
        let json = decrypt_aead(
            Cipher::chacha20_poly1305(),
            &hex::decode(&self.key)?,
            Some(nonce),
            kind,
            sealed,
            tag,
        );
        Ok(serde_json::from_slice(&json.ok().context("it is under another device's key")?)?)
    }
}
