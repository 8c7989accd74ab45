//! Copies all that is readable in a damaged file into a new one, with the same rowids.
//!
//! SQLite stops at the first damaged page, and its own recovery is only in its shell. So `pages`
//! and `format` read the file, `walk` follows its b-trees, and `copy` fills the new database.

mod copy;
mod format;
mod losses;
mod pages;
mod walk;

use std::{collections::HashMap, path::Path};

use anyhow::{ensure, Result};
use pqiot_os::watchdog;
use rusqlite::{types::ValueRef, Connection};

pub use self::losses::{Loss, Losses, Remnant};
use self::{
    copy::Copier,
    pages::Pages,
    walk::{Gaps, Walker, ALL_ROWIDS},
};
use crate::{
    report::{Count, Report},
    schema::{quoted, Tree},
};

/// Steps of SQLite's virtual machine.
const STEPS_PER_HEARTBEAT: i32 = 100_000;

/// What only a database's owner knows about it.
pub trait Contents {
    /// Makes the tables, and sets the version. The damaged file may have lost its schema.
    fn create(&self, db: &Connection) -> Result<()>;

    /// Restores the invariants between the rows that are left, and counts the lost readings.
    fn repair(&self, db: &Connection, losses: &Losses) -> Result<Count>;
}

/// A row of the damaged file's `sqlite_schema`.
struct Entry {
    name: String,
    root: u32,
    sql: Option<String>,
}

/// Writes the new file `target`, and does not sync it. The damaged file is only read.
pub fn salvage(damaged: &Path, target: &Path, contents: &dyn Contents) -> Result<Report> {
    let pages = Pages::open(damaged)?;
    let db = Connection::open(std::path::absolute(target)?)?;
    db.pragma_update(None, "page_size", pages.size)?;
    // An unfinished file is thrown away, so it needs no journal. The cache is in KiB.
    db.execute_batch(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16384;
         PRAGMA temp_store = MEMORY; PRAGMA foreign_keys = OFF; BEGIN",
    )?;
    // On a slow card, one statement of a repair can outlast the watchdog's timeout.
    let stay_alive = || {
        watchdog::heartbeat();
        false
    };
    db.progress_handler(STEPS_PER_HEARTBEAT, Some(stay_alive));
    contents.create(&db)?;
    ensure_same_format(&pages, &db)?;
    for table in Tree::all(&db)?.iter().filter(|tree| tree.is_table()) {
        db.execute(&format!("DELETE FROM {}", quoted(&table.name)), [])?;
    }

    let mut walker = Walker::new(&pages);
    let (entries, is_whole) = read_schema(&mut walker)?;
    // These are a later release's tables and indexes, which must outlast a rollback.
    let is_known = |name| db.prepare("SELECT 1 FROM sqlite_schema WHERE name = ?")?.exists([name]);
    for Entry { name, sql, .. } in entries.iter().filter(|entry| entry.root > 0) {
        if let (Some(sql), false) = (sql, is_known(name)? || name.starts_with("sqlite_")) {
            if let Err(error) = db.execute(sql, []) {
                log::warn!("cannot make {name} again: {error}");
            }
        }
    }
    let roots = HashMap::from_iter(entries.into_iter().map(|entry| (entry.name, entry.root)));
    let changes_before = db.total_changes();
    let losses = Copier::new(&db, walker, &roots, is_whole)?.run()?;
    let rows_copied = db.total_changes() - changes_before;
    let readings_lost = contents.repair(&db, &losses)?;
    db.execute_batch("COMMIT")?;
    db.close().map_err(|(_, error)| error)?;
    Ok(Report { readings_lost, rows_copied, tables: losses.0.into_keys().collect() })
}

fn ensure_same_format(pages: &Pages, db: &Connection) -> Result<()> {
    let pragma = |name| db.pragma_query_value(None, name, |row| row.get::<_, u32>(0));
    let ours = (pragma("user_version")?, pragma("application_id")?);
    ensure!(
        pages.identity()?.is_none_or(|theirs| theirs == ours || theirs == (0, 0)),
        "it is of another kind or version"
    );
    Ok(())
}

/// Also returns whether that is all of the schema.
fn read_schema(walker: &mut Walker) -> Result<(Vec<Entry>, bool)> {
    let (tree, mut entries) = (Tree::of_schema(), Vec::new());
    let mut add = |row: &[ValueRef]| {
        let text = |index: usize| row[index].as_str().ok().map(str::to_owned);
        let root = u32::try_from(row[3].as_i64()?).ok();
        entries.extend(text(1).zip(root).map(|(name, root)| Entry { name, root, sql: text(4) }));
        Ok(())
    };
    let is_whole = walker.walk(&tree, tree.root, &mut add)?.is_empty();
    if !is_whole {
        let anywhere = Gaps(vec![ALL_ROWIDS]);
        for top in walker.orphans(true)?.tops {
            if walker.belongs(top, &tree, &anywhere)? == Some(true) {
                walker.walk(&tree, top, &mut add)?;
            }
        }
    }
    Ok((entries, is_whole))
}
