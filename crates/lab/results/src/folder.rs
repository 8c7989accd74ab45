//! Reads a run's folder, and checks its files against run.json.

use std::path::Path;

use anyhow::Result;
use pqiot_os::replace_file;
use pqiot_runs::{Outcome, RowChecksum, Run, CURVES, SAMPLES, SUMMARY};

use crate::{
    table::{self, Row, Table},
    CurvePoint, Sample,
};

/// A run, read back.
#[derive(Debug)]
pub struct Results {
    pub run: Run,
    pub samples: Vec<Sample>,
    pub curves: Vec<CurvePoint>,
    /// The files whose values are not those that the run wrote.
    pub edited: Vec<&'static str>,
}

impl Results {
    pub fn load(dir: &Path) -> Result<Self> {
        let run = Run::load(dir)?;
        let is_open = run.outcome == Outcome::Running;
        let samples =
            read_table(&dir.join(SAMPLES), run.written.map(|written| written.samples), is_open)?;
        let curves = match dir.join(CURVES) {
            path if path.exists() => {
                read_table(&path, run.written.map(|written| written.curves), is_open)?
            }
            _ => Table {
                rows: Vec::new(),
                edited: run.written.is_some_and(|written| written.curves.rows > 0),
            },
        };
        let edited = [(SAMPLES, samples.edited), (CURVES, curves.edited)].into_iter();
        let edited = edited.filter_map(|(name, edited)| edited.then_some(name)).collect();
        Ok(Self { run, samples: samples.rows, curves: curves.rows, edited })
    }

    pub fn write_summary(&self, dir: &Path) -> Result<()> {
        replace_file(&dir.join(SUMMARY), &self.summary_csv()?, 0o644)
    }
}

fn read_table<T: Row>(
    path: &Path,
    written: Option<RowChecksum>,
    is_open: bool,
) -> Result<Table<T>> {
    table::parse(path, &pqiot_runs::read_file(path)?, written, is_open)
}
