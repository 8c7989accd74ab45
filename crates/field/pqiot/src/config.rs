//! `pqiot config`

use std::path::PathBuf;

use anyhow::Result;
use pqiot_cli::{print, print_json};
use pqiot_config::SettingsFile;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the settings that a file puts into effect, secrets masked, or its errors
    Check {
        /// pqiot.toml; FILE.txt beside it counts too, as on the card
        file: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(Command::Check { file, json }: Command) -> Result<()> {
    // Reading a file that was not found gives the error that says so.
    let source = SettingsFile::find(&file)?.map_or_else(|| SettingsFile::read(&file), Ok)?;
    if source.path != file {
        eprintln!("The settings are those of {}.", source.path.display());
    }
    match json {
        true => print_json(&source.settings),
        false => print(source.settings.to_string().trim_end()),
    }
}
