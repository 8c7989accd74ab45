//! `pqiot bench`

use std::{
    io::{self, IsTerminal, Write},
    ops::RangeInclusive,
    path::{Path, PathBuf},
    process::ExitCode,
    str::FromStr,
    time::{Duration, Instant},
};

use anyhow::{ensure, Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressStyle};
use pqiot_bench::{Modules, Plan, Progress, Sensor, Target};
use pqiot_cli::{print, print_json};
use pqiot_config::{read_profile, RunOptions, ITERATIONS, REPEATS};
use pqiot_mqtt::options::Credentials;
use pqiot_os::{refuse_unless, Address, BadInput};
use pqiot_results::Results;
use pqiot_runs::{Link, Method, Outcome, Profile, Run, Suite, Sweep};
use strum::VariantNames;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for the results. One that holds a run already is refused
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// What to measure, and how many samples to take: quick, paper, full, or a TOML file of these options. Flags override the file [default: paper]
    #[arg(long, value_name = "NAME|FILE")]
    profile: Option<ProfileSource>,
    /// The suites to run [default: cpu, memory and handshake]
    #[arg(long, value_delimiter = ',', value_parser = keyword::<Suite>())]
    suite: Vec<Suite>,
    /// The scenarios to run [default: the profile's]
    #[arg(long, value_delimiter = ',', value_parser = keyword::<Method>())]
    scenario: Vec<Method>,
    /// The algorithms to measure: names, families such as ML-KEM, or patterns such as 'Kyber*' [default: the profile's]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    algorithms: Vec<String>,
    /// Measure this module too, as `pqiot module build` made it. Give it once for each module
    #[arg(long, value_name = "FILE")]
    module: Vec<PathBuf>,
    /// How long one operation of a module may take, before that counts as a hang
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = count(1..=86_400))]
    module_timeout: u32,
    /// Take exactly N samples of each operation and connection, with no time cap
    #[arg(long, value_name = "N", value_parser = count(ITERATIONS))]
    iterations: Option<u32>,
    /// Run plain C in place of vector code
    #[arg(long)]
    portable: bool,
    /// The certificates of the suite's own broker. Give it several times to compare them [default: ECDSA-P256/ECDSA-P256]
    #[arg(long, value_name = "CA/SERVER[/CLIENT]", conflicts_with = "broker")]
    pki: Vec<String>,
    /// Emulate this link: ethernet, wifi, lte-m, nb-iot, ble, or figures such as rate=250kbit,delay=40ms,loss=1%,mtu=1280
    #[arg(long, conflicts_with = "broker")]
    link: Option<Link>,
    /// Measure the handshakes at each of these values of delay, loss, mtu, rate, pki, payload, clients or depth. Give it once for each factor
    #[arg(long, value_name = "FACTOR=A,B")]
    sweep: Vec<Sweep>,
    /// Pass over the cpu and handshake suites N times, each time with new processes [default: 1]
    #[arg(long, value_name = "N", value_parser = count(REPEATS))]
    repeats: Option<u32>,
    /// The sysfs folder of a power sensor on the board's supply [default: its one INA219 or INA226, if any]
    #[arg(long, value_name = "DIR")]
    power_sensor: Option<Sensor>,
    /// Run the m4 suite: on m4-bench-emulated.elf in QEMU, or on the board at this serial port. Without --suite, no other suite runs
    #[arg(long, value_name = "FILE|PORT", conflicts_with = "broker")]
    m4: Option<PathBuf>,
    /// Connect to this broker, and start none
    #[arg(long, value_name = "HOST:PORT")]
    broker: Option<Address>,
    #[command(flatten)]
    credentials: Credentials,
    /// Go on with the unfinished run in the folder, with the options that it had
    #[arg(long)]
    resume: bool,
    /// Print run.json in place of the report's path
    #[arg(long)]
    json: bool,
}

#[derive(Clone)]
enum ProfileSource {
    Named(Profile),
    /// It is read after the arguments, since it may name a user's module's algorithm.
    File(PathBuf),
}

impl FromStr for ProfileSource {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse().map(Self::Named).or_else(|_| {
            ensure!(
                text.contains(['.', '/']) || Path::new(text).is_file(),
                "expected one of {}, or a file such as sweep.toml",
                Profile::VARIANTS.join(", ")
            );
            Ok(Self::File(text.into()))
        })
    }
}

fn count(range: RangeInclusive<u32>) -> impl TypedValueParser<Value = u32> {
    clap::value_parser!(u32).range(i64::from(*range.start())..=i64::from(*range.end()))
}

pub fn keyword<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|word| word.parse())
}

impl Arguments {
    fn options(&self) -> Result<RunOptions> {
        let flags = RunOptions {
            name: None,
            profile: None,
            suites: self.suite.clone(),
            scenarios: self.scenario.clone(),
            algorithms: self.algorithms.clone(),
            iterations: self.iterations,
            portable: self.portable,
            pki: self.pki.clone(),
            link: self.link.clone(),
            repeats: self.repeats,
            sweeps: self.sweep.clone(),
        };
        Ok(match &self.profile {
            None => flags,
            Some(ProfileSource::Named(profile)) => RunOptions { profile: Some(*profile), ..flags },
            Some(ProfileSource::File(path)) => flags.over(read_profile(path)?),
        })
    }

    fn plan(&self, options: &RunOptions) -> Result<Plan> {
        let mut plan = Plan::from_options(options)?;
        if let Some(target) = self.m4.clone() {
            plan.add_m4(target, options)?;
        }
        plan.sensor = self.power_sensor.clone();
        if plan.sensor.is_none() {
            plan.find_sensor();
        }
        if let Some(address) = self.broker.clone() {
            refuse_unless!(
                options.pki.is_empty() && options.link.is_none(),
                "the profile's pki and link are for the suite's own broker, and cannot be used with --broker"
            );
            plan.target = Target::Remote(self.credentials.for_broker(address).into());
        }
        Ok(plan)
    }

    /// Returns the plan of the run in the folder, unless the options describe one.
    fn plan_to_resume(&self, options: &RunOptions, modules: &Modules) -> Result<Plan> {
        let refusal = || BadInput(format!("cannot resume the run in {}", self.out.display()));
        let run = Run::load(&self.out).with_context(refusal)?;
        modules.check_same_as(&run).with_context(refusal)?;
        if *options != RunOptions::default()
            || self.power_sensor.is_some()
            || self.broker.is_some()
            || self.m4.is_some()
        {
            return self.plan(options);
        }
        Plan::of(&run).with_context(refusal)
    }
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let module_timeout = Duration::from_secs(arguments.module_timeout.into());
    let modules = Modules::register(&arguments.module, module_timeout)?;
    let options = arguments.options()?;
    let mut plan = match arguments.resume {
        true => arguments.plan_to_resume(&options, &modules)?,
        false => arguments.plan(&options)?,
    };
    modules.add_to(&mut plan.algorithms);
    let style = ProgressStyle::with_template("{msg:24} {wide_bar} {pos:>3}% {elapsed}, {prefix}")?;
    let bar = ProgressBar::new(100).with_style(style);
    let mut last_line = None;
    let on_progress = &mut |progress: &Progress| show(&bar, &mut last_line, progress);
    let run = match arguments.resume {
        true => pqiot_bench::resume(&plan, &arguments.out, on_progress),
        false => pqiot_bench::run(&plan, &arguments.out, on_progress),
    };
    bar.finish_and_clear();
    let run = run?;

    let results = Results::load(&arguments.out)?;
    let report = pqiot_report::write(&results, &arguments.out)?;
    eprintln!("\n{}\n", pqiot_report::summary(&results));
    for failure in &run.failures {
        eprintln!("failed: {failure}");
    }
    for warning in pqiot_report::all_warnings(&results) {
        eprintln!("warning: {warning}");
    }
    if run.outcome == Outcome::Interrupted {
        eprintln!("To go on, run the same command with --resume.");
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

/// Shows a bar on a terminal. Elsewhere it prints a line for each suite, and one each minute.
fn show(bar: &ProgressBar, last_line: &mut Option<(usize, Instant)>, progress: &Progress) {
    let label = format!("[{}/{}] {} suite", progress.stage, progress.stages, progress.suite);
    let is_due = last_line.is_none_or(|(stage, at)| {
        stage != progress.stage || at.elapsed() > Duration::from_secs(60)
    });
    if is_due && !io::stderr().is_terminal() {
        let _ = writeln!(io::stderr(), "{label}, {}%, {}", progress.percent, progress.time_left());
        *last_line = Some((progress.stage, Instant::now()));
    }
    bar.set_message(label);
    bar.set_prefix(progress.time_left());
    bar.set_position(progress.percent.into());
}
