//! Turns rows into readings.

use anyhow::{Context, Result};
use pqiot_delivery::{Loaded, Selection};
use pqiot_protocol::{Compact, Id, Reading, Time};
use rusqlite::{params, Params, Row};

use super::open::Store;
use crate::clock::Now;

impl Store {
    pub fn load(&self, selection: &Selection, now: Now) -> Result<Vec<Loaded>> {
        match selection {
            Selection::Range { after, through, limit } => self.select(
                "r.id > ? AND r.id <= ? ORDER BY r.id LIMIT ?",
                params![after, through, limit],
                now,
            ),
            Selection::Positions(positions) => {
                let each =
                    positions.iter().map(|position| self.select("r.id = ?", [position], now));
                Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
            }
            Selection::SetAside { after, limit } => self.select(
                "r.id IN (SELECT reading FROM set_aside JOIN readings ON id = reading
                     WHERE reading > ? ORDER BY reading LIMIT ?) ORDER BY r.id",
                params![after, limit],
                now,
            ),
        }
    }

    /// Returns the newest readings, published or not, newest first.
    pub fn recent(&self, limit: usize, now: Now) -> Result<Vec<Reading>> {
        let found = self.select("true ORDER BY r.id DESC LIMIT ?", [limit], now)?;
        Ok(found.into_iter().filter_map(|row| row.reading.ok()).collect())
    }

    pub(super) fn select(
        &self,
        clause: &str,
        values: impl Params,
        now: Now,
    ) -> Result<Vec<Loaded>> {
        let mut query = self.db.prepare_cached(&format!(
            "SELECT r.id, boot, time_ms, began_ms, name, key_id, r.epoch, r.sequence, list, {}
             FROM readings r LEFT JOIN senders s ON s.id = r.sender LEFT JOIN boots b ON b.id = r.boot
             LEFT JOIN reading_values v ON v.reading = r.id WHERE {clause}",
            Compact::COLUMNS
        ))?;
        let found = query.query_map(values, |row| {
            let reading = self.reading(row, now).map_err(|error| format!("{error:#}"));
            Ok(Loaded { position: row.get(0)?, reading })
        });
        let readings = found?.collect::<Result<_, _>>();
        Ok(readings?)
    }

    /// Reads the columns of `select` by index, since a lookup by name is repeated for every row.
    fn reading(&self, row: &Row, now: Now) -> Result<Reading> {
        let (boot, ms): (Option<i64>, i64) = (row.get(1)?, row.get(2)?);
        let is_this_boot = boot == Some(self.boot);
        let began_ms = row.get::<_, Option<i64>>(3)?;
        let time = match (boot, began_ms.or(now.booted_unix_ms.filter(|_| is_this_boot))) {
            (None, _) => Time::At { unix_ms: ms },
            (_, Some(began_ms)) => Time::At { unix_ms: began_ms.saturating_add(ms) },
            _ if is_this_boot => Time::Ago { ms: now.uptime_ms.saturating_sub(ms).max(0) },
            _ => Time::Unknown,
        };
        let list = row.get::<_, Option<String>>(8)?;
        let values = match &list {
            Some(list) => serde_json::from_str(list).context("it has no valid list of values")?,
            None => Compact([row.get(9)?, row.get(10)?, row.get(11)?, row.get(12)?, row.get(13)?])
                .values()?,
        };
        let node = row.get::<_, Option<String>>(4)?.context("its node is unknown")?;
        let (epoch, sequence) =
            row.get(6).ok().zip(row.get(7).ok()).context("it has no valid id")?;
        let id = Id { key_id: row.get::<_, i64>(5)? as u64, epoch, sequence };
        let reading = Reading { gateway: self.config.gateway.clone(), node, id, time, values };
        reading.check()?;
        if list.is_some() {
            reading.check_size()?;
        }
        Ok(reading)
    }
}
