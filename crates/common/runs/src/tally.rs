//! A checksum of a CSV file's rows.

use serde::{Deserialize, Serialize};

/// What run.json remembers of a file's rows, by their digests, to tell what has become of the file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub rows: u64,
    pub first: u64,
    pub last: u64,
    /// Modulo 2^53, which every JSON reader holds exactly.
    pub sum: u64,
}

impl Tally {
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
