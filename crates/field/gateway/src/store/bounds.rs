//! The positions that divide the queue into its parts.

use anyhow::Result;
use pqiot_delivery::Position;
use rusqlite::Connection;

/// The readings in `after + 1..=through`.
#[derive(Clone, Copy)]
pub struct Span {
    pub after: Position,
    pub through: Position,
}

impl Span {
    pub fn up_to(self, limit: Position) -> Self {
        Self { through: self.through.min(limit), ..self }
    }

    /// Returns the first reading that it has.
    pub fn first(self, db: &Connection) -> Result<Option<Position>> {
        let sql = "SELECT (SELECT id FROM readings WHERE id > ? AND id <= ? ORDER BY id LIMIT 1)";
        Ok(db.prepare_cached(sql)?.query_row([self.after, self.through], |row| row.get(0))?)
    }
}

pub struct Bounds {
    pub newest: Position,
    /// The readings up to here wait no longer.
    pub done: Position,
    /// A collector has stored the readings up to here whole, except those that are set aside.
    pub collected: Position,
    /// The readings up to here came while there was no `[broker] host`.
    pub local_through: Position,
}

impl Bounds {
    pub fn read(db: &Connection) -> Result<Self> {
        let mut query = db.prepare_cached(
            "SELECT coalesce((SELECT max(id) FROM readings), 0), done,
                 coalesce((SELECT position FROM checkpoints ORDER BY id DESC LIMIT 1), 0),
                 coalesce((SELECT coalesce(through, ?) FROM local_readings), 0)
             FROM queue",
        )?;
        let (newest, done, collected, local_through): (_, Position, Position, _) =
            query.query_row([Position::MAX], |row| row.try_into())?;
        Ok(Self { newest, done, collected: collected.min(done), local_through })
    }

    /// The readings that have never left the gateway for a collector.
    pub fn local(&self) -> Span {
        Span { after: self.collected, through: self.local_through }
    }

    /// The delivered readings before and after the local ones.
    pub fn history(&self) -> [Span; 2] {
        [
            Span { after: Position::MIN, through: self.collected.min(self.local_through) },
            Span { after: self.local_through, through: self.done },
        ]
    }
}
