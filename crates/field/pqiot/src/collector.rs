//! `pqiot collector`

use std::{net::SocketAddr, path::PathBuf};

use anyhow::Result;
use pqiot_cli::stop_flag;
use pqiot_collector::Config;
use pqiot_config::Settings;
use pqiot_mqtt::options::Access;
use pqiot_os::Address;

#[derive(clap::Args)]
pub struct Arguments {
    /// The collector's SQLite file, which is made if it is missing
    database: PathBuf,
    /// The broker
    #[arg(long, value_name = "HOST:PORT")]
    broker: Address,
    #[command(flatten)]
    access: Access,
    /// Delete readings that many days after they arrived [default: never]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=36_500))]
    retention_days: Option<u32>,
    /// Where the fleet page listens. It has no login
    #[arg(long, value_name = "ADDRESS:PORT", default_value_t = Settings::default().collector.page)]
    page: SocketAddr,
}

pub fn run(Arguments { database, broker, access, retention_days, page }: Arguments) -> Result<()> {
    let broker = access.for_broker(broker)?;
    pqiot_collector::run(
        &Config {
            database,
            certificates: broker.dated_files(),
            broker,
            broker_data: None,
            system_report: None,
            retention_days,
            page,
            mailbox: None,
        },
        &*stop_flag()?,
    )
}
