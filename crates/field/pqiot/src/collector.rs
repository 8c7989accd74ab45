//! `pqiot collector` and `pqiot export`

use std::{
    io::{self, BufWriter, Write},
    net::SocketAddr,
    path::PathBuf,
};

use anyhow::{Context, Result};
use pqiot_cli::{stop_flag, write_new};
use pqiot_collector::{
    export::{Export, Format},
    CollectorContents, Config, Filter,
};
use pqiot_config::Settings;
use pqiot_database::Readable;
use pqiot_mqtt::options::Access;
use pqiot_os::{refuse_unless, unix_ms, Address, BadInput};

use crate::{
    arguments::name,
    backup::database_at,
    queue_export::{queue_at, QueueExport},
};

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
        &Config { database, broker, broker_data: None, retention_days, page, mailbox: None },
        &*stop_flag()?,
    )
}

#[derive(clap::Args)]
pub struct ExportArguments {
    /// A collector's database or a gateway's queue, or the folder of a site or a gateway [default:
    /// the image's own]
    #[arg(value_name = "FILE|DIR")]
    source: Option<PathBuf>,
    /// The gateways' benchmark results, and not their readings
    #[arg(long)]
    benchmarks: bool,
    /// Only this gateway's
    #[arg(long, value_name = "NAME", value_parser = name)]
    gateway: Option<String>,
    /// Only this node's
    #[arg(long, value_name = "NAME", value_parser = name, conflicts_with = "benchmarks")]
    node: Option<String>,
    /// From this time on, in UTC: 2027-01-31, or 2027-01-31T12:00:00
    #[arg(long, value_name = "TIME", value_parser = utc_time_ms)]
    since: Option<i64>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = utc_time_ms)]
    until: Option<i64>,
    /// An object on each line, and not CSV
    #[arg(long)]
    json: bool,
    /// A new file [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

fn utc_time_ms(text: &str) -> Result<i64> {
    let parse = humantime::parse_rfc3339_weak;
    let time = parse(text).or_else(|_| parse(&format!("{text}T00:00:00"))).ok();
    time.map(unix_ms).context("expected a time in UTC, such as 2027-01-31 or 2027-01-31T12:00:00")
}

pub fn export(arguments: ExportArguments) -> Result<()> {
    let ExportArguments { source, benchmarks, gateway, node, since, until, json, out } = arguments;
    let filter = Filter { gateway, node, since_ms: since, until_ms: until };
    let format = if json { Format::Json } else { Format::Csv };
    let nothing = || BadInput("nothing was exported".to_owned());
    let output = |write: &dyn Fn(&mut dyn Write) -> Result<()>| match &out {
        Some(path) => write_new(path, write),
        None => write(&mut io::stdout().lock()),
    };

    if let Some(queue) = queue_at(source.as_deref()) {
        refuse_unless!(
            !benchmarks,
            "a gateway's queue has no benchmarks; use `pqiot report DIR --export FOLDER` on a run in its results"
        );
        let export = QueueExport::open(&queue).with_context(nothing)?;
        output(&|out| export.readings(&filter, format, BufWriter::new(out)))?;
        return export.readable.ensure_whole();
    }
    let readable = Readable::of(&database_at(source)?, &CollectorContents)?;
    let export = Export::open(&readable.path()).with_context(nothing)?;
    output(&|out| match benchmarks {
        true => export.benchmarks(&filter, format, BufWriter::new(out)),
        false => export.readings(&filter, format, BufWriter::new(out)),
    })?;
    readable.ensure_whole()
}
