//! `pqiot device`

use anyhow::Result;
use pqiot_device::Layout;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Apply the card's pqiot.toml, or the last good one
    Settings,
    /// Make the local broker's certificates, if there are none
    Keys,
    /// Run the benchmark, unless it has finished for this image and profile
    Benchmark,
    /// Copy new results to the card's boot partition
    Export,
    /// Apply the broker image's pqiot.toml, and configure Mosquitto
    BrokerSettings,
    /// Run the broker image's collector
    Collect,
}

pub fn run(command: Command) -> Result<()> {
    // These would rename a desk computer and write to its root.
    anyhow::ensure!(pqiot_bench::image().is_some(), "`pqiot device` runs only on a pqiot image");
    let layout = Layout::under("/".as_ref());
    match command {
        Command::Settings => pqiot_device::apply_settings(&layout),
        Command::Keys => pqiot_device::make_keys(&layout),
        Command::Benchmark => pqiot_device::benchmark(&layout),
        Command::Export => pqiot_device::export(&layout),
        Command::BrokerSettings => pqiot_device::apply_broker_settings(&layout),
        Command::Collect => pqiot_device::collect(&layout, &*crate::stop_flag()?),
    }
}
