//! The date, as far as the node knows it. It has no clock that runs while it is off.

use core::cell::Cell;

use critical_section::Mutex;
use m4_board::clock::uptime_ms;

static BOOT_MS: Mutex<Cell<Option<u64>>> = Mutex::new(Cell::new(None));

/// Takes the time now, in milliseconds since 1970, from a source that TLS has authenticated.
pub fn set(unix_ms: u64) {
    let boot_ms = unix_ms.checked_sub(uptime_ms());
    critical_section::with(|section| BOOT_MS.borrow(section).set(boot_ms));
}

/// Returns when the node started, if it has been told the time since.
pub fn boot_ms() -> Option<u64> {
    critical_section::with(|section| BOOT_MS.borrow(section).get())
}
