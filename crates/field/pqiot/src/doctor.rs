//! `pqiot doctor`

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Result;
use pqiot_cli::{print, print_json, write_new};
use pqiot_doctor::{Check, Target, Verdict};

use crate::{folder::Folder, problems::printable};

#[derive(clap::Args)]
pub struct Arguments {
    /// Also write a new text file with all that a support request needs, and no key or password
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    folder: Folder,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let target = match arguments.folder.is_the_images() {
        true => Target::image("/".as_ref()),
        false => Target::gateway(arguments.folder.existing()?),
    };
    let checks = target.run_checks();
    let status = show(&checks, arguments.json)?;
    if let Some(path) = &arguments.bundle {
        write_new(path, |file| Ok(file.write_all(target.support_bundle(&checks).as_bytes())?))?;
        announce_bundle(path);
    }
    Ok(status)
}

pub fn announce_bundle(path: &Path) {
    eprintln!(
        "Wrote {}. It names your hosts, addresses and nodes, so read it before you pass it on.",
        path.display()
    );
}

/// Prints the checks, and returns the exit status for them.
pub fn show(checks: &[Check], json: bool) -> Result<ExitCode> {
    match json {
        true => print_json(&checks)?,
        false => checks.iter().try_for_each(|check| print(printable(&check.to_string())))?,
    }
    Ok(ExitCode::from(u8::from(checks.iter().any(|check| check.verdict == Verdict::Failed))))
}
