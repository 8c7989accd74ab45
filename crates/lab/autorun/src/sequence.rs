//! Works through the card's runs in order, and decides for each whether to skip, resume or start it.

use std::{fs, path::Path, time::Duration};

use anyhow::{ensure, Context, Result};
use log::{error, info, warn};
use pqiot_bench::{BadPlan, Plan, Target};
use pqiot_config::Settings;
use pqiot_device::Layout;
use pqiot_mqtt::Endpoint;
use pqiot_os::Address;
use pqiot_runs::{Outcome, Run};

use crate::{
    history::{self, EarlierRun},
    index::{self, Entry, State},
    request::Request,
};

/// How long to wait for the network and the broker's benchmark listener.
const LISTENER_TIMEOUT: Duration = Duration::from_secs(180);
/// The boot is not ready meanwhile, so the wait is shorter once the run has finished without the listener.
const LISTENER_RETRY_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Start {
    Afresh,
    Resume,
}

/// What the sequence needs of the gateway.
pub trait Machine {
    fn image(&self) -> Option<String>;
    fn is_stopping(&self) -> bool;
    fn find_listener(&mut self, address: &Address, timeout: Duration) -> Result<Endpoint>;
    /// Measures into `dir`, and writes the report. It passes its progress to `show`.
    fn measure(
        &mut self,
        plan: &Plan,
        dir: &Path,
        start: Start,
        show: &dyn Fn(&str),
    ) -> Result<Run>;
}

/// Fails if a run did, but only after it has tried them all.
pub fn run_all(layout: &Layout, settings: &Settings, machine: &mut dyn Machine) -> Result<()> {
    let mut history = history::load(layout)?;
    if !settings.benchmark.enabled {
        info!("the benchmark is turned off");
        return index::write(layout, &[], None);
    }
    let image = machine.image();
    history.retain(|run| run.image == image);

    let requests = Request::all_of(&settings.benchmark);
    let entries = requests.iter().map(|request| Entry::waiting(&request.label)).collect();
    let address = settings.broker.as_ref().and_then(|broker| {
        Some(Address { host: broker.host.clone(), port: broker.benchmark_port? })
    });
    let mut sequence =
        Sequence { layout, machine, history, entries, address, listener: None, failures: 0 };
    for (position, request) in requests.iter().enumerate() {
        if sequence.machine.is_stopping() {
            break;
        }
        sequence.entries[position].state =
            sequence.run(position, request).unwrap_or_else(|error| {
                error!("the {} benchmark could not run: {error:#}", request.label);
                sequence.failures += 1;
                State::Refused(format!("{error:#}"))
            });
    }
    index::write(layout, &sequence.entries, None)?;
    ensure!(
        sequence.failures == 0,
        "part of the benchmark failed; the gateway's page and its reports list it"
    );
    Ok(())
}

struct Sequence<'a> {
    layout: &'a Layout,
    machine: &'a mut dyn Machine,
    /// The earlier runs on this image. Each is taken out once it has answered a request, so a run
    /// that is listed twice is measured twice.
    history: Vec<EarlierRun>,
    entries: Vec<Entry>,
    /// The broker's benchmark listener, if the settings name one.
    address: Option<Address>,
    /// The outcome of this boot's one search for it.
    listener: Option<Result<Endpoint, String>>,
    failures: usize,
}

impl Sequence<'_> {
    fn run(&mut self, position: usize, request: &Request) -> Result<State> {
        let label = &request.label;
        let is_finished =
            |run: &EarlierRun| run.request == *request && run.outcome != Outcome::Interrupted;
        let mut plan = Plan::from_options(&request.options)?;
        plan.find_sensor();

        // The listener that a finished run must have connected to, for this one to be skipped.
        let mut broker = None;
        if let Some(address) = self.address.clone().filter(|_| request.suits_listener()) {
            broker = Some(address.to_string());
            if !self.history.iter().any(|run| is_finished(run) && run.broker == broker) {
                match self.listener(&address, self.history.iter().any(is_finished)) {
                    Ok(listener) => plan.target = Target::Remote(listener.into()),
                    Err(why) => {
                        broker = None;
                        plan.notes.push(format!(
                            "The connections stayed inside the gateway, because the broker's benchmark listener could not be used: {why}."
                        ));
                    }
                }
            }
        }
        let is_done =
            |run: &EarlierRun| is_finished(run) && (broker.is_none() || run.broker == broker);
        if let Some(EarlierRun { folder, outcome, .. }) = self.take(is_done) {
            info!("the {label} benchmark has run on this image already: {folder}");
            return Ok(State::Over { folder, outcome });
        }
        if self.machine.is_stopping() {
            return Ok(State::Waiting);
        }

        let is_resumable = |run: &EarlierRun| {
            run.request == *request
                && run.outcome == Outcome::Interrupted
                && request.is_worth_resuming()
        };
        while let Some(EarlierRun { folder, .. }) = self.take(is_resumable) {
            info!("resuming the {label} benchmark: {folder}");
            match self.measure(position, &plan, folder, Start::Resume) {
                Err(error) if error.is::<BadPlan>() => warn!("{error:#}"),
                outcome => return outcome,
            }
        }
        self.start(position, request, &plan)
    }

    /// Takes the newest of the earlier runs that are `wanted`.
    fn take(&mut self, wanted: impl Fn(&EarlierRun) -> bool) -> Option<EarlierRun> {
        self.history.iter().rposition(wanted).map(|index| self.history.remove(index))
    }

    fn listener(&mut self, address: &Address, is_retry: bool) -> Result<Endpoint, String> {
        let search = || {
            info!("looking for the broker's benchmark listener at {address}");
            let timeout = if is_retry { LISTENER_RETRY_TIMEOUT } else { LISTENER_TIMEOUT };
            self.machine.find_listener(address, timeout).map_err(|error| {
                warn!("the listener cannot be used, and the next boot will try again: {error:#}");
                format!("{error:#}")
            })
        };
        self.listener.get_or_insert_with(search).clone()
    }

    fn start(&mut self, position: usize, request: &Request, plan: &Plan) -> Result<State> {
        // Numbered, because the clock may say anything.
        let number = self.layout.runs()?.last().map_or(0, |(number, _)| *number) + 1;
        let folder = format!("{number:04}-{}", request.label);
        let dir = self.layout.results.join(&folder);
        info!("starting the {} benchmark", request.label);
        fs::create_dir(&dir).with_context(|| format!("cannot make {}", dir.display()))?;
        request
            .record(&dir)
            .and_then(|()| self.measure(position, plan, folder, Start::Afresh))
            .inspect_err(|_| _ = history::remove_if_unstarted(&dir))
    }

    fn measure(
        &mut self,
        position: usize,
        plan: &Plan,
        folder: String,
        start: Start,
    ) -> Result<State> {
        self.entries[position].state = State::Running;
        let show = |progress: &str| {
            if let Err(error) = index::write(self.layout, &self.entries, Some(progress)) {
                warn!("{error:#}");
            }
        };
        let run = self.machine.measure(plan, &self.layout.results.join(&folder), start, &show)?;
        run.failures.iter().for_each(|failure| error!("failed: {failure}"));
        self.failures += run.failures.len();
        info!("benchmark {} after {:.0} s: {folder}", run.outcome, run.seconds);
        Ok(State::Over { folder, outcome: run.outcome })
    }
}
