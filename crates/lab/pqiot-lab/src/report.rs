//! `pqiot report`

use std::path::PathBuf;

use anyhow::{Context, Result};
use pqiot_cli::print;
use pqiot_os::BadInput;
use pqiot_results::Results;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder that `pqiot bench --out` wrote
    dir: PathBuf,
}

pub fn run(Arguments { dir }: Arguments) -> Result<()> {
    let results = Results::load(&dir).with_context(|| BadInput("no report was made".to_owned()))?;
    print(pqiot_report::write(&results, &dir)?.display())?;
    for warning in pqiot_report::all_warnings(&results) {
        eprintln!("warning: {warning}");
    }
    Ok(())
}
