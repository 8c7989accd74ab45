//! The broker image's daily backups: makes one, and deletes those that are no longer needed.

use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{ensure, Result};
use log::info;
use pqiot_database::Space;
use pqiot_os::{replace_file, unix_ms};

use super::single::back_up;
use crate::{store::Store, time::rfc3339};

const KEEP: usize = 3;
/// A backup leaves this part of the partition free for readings.
const RESERVE_DIVISOR: u64 = 10;
/// Holds the cause while the last attempt is one that failed.
const FAILURE_NOTE: &str = "failed.txt";

/// The folder with the backups, each named `NUMBER-DATE.sqlite`. The number gives their order,
/// since the clock may have been wrong.
pub struct DailyBackups(pub PathBuf);

struct Backup {
    number: u64,
    bytes: u64,
    path: PathBuf,
}

impl DailyBackups {
    pub fn add(&self, database: &Path) -> Result<()> {
        let note = self.0.join(FAILURE_NOTE);
        let added = self.add_within(database, &|| Space::of(&self.0));
        match &added {
            // On a full disk this fails too, and the doctor sees only the failed unit.
            Err(error) => _ = replace_file(&note, format!("{error:#}\n").as_bytes(), 0o600),
            Ok(()) if note.exists() => fs::remove_file(note)?,
            Ok(()) => {}
        }
        added
    }

    pub fn newest(&self) -> Option<PathBuf> {
        self.list().pop().map(|backup| backup.path)
    }

    /// Returns why the last attempt failed, if it did.
    pub fn failure(&self) -> Option<String> {
        fs::read_to_string(self.0.join(FAILURE_NOTE)).ok().map(|cause| cause.trim().to_owned())
    }

    fn add_within(&self, database: &Path, space: &dyn Fn() -> Result<Space>) -> Result<()> {
        self.remove_unfinished()?;
        // `back_up` explains a database that cannot be read.
        let content = Store::open_to_read(database).and_then(|store| store.content_bytes());
        let needed = content.unwrap_or(0) + space()?.total / RESERVE_DIVISOR;
        let has_room = || Ok(space()?.free >= needed);
        self.remove_spare(KEEP, &has_room)?;
        ensure!(
            has_room()?,
            "a backup needs {} MiB of free space; enlarge the disk, or set [collector] retention_days",
            needed.div_ceil(1 << 20)
        );
        let number = self.list().last().map_or(0, |newest| newest.number) + 1;
        let date = &rfc3339(unix_ms(SystemTime::now()))[..10];
        let path = self.0.join(format!("{number:05}-{date}.sqlite"));
        back_up(database, &path)?;
        info!("backed the collector's database up to {}", path.display());
        // The same room is what a salvage of the database would need.
        self.remove_spare(KEEP, &has_room)
    }

    /// Deletes the oldest backups until at most `keep` are left and there is room. The newest stays,
    /// and so does the largest: after the database is lost, that is the one with its readings.
    fn remove_spare(&self, keep: usize, has_room: &dyn Fn() -> Result<bool>) -> Result<()> {
        let backups = self.list();
        let largest = backups.iter().max_by_key(|backup| backup.bytes).map(|backup| backup.number);
        let mut left = backups.len();
        for backup in &backups[..left.saturating_sub(1)] {
            if Some(backup.number) != largest && (left > keep || !has_room()?) {
                fs::remove_file(&backup.path)?;
                left -= 1;
            }
        }
        Ok(())
    }

    /// A power cut leaves the hidden file that was being written.
    fn remove_unfinished(&self) -> Result<()> {
        for entry in fs::read_dir(&self.0)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(pqiot_database::UNFINISHED_BACKUP) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    /// Returns the backups, oldest first.
    fn list(&self) -> Vec<Backup> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut backups = Vec::from_iter(entries.filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let (number, date) = name.strip_suffix(".sqlite")?.split_once('-')?;
            let (number, bytes) = (number.parse().ok()?, entry.metadata().ok()?.len());
            (date.len() == 10).then(|| Backup { number, bytes, path: entry.path() })
        }));
        backups.sort_by_key(|backup| backup.number);
        backups
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_are_kept_with_the_largest_and_no_failure_costs_the_last_good_one() {
        let dir = tempfile::tempdir().unwrap();
        let (database, backups) = (dir.path().join("db"), DailyBackups(dir.path().join("backups")));
        fs::create_dir(&backups.0).unwrap();
        let numbers = || Vec::from_iter(backups.list().iter().map(|backup| backup.number));
        drop(Store::open(&database).unwrap());
        fs::write(backups.0.join("00001-2099-01-01.sqlite"), vec![0; 1 << 20]).unwrap();
        fs::write(backups.0.join(".partial-abc"), "cut short").unwrap();
        let plenty = || Ok(Space { total: 1 << 30, free: 1 << 29 });
        for _ in 0..4 {
            backups.add_within(&database, &plenty).unwrap();
        }
        assert_eq!((numbers(), fs::read_dir(&backups.0).unwrap().count()), (vec![1, 4, 5], 3));

        let intact = fs::read(&database).unwrap();
        fs::write(&database, &intact[..5000]).unwrap();
        assert!(backups.add(&database).is_err() && backups.failure().is_some());
        assert!(numbers().contains(&5) && numbers().iter().all(|&number| number <= 5));

        fs::write(&database, intact).unwrap();
        let reserve_only = || Ok(Space { total: 1 << 30, free: (1 << 30) / 10 });
        let refusal = backups.add_within(&database, &reserve_only).unwrap_err().to_string();
        assert!(refusal.contains("needs 103 MiB"), "{refusal}");
        assert_eq!(numbers(), [1, 5]);

        Store::open(&database).unwrap().execute(
            "INSERT INTO benchmarks VALUES ('roof', 'x', 0, hex(zeroblob(1 << 20))); DELETE FROM benchmarks",
        );
        let one_more_mib = || Ok(Space { total: 1 << 30, free: (1 << 30) / 10 + (1 << 20) });
        backups.add_within(&database, &one_more_mib).unwrap();
        assert_eq!(numbers(), [1, 5, 6]);
    }
}
