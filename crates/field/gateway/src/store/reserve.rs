//! A file that holds some room for the moment when the disk is full.
//!
//! SQLite must move its log into the database before it can reuse the log, and that may need new
//! blocks. Without them it could not even delete a row.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use pqiot_database::Space;
use rustix::{
    fs::{fallocate, FallocateFlags},
    io::Errno,
};

use super::file::BLOCK_BYTES;

const MAX_BYTES: u64 = 2 << 20;
/// On a tiny disk it takes no more than this part.
const SHARE_OF_DISK: u64 = 32;

pub struct Reserve {
    path: PathBuf,
    pub is_held: bool,
}

impl Reserve {
    pub fn beside(queue: &Path) -> Self {
        Self { path: queue.with_extension("reserve"), is_held: false }
    }

    /// Takes the room if there is twice as much, so that the queue can grow as well.
    pub fn try_to_take(&mut self) -> Result<()> {
        let bytes = self.full_bytes()?;
        let take = || -> io::Result<()> {
            let file = File::create(&self.path)?;
            fallocate(&file, FallocateFlags::empty(), 0, 2 * bytes)?;
            file.set_len(bytes)
        };
        // A file system that cannot set room aside must not keep the queue from growing.
        self.is_held = !take().is_err_and(|error| {
            matches!(Errno::from_io_error(&error), Some(Errno::NOSPC | Errno::DQUOT))
        });
        match self.is_held {
            true => Ok(()),
            false => self.release(),
        }
    }

    /// Takes as much of the room as there is. A queue that is closed gives up its log's blocks, and
    /// could not be opened again if another program got those.
    pub fn take_what_is_free(&self) -> Result<()> {
        let file = File::options().create(true).append(true).open(&self.path)?;
        let mut blocks = (file.metadata()?.len()..self.full_bytes()?).step_by(BLOCK_BYTES);
        let take = |offset| fallocate(&file, FallocateFlags::empty(), offset, BLOCK_BYTES as u64);
        match blocks.try_for_each(take) {
            Ok(()) | Err(Errno::NOSPC | Errno::DQUOT | Errno::OPNOTSUPP) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    fn full_bytes(&self) -> Result<u64> {
        Ok(MAX_BYTES.min(Space::of(&self.path.with_file_name("."))?.total / SHARE_OF_DISK))
    }

    pub fn release(&mut self) -> Result<()> {
        self.is_held = false;
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot delete {}", self.path.display())),
        }
    }
}
