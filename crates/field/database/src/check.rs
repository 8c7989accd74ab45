//! Reads a whole database to find damage, while others write to it.
//!
//! `PRAGMA integrity_check` is one transaction, during which the write-ahead log can only grow. So
//! tables are read here in steps, each with a short transaction of its own.

use std::{path::Path, time::Duration};

use anyhow::Result;
use rusqlite::{Connection, OpenFlags};

use crate::{
    damage::{damage, ensure_not_emptied},
    schema::{quoted, Column, Kind, Tree},
};

const ROWS_PER_STEP: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Only the tables' rows, which is several times quicker.
    Rows,
    /// Also the indexes and the list of free pages.
    Everything,
}

/// Fails with an error for which `is_damage` is true if the database is damaged.
pub fn check(path: &Path) -> Result<()> {
    check_in_steps(path, Scope::Everything, &mut || true)
}

/// Like `check`. It calls `go_on` between its steps, and ends early if that returns false.
pub fn check_in_steps(path: &Path, scope: Scope, go_on: &mut dyn FnMut() -> bool) -> Result<()> {
    let db = connect_to_read(path)?;
    // In KiB. Most pages are read once.
    db.pragma_update(None, "cache_size", -256)?;
    let trees = Tree::all(&db)?;
    if scope == Scope::Everything {
        // For this table, SQLite also checks the list of free pages.
        integrity_check(&db, Some("sqlite_schema"))?;
    }
    for table in trees.iter().filter(|tree| tree.is_table()) {
        let indexes = Vec::from_iter(trees.iter().filter(|tree| {
            scope == Scope::Everything && tree.table == table.name && !tree.is_table()
        }));
        if table.kind != Kind::Table || indexes.iter().any(|index| index.kind != Kind::Index) {
            integrity_check(&db, Some(&table.name))?;
            continue;
        }
        let mut first = Some(i64::MIN);
        while let Some(from) = first {
            let Some(last) = check_rows(&db, table, from)? else { break };
            indexes.iter().try_for_each(|index| check_index(&db, index, from, last))?;
            if !go_on() {
                return Ok(());
            }
            first = last.checked_add(1);
        }
    }
    Ok(())
}

pub fn connect_to_read(path: &Path) -> Result<Connection> {
    ensure_not_emptied(path)?;
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    db.busy_timeout(Duration::from_secs(30))?;
    Ok(db)
}

/// Runs SQLite's own check on one table, or on the whole file.
pub fn integrity_check(db: &Connection, table: Option<&str>) -> Result<()> {
    let pragma = format!("PRAGMA integrity_check({})", table.map_or("1".to_owned(), quoted));
    match db.query_row(&pragma, [], |row| row.get::<_, String>(0))? {
        verdict if verdict == "ok" => Ok(()),
        verdict => Err(damage(Vec::from_iter(verdict.lines().take(2)).join(" "))),
    }
}

/// Checks a step's rows from the rowid `from` on, and returns the last one's rowid.
fn check_rows(db: &Connection, table: &Tree, from: i64) -> Result<Option<i64>> {
    let mut query = db.prepare_cached(&format!(
        "SELECT {}, rowid FROM {} WHERE rowid >= ? ORDER BY rowid LIMIT {ROWS_PER_STEP}",
        table.column_list(),
        quoted(&table.name)
    ))?;
    let (mut rows, mut last) = (query.query([from])?, None);
    while let Some(row) = rows.next()? {
        let rowid: i64 = row.get(table.columns.len())?;
        let fits = |(index, column): (usize, &Column)| {
            row.get_ref(index).is_ok_and(|value| column.fits(value))
        };
        if rowid < from || Some(rowid) <= last || !table.columns.iter().enumerate().all(fits) {
            return Err(damage(format!("row {rowid} of {} is garbled", table.name)));
        }
        last = Some(rowid);
    }
    Ok(last)
}

/// Looks each of those rows up in the index. Over a whole table, that visits all of its pages.
fn check_index(db: &Connection, index: &Tree, from: i64, last: i64) -> Result<()> {
    let names = index.columns.iter().map(|column| quoted(&column.name));
    let is_same = Vec::from_iter(names.map(|name| format!("entry.{name} IS stored.{name}")));
    let mut missing = db.prepare_cached(&format!(
        "SELECT 1 FROM {table} stored WHERE rowid BETWEEN ? AND ?
         AND NOT EXISTS (SELECT 1 FROM {table} entry INDEXED BY {} WHERE {})",
        quoted(&index.name),
        is_same.join(" AND "),
        table = quoted(&index.table),
    ))?;
    match missing.exists([from, last])? {
        true => Err(damage(format!("a row of {} is missing from its index", index.table))),
        false => Ok(()),
    }
}
