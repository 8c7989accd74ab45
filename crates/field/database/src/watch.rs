//! Checks a service's database in the background: at the start, and then daily.

use std::{
    fs::{self, File},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Error, Result};
use log::{error, warn};
use rusqlite::{Connection, OpenFlags};

use crate::{
    check::{check_in_steps, Scope},
    damage::is_damage,
    files::{remove_if_exists, with_suffix, POSTPONED_MARKER},
    recovery::{has_room_to_salvage, is_marked_damaged, mark_damaged},
};

const CHECK_INTERVAL: Duration = Duration::from_secs(24 * 3600);
const ROOM_POLL_INTERVAL: Duration = Duration::from_secs(2);
/// After each step, the check rests for this many times as long as the step took.
const REST_FACTOR: u32 = 4;
const MAX_REST: Duration = Duration::from_secs(1);

/// Dropping it ends the checks. The service must have stopped writing by then.
pub struct Watch {
    path: PathBuf,
    inode: Option<u64>,
    /// It stays with the file, also when that loses its name.
    db: Connection,
    /// The thread ends when its channel is closed.
    thread: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Watch {
    /// The database must have been opened.
    pub fn start(path: &Path) -> Result<Self> {
        let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        // A first read opens the write-ahead log.
        db.pragma_query(None, "user_version", |_| Ok(()))?;
        let (sender, stop) = mpsc::channel();
        let checker = Checker { path: path.to_owned(), stop };
        let thread = Some((sender, thread::spawn(move || checker.run())));
        Ok(Self { path: path.to_owned(), inode: inode(path), db, thread })
    }

    /// Returns true if the service must close its connections and call `open` again, because the
    /// file is damaged, or has been deleted or replaced.
    pub fn must_reopen(&self) -> bool {
        is_marked_damaged(&self.path) || inode(&self.path) != self.inode
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.thread.take() {
            drop(sender);
            // A panic has been printed already.
            let _ = thread.join();
        }
        // SQLite leaves the log of a file that was moved or replaced, and applies it to the next of that name.
        if inode(&self.path) != self.inode {
            if let Err(error) = self.db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)") {
                warn!("cannot empty the log of the former {}: {error}", self.path.display());
            }
        }
    }
}

fn inode(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|metadata| metadata.ino())
}

struct Checker {
    path: PathBuf,
    stop: Receiver<()>,
}

impl Checker {
    fn run(&self) {
        loop {
            if let Err(error) = self.check() {
                warn!("cannot check {}: {error:#}", self.path.display());
            }
            if !self.sleep(CHECK_INTERVAL) {
                return;
            }
        }
    }

    fn check(&self) -> Result<()> {
        let mut step_began = Instant::now();
        let mut rest = || {
            let go_on = self.sleep((step_began.elapsed() * REST_FACTOR).min(MAX_REST));
            step_began = Instant::now();
            go_on
        };
        match check_in_steps(&self.path, Scope::Everything, &mut rest) {
            Err(error) if is_damage(&error) => self.ask_for_salvage(&error),
            checked => checked.and_then(|()| remove_if_exists(&self.postponed_marker())),
        }
    }

    /// The service has not met this damage. So it goes on with the file until a salvage has room.
    fn ask_for_salvage(&self, why: &Error) -> Result<()> {
        if !has_room_to_salvage(&self.path)? {
            error!("{} is damaged, and its salvage waits for room: {why:#}", self.path.display());
            File::create(self.postponed_marker())?;
            while !has_room_to_salvage(&self.path)? {
                if !self.sleep(ROOM_POLL_INTERVAL) {
                    return Ok(());
                }
            }
        }
        mark_damaged(&self.path, why)
    }

    fn postponed_marker(&self) -> PathBuf {
        with_suffix(&self.path, POSTPONED_MARKER)
    }

    /// Returns false if the watch has ended.
    fn sleep(&self, duration: Duration) -> bool {
        self.stop.recv_timeout(duration) == Err(RecvTimeoutError::Timeout)
    }
}
