//! What a salvage could not copy.

use std::{collections::BTreeMap, ops::RangeInclusive};

use rusqlite::types::Value;

use crate::report::Count;

/// The tables that may have lost rows, by name.
#[derive(Debug, Default)]
pub struct Losses(pub(super) BTreeMap<String, Loss>);

#[derive(Debug)]
pub struct Loss {
    pub rows: Count,
    /// The ranges of rowids in which rows may be missing, in order.
    pub gaps: Vec<RangeInclusive<i64>>,
    /// What the table's indexes still say of its lost rows. Of a great loss, it has only some.
    pub remnants: Vec<Remnant>,
}

#[derive(Debug)]
pub struct Remnant {
    pub rowid: i64,
    /// By the column's name.
    pub values: BTreeMap<String, Value>,
}

impl Losses {
    /// Returns None if the table is whole.
    pub fn of(&self, table: &str) -> Option<&Loss> {
        self.0.get(table)
    }

    pub fn rows_of(&self, table: &str) -> Count {
        self.of(table).map_or(Count { at_least: 0, is_exact: true }, |loss| loss.rows)
    }
}
