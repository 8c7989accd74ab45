//! Writes the small files that configure the other services.

use std::{fs, io::ErrorKind, path::Path};

use anyhow::{Context, Result};
use pqiot_config::stored;
use pqiot_device::Layout;
use pqiot_os::replace_file;

/// Keeps the text of a valid pqiot.toml as the last good settings.
pub fn store_settings(layout: &Layout, text: &str) -> Result<()> {
    stored::writes(&layout.identity, text)?
        .iter()
        .try_for_each(|(name, text)| set_file(&layout.identity.join(name), text.as_deref(), 0o600))
}

/// Writes the file, or removes it if `text` is None. A write that changes nothing is skipped.
pub fn set_file(path: &Path, text: Option<&str>, mode: u32) -> Result<()> {
    match (text, fs::read(path)) {
        (Some(text), Ok(present)) if present == text.as_bytes() => Ok(()),
        (Some(text), _) => replace_file(path, text.as_bytes(), mode),
        (None, Err(error)) if error.kind() == ErrorKind::NotFound => Ok(()),
        (None, _) => {
            fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))
        }
    }
}
