//! `pqiot fleet`

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::Result;
use pqiot_cli::{print, print_json, table};
use pqiot_collector::fleet::Fleet;
use pqiot_fleet::{wire, Gateway, Kind, Report, Roster, BROKER};
use pqiot_mqtt::Endpoint;
use pqiot_orders::ask;
use pqiot_os::{refuse_unless, Address};
use pqiot_problems::{Code, Problem};
use pqiot_site::Site;

use crate::{
    backup::database_at,
    problems::{self, printable},
};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Arguments {
    /// A site's folder, or a collector's database [default: the broker image's own]
    #[arg(value_name = "DIR|FILE")]
    source: Option<PathBuf>,
    /// Where the site's broker is, if not where its settings say
    #[arg(long, value_name = "HOST:PORT", requires = "source")]
    broker: Option<Address>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { source, broker, json }: Arguments) -> Result<ExitCode> {
    let fleet = Fleet::from(&*database_at(source.clone())?);
    let report = match source.as_ref().filter(|dir| Site::is_at(dir)) {
        Some(dir) => of_site(dir, &fleet, broker)?,
        None => {
            refuse_unless!(broker.is_none(), "--broker needs a site's folder");
            let is_known = source.is_none() || fleet.database().exists();
            refuse_unless!(
                is_known,
                "there is no {}; name a site's folder, or a collector's database",
                fleet.database().display()
            );
            fleet.report(fleet.broker(), &fleet.roster())?
        }
    };
    match json {
        true => print_json(&report)?,
        false => show(&report)?,
    }
    let has_problems = report.problems().next().is_some();
    Ok(ExitCode::from(u8::from(has_problems)))
}

/// `local` is where `pqiot site serve` collects. Any other collector is asked through the broker.
fn of_site(dir: &Path, local: &Fleet, address: Option<Address>) -> Result<Report> {
    let site = Site::open(dir)?;
    let roster = site.roster();
    if local.is_collected() && address.is_none() {
        drop(site);
        return local.report(local.broker(), &roster);
    }
    let scratch = tempfile::tempdir()?;
    let named = site.admin_endpoint(scratch.path())?;
    drop(site);
    let why = match send_roster(
        &Endpoint { address: address.unwrap_or(named.address.clone()), ..named },
        &roster,
        ANSWER_TIMEOUT,
    ) {
        Ok(Some(answer)) => return wire::decode(&answer),
        Ok(None) => Problem::new(
            Code::ServiceStopped,
            "the broker runs, and no collector answers; one of release 0.1.0 never does",
        ),
        Err(error) => Problem::new(Code::BrokerUnreachable, format_args!("{error:#}")),
    };
    // With no answer, nothing is known of the orders.
    local.report(local.without_collector(why), &Roster { orders: Default::default(), ..roster })
}

/// Returns the collector's report, if that comes in time.
pub fn send_roster(
    broker: &Endpoint,
    roster: &Roster,
    timeout: Duration,
) -> Result<Option<Vec<u8>>> {
    ask::collector(broker, wire::encode(roster)?, timeout)
}

fn show(report: &Report) -> Result<()> {
    match report.problems().next() {
        Some(_) => {
            problems::show(report.problems().map(|(device, problem)| (Some(device), problem)))?
        }
        None => print(" There are no problems.")?,
    }
    let count = |count: Option<u64>| count.map(|count| count.to_string()).unwrap_or_default();
    let row =
        |Gateway { name, kind, state, release, last_contact, nodes, waiting, .. }: &Gateway| {
            let [release, last_contact] =
                [release, last_contact].map(|text| text.clone().unwrap_or_default());
            let nodes = if *kind == Kind::M4Node { "M4 node".to_owned() } else { count(*nodes) };
            vec![name.clone(), state.to_string(), release, last_contact, nodes, count(*waiting)]
        };
    let headings =
        ["name", "state", "release", "last contact", "nodes", "waiting"].map(str::to_owned).into();
    let broker = report
        .broker
        .release
        .as_ref()
        .map(|release| [BROKER, "", release, "", "", ""].map(str::to_owned).into());
    let rows = [headings].into_iter().chain(broker).chain(report.gateways.iter().map(row));
    print(format_args!("\n{}", printable(&table(rows))))
}
