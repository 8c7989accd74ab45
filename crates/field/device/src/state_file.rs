//! A small JSON file with a version.

use std::{fs, path::Path};

use anyhow::Result;
use pqiot_os::replace_file;
use serde::{de::DeserializeOwned, Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    state: T,
}

/// Returns None if the file is absent. A damaged one is logged and ignored, so that it cannot block
/// the update or the order that would repair the device.
pub fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let file = serde_json::from_slice::<Versioned<T>>(&fs::read(path).ok()?)
        .ok()
        .filter(|file| file.version == VERSION);
    if file.is_none() {
        log::warn!("{} is damaged, or of another version, and is ignored", path.display());
    }
    file.map(|file| file.state)
}

pub fn write(path: &Path, state: &impl Serialize) -> Result<()> {
    replace_file(path, &to_bytes(state)?, 0o644)
}

pub fn to_bytes(state: &impl Serialize) -> Result<Vec<u8>> {
    Ok(serde_json::to_vec(&Versioned { version: VERSION, state })?)
}
