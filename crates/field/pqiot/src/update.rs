//! `pqiot update`

use anyhow::Result;
use pqiot_cli::{print, print_json, table};
use pqiot_update as update;

use crate::device;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Put a signed bundle into the other slot, and restart into it
    Install {
        /// A .raucb file, or its http or https address
        #[arg(value_name = "FILE|URL")]
        bundle: String,
        #[command(flatten)]
        then: Then,
    },
    /// Show both slots, and what became of the last update
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Go back to the other slot, or call off an update that has not booted yet
    Revert(Then),
}

#[derive(clap::Args)]
pub struct Then {
    /// Leave it to the next boot
    #[arg(long)]
    no_reboot: bool,
}

pub fn run(command: Command) -> Result<()> {
    let layout = device::layout("update")?;
    let (must_restart, then) = match command {
        Command::Install { bundle, then } => {
            (update::install(&layout, &bundle, None).map(|()| true)?, then)
        }
        Command::Revert(then) => (update::revert(&layout)?, then),
        Command::Status { json: true } => return print_json(&update::Status::read(&layout)?),
        Command::Status { json: false } => {
            let status = update::Status::read(&layout)?;
            let rows = status.slots.iter().map(|it| {
                let running = if it.slot == status.running { "running" } else { "" };
                [
                    it.slot.to_string(),
                    it.state.to_string(),
                    it.version.clone().unwrap_or("as flashed".to_owned()),
                    running.to_owned(),
                ]
            });
            print(table(
                [["slot", "state", "version", ""].map(str::to_owned)].into_iter().chain(rows),
            ))?;
            return print(format_args!("\n {}", status.sentence()));
        }
    };
    match must_restart && !then.no_reboot {
        true => update::reboot(),
        false => Ok(()),
    }
}
