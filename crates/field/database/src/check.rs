//! Reads a whole database to find damage, while others write to it.
//!
//! `PRAGMA integrity_check` is one transaction, during which the write-ahead log can only grow. So
//! tables are read here in steps, each with a short transaction of its own.

use std::{path::Path, time::Duration};

use anyhow::Result;
use rusqlite::{params, params_from_iter, types::Value, Connection, OpenFlags};

use crate::{
    damage::{damage, ensure_not_emptied},
    schema::{quoted, Kind, Tree},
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
        // Only an ordinary index on a table with rowids can be checked in steps.
        if indexes.iter().any(|index| index.kind != Kind::Index || index.rowid.is_none()) {
            integrity_check(&db, Some(&table.name))?;
            continue;
        }
        let mut after: Option<Vec<Value>> = None;
        while let Some(last) = check_rows(&db, table, after.as_deref())? {
            for index in &indexes {
                check_index(&db, index, after.as_ref().map(|key| &key[0]), &last[0])?;
            }
            if !go_on() {
                return Ok(());
            }
            after = Some(last);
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

/// Checks a step's rows beyond the key `after`, and returns the last one's key.
fn check_rows(
    db: &Connection,
    table: &Tree,
    after: Option<&[Value]>,
) -> Result<Option<Vec<Value>>> {
    let key = Vec::from_iter(table.key.clone().map(|place| quoted(&table.columns[place].name)));
    let places = Vec::from_iter((1..=key.len()).map(|number| format!("?{number}"))).join(", ");
    let key = key.join(", ");
    let is_beyond = after.map_or("true".to_owned(), |_| format!("({key}) > ({places})"));
    // The search trusts the tree's order, so each row that it finds is compared again.
    let mut query = db.prepare_cached(&format!(
        "SELECT {}, {is_beyond} FROM {} WHERE {is_beyond} ORDER BY {key} LIMIT {ROWS_PER_STEP}",
        table.column_list(),
        quoted(&table.name)
    ))?;
    let mut rows = query.query(params_from_iter(after.unwrap_or_default()))?;
    let mut last: Option<Vec<Value>> = None;
    while let Some(row) = rows.next()? {
        let garbled = || damage(format!("a row of {} is garbled", table.name));
        let values =
            Vec::from_iter((0..table.columns.len()).map(|place| row.get_ref_unwrap(place)));
        if !table.fits(&values) || row.get(values.len()) != Ok(true) {
            return Err(garbled());
        }
        let key = Vec::from_iter(values[table.key.clone()].iter().map(|&value| Value::from(value)));
        if let (Some([Value::Integer(before)]), [Value::Integer(this)]) =
            (last.as_deref(), &key[..])
        {
            if this <= before {
                return Err(garbled());
            }
        }
        last = Some(key);
    }
    Ok(last)
}

/// Looks each of those rows up in the index. Over a whole table, that visits all of its pages.
fn check_index(db: &Connection, index: &Tree, after: Option<&Value>, last: &Value) -> Result<()> {
    let names = index.columns.iter().map(|column| quoted(&column.name));
    let is_same = Vec::from_iter(names.map(|name| format!("entry.{name} IS stored.{name}")));
    let mut missing = db.prepare_cached(&format!(
        "SELECT 1 FROM {table} stored WHERE rowid > coalesce(?, -1e19) AND rowid <= ?
         AND NOT EXISTS (SELECT 1 FROM {table} entry INDEXED BY {} WHERE {})",
        quoted(&index.name),
        is_same.join(" AND "),
        table = quoted(&index.table),
    ))?;
    match missing.exists(params![after, last])? {
        true => Err(damage(format!("a row of {} is missing from its index", index.table))),
        false => Ok(()),
    }
}
