//! `pqiot gateway` and `pqiot status`

use anyhow::Result;
use pqiot_cli::{print, print_json, table};
use pqiot_gateway::status::Status;

use crate::home::{self, Folder};

pub fn run(folder: Folder) -> Result<()> {
    let home = folder.home()?;
    let settings = home.read_settings()?;
    let broker = home::broker(&home, &settings)?;
    pqiot_gateway::run(home, settings, broker)
}

pub fn status(folder: Folder, json: bool) -> Result<()> {
    let status = Status::read(&folder.home()?)?;
    if json {
        return print_json(&status);
    }
    for (label, text) in status.facts() {
        print(format_args!(" {label:8} {text}"))?;
    }
    match status.nodes.is_empty() {
        true => print("\n There are no nodes yet; see `pqiot node --help`."),
        false => print(format_args!("\n{}", table(status.table()))),
    }
}
