//! Turns a run into one HTML page that needs no network, or into `advice`, and two
//! runs into a `comparison`.
//!
//! `sections` decides what the page says, in the terms of `page`; the template only lays it out.

pub mod advice;
mod answer;
mod basis;
mod clock;
pub mod comparison;
mod contrast;
mod cost;
mod data;
pub mod export;
mod label;
mod library;
mod m4;
mod page;
mod ranking;
mod sections;
mod split;
mod templates;
mod warnings;
mod wording;

use std::path::{Path, PathBuf};

use anyhow::Result;
use minijinja::context;
use pqiot_os::replace_file;
use pqiot_results::Results;
use pqiot_runs::REPORT;

pub use crate::{answer::summary, warnings::all_warnings};
use crate::{answer::Answer, data::Data, templates::templates};

/// Writes summary.csv and report.html into `dir`, and returns the report's path.
pub fn write(results: &Results, dir: &Path) -> Result<PathBuf> {
    results.write_summary(dir)?;
    let path = dir.join(REPORT);
    replace_file(&path, render(results)?.as_bytes(), 0o644)?;
    Ok(path)
}

fn render(results: &Results) -> Result<String> {
    let run = &results.run;
    let data = Data::new(results);
    let page = context! {
        run,
        answer => Answer::of(&data),
        warnings => all_warnings(results),
        failures => Vec::from_iter(run.failures.iter().map(ToString::to_string)),
        questions => sections::questions(&data)?,
    };
    Ok(templates()?.render_named_str(REPORT, include_str!("../templates/report.html"), page)?)
}
