//! What every probe is.

use std::time::Duration;

use anyhow::Result;

/// Runs one repetition, and returns its figures.
pub type Probe = Box<dyn FnMut() -> Result<Vec<Duration>>>;
