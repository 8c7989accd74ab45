//! `pqiot site doctor`, `log` and `restart`

use std::{path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{anyhow, Context, Result};
use pqiot_cli::print;
use pqiot_doctor::Check;
use pqiot_mqtt::Endpoint;
use pqiot_orders::ask;
use pqiot_os::Address;
use pqiot_signing::request::Action;
use pqiot_site::{SealedRequest, Site};

use crate::problems::printable;

#[derive(clap::Args)]
pub struct Remote {
    /// The site's folder
    dir: PathBuf,
    /// A gateway's name, or "broker"
    name: String,
    /// Where the site's broker is, if not where its settings say
    #[arg(long, value_name = "HOST:PORT")]
    broker: Option<Address>,
    /// How long to wait for its answer
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    wait: u32,
}

impl Remote {
    pub fn doctor(&self, json: bool) -> Result<ExitCode> {
        let checks: Vec<Check> =
            serde_json::from_str(&self.ask(Action::Doctor)?).context("cannot read its report")?;
        crate::doctor::show(&checks, json)
    }

    pub fn log(&self, lines: u32, warnings: bool) -> Result<()> {
        let log =
            self.ask(if warnings { Action::Warnings { lines } } else { Action::Log { lines } })?;
        printable(&log).lines().try_for_each(print)
    }

    pub fn restart(&self) -> Result<()> {
        self.ask(Action::Restart)?;
        print(format_args!("{} restarts.", self.name))
    }

    fn ask(&self, action: Action) -> Result<String> {
        let Self { dir, name, broker, wait } = self;
        let (site, scratch) = (Site::open(dir)?, tempfile::tempdir()?);
        let (SealedRequest { key, sequence, sealed }, named) =
            (site.request(name, action)?, site.admin_endpoint(scratch.path())?);
        drop(site);
        let broker = Endpoint { address: broker.clone().unwrap_or(named.address.clone()), ..named };
        let response = ask::device(
            &broker,
            (name, &key),
            (sequence, sealed),
            Duration::from_secs((*wait).into()),
        )?;
        let response = response.with_context(|| {
            format!("{name} has not answered in {wait} s. `pqiot fleet` shows whether it is online; only images answer, and none of release 0.1.0")
        })?;
        response.result.map_err(|why| anyhow!("{name} says: {}", printable(&why)))
    }
}
