//! Reads and writes small files.

use std::{
    env,
    fs::{DirBuilder, File, Permissions},
    io::{ErrorKind, Read, Write},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
};

use anyhow::{ensure, Context, Result};

const MAX_BYTES: u64 = 4 << 20;

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Replaces a file atomically: after a power cut, it is either the old one or the new one.
pub fn replace_file(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let write = || -> Result<()> {
        let path = std::path::absolute(path)?;
        let dir = path.parent().context("it is not a file")?;
        let mut file =
            tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(dir)?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        Ok(File::open(dir)?.sync_all()?)
    };
    write().with_context(|| cannot_write(path))
}

/// Makes a folder that only its owner can enter. An existing folder keeps its mode.
pub fn make_private_folder(dir: &Path) -> Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(dir);
    made.with_context(|| format!("cannot make the folder {}", dir.display()))
}

/// Returns None if the file does not exist. One larger than 4 MiB is an error.
pub fn read_if_exists(path: &Path) -> Result<Option<Vec<u8>>> {
    let mut content = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut content)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    ensure!(content.len() as u64 <= MAX_BYTES, "{} is larger than 4 MiB", path.display());
    Ok(Some(content))
}

/// Returns the user's folder for programs' state. None if there is no home folder.
pub fn state_folder() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("XDG_STATE_HOME").or(variable("HOME").map(|home| home.join(".local/state")))
}
