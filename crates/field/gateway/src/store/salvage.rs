//! Restores the queue's invariants after a salvage has lost some of its rows.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Result;
use pqiot_database::{Contents, Count, Loss, Losses};
use pqiot_device::nodes::Nodes;
use pqiot_protocol::Compact;
use rusqlite::{params, types::Value, Connection};

/// The interval that a node is taken to have until its next reading says.
const ASSUMED_INTERVAL_S: u16 = 60;

pub struct QueueContents {
    /// The nodes' keys, which tell a node's name if the queue has lost it.
    pub nodes_file: PathBuf,
}

impl Contents for QueueContents {
    fn create(&self, db: &Connection) -> Result<()> {
        db.execute_batch(include_str!("schema.sql"))?;
        Ok(db.execute_batch(include_str!("additions.sql"))?)
    }

    fn repair(&self, db: &Connection, losses: &Losses) -> Result<Count> {
        // If the positions are lost, the readings beyond the last checkpoint wait again.
        db.execute_batch(
            "DELETE FROM queue WHERE rowid > (SELECT min(rowid) FROM queue);
             INSERT INTO queue SELECT coalesce((SELECT position FROM checkpoints ORDER BY id DESC LIMIT 1),
                 (SELECT min(id) FROM readings) - 1, 0), 0, 0
             WHERE NOT EXISTS (SELECT 1 FROM queue)",
        )?;
        let mut lost = match losses.of("readings") {
            Some(loss) => count_lost(db, loss)?,
            None => losses.rows_of("readings"),
        };
        // If it is not known which readings exist only here, all are taken to.
        if losses.of("local_readings").is_some() {
            db.execute_batch(
                "DELETE FROM local_readings; INSERT INTO local_readings VALUES (NULL)",
            )?;
        }
        self.restore_senders(db, losses)?;
        if let Some(loss) = losses.of("reading_values") {
            // Nothing tells which other readings had a list.
            lost = Count { at_least: lost.at_least + delete_unlisted(db, loss)?, is_exact: false };
        }
        if losses.of("set_aside").is_some() {
            // The collector then gets all again, including whatever had been set aside.
            db.execute("DELETE FROM checkpoints", [])?;
        }
        db.execute_batch(include_str!("repair.sql"))?;
        Ok(lost)
    }
}

impl QueueContents {
    /// Makes a row for each sender that has readings and no row. Its key's id may be left in the
    /// index, and its newest reading gives the guard against replays.
    fn restore_senders(&self, db: &Connection, losses: &Losses) -> Result<()> {
        // The service reports a file that it cannot read.
        let nodes = Nodes::read(&self.nodes_file).unwrap_or_default();
        let remnants = losses.of("senders").map_or(&[][..], |loss| &loss.remnants);
        // GROUP BY would sort the whole queue in memory.
        let mut readings = db.prepare(
            "SELECT sender, id, epoch, sequence FROM readings
             WHERE sender NOT IN (SELECT id FROM senders) ORDER BY id",
        )?;
        let mut without_row = BTreeMap::<i64, ([i64; 3], u64)>::new();
        for reading in readings.query_map([], |row| row.try_into())? {
            let (sender, id, epoch, sequence) = reading?;
            let (newest, received) = without_row.entry(sender).or_default();
            (*newest, *received) = ([id, epoch, sequence], *received + 1);
        }
        for (id, ([newest, epoch, sequence], received)) in without_row {
            let remnant = remnants.iter().find(|remnant| remnant.rowid == id);
            let key_id = match remnant.and_then(|remnant| remnant.values.get("key_id")) {
                Some(&Value::Integer(key_id)) => key_id,
                _ => !id,
            };
            let node = nodes.iter().find(|(_, node)| node.key_id() == key_id as u64);
            let name = node.map_or(format!("unknown-{id}"), |(name, _)| name.to_owned());
            db.execute(
                "INSERT OR IGNORE INTO senders VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, 0)",
                params![id, key_id, name, epoch, sequence, newest, ASSUMED_INTERVAL_S, received],
            )?;
        }
        Ok(())
    }
}

/// Deletes the readings that are wrong without their lost lists, and returns their number.
fn delete_unlisted(db: &Connection, loss: &Loss) -> Result<u64> {
    let mut delete = db.prepare(&format!(
        "DELETE FROM readings WHERE id BETWEEN ? AND ? AND {}
         AND id NOT IN (SELECT reading FROM reading_values)",
        Compact::HAS_PLACEHOLDER
    ))?;
    loss.gaps.iter().map(|gap| Ok(delete.execute([gap.start(), gap.end()])? as u64)).sum()
}

/// Readings have consecutive ids. So those that are missing where the table was damaged are lost,
/// and the other tables tell how far the ids went.
fn count_lost(db: &Connection, loss: &Loss) -> Result<Count> {
    let (oldest, newest, done, newest_heard): (Option<i64>, Option<i64>, i64, Option<i64>) = db
        .query_row(
            "SELECT (SELECT min(id) FROM readings), (SELECT max(id) FROM readings), done,
                 (SELECT max(newest) FROM senders) FROM queue",
            [],
            |row| row.try_into(),
        )?;
    let first = oldest.unwrap_or(i64::MAX).min(done.saturating_add(1));
    let last = newest.max(newest_heard).unwrap_or(0).max(done);
    let mut accounted_for = db.prepare(
        "SELECT (SELECT count(*) FROM readings WHERE id BETWEEN ?1 AND ?2)
             + (SELECT coalesce(sum(max(0, min(last, ?2) - max(first, ?1) + 1)), 0) FROM gaps)",
    )?;
    let mut count = Count { at_least: 0, is_exact: true };
    for gap in &loss.gaps {
        let (from, to) = (first.max(*gap.start()), last.min(*gap.end()));
        if from <= to {
            let present: u64 = accounted_for.query_row([from, to], |row| row.get(0))?;
            count.at_least += (to.abs_diff(from) + 1).saturating_sub(present);
        }
        let may_begin_earlier = *gap.start() < first && first > 1;
        let may_end_later = *gap.end() > last && newest_heard < Some(last);
        count.is_exact &= !may_begin_earlier && !may_end_later;
    }
    Ok(count)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use pqiot_database as database;

    use super::*;

    /// A disk loses a whole block, whatever the size of a page.
    const BLOCK: usize = 4096;
    const ROWS: &str = "
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 600)
        INSERT INTO readings SELECT i, 1 + i % 2, 3, i, 7, 1000 * i, 215, 500, 0, 5000, -70 FROM n;
        INSERT INTO senders VALUES (2, 22, 'barn', 3, 599, 599, 60, 300, 0, 0);
        INSERT INTO boots VALUES (7, 'a', 0, 1800000000000, 1);
        INSERT INTO checkpoints VALUES (1, 9, 9, 590);
        INSERT INTO reading_values VALUES (600, '[]');
        INSERT INTO set_aside VALUES (589, 'refused');
        UPDATE queue SET done = 590, published = 600";

    #[test]
    fn the_queue_is_consistent_and_its_loss_is_counted_whichever_page_is_damaged() {
        let dir = tempfile::tempdir().unwrap();
        let contents = QueueContents { nodes_file: dir.path().join("nodes.toml") };
        let nodes = format!("version = 1\n[nodes.shed]\naddress = 1\nkey = '{:032}'\n", 7);
        fs::write(&contents.nodes_file, nodes).unwrap();
        let key_id = Nodes::read(&contents.nodes_file).unwrap().at(1).unwrap().1.key_id() as i64;
        let db = Connection::open(dir.path().join("intact")).unwrap();
        db.execute_batch("PRAGMA page_size = 1024; BEGIN").unwrap();
        contents.create(&db).unwrap();
        db.execute(
            "INSERT INTO senders VALUES (1, ?, 'shed', 3, 600, 600, 60, 300, 0, 0)",
            [key_id],
        )
        .unwrap();
        db.execute_batch(&format!("{ROWS}; COMMIT")).unwrap();
        let intact = fs::read(dir.path().join("intact")).unwrap();

        let mut all_lost = 0;
        for page in 0..intact.len().div_ceil(BLOCK) {
            let (path, mut bytes) = (dir.path().join(page.to_string()), intact.clone());
            bytes.chunks_mut(BLOCK).nth(page).unwrap().fill(0);
            fs::write(&path, bytes).unwrap();
            database::open(&path, &contents, || database::check(&path)).unwrap();

            let db = Connection::open(&path).unwrap();
            let number = |sql: &str| db.query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap();
            let newest = number("SELECT max(id) FROM readings");
            for invariant in [
                &format!("count(*) = 1 AND done <= {newest} AND published <= {newest} FROM queue"),
                &format!("done = min(590, {newest}) FROM queue"),
                &format!("count(*) = 0 FROM checkpoints WHERE position > {newest}"),
                &format!("count(*) = 0 FROM reading_values WHERE reading > {newest}"),
                &format!("count(*) = 0 FROM set_aside WHERE reading > {newest}"),
                &format!("count(*) = 2 AND max(newest) <= {newest} FROM senders"),
                &format!("key_id = {key_id} AND sequence = 600 FROM senders WHERE name = 'shed'"),
                "sequence = 599 AND received = 300 FROM senders WHERE key_id = 22",
                "max(id) = 7 FROM boots",
                "max(id) - min(id) + 1 = count(*) + (SELECT total(last - first + 1) FROM gaps) FROM readings",
            ] {
                assert_eq!(number(&format!("SELECT {invariant}")), 1, "page {page}: {invariant}");
            }
            let lost = 600 - number("SELECT count(*) FROM readings");
            // Nothing tells how far back the delivered readings went.
            if number("SELECT min(id) FROM readings") == 1 {
                assert_eq!(database::readings_lost(&path), lost as u64, "page {page}");
            }
            all_lost += lost;
        }
        assert_eq!(all_lost, 600, "each reading is lost with one page only");
    }

    #[test]
    fn a_reading_that_has_lost_its_list_is_not_sent_with_placeholders() {
        let dir = tempfile::tempdir().unwrap();
        let (path, nodes_file) = (dir.path().join("queue"), dir.path().join("nodes.toml"));
        let (db, contents) = (Connection::open(&path).unwrap(), QueueContents { nodes_file });
        contents.create(&db).unwrap();
        db.execute_batch(&format!(
            "{ROWS}; INSERT INTO reading_values VALUES (595, '[]');
             UPDATE readings SET (temperature, humidity, fault) = (NULL, NULL, 255) WHERE id = 595"
        ))
        .unwrap();
        let root = "SELECT rootpage FROM sqlite_schema WHERE name = 'reading_values'";
        let root: usize = db.query_row(root, [], |row| row.get(0)).unwrap();
        let mut bytes = fs::read(&path).unwrap();
        bytes.chunks_mut(BLOCK).nth(root - 1).unwrap().fill(0);
        fs::write(&path, bytes).unwrap();

        database::open(&path, &contents, || database::check(&path)).unwrap();
        let left = "SELECT count(*), max(fault) FROM readings";
        let left = Connection::open(&path).unwrap().query_row(left, [], |row| row.try_into());
        assert_eq!(left, Ok((599, 0)));
        assert!(database::notices(&path)[0].contains("1 or more readings were lost"));
    }
}
