//! Parsers for the values of options.

use std::{fs::File, io, path::PathBuf};

use anyhow::{Context, Result};

pub fn readable(path: &str) -> io::Result<PathBuf> {
    File::open(path).and(std::path::absolute(path))
}

pub fn not_negative(text: &str) -> Result<f64> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
    number.context("expected a number that is not negative, such as 7.5, with no unit")
}
