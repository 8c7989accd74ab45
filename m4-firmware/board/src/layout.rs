//! What lies in the flash, after the firmware's 512 KiB. Flashing a firmware leaves it as it is.

use core::ops::Range;

pub use pqiot_m4::identity::FLASH as IDENTITY;

pub const PAGE_BYTES: u32 = 4096;
/// It is all that the firmware ever writes.
pub const QUEUE: Range<u32> = 0x8_0000..IDENTITY.start;
