//! Turns a run into one HTML page that needs no network, or into `advice`, and two
//! runs into a `comparison`.
//!
//! `sections` decides what the page says, in the terms of `page`; the template only lays it out.

pub mod advice;
pub mod comparison;
mod data;
mod page;
mod ranking;
mod sections;
mod split;

use std::path::{Path, PathBuf};

use anyhow::Result;
use minijinja::{context, Environment, Value};
use openssl::{base64, sha::sha256};
use pqiot_os::replace_file;
use pqiot_results::Results;
use pqiot_runs::{machine_name, warnings, REPORT};

/// Writes summary.csv and report.html into `dir`, and returns the report's path.
pub fn write(results: &Results, dir: &Path) -> Result<PathBuf> {
    results.write_summary(dir)?;
    let path = dir.join(REPORT);
    replace_file(&path, render(results)?.as_bytes(), 0o644)?;
    Ok(path)
}

/// With those that its files give cause for.
pub fn all_warnings(results: &Results) -> Vec<String> {
    let edited = results.edited.iter().map(|file| {
        format!(
            "The values in {file} are not those that the run wrote: it has been edited or removed."
        )
    });
    edited.chain(warnings(&results.run)).collect()
}

/// Adds the report's macros and script to the common templates.
fn templates() -> Result<Environment<'static>> {
    let mut templates = pqiot_pages::templates()?;
    templates.add_template("sections.html", include_str!("../templates/sections.html"))?;
    // Its digest lets it, and no other script, run in a page that has "sections.html".
    let script = include_str!("../templates/page.js");
    templates.add_global("script", Value::from_safe_string(script.to_owned()));
    templates.add_global("script_digest", base64::encode_block(&sha256(script.as_bytes())));
    Ok(templates)
}

fn render(results: &Results) -> Result<String> {
    let run = &results.run;
    let page = context! {
        run,
        machine => machine_name(run),
        warnings => all_warnings(results),
        failures => Vec::from_iter(run.failures.iter().map(ToString::to_string)),
        sections => sections::all(&data::Data::new(results))?,
    };
    Ok(templates()?.render_named_str(REPORT, include_str!("../templates/report.html"), page)?)
}
