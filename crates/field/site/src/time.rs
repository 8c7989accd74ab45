//! The times in certificates, as seconds since 1970.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use pqiot_pki::Validity;

pub const DAY: i64 = 86_400;

pub fn now() -> i64 {
    pqiot_os::unix_seconds(SystemTime::now())
}

pub fn rfc3339(seconds: i64) -> String {
    let seconds = seconds.clamp(0, Validity::ALWAYS.until).unsigned_abs();
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(seconds)).to_string()
}
