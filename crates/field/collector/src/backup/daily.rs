//! The broker image's daily backups: makes one, and deletes those that are no longer needed.

use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{ensure, Result};
use log::{info, warn};
use pqiot_database::Space;
use pqiot_os::{replace_file, unix_ms};

use super::single::back_up;
use crate::{
    store::{is_superseded, Store},
    time::rfc3339,
};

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
    path: PathBuf,
}

impl Backup {
    /// Returns false if either cannot be read.
    fn is_superseded_by(&self, later: &Self) -> bool {
        is_superseded(&self.path, &later.path)
            .inspect_err(|error| warn!("cannot compare {}: {error:#}", self.path.display()))
            .unwrap_or(false)
    }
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
        if !has_room()? {
            self.remove_spare(&has_room)?;
        }
        ensure!(
            has_room()?,
            "a backup needs {} MiB of free space; enlarge the disk, or set [collector] retention_days",
            needed.div_ceil(1 << 20)
        );
        let number = self.list().last().map_or(0, |newest| newest.number) + 1;
        let date = &rfc3339(unix_ms(SystemTime::now()))[..10];
        let path = self.0.join(format!("{number:05}-{date}.sqlite"));
        let copied = back_up(database, &path)?;
        info!("backed {copied} up to {}", path.display());
        // The same room is what a salvage of the database would need.
        self.remove_spare(&has_room)
    }

    /// Deletes the oldest backups until there is room and only `KEEP` are left, besides those that
    /// have the last copy of something.
    fn remove_spare(&self, has_room: &dyn Fn() -> Result<bool>) -> Result<()> {
        let backups = self.list();
        for (index, backup) in backups.iter().enumerate() {
            let later = &backups[index + 1..];
            let (Some(next), Some(newest)) = (later.first(), later.last()) else { break };
            if later.len() < KEEP && has_room()? {
                break;
            }
            // After a restore, the newest has again what the next one lacks.
            if backup.is_superseded_by(next) || backup.is_superseded_by(newest) {
                fs::remove_file(&backup.path)?;
            } else {
                let shown = backup.path.display();
                warn!(
                    "{shown} stays, since later backups lack some of it; restore it, or delete it"
                );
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
            let number = number.parse().ok()?;
            (date.len() == 10).then(|| Backup { number, path: entry.path() })
        }));
        backups.sort_by_key(|backup| backup.number);
        backups
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Expiry;

    const TOTAL: u64 = 1 << 30;

    fn backups_in(dir: &Path) -> DailyBackups {
        fs::create_dir(dir.join("backups")).unwrap();
        DailyBackups(dir.join("backups"))
    }

    /// Makes `count` backups with that much room beyond the reserve. Returns the numbers of all.
    fn add(backups: &DailyBackups, database: &Path, count: usize, room: u64) -> Result<Vec<u64>> {
        let space = || Ok(Space { total: TOTAL, free: TOTAL / RESERVE_DIVISOR + room });
        (0..count).try_for_each(|_| backups.add_within(database, &space))?;
        Ok(numbers(backups))
    }

    fn numbers(backups: &DailyBackups) -> Vec<u64> {
        Vec::from_iter(backups.list().iter().map(|backup| backup.number))
    }

    #[test]
    fn three_are_kept_and_no_failure_costs_the_last_good_one() {
        let dir = tempfile::tempdir().unwrap();
        let (database, backups) = (dir.path().join("db"), backups_in(dir.path()));
        drop(Store::open(&database).unwrap());
        fs::write(backups.0.join(".partial-abc"), "cut short").unwrap();
        assert_eq!(add(&backups, &database, 5, 1 << 20).unwrap(), [3, 4, 5]);
        assert_eq!(fs::read_dir(&backups.0).unwrap().count(), 3);

        let intact = fs::read(&database).unwrap();
        fs::write(&database, &intact[..5000]).unwrap();
        assert!(backups.add(&database).is_err() && backups.failure().is_some());
        assert_eq!(numbers(&backups).last(), Some(&5));

        fs::write(&database, intact).unwrap();
        let refusal = add(&backups, &database, 1, 0).unwrap_err().to_string();
        assert!(refusal.contains("needs 103 MiB"), "{refusal}");
        assert_eq!(numbers(&backups), [5]);

        Store::open(&database).unwrap().execute(
            "INSERT INTO benchmarks VALUES ('roof', 'x', 0, hex(zeroblob(1 << 20))); DELETE FROM benchmarks",
        );
        assert_eq!(add(&backups, &database, 1, 1 << 20).unwrap(), [5, 6]);
    }

    #[test]
    fn the_last_backup_from_before_a_loss_stays_until_it_is_restored() {
        for (change, kept) in [
            ("DELETE FROM readings WHERE sequence = 1", &[2, 4, 5, 6][..]),
            ("UPDATE readings SET age_ms = NULL", &[2, 4, 5, 6]),
            ("DELETE FROM reading_values", &[2, 4, 5, 6]),
            ("DELETE FROM benchmarks", &[2, 4, 5, 6]),
            ("", &[4, 5, 6]),
            ("UPDATE series SET gateway = 'renamed'", &[4, 5, 6]),
        ] {
            let dir = tempfile::tempdir().unwrap();
            let (database, backups) = (dir.path().join("db"), backups_in(dir.path()));
            let mut store = Store::open(&database).unwrap();
            store.execute(
                r#"INSERT INTO series VALUES (1, 'roof', 'shed', 171);
                INSERT INTO readings SELECT NULL, 1, 1, column1, column2, NULL, 5, 1, 1, 0, 1, 1
                FROM (VALUES (2, 1000), (1, 2000), (3, 2000));
                INSERT INTO reading_values VALUES (1, 1, 3, '[{"name":"door","value":true}]');
                INSERT INTO benchmarks VALUES ('roof', 'x', 0, '')"#,
            );
            add(&backups, &database, 2, 1 << 20).unwrap();
            // What retention deletes is no loss, even while an earlier reading of the node stays.
            let (received_before_ms, future_from_ms) = (1500, None);
            let expiry =
                Expiry { received_before_ms, future_from_ms, doubted_before_ms: 0, running_ms: 0 };
            assert_eq!(store.delete_expired(0, &expiry).unwrap(), Some((3, 1)));
            store.execute(change);
            assert_eq!(add(&backups, &database, 4, 1 << 20).unwrap(), kept, "{change}");

            store.merge(&Store::open_to_read(&backups.list()[0].path).unwrap()).unwrap();
            assert_eq!(add(&backups, &database, 1, 1 << 20).unwrap(), [5, 6, 7], "{change}");
        }
    }
}
