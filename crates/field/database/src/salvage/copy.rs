//! Copies the rows of a damaged file's trees into a new database.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::{
    params_from_iter,
    types::{ToSqlOutput, ValueRef},
    Connection, Statement,
};

use super::{
    losses::{Loss, Losses, Remnant},
    walk::{Gaps, Orphans, Walker, ALL_ROWIDS},
};
use crate::{
    report::Count,
    schema::{quoted, Kind, Tree},
};

const MAX_REMNANTS: usize = 10_000;

/// A tree of the new database, and what has been found of it in the damaged file.
struct Source {
    tree: Tree,
    /// None if the damaged file's schema has lost it, or never had it.
    root: Option<u32>,
    gaps: Gaps,
    /// The gaps in each subtree that was found cut off.
    adopted: Vec<Gaps>,
    /// For an index: how many of its entries are of rows that are lost.
    entries_without_row: u64,
    remnants: Vec<Remnant>,
}

pub struct Copier<'a> {
    db: &'a Connection,
    walker: Walker<'a>,
    sources: Vec<Source>,
}

impl<'a> Copier<'a> {
    /// `roots` are the trees' root pages in the damaged file. If `has_all_roots`, a tree that has
    /// none was never in that file.
    pub fn new(
        db: &'a Connection,
        walker: Walker<'a>,
        roots: &HashMap<String, u32>,
        has_all_roots: bool,
    ) -> Result<Self> {
        let sources = Tree::all(db)?.into_iter().map(|tree| {
            let root = roots.get(&tree.name).copied();
            let is_lost = root.is_none() && !has_all_roots;
            let gaps = Gaps(Vec::from_iter(is_lost.then_some(ALL_ROWIDS)));
            let (adopted, remnants) = (Vec::new(), Vec::new());
            Source { tree, root, gaps, adopted, entries_without_row: 0, remnants }
        });
        Ok(Self { db, walker, sources: sources.collect() })
    }

    pub fn run(mut self) -> Result<Losses> {
        // The tables with rowids come first, since an index's entries are compared with them.
        for has_rowids in [true, false] {
            let group = Vec::from_iter(
                (0..self.sources.len())
                    .filter(|&index| (self.sources[index].tree.kind == Kind::Table) == has_rowids),
            );
            for &index in &group {
                if let Some(root) = self.sources[index].root {
                    self.sources[index].gaps = self.copy(index, root)?;
                }
            }
            self.adopt_orphans(&group, has_rowids)?;
        }
        self.losses()
    }

    /// Gives each subtree that was cut off to the damaged tree that its rows fit.
    fn adopt_orphans(&mut self, group: &[usize], has_rowids: bool) -> Result<()> {
        let damaged = Vec::from_iter(
            group.iter().copied().filter(|&index| !self.sources[index].gaps.is_empty()),
        );
        let Orphans { tops, none_is_free } = self.walker.orphans(has_rowids)?;
        let mut orphans = Vec::new();
        for top in tops {
            // The same statements give the same root pages. So a tree whose root is unknown most
            // likely has it where the new database has.
            let twin = damaged.iter().find(|&&index| {
                self.sources[index].root.is_none() && self.sources[index].tree.root == top
            });
            match twin {
                Some(&index) if self.belongs(top, index)? != Some(false) => {
                    self.adopt(index, top)?
                }
                _ => orphans.push(top),
            }
        }
        let is_found = Vec::from_iter(self.sources.iter().map(|source| !source.adopted.is_empty()));
        for top in orphans {
            let mut candidates = Vec::new();
            for &index in &damaged {
                candidates.extend((self.belongs(top, index)? == Some(true)).then_some(index));
            }
            if candidates.len() > 1 {
                candidates.retain(|&index| !is_found[index]);
            }
            // Rows in the wrong table would be worse than lost ones.
            match candidates[..] {
                [index] => self.adopt(index, top)?,
                [] if none_is_free => self.adopt_into_whole_tree(group, top)?,
                _ => {}
            }
        }
        for source in &mut self.sources {
            if let (None, [whole_tree]) = (source.root, &source.adopted[..]) {
                source.gaps = whole_tree.clone();
            }
        }
        Ok(())
    }

    /// A write that was lost, or went to the wrong page, can cut a subtree off and leave no gap.
    fn adopt_into_whole_tree(&mut self, group: &[usize], top: u32) -> Result<()> {
        let (anywhere, mut candidates) = (Gaps(vec![ALL_ROWIDS]), Vec::new());
        for &index in group {
            let fits = self.walker.belongs(top, &self.sources[index].tree, &anywhere)?;
            candidates.extend((fits == Some(true)).then_some(index));
        }
        if let [index] = candidates[..] {
            self.sources[index].gaps = anywhere;
            self.adopt(index, top)?;
        }
        Ok(())
    }

    fn belongs(&self, top: u32, index: usize) -> Result<Option<bool>> {
        self.walker.belongs(top, &self.sources[index].tree, &self.sources[index].gaps)
    }

    fn adopt(&mut self, index: usize, top: u32) -> Result<()> {
        let gaps = self.copy(index, top)?;
        self.sources[index].adopted.push(gaps);
        Ok(())
    }

    fn copy(&mut self, index: usize, top: u32) -> Result<Gaps> {
        let tree = &self.sources[index].tree;
        if !tree.is_table() {
            return self.compare_index(index, top);
        }
        let mut insert = prepare_insert(self.db, tree)?;
        self.walker.walk(tree, top, &mut |row| execute(&mut insert, row))
    }

    /// Finds the index's entries whose rows are lost. An index with all columns gives them back.
    fn compare_index(&mut self, index: usize, top: u32) -> Result<Gaps> {
        let tree = &self.sources[index].tree;
        let table = self.sources.iter().find(|source| source.tree.name == tree.table);
        let Some((table, place)) = table.filter(|table| !table.gaps.is_empty()).zip(tree.rowid)
        else {
            return self.walker.walk(tree, top, &mut |_| Ok(()));
        };
        let has_all_columns = table.tree.columns.iter().enumerate().all(|(at, column)| {
            Some(at) == table.tree.rowid || tree.columns.iter().any(|own| own.name == column.name)
        });
        let mut insert = (has_all_columns && tree.kind == Kind::Index)
            .then(|| prepare_insert(self.db, tree))
            .transpose()?;
        let mut find =
            self.db.prepare(&format!("SELECT 1 FROM {} WHERE rowid = ?", quoted(&tree.table)))?;
        let (mut count, mut remnants) = (0, Vec::new());
        let room = MAX_REMNANTS - self.sources[index].remnants.len();
        let gaps = self.walker.walk(tree, top, &mut |entry| {
            let rowid = entry[place].as_i64()?;
            if !table.gaps.contains(rowid) || find.exists([rowid])? {
                return Ok(());
            }
            if let Some(insert) = &mut insert {
                return execute(insert, entry);
            }
            count += 1;
            if remnants.len() < room {
                remnants.push(remnant(tree, rowid, entry));
            }
            Ok(())
        })?;
        self.sources[index].entries_without_row += count;
        self.sources[index].remnants.extend(remnants);
        Ok(gaps)
    }

    fn losses(self) -> Result<Losses> {
        let (tables, mut indexes): (Vec<_>, Vec<_>) =
            self.sources.into_iter().partition(|source| source.tree.is_table());
        let mut losses = Losses::default();
        for table in tables.into_iter().filter(|table| !table.gaps.is_empty()) {
            let mut rows = Count { at_least: missing_rowids(self.db, &table)?, is_exact: false };
            let mut remnants = Vec::new();
            for index in indexes.iter_mut().filter(|index| index.tree.table == table.tree.name) {
                remnants.append(&mut index.remnants);
                let lists_all = index.tree.kind == Kind::Index && index.tree.rowid.is_some();
                if lists_all && index.gaps.is_empty() {
                    rows = Count { at_least: index.entries_without_row, is_exact: true };
                } else if !rows.is_exact {
                    rows.at_least = rows.at_least.max(index.entries_without_row);
                }
            }
            if rows != (Count { at_least: 0, is_exact: true }) {
                losses.0.insert(table.tree.name, Loss { rows, gaps: table.gaps.0, remnants });
            }
        }
        Ok(losses)
    }
}

/// Counts the rowids that are missing from the gaps, as far as rows on both sides bound them. That
/// is the number of lost rows if the table's rowids were consecutive.
fn missing_rowids(db: &Connection, table: &Source) -> Result<u64> {
    if table.tree.kind != Kind::Table {
        return Ok(0);
    }
    let mut present = db.prepare(&format!(
        "SELECT count(*), min(rowid), max(rowid) FROM {} WHERE rowid BETWEEN ? AND ?",
        quoted(&table.tree.name)
    ))?;
    let mut missing = 0;
    for gap in &table.gaps.0 {
        let (count, lowest, highest): (u64, Option<i64>, Option<i64>) =
            present.query_row([gap.start(), gap.end()], |row| row.try_into())?;
        let first = Some(*gap.start()).filter(|&first| first > i64::MIN).or(lowest);
        let last = Some(*gap.end()).filter(|&last| last < i64::MAX).or(highest);
        let span = first.zip(last).map_or(0, |(first, last)| last.abs_diff(first) + 1);
        missing += span.saturating_sub(count);
    }
    Ok(missing)
}

fn remnant(index: &Tree, rowid: i64, entry: &[ValueRef]) -> Remnant {
    let values = index.columns.iter().zip(entry);
    let values = values.map(|(column, &value)| (column.name.clone(), value.into()));
    Remnant { rowid, values: values.collect() }
}

fn prepare_insert<'a>(db: &'a Connection, tree: &Tree) -> Result<Statement<'a>> {
    let (table, columns) = (quoted(&tree.table), tree.column_list());
    let values = vec!["?"; tree.columns.len()].join(", ");
    Ok(db.prepare(&format!("INSERT OR IGNORE INTO {table} ({columns}) VALUES ({values})"))?)
}

fn execute(insert: &mut Statement, row: &[ValueRef]) -> Result<()> {
    insert.execute(params_from_iter(row.iter().map(|&value| ToSqlOutput::Borrowed(value))))?;
    Ok(())
}
