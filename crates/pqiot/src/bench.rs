//! `pqiot bench`

use std::{
    io::{self, IsTerminal, Write},
    path::PathBuf,
    process::ExitCode,
    str::FromStr,
};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressStyle};
use pqiot_algorithms::Algorithm;
use pqiot_bench::{Plan, Progress, Target};
use pqiot_mqtt::Address;
use pqiot_results::{Outcome, Profile, Results, Suite};
use pqiot_site::pki::Pki;
use strum::VariantNames;

use crate::{credentials::Credentials, print, print_json};

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for the results. One that holds a run already is refused
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many samples to take, and the time cap on each operation
    #[arg(long, default_value_t, value_parser = keyword::<Profile>())]
    profile: Profile,
    /// The suites to run [default: all]
    #[arg(long, value_delimiter = ',', value_parser = keyword::<Suite>())]
    suite: Vec<Suite>,
    /// The algorithms to measure [default: every KEM]
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = pqiot_algorithms::find)]
    algorithms: Vec<&'static Algorithm>,
    /// Take exactly N samples of each operation and connection, with no time cap
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    iterations: Option<u32>,
    /// Run plain C in place of vector code
    #[arg(long)]
    portable: bool,
    /// The certificates of the suite's own broker [default: ECDSA-P256/ECDSA-P256]
    #[arg(long, value_name = "CA/SERVER[/CLIENT]", conflicts_with = "broker")]
    pki: Option<Pki>,
    /// Connect to this broker, and start none
    #[arg(long, value_name = "HOST:PORT")]
    broker: Option<Address>,
    #[command(flatten)]
    credentials: Credentials,
    /// Print run.json in place of the report's path
    #[arg(long)]
    json: bool,
}

pub fn keyword<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|word| word.parse())
}

impl Arguments {
    fn plan(&self) -> Plan {
        let mut plan = Plan::new(self.profile);
        plan.portable = self.portable;
        if !self.suite.is_empty() {
            plan.suites.retain(|suite| self.suite.contains(suite));
        }
        if !self.algorithms.is_empty() {
            let chosen =
                |known: &&Algorithm| self.algorithms.iter().any(|it| it.name == known.name);
            plan.algorithms = pqiot_algorithms::CATALOGUE.iter().filter(chosen).collect();
        }
        if let Some(iterations) = self.iterations {
            plan.set_iterations(iterations);
        }
        if let Some(pki) = self.pki {
            plan.target = Target::Local(pki);
        }
        if let Some(address) = self.broker.clone() {
            plan.target = Target::Remote(self.credentials.for_broker(address));
        }
        plan
    }
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let style = ProgressStyle::with_template("{msg:24} {wide_bar} {pos:>3}% {elapsed}")?;
    let bar = ProgressBar::new(100).with_style(style);
    let run =
        pqiot_bench::run(&arguments.plan(), &arguments.out, &mut |progress| show(&bar, progress));
    bar.finish_and_clear();
    let run = run?;

    let report = pqiot_report::write(&Results::load(&arguments.out)?, &arguments.out)?;
    for failure in &run.failures {
        eprintln!("failed: {failure}");
    }
    for warning in pqiot_report::warnings(&run) {
        eprintln!("warning: {warning}");
    }
    match arguments.json {
        true => print_json(&run)?,
        false => print(report.display())?,
    }
    Ok(match run.outcome {
        Outcome::Complete => ExitCode::SUCCESS,
        Outcome::Interrupted => ExitCode::from(130),
        Outcome::Failed | Outcome::Running => ExitCode::FAILURE,
    })
}

/// A bar on a terminal; elsewhere a line for each suite.
fn show(bar: &ProgressBar, progress: &Progress) {
    let label = format!("[{}/{}] {} suite", progress.stage, progress.stages, progress.suite);
    if progress.percent == 0 && !io::stderr().is_terminal() {
        let _ = writeln!(io::stderr(), "{label}");
    }
    bar.set_message(label);
    bar.set_position(progress.percent.into());
}
