//! Unix time. A time before 1970 counts as 0.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub const DAY: i64 = 86_400;
/// The end of the last year with four digits.
const LAST_SECOND: i64 = 253_402_300_799;

pub fn unix_ms(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}

pub fn unix_seconds(time: SystemTime) -> i64 {
    unix_ms(time) / 1000
}

/// Returns the system clock's time, in seconds since 1970.
pub fn now() -> i64 {
    unix_seconds(SystemTime::now())
}

/// Formats seconds since 1970, as in `2027-01-31T12:00:00Z`.
pub fn rfc3339(seconds: i64) -> String {
    let since = Duration::from_secs(seconds.clamp(0, LAST_SECOND).unsigned_abs());
    humantime::format_rfc3339_seconds(UNIX_EPOCH + since).to_string()
}

/// Returns the seconds since 1970 of a time in RFC 3339.
pub fn parse_rfc3339(text: &str) -> Option<i64> {
    humantime::parse_rfc3339(text).ok().map(unix_seconds)
}
