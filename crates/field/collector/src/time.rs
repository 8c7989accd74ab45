//! Formats times for the pages and the export.

use std::time::{Duration, UNIX_EPOCH};

pub fn rfc3339(unix_ms: i64) -> String {
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(unix_ms.unsigned_abs()))
        .to_string()
}
