//! Unix time. A time before 1970 counts as 0.

use std::time::{SystemTime, UNIX_EPOCH};

pub fn unix_ms(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}

pub fn unix_seconds(time: SystemTime) -> i64 {
    unix_ms(time) / 1000
}
