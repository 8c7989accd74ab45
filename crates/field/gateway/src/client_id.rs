//! The id under which a gateway connects.
//!
//! It is constant, so that a new connection replaces a dead one. A broker also disconnects a
//! gateway when any other client connects under its id.

use std::{
    fs,
    hash::{BuildHasher, RandomState},
    path::Path,
};

use anyhow::Result;
use log::warn;
use pqiot_config::Settings;
use pqiot_mqtt::{is_login_failure, Endpoint, Identity};
use pqiot_os::replace_file;

/// It is in the gateway's data folder.
const RANDOM_TAG_FILE: &str = "client-id-tag";

pub struct ClientId {
    preferred: String,
    /// For a broker that refuses `preferred`, since its policy may name the id without a tag.
    fallback: Option<String>,
}

impl ClientId {
    pub fn new(settings: &Settings, broker: &Endpoint, data: &Path) -> Self {
        let only = |id| Self { preferred: id, fallback: None };
        let plain = format!("pqiot-gateway-{}", settings.gateway.name);
        let Some(configured) = &settings.broker else { return only(plain) };
        let has_default_name = settings.gateway.name == Settings::default().gateway.name;
        match (&configured.client_id, broker.identity.as_ref().and_then(Identity::secret_tag)) {
            (Some(id), _) => only(id.clone()),
            // Other members of the site cannot guess this one.
            (None, Some(key_tag)) if configured.collector => {
                only(format!("{plain}:{key_tag:016x}"))
            }
            // Gateways may share a key or an account, and a folder may have been copied.
            (None, key_tag) if has_default_name => {
                let tag = random_tag(&data.join(RANDOM_TAG_FILE)) ^ key_tag.unwrap_or(0);
                Self { preferred: format!("{plain}:{tag:016x}"), fallback: Some(plain) }
            }
            (None, _) => only(plain),
        }
    }

    /// Calls `connect` with the preferred id, and if that login fails, with the fallback.
    pub fn connect<T>(&self, mut connect: impl FnMut(&str) -> Result<T>) -> Result<T> {
        let error = match connect(&self.preferred) {
            Err(error) if is_login_failure(&error) => error,
            other => return other,
        };
        let Some(fallback) = &self.fallback else { return Err(error) };
        let connection = connect(fallback).map_err(|_| error)?;
        warn!(
            "the broker refused the client id {}, and took {fallback}; to send only that, set \
             [broker] client_id",
            self.preferred
        );
        Ok(connection)
    }
}

/// Returns the number in `file`, which is made anew if it is missing or damaged.
fn random_tag(file: &Path) -> u64 {
    let text = fs::read_to_string(file).unwrap_or_default();
    u64::from_str_radix(text.trim(), 16).unwrap_or_else(|_| {
        let tag = RandomState::new().hash_one(());
        if let Err(error) = replace_file(file, format!("{tag:016x}\n").as_bytes(), 0o644) {
            warn!("the client id will differ after a restart: {error:#}");
        }
        tag
    })
}
