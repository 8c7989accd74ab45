//! The `pqiot` command. It parses, prints and picks an exit status; the crates do the work.

mod arguments;
mod backup;
mod collector;
mod config;
mod device;
mod display;
mod doctor;
mod export;
mod fleet;
mod folder;
mod gateway;
mod lab;
mod node;
mod problems;
mod queue_export;
mod received_ids;
mod selftest;
mod site;
mod spool;
mod subscribe;
mod update;

use std::process::ExitCode;

use anyhow::Result;
use clap::{FromArgMatches, Subcommand};
use pqiot_cli::{report_error, EXIT_STATUS_HELP};
use pqiot_config::BadSettings;
use pqiot_os::logging;

#[derive(Subcommand)]
enum Command {
    /// Show the gateway's bridge, broker, queue and nodes
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        folder: folder::Folder,
    },
    /// Look for what is wrong with this device, and say what to do about it
    Doctor(doctor::Arguments),
    /// Test a gateway's board, and write a report to attach to a bug
    Selftest(selftest::Arguments),
    /// Show the problems and the state of a site's broker and gateways
    Fleet(fleet::Arguments),
    /// Install, show and revert this device's updates
    #[command(subcommand)]
    Update(update::Command),
    /// Print readings as they reach the broker
    Subscribe(subscribe::Arguments),
    /// Set up the nodes and the bridge over USB
    Node(node::Arguments),
    /// Forward readings from the bridge to the broker, as the image does by itself
    Gateway(folder::Folder),
    /// Make a site's certificates, and put them and its settings on its devices
    #[command(subcommand)]
    Site(site::Command),
    /// Write a collector's or a gateway's readings, or the collected benchmarks, as CSV
    Export(export::Arguments),
    /// Copy the collector's database into a file, also while it runs
    Backup(backup::BackupArguments),
    /// Add what a backup has to the collector's database, also while it runs
    Restore(backup::RestoreArguments),
    /// Store and confirm what gateways send to a broker, as the broker image does by itself
    Collector(collector::Arguments),
    /// Work with pqiot.toml
    #[command(subcommand)]
    Config(config::Command),
    /// The steps that the images' services run
    #[command(subcommand, hide = true)]
    Device(device::Command),
}

impl Command {
    /// Returns true if the command runs unattended, and prints nothing but its log.
    fn is_service(&self) -> bool {
        match self {
            Self::Device(command) => !matches!(command, device::Command::Bootloader { .. }),
            Self::Site(command) => matches!(command, site::Command::Serve { .. }),
            Self::Update(command) => !matches!(command, update::Command::Status { .. }),
            command => matches!(command, Self::Gateway(_) | Self::Collector(_)),
        }
    }
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| report_error(&error, error.is::<BadSettings>()))
}

fn parse() -> Command {
    let program = clap::Command::new("pqiot")
        .subcommands(lab::subcommands())
        .version(env!("CARGO_PKG_VERSION"))
        .about("Post-quantum IoT: benchmark the algorithms, and run gateways and their broker")
        .after_help(EXIT_STATUS_HELP)
        .subcommand_required(true)
        .arg_required_else_help(true);
    let matches = Command::augment_subcommands(program).get_matches();
    Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

fn run() -> Result<ExitCode> {
    lab::exec_if_asked_for()?;
    let command = parse();
    match command.is_service() {
        true => logging::to_stdout(),
        false => logging::to_stderr(),
    }
    match command {
        Command::Doctor(arguments) => return doctor::run(arguments),
        Command::Selftest(arguments) => return selftest::run(arguments),
        Command::Fleet(arguments) => return fleet::run(arguments),
        Command::Update(command) => update::run(command)?,
        Command::Status { json, folder } => gateway::status(folder, json)?,
        Command::Subscribe(arguments) => subscribe::run(arguments)?,
        Command::Node(arguments) => node::run(arguments)?,
        Command::Gateway(folder) => gateway::run(folder)?,
        Command::Site(command) => return site::run(command),
        Command::Export(arguments) => export::run(arguments)?,
        Command::Backup(arguments) => backup::back_up(arguments)?,
        Command::Restore(arguments) => backup::restore(arguments)?,
        Command::Collector(arguments) => collector::run(arguments)?,
        Command::Config(command) => config::run(command)?,
        Command::Device(command) => device::run(command)?,
    }
    Ok(ExitCode::SUCCESS)
}
