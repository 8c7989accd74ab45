use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use rusqlite::Connection;
use tempfile::TempDir;

use crate::{
    check::{check_in_steps, Scope},
    files::with_suffix,
    *,
};

/// Small pages give deep trees from few rows.
const PAGE: usize = 512;
const SCHEMA: &str = "
    CREATE TABLE names (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE) STRICT;
    CREATE TABLE readings (id INTEGER PRIMARY KEY, name INTEGER NOT NULL, sequence INTEGER NOT NULL,
        value REAL, padding BLOB, UNIQUE (name, sequence)) STRICT;
    CREATE TABLE state (done INTEGER NOT NULL, dropped INTEGER NOT NULL) STRICT;
    CREATE TABLE twin (done INTEGER NOT NULL, dropped INTEGER NOT NULL) STRICT;
    CREATE TABLE marks (count INTEGER NOT NULL, run TEXT PRIMARY KEY, note TEXT) STRICT, WITHOUT ROWID;
    CREATE TABLE texts (body TEXT NOT NULL) STRICT;
    INSERT INTO state VALUES (0, 0);
    PRAGMA user_version = 7;";
/// The deleted readings stay on the free pages, as they do with Buildroot's SQLite.
const ROWS: &str = "
    PRAGMA secure_delete = OFF;
    CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 460)
        SELECT i FROM n;
    INSERT INTO names SELECT i, 'node-' || i FROM n LIMIT 50;
    INSERT INTO readings SELECT i, i % 7, -i * i * i * i * i * i, i / 4.0, zeroblob(70) FROM n;
    INSERT INTO marks SELECT i, 'run-' || i, NULL FROM n LIMIT 60;
    INSERT INTO texts SELECT i || hex(zeroblob(1200)) FROM n LIMIT 2;
    INSERT INTO twin VALUES (3, 4);
    UPDATE state SET done = 5;
    DELETE FROM readings WHERE id <= 30;";
const TABLES: [&str; 6] = ["names", "readings", "state", "twin", "marks", "texts"];

struct Sample;

impl Contents for Sample {
    fn create(&self, db: &Connection) -> Result<()> {
        Ok(db.execute_batch(SCHEMA)?)
    }

    fn repair(&self, _: &Connection, losses: &Losses) -> Result<Count> {
        Ok(losses.rows_of("readings"))
    }
}

fn folder() -> (TempDir, PathBuf) {
    // In memory, hundreds of salvages wait for no sync.
    let dir = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    let path = dir.path().join("db");
    (dir, path)
}

fn sample(page_size: usize) -> (TempDir, PathBuf) {
    let (dir, path) = folder();
    let sql = format!("PRAGMA page_size = {page_size}; PRAGMA journal_mode = WAL; {SCHEMA} {ROWS}");
    Connection::open(&path).unwrap().execute_batch(&sql).unwrap();
    (dir, path)
}

fn rows(path: &Path) -> BTreeSet<String> {
    let (db, mut all) = (Connection::open(path).unwrap(), BTreeSet::new());
    for table in TABLES {
        let rowid = if table == "marks" { "0" } else { "rowid" };
        let mut query = db.prepare(&format!("SELECT {rowid}, * FROM {table}")).unwrap();
        let shown = query.query_map([], |row| {
            let values =
                (0..row.as_ref().column_count()).map(|index| match row.get_ref_unwrap(index) {
                    rusqlite::types::ValueRef::Blob(bytes)
                    | rusqlite::types::ValueRef::Text(bytes) => {
                        String::from_utf8_lossy(bytes).into_owned()
                    }
                    value => format!("{value:?}"),
                });
            Ok(format!("{table} {}", Vec::from_iter(values).join(" ")))
        });
        all.extend(shown.unwrap().map(Result::unwrap));
    }
    all
}

/// Starts as a service does, with the check that its watch would make.
fn start(path: &Path) {
    open(path, &Sample, || check(path)).unwrap();
}

/// A xorshift generator.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 16) as usize % bound
    }

    fn fill(&mut self, bytes: &mut [u8]) {
        bytes.fill_with(|| self.below(256) as u8);
    }
}

/// Returns the rows that a service has after it has started on `bytes`, and the loss that it reports.
fn start_on(bytes: &[u8]) -> (BTreeSet<String>, u64) {
    let (_dir, path) = folder();
    fs::write(&path, bytes).unwrap();
    start(&path);
    (rows(&path), readings_lost(&path))
}

#[test]
fn whichever_page_is_damaged_only_its_own_rows_are_lost_and_they_are_counted() {
    let (_dir, path) = sample(PAGE);
    let (whole, intact, mut random) = (rows(&path), fs::read(&path).unwrap(), Random(1));
    assert!(intact[36..40] != [0; 4], "the sample has free pages");
    // The first page has the page size, which only the default can do without.
    for (number, page) in intact.chunks(PAGE).enumerate().skip(1) {
        let mut bytes = intact.clone();
        let damaged = &mut bytes[number * PAGE..][..PAGE];
        if number % 2 == 0 {
            damaged.fill(0)
        } else {
            random.fill(damaged)
        }
        let (left, counted) = start_on(&bytes);
        let lost = Vec::from_iter(whole.difference(&left));
        let cells = usize::from(u16::from_be_bytes([page[3], page[4]]));
        let most = match page[0] {
            2 | 10 | 13 => cells,
            5 => 0,
            _ => 1, // An overflow page costs its row.
        };
        assert!(left.is_subset(&whole) && lost.len() <= most, "page {}: {lost:?}", number + 1);
        let of = |table| lost.iter().filter(|row| row.starts_with(table)).count() as u64;
        assert_eq!((of("readings"), of("names")), (counted, 0), "page {}", number + 1);
    }
}

#[test]
fn nothing_is_lost_with_the_header_and_the_schema() {
    let (_dir, path) = sample(4096);
    let (whole, mut bytes) = (rows(&path), fs::read(&path).unwrap());
    bytes[..4096].fill(0);
    assert_eq!(start_on(&bytes), (whole.clone(), 0));
    Random(2).fill(&mut bytes[..4096]);
    assert_eq!(start_on(&bytes), (whole, 0));
}

#[test]
fn any_damage_leaves_a_sound_database_and_a_short_file_keeps_its_first_rows() {
    let (_dir, path) = sample(PAGE);
    let (whole, intact, mut random) = (rows(&path), fs::read(&path).unwrap(), Random(3));
    let (left, counted) = start_on(&intact[..intact.len() / 2 + 100]);
    assert!(left.is_subset(&whole) && left.len() > 200, "{}", left.len());
    assert!(counted > 0 && counted <= (whole.len() - left.len()) as u64, "{counted}");

    for round in 0..60 {
        let mut bytes = intact.clone();
        for _ in 0..=random.below(6) {
            let (at, length) = (PAGE + random.below(bytes.len() - 2 * PAGE), random.below(PAGE));
            match random.below(3) {
                0 => bytes[at..][..length].fill(0),
                1 => random.fill(&mut bytes[at..][..length]),
                // A write that went to the wrong place.
                _ => {
                    let from = PAGE * (1 + random.below(bytes.len() / PAGE - 1));
                    bytes.copy_within(from..from + PAGE, at / PAGE * PAGE);
                }
            }
        }
        let (_dir, path) = folder();
        fs::write(&path, bytes).unwrap();
        mark_damaged(&path, &anyhow::anyhow!("a test")).unwrap();
        start(&path);
        verify(&path).unwrap();
        assert!(rows(&path).intersection(&whole).count() > whole.len() / 2, "round {round}");
    }
}

#[test]
fn the_write_ahead_log_and_a_later_release_s_table_are_kept() {
    let (_dir, path) = sample(PAGE);
    let db = Connection::open(&path).unwrap();
    db.execute_batch(
        "CREATE TABLE later (value INTEGER); INSERT INTO later VALUES (9);
         INSERT INTO readings VALUES (1000, 1, 1, 1.5, NULL); UPDATE state SET done = 6;
         PRAGMA cache_size = 1; BEGIN; UPDATE readings SET value = 0",
    )
    .unwrap();
    let (_copy_dir, copy) = folder();
    for suffix in ["", "-wal"] {
        fs::copy(with_suffix(&path, suffix), with_suffix(&copy, suffix)).unwrap();
    }
    drop(db);
    mark_damaged(&copy, &anyhow::anyhow!("a test")).unwrap();
    start(&copy);
    assert_eq!(rows(&copy), rows(&path));
    let db = Connection::open(&copy).unwrap();
    assert_eq!(db.query_row("SELECT value FROM later", [], |row| row.get(0)), Ok(9));
}

#[test]
fn a_file_that_is_cut_to_nothing_leaves_the_rows_in_its_log() {
    let ((_dir, path), (_copy_dir, copy)) = (folder(), folder());
    let db = Connection::open(&path).unwrap();
    db.execute_batch(&format!("PRAGMA journal_mode = WAL; {SCHEMA} {ROWS}")).unwrap();
    fs::copy(with_suffix(&path, "-wal"), with_suffix(&copy, "-wal")).unwrap();
    fs::write(&copy, "").unwrap();
    start(&copy);
    assert_eq!(rows(&copy), rows(&path));
}

/// Zeroes a leaf of the readings, and returns how many it held.
fn damage_a_leaf(path: &Path) -> u64 {
    let mut bytes = fs::read(path).unwrap();
    let size = usize::from(u16::from_be_bytes([bytes[16], bytes[17]]));
    let is_readings = |page: &&mut [u8]| page[0] == 13 && page.ends_with(&[0; 70]);
    let leaves = Vec::from_iter(bytes.chunks_mut(size).filter(is_readings));
    let middle = leaves.len() / 2;
    let leaf = leaves.into_iter().nth(middle).unwrap();
    let cells = leaf[4].into();
    leaf.fill(0);
    fs::write(path, bytes).unwrap();
    cells
}

#[test]
fn a_power_cut_between_any_two_steps_changes_nothing() {
    let (_dir, done) = sample(PAGE);
    let lost = damage_a_leaf(&done);
    start(&done);
    let file = |suffix| fs::read(with_suffix(&done, suffix)).unwrap();
    let (new, old, report) = (file(""), file(".damaged-1"), file(".damaged-1.json"));
    let (marker, half) = (Vec::new(), new[..new.len() / 2].to_vec());
    let states: [&[(&str, &Vec<u8>)]; 6] = [
        &[("", &old), (".condemned", &marker), (".salvaging", &half)],
        &[("", &old), (".condemned", &marker), (".salvaging", &new), (".salvaged.json", &report)],
        &[("", &old), (".condemned", &marker), (".salvaged", &new), (".salvaged.json", &report)],
        &[
            (".damaged-1", &old),
            (".condemned", &marker),
            (".salvaged", &new),
            (".salvaged.json", &report),
        ],
        &[
            (".damaged-1", &old),
            (".condemned", &marker),
            (".salvaged", &new),
            (".damaged-1.json", &report),
        ],
        &[(".damaged-1", &old), (".salvaged", &new), (".damaged-1.json", &report)],
    ];
    for (step, state) in states.into_iter().enumerate() {
        let (dir, path) = folder();
        for (suffix, bytes) in state {
            fs::write(with_suffix(&path, suffix), bytes).unwrap();
        }
        start(&path);
        assert_eq!(names_in(dir.path()), ["db", "db.damaged-1", "db.damaged-1.json"], "{step}");
        assert_eq!((rows(&path), readings_lost(&path)), (rows(&done), lost), "{step}");
    }
}

fn names_in(dir: &Path) -> Vec<String> {
    let names = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().file_name());
    let names = names.map(|name| name.into_string().unwrap());
    let is_log = |name: &String| name.ends_with("-wal") || name.ends_with("-shm");
    BTreeSet::from_iter(names.filter(|name| !is_log(name))).into_iter().collect()
}

#[test]
fn only_the_newest_salvaged_copy_is_kept_and_one_that_was_not_salvaged_stays() {
    let (_dir, path) = sample(PAGE);
    fs::write(with_suffix(&path, ".damaged-1"), "never salvaged").unwrap();
    let mut lost = 0;
    for _ in 0..3 {
        lost += damage_a_leaf(&path);
        start(&path);
    }
    let messages = notices(&path);
    assert!(messages.len() == 2 && messages[0].contains("db.damaged-1, and not salvaged"));
    assert!(messages[1].contains("db.damaged-4, and salvaged: "), "{messages:?}");
    assert_eq!(readings_lost(&path), lost);
}

#[test]
fn the_check_reaches_the_end_of_long_tables_and_holds_no_transaction_between_its_steps() {
    let (_dir, path) = sample(4096);
    let db = Connection::open(&path).unwrap();
    db.execute_batch(
        "WITH RECURSIVE n(i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM n LIMIT 4100)
         INSERT INTO names SELECT i, 'name-' || i FROM n;
         INSERT INTO marks SELECT id, name, NULL FROM names",
    )
    .unwrap();
    let mut steps = 0;
    check_in_steps(&path, Scope::Everything, &mut || {
        db.execute("UPDATE state SET done = done + 1", []).unwrap();
        let is_blocked = db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
        assert_eq!(is_blocked, Ok(false));
        steps += 1;
        true
    })
    .unwrap();
    assert_eq!(steps, TABLES.len() + 4, "two of the tables take three steps");
}

#[test]
fn the_watch_notices_damage_and_a_deleted_file() {
    let (_dir, path) = sample(PAGE);
    damage_a_leaf(&path);
    let watch = Watch::start(&path).unwrap();
    let is_noticed = (0..6000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        watch.must_reopen()
    });
    assert!(is_noticed);
    drop(watch);

    start(&path);
    let watch = Watch::start(&path).unwrap();
    assert!(!watch.must_reopen());
    fs::remove_file(&path).unwrap();
    assert!(watch.must_reopen());
}

#[test]
fn a_backup_that_is_moved_over_a_running_database_gets_none_of_its_log() {
    let (dir, path) = sample(PAGE);
    let (whole, backup) = (rows(&path), dir.path().join("backup"));
    back_up(&path, &backup).unwrap();
    let (service, watch) = (Connection::open(&path).unwrap(), Watch::start(&path).unwrap());
    service.execute_batch("DELETE FROM readings WHERE rowid < 50").unwrap();
    fs::rename(backup, &path).unwrap();
    drop((watch, service));
    assert_eq!(rows(&path), whole);
}

#[test]
fn a_backup_is_a_private_snapshot_and_neither_overwrites_nor_copies_damage() {
    let (dir, path) = sample(PAGE);
    let (whole, out) = (rows(&path), dir.path().join("backup"));
    let writer = Connection::open(&path).unwrap();
    writer.execute_batch("BEGIN; DELETE FROM readings").unwrap();
    back_up(&path, &out).unwrap();
    drop(writer);
    assert_eq!(rows(&out), whole);
    assert_eq!(fs::metadata(&out).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(back_up(&path, &out).is_err());

    damage_a_leaf(&path);
    assert!(is_damage(&back_up(&path, &dir.path().join("second")).unwrap_err()));
    assert_eq!(names_in(dir.path()), ["backup", "db"]);
}
