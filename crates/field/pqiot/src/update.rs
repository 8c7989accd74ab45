//! `pqiot update`

use anyhow::Result;
use pqiot_cli::{print, print_json, table};
use pqiot_update::{self as update, InstallOptions, OnLoss};

use crate::device;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Put a signed bundle into the other slot, and restart into it
    Install {
        /// A .raucb file, or its http or https address
        #[arg(value_name = "FILE|URL")]
        bundle: String,
        /// Install it even if the site has signed it before the running release
        #[arg(long)]
        allow_downgrade: bool,
        #[command(flatten)]
        options: Options,
    },
    /// Show both slots, and the outcome of the last update
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Go back to the other slot, or cancel an update that has not booted yet
    Revert(Options),
}

#[derive(clap::Args)]
pub struct Options {
    /// Do not restart now; the change takes effect at the next boot
    #[arg(long)]
    no_reboot: bool,
    /// Go ahead even if that release would destroy the only copy of readings
    #[arg(long)]
    force: bool,
}

impl Options {
    fn on_loss(&self) -> OnLoss {
        match self.force {
            true => OnLoss::Proceed,
            false => OnLoss::Refuse,
        }
    }
}

pub fn run(command: Command) -> Result<()> {
    let layout = device::layout("update")?;
    let (must_restart, options) = match command {
        Command::Install { bundle, allow_downgrade, options } => {
            let wishes =
                InstallOptions { ordered: None, on_loss: options.on_loss(), allow_downgrade };
            (update::install(&layout, &bundle, wishes).map(|()| true)?, options)
        }
        Command::Revert(options) => (update::revert(&layout, options.on_loss())?, options),
        Command::Status { json: true } => return print_json(&update::Status::read(&layout)?),
        Command::Status { json: false } => {
            let status = update::Status::read(&layout)?;
            let rows = status.slots.iter().map(|slot| {
                let running = if slot.slot == status.running { "running" } else { "" };
                [
                    slot.slot.to_string(),
                    slot.state.to_string(),
                    slot.version.clone().unwrap_or("as flashed".to_owned()),
                    running.to_owned(),
                ]
            });
            print(table(
                [["slot", "state", "version", ""].map(str::to_owned)].into_iter().chain(rows),
            ))?;
            return print(format_args!("\n {}", status.sentence()));
        }
    };
    match must_restart && !options.no_reboot {
        true => update::reboot(),
        false => Ok(()),
    }
}
