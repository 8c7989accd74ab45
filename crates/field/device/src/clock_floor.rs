//! The earliest time that it can be. Root raises the clock to it, and records that here, so that
//! the gateway does not take the leap for a user's.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::state_file;

/// Its file lasts for one boot.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ClockFloor {
    pub unix_ms: i64,
    /// When this boot began according to the system clock, after each time that it was raised.
    pub raised_boots_ms: Vec<i64>,
}

impl ClockFloor {
    pub fn read(path: &Path) -> Self {
        state_file::read(path).unwrap_or_default()
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        state_file::write(path, self)
    }
}
