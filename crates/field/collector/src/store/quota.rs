//! Limits how many names one gateway can put into the database. Those in use always stay usable.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use pqiot_protocol::Reading;
use rusqlite::{params, Connection};

/// A gateway has at most 254 nodes at a time. Only nodes and keys that have readings count.
const MAX_NODES: usize = 1000;
const MAX_KEYS: usize = 5000;
const MAX_VALUE_NAMES: usize = 256;
const MAX_BENCHMARKS: u32 = 1000;
const MAX_BENCHMARK_MIB: u64 = 256;

/// Err has the reason for a refusal.
pub type Verdict = Result<(), String>;

/// What one gateway has used. Each part is loaded when a transaction first needs it.
#[derive(Default)]
pub struct Quota {
    keys: Option<Keys>,
    /// Each name, with true if this transaction has recorded its use.
    value_names: Option<BTreeMap<String, bool>>,
}

struct Keys {
    count: usize,
    nodes: BTreeSet<String>,
}

impl Quota {
    /// Counts the first reading of a node's key.
    pub fn add_key(&mut self, db: &Connection, reading: &Reading) -> Result<Verdict> {
        let Keys { count, nodes } = match &mut self.keys {
            Some(keys) => keys,
            none => {
                let mut query = db.prepare_cached(
                    "SELECT node FROM series s WHERE gateway = ?
                     AND EXISTS (SELECT 1 FROM readings WHERE series = s.id) LIMIT ?",
                )?;
                let nodes =
                    query.query_map(params![reading.gateway, MAX_KEYS], |row| row.get(0))?;
                let nodes: Vec<String> = nodes.collect::<Result<_, _>>()?;
                none.insert(Keys { count: nodes.len(), nodes: BTreeSet::from_iter(nodes) })
            }
        };
        if nodes.len() >= MAX_NODES && !nodes.contains(&reading.node) {
            return Ok(Err(exceeded(MAX_NODES, "nodes")));
        }
        if *count >= MAX_KEYS {
            return Ok(Err(exceeded(MAX_KEYS, "node keys")));
        }
        *count += 1;
        nodes.insert(reading.node.clone());
        Ok(Ok(()))
    }

    /// Counts the names of the reading's values, all or none.
    pub fn add_value_names(
        &mut self,
        db: &Connection,
        reading: &Reading,
        now_ms: i64,
    ) -> Result<Verdict> {
        let known = match &mut self.value_names {
            Some(known) => known,
            none => {
                let mut query =
                    db.prepare_cached("SELECT name, false FROM value_names WHERE gateway = ?")?;
                let names = query.query_map([&reading.gateway], |row| row.try_into())?;
                none.insert(names.collect::<Result<_, _>>()?)
            }
        };
        let names = Vec::from_iter(super::other_columns(&reading.values));
        let new = names.iter().filter(|&name| !known.contains_key(name)).count();
        if new > 0 && known.len() + new > MAX_VALUE_NAMES {
            return Ok(Err(exceeded(MAX_VALUE_NAMES, "names of values")));
        }
        for name in names {
            if known.get(&name) != Some(&true) {
                db.prepare_cached("REPLACE INTO value_names VALUES (?, ?, ?)")?
                    .execute(params![reading.gateway, name, now_ms])?;
                known.insert(name, true);
            }
        }
        Ok(Ok(()))
    }
}

/// Checks that the gateway has room for another benchmark run.
pub fn check_benchmarks(db: &Connection, gateway: &str) -> Result<Verdict> {
    let (runs, bytes): (u32, u64) = db.query_row(
        "SELECT count(*), coalesce(sum(octet_length(message)), 0) FROM benchmarks WHERE gateway = ?",
        [gateway],
        |row| row.try_into(),
    )?;
    Ok(if runs >= MAX_BENCHMARKS {
        Err(exceeded(MAX_BENCHMARKS, "benchmark runs"))
    } else if bytes >= MAX_BENCHMARK_MIB << 20 {
        Err(exceeded(MAX_BENCHMARK_MIB, "MiB of benchmark runs"))
    } else {
        Ok(())
    })
}

fn exceeded(limit: impl std::fmt::Display, things: &str) -> String {
    format!("the collector stores at most {limit} {things} for one gateway")
}
