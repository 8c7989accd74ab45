//! A small JSON file on the identity partition, with a version.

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

/// Nothing if it is absent. One that cannot be understood is reported, and must not bar the
/// update or the order that would mend things.
pub fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let file = serde_json::from_slice::<Versioned<T>>(&fs::read(path).ok()?)
        .ok()
        .filter(|it| it.version == VERSION);
    if file.is_none() {
        eprintln!(
            "warning: {} is damaged, or of another version, and is passed over",
            path.display()
        );
    }
    file.map(|it| it.state)
}

pub fn write(path: &Path, state: &impl Serialize) -> Result<()> {
    replace_file(path, &serde_json::to_vec(&Versioned { version: VERSION, state })?, 0o644)
}
