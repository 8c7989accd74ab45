//! Tells whether a backup has anything that a later one has lost.

use std::path::Path;

use anyhow::Result;

use super::{salvage::UNKNOWN, write::Store};

/// Returns true if the database `later` has each benchmark run of `backup`, and each reading
/// with its time and values, under any name, or if its retention has deleted that reading.
pub fn is_superseded(backup: &Path, later: &Path) -> Result<bool> {
    let Store { db } = Store::open_to_read(backup)?;
    db.execute("ATTACH ? AS later", [later.to_string_lossy()])?;
    let mut missing = db.prepare(&format!(
        "SELECT 1 FROM main.series s CROSS JOIN main.readings r ON r.series = s.id
         LEFT JOIN reading_values v USING (series, epoch, sequence)
         WHERE (s.gateway, s.key_id) != ('{UNKNOWN}', 0) AND NOT EXISTS (
             SELECT 1 FROM later.series t CROSS JOIN later.readings n ON n.series = t.id
             LEFT JOIN later.reading_values w USING (series, epoch, sequence)
             WHERE t.key_id = s.key_id AND n.epoch = r.epoch AND n.sequence = r.sequence
             AND coalesce(v.list, '') IN ('', w.list)
             AND (coalesce(r.time_ms, r.age_ms) IS NULL OR coalesce(n.time_ms, n.age_ms) NOT NULL)
         ) AND NOT EXISTS (
             SELECT 1 FROM later.last_expiry
             WHERE r.received_ms NOT IN (SELECT received_ms FROM later.doubted_times)
             AND (r.received_ms < received_before_ms
                 OR r.received_ms IN (SELECT received_ms FROM main.doubted_times))
         )
         UNION ALL
         SELECT 1 FROM main.benchmarks WHERE id NOT IN (SELECT id FROM later.benchmarks)"
    ))?;
    Ok(!missing.exists([])?)
}
