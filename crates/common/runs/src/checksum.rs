//! A checksum of a CSV file's rows.

use serde::{Deserialize, Serialize};

/// A summary of the digests of a file's rows. It shows whether the file was edited or truncated.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct RowChecksum {
    pub rows: u64,
    pub first: u64,
    pub last: u64,
    /// The digests' sum, modulo 2^53, which every JSON reader holds exactly.
    pub sum: u64,
}

impl RowChecksum {
    pub fn add(&mut self, value: u64) {
        let first = if self.rows == 0 { value } else { self.first };
        *self = Self {
            rows: self.rows + 1,
            first,
            last: value,
            sum: self.sum.wrapping_add(value) % (1 << 53),
        };
    }
}
