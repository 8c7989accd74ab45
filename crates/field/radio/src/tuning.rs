//! A board's address, frequency and power.

use std::ops::RangeInclusive;

/// RadioHead keeps 255 for broadcasts.
pub const ADDRESSES: RangeInclusive<u8> = 1..=254;

/// What a board's radio is set to.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tuning {
    pub khz: u32,
    pub power_dbm: i8,
}

impl Tuning {
    pub(crate) fn to_bytes(self) -> Vec<u8> {
        [&self.khz.to_le_bytes()[..], &self.power_dbm.to_le_bytes()].concat()
    }
}
