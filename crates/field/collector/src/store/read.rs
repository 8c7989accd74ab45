//! Queries for the pages and the export.

use anyhow::Result;
use pqiot_protocol::{Compact, Id, Reading, Time};
use pqiot_runs::BenchmarkUpload;
use rusqlite::{params, Row};
use serde_json::Value;

use super::write::Store;

const READINGS: &str = "SELECT * FROM readings r CROSS JOIN series s ON s.id = r.series";

/// A field that is None matches everything. `until_ms` is exclusive.
#[derive(Default)]
pub struct Filter {
    pub gateway: Option<String>,
    pub node: Option<String>,
    pub since_ms: Option<i64>,
    pub until_ms: Option<i64>,
}

pub struct Stored {
    pub reading: Reading,
    pub received_ms: i64,
}

impl Stored {
    /// Returns when the reading was measured, and by whose clock.
    pub fn time(&self) -> Option<(i64, &'static str)> {
        match self.reading.time {
            Time::At { unix_ms } => Some((unix_ms, "gateway")),
            Time::Ago { ms } => Some((self.received_ms.saturating_sub(ms).max(0), "collector")),
            Time::Unknown => None,
        }
    }
}

pub struct Gateway {
    pub name: String,
    pub last_contact_ms: Option<i64>,
    pub status: Value,
    pub benchmarks: u32,
}

pub struct Benchmark {
    pub gateway: String,
    pub received_ms: i64,
    pub upload: BenchmarkUpload,
}

impl Store {
    /// Visits the readings in order of arrival. One with no time is filtered by its arrival time.
    pub fn each_reading(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(Stored) -> Result<()>,
    ) -> Result<()> {
        let time = "coalesce(time_ms, received_ms - age_ms, received_ms)";
        let mut query = self.db.prepare(&format!(
            "{READINGS} WHERE (?1 IS NULL OR gateway = ?1) AND (?2 IS NULL OR node = ?2)
             AND (?3 IS NULL OR {time} >= ?3) AND (?4 IS NULL OR {time} < ?4) ORDER BY r.id"
        ))?;
        let Filter { gateway, node, since_ms, until_ms } = filter;
        let mut found = query.query_map(params![gateway, node, since_ms, until_ms], stored)?;
        found.try_for_each(|stored| visit(stored?))
    }

    /// Returns up to `limit` readings, newest first, for each node that has any.
    pub fn recent_readings(&self, gateway: &str, limit: usize) -> Result<Vec<Vec<Stored>>> {
        let mut series = self
            .db
            .prepare("SELECT node, id FROM series WHERE gateway = ? ORDER BY node, id DESC")?;
        let series: Vec<(String, i64)> =
            series.query_map([gateway], |row| row.try_into())?.collect::<Result<_, _>>()?;
        let mut query = self.db.prepare(&format!(
            "{READINGS} WHERE series = ? ORDER BY epoch DESC, sequence DESC LIMIT ?"
        ))?;
        let mut nodes = Vec::new();
        for keys in series.chunk_by(|a, b| a.0 == b.0) {
            let mut readings = Vec::new();
            for (_, id) in keys {
                for reading in query.query_map(params![id, limit - readings.len()], stored)? {
                    readings.push(reading?);
                }
            }
            nodes.extend((!readings.is_empty()).then_some(readings));
        }
        Ok(nodes)
    }

    /// Returns all gateways, or the one of that name.
    pub fn gateways(&self, name: Option<&str>) -> Result<Vec<Gateway>> {
        let mut query = self.db.prepare(
            "SELECT *, (SELECT count(*) FROM benchmarks WHERE gateway = name) FROM gateways
             WHERE ?1 IS NULL OR name = ?1 ORDER BY name",
        )?;
        let gateways = query.query_map([name], |row| {
            let (name, last_contact_ms, status, benchmarks): (_, _, Option<String>, _) =
                row.try_into()?;
            let status =
                status.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
            Ok(Gateway { name, last_contact_ms, status, benchmarks })
        });
        let gateways = gateways?.collect::<Result<_, _>>();
        Ok(gateways?)
    }

    /// Visits the benchmark runs in order of arrival. They are filtered by their arrival time.
    pub fn each_benchmark(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(Benchmark) -> Result<()>,
    ) -> Result<()> {
        let mut query = self.db.prepare(
            "SELECT gateway, received_ms, message FROM benchmarks WHERE (?1 IS NULL OR gateway = ?1)
             AND (?2 IS NULL OR received_ms >= ?2) AND (?3 IS NULL OR received_ms < ?3) ORDER BY rowid",
        )?;
        let mut rows = query.query(params![filter.gateway, filter.since_ms, filter.until_ms])?;
        while let Some(row) = rows.next()? {
            let (gateway, received_ms, message): (_, _, String) = row.try_into()?;
            visit(Benchmark {
                gateway,
                received_ms,
                upload: BenchmarkUpload::from_json(message.as_bytes())?,
            })?;
        }
        Ok(())
    }
}

fn stored(row: &Row) -> rusqlite::Result<Stored> {
    let time = match (row.get("time_ms")?, row.get("age_ms")?) {
        (Some(unix_ms), _) => Time::At { unix_ms },
        (None, Some(ms)) => Time::Ago { ms },
        (None, None) => Time::Unknown,
    };
    let fields = [
        row.get("temperature")?,
        row.get("humidity")?,
        row.get("fault")?,
        row.get("supply_mv")?,
        row.get("rssi_dbm")?,
    ];
    let values = Compact(fields)
        .values()
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
    let key_id = row.get::<_, i64>("key_id")? as u64;
    let reading = Reading {
        gateway: row.get("gateway")?,
        node: row.get("node")?,
        id: Id { key_id, epoch: row.get("epoch")?, sequence: row.get("sequence")? },
        time,
        values,
    };
    Ok(Stored { reading, received_ms: row.get("received_ms")? })
}
