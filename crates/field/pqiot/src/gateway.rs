//! `pqiot gateway` and `pqiot status`

use std::{env, os::unix::process::CommandExt, process::Command};

use anyhow::{Context, Result};
use pqiot_cli::{print, print_json, table};
use pqiot_gateway::{status::Status, Ending};

use crate::{
    folder::{self, Folder},
    problems,
};

pub fn run(folder: Folder) -> Result<()> {
    let paths = folder.paths()?;
    let settings = paths.read_settings()?;
    let broker = folder::broker(&paths, &settings)?;
    match pqiot_gateway::run(paths, settings, broker)? {
        Ending::Stopped => Ok(()),
        Ending::MustRestart => {
            // This keeps the process id, so it needs no service manager.
            let error = Command::new(env::current_exe()?).args(env::args_os().skip(1)).exec();
            Err(error).context("cannot restart the gateway to salvage its queue")
        }
    }
}

pub fn status(folder: Folder, json: bool) -> Result<()> {
    let status = Status::read(&folder.existing()?)?;
    if json {
        return print_json(&status);
    }
    for (label, text) in status.facts() {
        print(format_args!(" {label:8} {text}"))?;
    }
    if !status.problem_details.is_empty() {
        print("")?;
        problems::show(status.problem_details.iter().map(|problem| (None, problem)))?;
    }
    match status.nodes.is_empty() {
        true if !status.m4_ports.is_empty() => Ok(()),
        true => print("\n There are no nodes yet; see `pqiot node --help`."),
        false => status
            .tables()
            .into_iter()
            .try_for_each(|rows| print(format_args!("\n{}", table(rows)))),
    }
}
