//! Decides which readings go, and counts those that were never delivered.
//!
//! The queue is a ring of `capacity` readings. Local readings, of which it has the only copy, stay
//! beyond that while the disk has room. On a full disk, delivered readings give way to new ones.

use anyhow::Result;
use pqiot_delivery::Position;
use rusqlite::{named_params, Connection};

use super::{
    bounds::{Bounds, Span},
    census::Census,
    config::{Config, Destination},
    file::{free_bytes, pragma},
};

/// A new reading never waits for a larger deletion. The next one goes on with the rest.
const MAX_STEP: u64 = 10_000;
/// Readings go in steps of a few pages, since each deletion is one more page to write.
const STEP: u64 = 256;
/// With this many free pages, a reading does not make the file grow.
const ENOUGH_FREE_PAGES: u64 = 4;
/// The newest delivered readings are for the plots, and only a full disk takes them.
const PLOTTED: i64 = 30_000;

/// Its methods must run in a transaction.
pub struct Retention<'a> {
    db: &'a Connection,
    config: &'a Config,
    bounds: Bounds,
}

impl<'a> Retention<'a> {
    pub fn new(db: &'a Connection, config: &'a Config) -> Result<Self> {
        Ok(Self { db, config, bounds: Bounds::read(db)? })
    }

    /// Deletes what a new reading has pushed out. `waiting` counts the table `readings`.
    pub fn trim(&self, waiting: &mut Census) -> Result<()> {
        let Bounds { newest, done, local_through, .. } = self.bounds;
        let capacity = u64::from(self.config.capacity);
        let beyond = newest - i64::from(self.config.capacity);
        if beyond <= 0 {
            return Ok(());
        }
        for span in self.bounds.history() {
            let first = span.up_to(beyond).first(self.db)?;
            let is_worthwhile = |first: Position| {
                span.through <= beyond || first.abs_diff(beyond) >= STEP.min(capacity / 100)
            };
            if first.is_some_and(is_worthwhile) {
                self.delete_oldest(span.up_to(beyond), MAX_STEP)?;
            }
        }
        if beyond > done && done >= local_through {
            let tally = waiting.count(self.db, done, newest)?;
            let excess = (tally.rows + tally.uncounted).saturating_sub(capacity);
            // Until the gaps are known, the queue is only kept from growing.
            let limit = if tally.uncounted > 0 { 1 } else { MAX_STEP };
            self.delete_oldest(Span { after: done, through: beyond }, excess.min(limit))?;
        }
        if self.bounds.local().up_to(beyond).first(self.db)?.is_some()
            && free_bytes(&self.config.path)? < self.config.headroom_bytes
        {
            self.free_pages(newest - PLOTTED, beyond)?;
        }
        Ok(())
    }

    /// Makes room for a reading in a file that cannot grow. Readings that wait are kept.
    pub fn make_room(&self) -> Result<()> {
        let delivered = self.bounds.done.min(self.bounds.newest - 1);
        self.free_pages(delivered, delivered)
    }

    /// Deletes the side tables' rows whose readings release 0.1.0, or a user, has deleted.
    pub fn remove_orphans(&self) -> Result<()> {
        let oldest = Span { after: Position::MIN, through: Position::MAX }.first(self.db)?;
        let ends = [oldest.unwrap_or(Position::MAX), self.bounds.newest];
        let never_whole: usize = self.db.query_row(
            "SELECT count(*) FROM reading_values WHERE reading > ?1 AND reading < ?2 AND reading <= ?3
                 AND reading NOT IN (SELECT reading FROM set_aside)",
            [self.whole_through(), ends[0], self.bounds.done],
            |row| row.get(0),
        )?;
        self.db.execute("DELETE FROM reading_values WHERE reading < ? OR reading > ?", ends)?;
        let never_sent = self.db.execute(
            "DELETE FROM set_aside WHERE NOT EXISTS (SELECT 1 FROM readings WHERE id = reading)",
            [],
        )?;
        self.db.execute("UPDATE queue SET dropped = dropped + ?", [never_whole + never_sent])?;
        Ok(())
    }

    /// Deletes a few readings, unless there are free pages. Local ones are the last to go.
    fn free_pages(&self, history_through: Position, local_through: Position) -> Result<()> {
        let [older, newer] = self.bounds.history().map(|span| span.up_to(history_through));
        for span in [older, newer, self.bounds.local().up_to(local_through)] {
            if pragma(self.db, "freelist_count")? >= ENOUGH_FREE_PAGES
                || self.delete_oldest(span, STEP)?
            {
                break;
            }
        }
        Ok(())
    }

    /// Returns the position up to which a delivered reading has arrived with all its values.
    fn whole_through(&self) -> Position {
        match self.config.destination {
            Destination::Collector => self.bounds.collected,
            Destination::Broker | Destination::LocalBroker => self.bounds.done,
        }
    }

    /// Deletes up to `limit` readings. Returns true if there were any.
    fn delete_oldest(&self, Span { after, through }: Span, limit: u64) -> Result<bool> {
        let last: Option<Position> = self
            .db
            .prepare_cached(
                "SELECT max(id) FROM
                 (SELECT id FROM readings WHERE id > ? AND id <= ? ORDER BY id LIMIT ?)",
            )?
            .query_row((after, through, limit), |row| row.get(0))?;
        let Some(last) = last else { return Ok(false) };
        let local = self.bounds.local();
        self.db
            .prepare_cached(
                "UPDATE queue SET done = max(done, :last), dropped = dropped + (
                     SELECT count(*) FROM readings WHERE id > :after AND id <= :last AND (
                         id > done
                         OR id > :local_after AND id <= :local_through
                         OR id IN (SELECT reading FROM set_aside)
                         OR id > :whole_through AND id IN (SELECT reading FROM reading_values)))",
            )?
            .execute(named_params! {
                ":after": after,
                ":last": last,
                ":local_after": local.after,
                ":local_through": local.through,
                ":whole_through": self.whole_through(),
            })?;
        for (table, id) in
            [("readings", "id"), ("reading_values", "reading"), ("set_aside", "reading")]
        {
            let sql = format!("DELETE FROM {table} WHERE {id} > ? AND {id} <= ?");
            self.db.prepare_cached(&sql)?.execute([after, last])?;
        }
        Ok(true)
    }
}
