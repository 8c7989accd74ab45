//! What lies in the flash, after the firmware's 512 KiB. Flashing a firmware leaves it as it is.

use core::ops::Range;

pub const PAGE_BYTES: u32 = 4096;
pub const QUEUE: Range<u32> = 0x8_0000..0xf_0000;
pub const COUNTERS: Range<u32> = QUEUE.end..0xf_2000;
/// All that the firmware ever writes.
pub const STORAGE: Range<u32> = QUEUE.start..COUNTERS.end;
pub use pqiot_m4::identity::FLASH as IDENTITY;
