//! Dates readings, and formats times, for the pages and the export.

use std::{
    ops::RangeInclusive,
    time::{Duration, UNIX_EPOCH},
};

use pqiot_protocol::{Reading, Time};

/// From 1970 to the last year with four digits.
pub const RANGE_MS: RangeInclusive<i64> = 0..=253_402_300_799_999;

pub fn rfc3339(unix_ms: i64) -> String {
    let unix_ms = unix_ms.clamp(*RANGE_MS.start(), *RANGE_MS.end());
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(unix_ms as u64)).to_string()
}

/// Returns when the reading was measured, and by whose clock.
pub fn measured(reading: &Reading, received_ms: Option<i64>) -> Option<(i64, &'static str)> {
    match reading.time {
        Time::At { unix_ms } => Some((unix_ms, "gateway")),
        Time::Ago { ms } => Some((received_ms?.saturating_sub(ms).max(0), "collector")),
        Time::Unknown => None,
    }
}
