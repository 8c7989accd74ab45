//! `pqiot device`

use std::path::PathBuf;

use anyhow::Result;
use pqiot_collector::backup::DailyBackups;
use pqiot_device::Layout;
use pqiot_update as update;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Apply the card's pqiot.toml, or the last good one
    Settings,
    /// Make the local broker's certificates, if there are none
    Keys,
    /// Copy new results to the card's boot partition
    Export,
    /// Apply the broker image's pqiot.toml, and configure Mosquitto
    BrokerSettings,
    /// Set Mosquitto's persistence file aside, if it is damaged
    BrokerData,
    /// Run the broker image's collector
    Collect,
    /// Make the daily backup of the collector's database
    Backup,
    /// Keep the slot that is on trial if it is healthy, and fail otherwise
    Health,
    /// Carry out the order that has come from the admin's computer
    Order,
    /// Answer the request that has come from the admin's computer
    Request,
    /// Keep the log of warnings, and report the problems that only root can see
    Monitor,
    /// Print the line that shows the address and the state on the console
    StatusLine,
    /// Copy the running slot into the other one, if that is still empty
    FillSpareSlot,
    /// Tell Azure that this virtual machine has booted
    AzureReady,
    /// Install the new bundle on a mounted USB stick, if it has one, and restart
    Stick { dir: PathBuf },
    /// Answer RAUC about the boot state
    Bootloader { words: Vec<String> },
}

/// Returns the image's layout. On any other computer it fails, since these commands would change
/// the host name and write to the root folder.
pub fn layout(command: &str) -> Result<Layout> {
    anyhow::ensure!(
        pqiot_os::image_build().is_some(),
        "`pqiot {command}` runs only on a pqiot image"
    );
    Ok(Layout::under("/".as_ref()))
}

pub fn run(command: Command) -> Result<()> {
    let layout = layout("device")?;
    match command {
        Command::Settings => pqiot_agent::apply_settings(&layout),
        Command::Keys => pqiot_agent::make_keys(&layout),
        Command::Export => pqiot_agent::export(&layout),
        Command::BrokerSettings => pqiot_agent::apply_broker_settings(&layout),
        Command::BrokerData => pqiot_broker::set_aside_if_damaged(&layout.broker),
        Command::Health => pqiot_agent::check_health(&layout),
        Command::Monitor => pqiot_agent::monitor(&layout, &*pqiot_cli::stop_flag()?),
        Command::StatusLine => pqiot_cli::print(pqiot_agent::status_line(&layout)),
        Command::FillSpareSlot => update::fill_spare_slot(&layout),
        Command::AzureReady => pqiot_agent::report_ready(&layout),
        Command::Request => pqiot_agent::answer_request(&layout),
        Command::Order => pqiot_agent::apply_order(&layout),
        Command::Stick { dir } => match update::install_from_stick(&layout, &dir)? {
            true => update::reboot(),
            false => Ok(()),
        },
        Command::Bootloader { words } => pqiot_cli::print(update::bootloader(
            &layout,
            &Vec::from_iter(words.iter().map(String::as_str)),
        )?),
        Command::Backup => {
            DailyBackups(layout.backups).add(&layout.collector.join(pqiot_collector::FILE))
        }
        Command::Collect => pqiot_agent::collect(&layout, &*pqiot_cli::stop_flag()?),
    }
}
