//! Locks between processes that end with their holders, and that others can see.

use std::{fs::File, path::Path};

use anyhow::{Context, Result};
use rustix::{
    fs::{fcntl_lock, flock, FlockOperation},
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

/// Shows that a service runs. Unlike a [`Lock`], it excludes no one, and its holder can see it too.
pub struct Presence {
    _file: File,
}

impl Presence {
    pub fn announce(path: &Path) -> Result<Self> {
        let cannot = || format!("cannot lock {}", path.display());
        let file = File::create(path).with_context(cannot)?;
        flock(&file, FlockOperation::LockShared).with_context(cannot)?;
        Ok(Self { _file: file })
    }

    pub fn is_at(path: &Path) -> bool {
        let taken =
            File::open(path).map(|file| flock(file, FlockOperation::NonBlockingLockExclusive));
        matches!(taken, Ok(Err(Errno::AGAIN)))
    }
}
