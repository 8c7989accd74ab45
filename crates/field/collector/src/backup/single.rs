//! `pqiot backup` and `pqiot restore`

use std::{
    fmt,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::{anyhow, ensure, Context, Result};
use pqiot_database as database;
use pqiot_os::{cannot_write, refuse_unless, BadInput, Lock};

use crate::store::{CollectorContents, Store};

/// How long a running collector gets to salvage its database.
const SALVAGE_TIMEOUT: Duration = Duration::from_secs(1800);

/// What a backup holds, or a restore has added.
pub struct Copied {
    readings: u64,
    benchmarks: u64,
}

impl From<(u64, u64)> for Copied {
    fn from((readings, benchmarks): (u64, u64)) -> Self {
        Self { readings, benchmarks }
    }
}

impl fmt::Display for Copied {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} readings and {} benchmark runs", self.readings, self.benchmarks)
    }
}

/// Writes a verified snapshot to the new file `out`.
pub fn back_up(path: &Path, out: &Path) -> Result<Copied> {
    refuse_unless!(
        path.try_exists().unwrap_or(true),
        "there is no {}, so there is nothing to back up",
        path.display()
    );
    refuse_unless!(
        !out.is_dir() && out != Path::new("-"),
        "--out must name a new file, such as backup.sqlite, and not {}",
        out.display()
    );
    refuse_unless!(out.with_file_name(".").is_dir(), "there is no folder for {}", out.display());
    refuse_unless!(
        out.symlink_metadata().is_err(),
        "{} exists already, and a backup replaces no file",
        out.display()
    );
    let copied = Store::open_to_read(path)
        .and_then(|_| database::back_up(path, out).with_context(|| cannot_write(out)));
    copied.map_err(|error| match database::is_damage(&error) {
        true => anyhow!(
            "{} is damaged; restart the collector, which salvages it, and try again",
            path.display()
        ),
        false => error,
    })?;
    Store::open_to_read(out)?.count().map(Copied::from)
}

/// Returns true if the file opens as a collector's database.
pub fn is_database(path: &Path) -> bool {
    Store::open_to_read(path).is_ok()
}

/// Adds what `backup` has and the database lacks. No reading is removed, so the history that
/// a running collector has given to the gateways stays true, and a restore can be repeated.
pub fn restore(path: &Path, backup: &Path) -> Result<Copied> {
    refuse_unless!(
        backup.is_file(),
        "nothing was restored, because there is no file {}; name the backup last",
        backup.display()
    );
    let checked = Store::open_to_read(backup).and_then(|store| {
        database::verify(backup)?;
        Ok(store)
    });
    let source = checked.with_context(|| {
        BadInput(format!("nothing was restored, because {} is no sound backup", backup.display()))
    })?;

    salvage_if_damaged(path)?;
    if !path.try_exists()? {
        // The copy keeps its history, so the gateways send only what came after it.
        match database::create_from_backup(path, backup) {
            Ok(()) => return source.count().map(Copied::from),
            // A collector has made a new one meanwhile.
            Err(_) if path.exists() => {}
            Err(error) => return Err(error.context(cannot_write(path))),
        }
    }
    let merged = Store::open(path)?.merge(&source);
    merged.map(Copied::from).context("the restore is incomplete, and can be run again")
}

fn salvage_if_damaged(path: &Path) -> Result<()> {
    match database::check(path) {
        // An interrupted salvage may have left the database under another name.
        Err(_) if !path.exists() => {}
        Err(error) if database::is_damage(&error) => {
            // Without room, the file would be set aside with all that is readable in it.
            ensure!(
                database::has_room_to_salvage(path)?,
                "nothing was restored, because {} is damaged, and its salvage needs {} MiB of free space",
                path.display(),
                database::Space::used_by(path).div_ceil(1 << 20)
            );
            database::mark_damaged(path, &error)?
        }
        checked => checked.with_context(|| format!("cannot check {}", path.display()))?,
    }
    // SQLite locks the file for as long as it is open. A running collector sees the mark by itself.
    let began = Instant::now();
    while database::is_marked_damaged(path) && Lock::is_held(path) {
        ensure!(
            began.elapsed() < SALVAGE_TIMEOUT,
            "{} is damaged and in use; stop the collector, and try again",
            path.display()
        );
        thread::sleep(Duration::from_millis(250));
    }
    database::salvage_if_marked(path, &CollectorContents)
}
