//! How far delivery has come.

use anyhow::Result;
use pqiot_delivery::{Changes, Checkpoint, Checkpoints, Position, Progress};
use pqiot_device::Trial;
use pqiot_protocol::Mark;
use rusqlite::{params, Connection, TransactionBehavior::Immediate};

use super::open::Store;

impl Store {
    pub fn progress(&self) -> Result<Progress> {
        let (done, published) =
            self.db.query_row("SELECT done, published FROM queue", [], |row| row.try_into())?;
        // Leaving an impossible checkpoint out only makes a backfill longer.
        let mut query = self.db.prepare(
            "SELECT run, commits, position FROM checkpoints
             WHERE min(run, commits, position) >= 0 AND max(run, commits) < 1 << 32 ORDER BY id",
        )?;
        let checkpoints = query.query_map([], |row| {
            let (run, commits, position) = row.try_into()?;
            Ok(Checkpoint { mark: Mark { run, commits }, position })
        });
        let checkpoints = Checkpoints(checkpoints?.collect::<Result<_, _>>()?);
        Ok(Progress { done, published, checkpoints })
    }

    pub fn save(&mut self, Changes { progress, set_aside, recovered }: &Changes) -> Result<()> {
        let tx = self.db.transaction_with_behavior(Immediate)?;
        // A row that stays the same is not written.
        for (id, Checkpoint { mark, position }) in (1..).zip(&progress.checkpoints.0) {
            tx.prepare_cached(
                "INSERT INTO checkpoints VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT DO UPDATE SET run = ?2, commits = ?3, position = ?4",
            )?
            .execute(params![id, mark.run, mark.commits, position])?;
        }
        tx.prepare_cached("DELETE FROM checkpoints WHERE id > ?")?
            .execute([progress.checkpoints.0.len()])?;
        for (position, reason) in set_aside {
            tx.prepare_cached("REPLACE INTO set_aside SELECT id, ?2 FROM readings WHERE id = ?1")?
                .execute(params![position, reason])?;
        }
        for position in recovered {
            tx.prepare_cached("DELETE FROM set_aside WHERE reading = ?")?.execute([position])?;
        }
        let limit = match self.config.trial.as_ref().is_some_and(Trial::is_running) {
            true => before_first_set_aside(&tx)?,
            false => Position::MAX,
        };
        // A full queue may have dropped readings, and so moved `done`, meanwhile.
        tx.prepare_cached("UPDATE queue SET done = max(done, ?), published = max(published, ?)")?
            .execute([progress.done.min(limit), progress.published.min(limit)])?;
        Ok(tx.commit()?)
    }
}

/// After a rollback, release 0.1.0 would take a reading that is set aside for delivered. So a slot on
/// trial records no progress beyond one.
fn before_first_set_aside(db: &Connection) -> Result<Position> {
    let first: Option<Position> = db.query_row(
        "SELECT min(reading) FROM set_aside WHERE reading > (SELECT done FROM queue)",
        [],
        |row| row.get(0),
    )?;
    Ok(first.map_or(Position::MAX, |first| first - 1))
}
