//! What the status says of the queue and of each node.

use anyhow::Result;
use pqiot_protocol::Reading;
use rusqlite::OptionalExtension;

use super::open::Store;
use crate::{
    clock::Now,
    status::{NodeCounts, Queue},
};

impl Store {
    pub fn queue(&self) -> Result<Queue> {
        let (waiting, dropped) = self.db.query_row(
            "SELECT (SELECT coalesce(max(id), 0) FROM readings) - done
                 - (SELECT coalesce(sum(last - max(first - 1, done)), 0) FROM gaps WHERE last > done),
                 dropped FROM queue",
            [],
            |row| row.try_into(),
        )?;
        let lost = pqiot_database::readings_lost(&self.config.path);
        Ok(Queue { waiting, capacity: self.config.capacity, dropped, lost })
    }

    /// Returns the counts for this key, and its newest reading if that is still stored.
    pub fn sender(&self, key_id: u64, now: Now) -> Result<(NodeCounts, Option<Reading>)> {
        let known: Option<(i64, _, _, _, _)> = self
            .db
            .prepare_cached("SELECT newest, interval_s, received, missed, restarts FROM senders WHERE key_id = ?")?
            .query_row([key_id as i64], |row| row.try_into())
            .optional()?;
        let Some((newest, interval_s, received, missed, restarts)) = known else {
            return Ok(Default::default());
        };
        let reading =
            self.select("r.id = ?", [newest], now)?.pop().and_then(|row| row.reading.ok());
        Ok((NodeCounts { interval_s, received, missed, restarts }, reading))
    }
}
