//! What has been sent besides readings: Home Assistant's topics, and benchmark runs.

use anyhow::Result;

use super::open::Store;

impl Store {
    pub fn announced(&self) -> Result<Vec<String>> {
        let mut query = self.db.prepare("SELECT topic FROM announced")?;
        let topics = query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>();
        Ok(topics?)
    }

    pub fn set_announced(&self, topic: &str, announced: bool) -> Result<()> {
        let change = match announced {
            true => "INSERT OR IGNORE INTO announced VALUES (?)",
            false => "DELETE FROM announced WHERE topic = ?",
        };
        self.db.execute(change, [topic])?;
        Ok(())
    }

    pub fn is_delivered(&self, broker: &str, run: &str) -> Result<bool> {
        Ok(self
            .db
            .prepare("SELECT 1 FROM delivered WHERE broker = ? AND run = ?")?
            .exists([broker, run])?)
    }

    pub fn set_delivered(&self, broker: &str, run: &str) -> Result<()> {
        self.db.execute("INSERT OR IGNORE INTO delivered VALUES (?, ?)", [broker, run])?;
        Ok(())
    }

    pub fn forget_delivered(&self, broker: &str) -> Result<()> {
        self.db.execute("DELETE FROM delivered WHERE broker = ?", [broker])?;
        Ok(())
    }
}
