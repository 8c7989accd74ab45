//! A lock between processes that ends with its holder, and that others can see without taking.

use std::{fs::File, path::Path};

use anyhow::{Context, Result};
use rustix::{
    fs::{fcntl_lock, FlockOperation},
    io::Errno,
    process::{fcntl_getlk, FlockType},
};

pub struct Lock {
    _file: File,
}

impl Lock {
    /// Returns None if another process holds the lock.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        let cannot = || format!("cannot lock {}", path.display());
        let file = File::create(path).with_context(cannot)?;
        match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(Errno::AGAIN | Errno::ACCESS) => Ok(None),
            Err(error) => Err(error).with_context(cannot),
        }
    }

    /// Returns true if another process holds the lock. The holder must not call this, since closing
    /// the file here would release its lock.
    pub fn is_held(path: &Path) -> bool {
        let holder = File::open(path).map(|file| fcntl_getlk(file, &FlockType::WriteLock.into()));
        matches!(holder, Ok(Ok(Some(_))))
    }
}
