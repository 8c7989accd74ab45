//! Sets a damaged SQLite file aside, so that the service can go on with a new one.

use std::{
    fs::{self, File},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};

const SUFFIX: &str = ".damaged-";

/// Not for a full disk, a newer version or a lock: with those the file is as good as ever.
pub fn is_damage(error: &anyhow::Error) -> bool {
    let mut codes =
        error.chain().filter_map(|it| it.downcast_ref::<rusqlite::Error>()?.sqlite_error_code());
    codes.any(|it| matches!(it, DatabaseCorrupt | NotADatabase))
}

/// Tries again with a new file if the old one is damaged.
pub fn open<T>(path: &Path, open: impl Fn() -> Result<T>) -> Result<T> {
    if !with_suffix(path, ".condemned").exists() {
        match open() {
            Err(error) if is_damage(&error) => condemn(path, &error)?,
            opened => return opened,
        }
    }
    set_aside(path).with_context(|| format!("cannot set the damaged {} aside", path.display()))?;
    open()
}

/// For damage that shows while the file is in use. The next `open` sets it aside.
pub fn condemn(path: &Path, why: &anyhow::Error) -> Result<()> {
    println!("{} is damaged: {why:#}", path.display());
    Ok(File::create(with_suffix(path, ".condemned"))?.sync_all()?)
}

/// The log goes first: left behind by a power cut, it would be played into the new file.
fn set_aside(path: &Path) -> Result<()> {
    let mut names = (1..).map(|number| with_suffix(path, &format!("{SUFFIX}{number}")));
    let aside = names.find(|it| !it.exists()).expect("some name is free");
    for part in ["-wal", "-shm", ""] {
        match fs::rename(with_suffix(path, part), with_suffix(&aside, part)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            renamed => renamed?,
        }
    }
    fs::remove_file(with_suffix(path, ".condemned"))?;
    File::open(path.with_file_name("."))?.sync_all()?;
    println!("set it aside as {}, and began a new one", aside.display());
    Ok(())
}

/// Those that were set aside in `dir`, and are still there.
pub fn set_aside_in(dir: &Path) -> Vec<PathBuf> {
    let is_one = |path: &PathBuf| {
        path.to_string_lossy().rsplit_once(SUFFIX).is_some_and(|it| it.1.parse::<u32>().is_ok())
    };
    let mut found = Vec::from_iter(
        fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.path()).filter(is_one),
    );
    found.sort();
    found
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
