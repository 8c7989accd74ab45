//! Counts the ids in a range of a table, at a cost that does not depend on the range.
//!
//! The range may have millions of rows, and gaps, and other programs may change it. Its two ends,
//! where the gateway works, are counted each time. The blocks of ids between them are counted once,
//! and then again in turn.

use std::{collections::BTreeMap, ops::Range};

use anyhow::Result;
use pqiot_delivery::Position;
use rusqlite::Connection;

const BLOCK_BITS: u32 = 11;
/// How many blocks one call counts for the first time, and how many again.
const NEW_BLOCKS: usize = 32;
const OLD_BLOCKS: usize = 2;

/// An id without its low bits.
type Block = i64;

pub struct Census {
    /// A table or a subquery with the column `id`.
    source: &'static str,
    /// The blocks that had rows when they were last counted.
    counts: BTreeMap<Block, u64>,
    counted: Range<Block>,
    next_again: Block,
}

#[derive(Debug, Default, PartialEq)]
pub struct Tally {
    pub rows: u64,
    /// The ids that have not been looked at yet. Each may have a row.
    pub uncounted: u64,
}

impl Census {
    pub fn of(source: &'static str) -> Self {
        Self { source, counts: BTreeMap::new(), counted: 0..0, next_again: 0 }
    }

    /// Counts the rows in `after + 1..=through`.
    pub fn count(&mut self, db: &Connection, after: Position, through: Position) -> Result<Tally> {
        let first = self.end(db, "", after.saturating_add(1), through)?;
        let Some((first, last)) =
            first.zip(self.end(db, "DESC", after.saturating_add(1), through)?)
        else {
            return Ok(Tally::default());
        };
        let middle = (first >> BLOCK_BITS) + 1..last >> BLOCK_BITS;
        if middle.is_empty() {
            return Ok(Tally { rows: self.rows(db, first, last)?, uncounted: 0 });
        }
        self.survey(db, middle.clone())?;
        let ends = self.rows(db, first, (middle.start << BLOCK_BITS) - 1)?
            + self.rows(db, middle.end << BLOCK_BITS, last)?;
        let between: u64 = self.counts.range(self.counted.clone()).map(|(_, rows)| rows).sum();
        let uncounted = middle.end.abs_diff(self.counted.end) << BLOCK_BITS;
        Ok(Tally { rows: ends + between, uncounted })
    }

    fn survey(&mut self, db: &Connection, middle: Range<Block>) -> Result<()> {
        let is_continued = (self.counted.start..=self.counted.end).contains(&middle.start);
        let counted_end =
            if is_continued { self.counted.end.min(middle.end) } else { middle.start };
        self.counted = middle.start..counted_end;
        self.counts.retain(|block, _| self.counted.contains(block));

        if !self.counted.contains(&self.next_again) {
            self.next_again = middle.start;
        }
        self.next_again = self.count_blocks(db, self.next_again..counted_end, OLD_BLOCKS)?;
        self.counted.end = self.count_blocks(db, counted_end..middle.end, NEW_BLOCKS)?;
        Ok(())
    }

    /// Counts up to `limit` blocks that have rows, and returns the block to go on with.
    fn count_blocks(
        &mut self,
        db: &Connection,
        blocks: Range<Block>,
        limit: usize,
    ) -> Result<Block> {
        let mut next = blocks.start;
        for _ in 0..limit {
            let found = self.end(db, "", next << BLOCK_BITS, (blocks.end << BLOCK_BITS) - 1)?;
            let block = found.map_or(blocks.end, |id| id >> BLOCK_BITS);
            while let Some((&emptied, _)) = self.counts.range(next..block).next() {
                self.counts.remove(&emptied);
            }
            let Some(id) = found else { return Ok(blocks.end) };
            next = block + 1;
            self.counts.insert(block, self.rows(db, id, (next << BLOCK_BITS) - 1)?);
        }
        Ok(next)
    }

    fn end(&self, db: &Connection, order: &str, from: i64, to: i64) -> Result<Option<Position>> {
        let sql = format!(
            "SELECT (SELECT id FROM {} WHERE id BETWEEN ? AND ? ORDER BY id {order} LIMIT 1)",
            self.source
        );
        Ok(db.prepare_cached(&sql)?.query_row([from, to], |row| row.get(0))?)
    }

    fn rows(&self, db: &Connection, from: Position, to: Position) -> Result<u64> {
        let sql = format!("SELECT count(*) FROM {} WHERE id BETWEEN ? AND ?", self.source);
        Ok(db.prepare_cached(&sql)?.query_row([from, to], |row| row.get(0))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_follows_gaps_and_changes_anywhere_in_the_range() {
        let db = Connection::open_in_memory().unwrap();
        db.execute_batch(
            "CREATE TABLE t (id INTEGER PRIMARY KEY);
             WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 80000)
             INSERT INTO t SELECT i FROM n",
        )
        .unwrap();
        let mut census = Census::of("t");
        let first = census.count(&db, 0, i64::MAX).unwrap();
        assert!(first.uncounted > 0 && first.rows + first.uncounted == 80_000, "{first:?}");

        for (change, after) in [
            ("", 0),
            ("DELETE FROM t WHERE id % 10 = 3 OR id BETWEEN 20000 AND 30000", 0),
            ("INSERT INTO t VALUES (25000), (1 << 40), (9223372036854775807)", 9000),
            ("", 70_000),
            ("", 100),
            ("DELETE FROM t WHERE id > 5000", 100),
            ("DELETE FROM t", 0),
        ] {
            db.execute_batch(change).unwrap();
            let rows =
                db.query_row("SELECT count(*) FROM t WHERE id > ?", [after], |row| row.get(0));
            let settled = (0..25).map(|_| census.count(&db, after, i64::MAX).unwrap()).last();
            assert_eq!(settled, Some(Tally { rows: rows.unwrap(), uncounted: 0 }), "{change}");
        }
    }
}
