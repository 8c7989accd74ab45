//! Knows a reading again after its gateway or its node has been renamed.

use anyhow::Result;
use pqiot_protocol::{Reading, Time};
use rusqlite::{params, Connection};

use super::row::{self, Stored, READINGS};

const MAX_FORMER_NAMES: usize = 8;

/// Returns that copy's row. The values and the date must agree too, so that no gateway can shut out
/// another's readings by sending their ids first.
pub fn find_under_another_name(db: &Connection, reading: &Reading) -> Result<Option<i64>> {
    let Reading { gateway, node, id, time, values } = reading;
    let mut find = db.prepare_cached(&format!(
        "{READINGS} WHERE r.epoch = ? AND r.sequence = ? AND r.series IN (
             SELECT id FROM series WHERE key_id = ? AND (gateway, node) != (?, ?)
             ORDER BY id DESC LIMIT {MAX_FORMER_NAMES}
         )"
    ))?;
    let mut rows = find.query(params![id.epoch, id.sequence, id.key_id as i64, gateway, node])?;
    while let Some(found) = rows.next()? {
        let Ok(Stored { reading: other, .. }) = row::decode(found) else { continue };
        let are_dated = matches!((time, other.time), (Time::At { .. }, Time::At { .. }));
        if other.values == *values && (!are_dated || *time == other.time) {
            return Ok(Some(found.get(0)?));
        }
    }
    Ok(None)
}
