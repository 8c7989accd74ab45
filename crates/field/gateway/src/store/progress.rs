//! How far delivery has come.

use anyhow::Result;
use pqiot_delivery::{Changes, Checkpoint, Checkpoints, Progress};
use pqiot_protocol::Mark;
use rusqlite::{params, TransactionBehavior::Immediate};

use super::open::Store;

impl Store {
    pub fn progress(&self) -> Result<Progress> {
        let (done, published) =
            self.db.query_row("SELECT done, published FROM queue", [], |row| row.try_into())?;
        let mut query =
            self.db.prepare("SELECT run, commits, position FROM checkpoints ORDER BY id")?;
        let checkpoints = query.query_map([], |row| {
            let (run, commits, position) = row.try_into()?;
            Ok(Checkpoint { mark: Mark { run, commits }, position })
        });
        let checkpoints = Checkpoints(checkpoints?.collect::<Result<_, _>>()?);
        Ok(Progress { done, published, checkpoints })
    }

    pub fn save(&mut self, Changes { progress, set_aside, recovered }: &Changes) -> Result<()> {
        let tx = self.db.transaction_with_behavior(Immediate)?;
        // A full queue may have dropped readings, and so moved `done`, meanwhile.
        tx.prepare_cached("UPDATE queue SET done = max(done, ?), published = max(published, ?)")?
            .execute([progress.done, progress.published])?;
        tx.prepare_cached("DELETE FROM checkpoints")?.execute([])?;
        for Checkpoint { mark, position } in &progress.checkpoints.0 {
            tx.prepare_cached("INSERT INTO checkpoints VALUES (NULL, ?, ?, ?)")?
                .execute(params![mark.run, mark.commits, position])?;
        }
        for (position, reason) in set_aside {
            tx.prepare_cached("REPLACE INTO set_aside VALUES (?, ?)")?
                .execute(params![position, reason])?;
        }
        for position in recovered {
            tx.prepare_cached("DELETE FROM set_aside WHERE reading = ?")?.execute([position])?;
        }
        Ok(tx.commit()?)
    }
}
