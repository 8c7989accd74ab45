//! How long a cell lasts.

use anyhow::{ensure, Result};
use serde::{Deserialize, Serialize};

const SECONDS_A_DAY: f64 = 86_400.0;
const DAYS_A_YEAR: f64 = 365.25;

/// A cell, and what its device draws between transfers.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Battery {
    pub volts: f64,
    pub amp_hours: f64,
    /// What ageing leaves of the capacity.
    pub usable_percent: f64,
    pub sleep_ua: f64,
}

impl Battery {
    /// The half-AA lithium cell and the nRF52840 of Schöffel et al., 2022.
    pub const PUBLISHED: Self =
        Self { volts: 3.6, amp_hours: 1.2, usable_percent: 70.0, sleep_ua: 2.5 };

    pub fn check(self) -> Result<()> {
        let figures = [self.volts, self.amp_hours, self.usable_percent, self.sleep_ua];
        ensure!(
            figures.iter().all(|figure| figure.is_finite() && *figure >= 0.0),
            "a battery's figures cannot be negative"
        );
        ensure!(self.usable_percent <= 100.0, "at most 100 percent of a battery is usable");
        Ok(())
    }

    /// Returns the cell's life, or None if no energy is ever drawn.
    pub fn years(self, transfer_mj: f64, transfers_a_day: f64) -> Option<f64> {
        let stored_j = self.volts * self.amp_hours * 3600.0 * self.usable_percent / 100.0;
        let asleep_j = self.volts * self.sleep_ua * 1e-6 * SECONDS_A_DAY;
        let a_day_j = asleep_j + transfer_mj * 1e-3 * transfers_a_day;
        Some(stored_j / a_day_j / DAYS_A_YEAR).filter(|years| years.is_finite())
    }
}
