//! A run in progress: where its rows go, who hears of it, and whether it should stop.

use std::{
    path::Path,
    sync::{
        atomic::{AtomicBool, Ordering},
        Arc,
    },
    time::{Duration, Instant, SystemTime},
};

use anyhow::Result;
use pqiot_catalogue::Algorithm;
use pqiot_results::{Claim, Recorder, Results, Series};
use pqiot_runs::{
    AlgorithmFacts, Conditions, Failure, Method, Outcome, Run, Suite, FORMAT_VERSION,
};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::{
    conditions::Monitor,
    forecast::Forecast,
    machine,
    plan::Stage,
    resume::{self, Earlier},
    tools, Plan,
};

const TELL_EVERY: Duration = Duration::from_secs(5);
const SAVE_EVERY: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub struct Progress {
    pub suite: Suite,
    /// The suite's place in the run, from 1.
    pub stage: usize,
    pub stages: usize,
    /// Of this suite.
    pub percent: u8,
    /// Of the whole run. It is an estimate, which improves as the run goes on.
    pub remaining: Duration,
}

impl Progress {
    pub fn time_left(&self) -> String {
        match self.remaining.as_secs() {
            ..50 => "under a minute left".to_owned(),
            seconds @ ..5400 => format!("about {} min left", (seconds + 30) / 60),
            seconds => format!("about {:.1} h left", seconds as f64 / 3600.0),
        }
    }
}

/// Set by a signal.
#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    fn on_signals() -> Result<Self> {
        let stop = Self::default();
        let hangup = (!under_nohup()).then_some(SIGHUP);
        for signal in [SIGINT, SIGTERM].into_iter().chain(hangup) {
            signal_hook::flag::register(signal, stop.0.clone())?;
        }
        Ok(stop)
    }

    pub fn requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub struct Session<'a> {
    pub plan: &'a Plan,
    pub recorder: Recorder,
    pub stop: Stop,
    pub earlier: Earlier,
    pub forecast: Forecast,
    stage: Stage,
    told: Instant,
    saved: Instant,
    monitor: Monitor,
    progress: Progress,
    on_progress: &'a mut dyn FnMut(&Progress),
}

impl<'a> Session<'a> {
    pub fn start(
        plan: &'a Plan,
        out: &Path,
        on_progress: &'a mut dyn FnMut(&Progress),
    ) -> Result<Self> {
        let (stop, started) = (Stop::on_signals()?, describe(plan)?);
        let monitor = Monitor::new(&started.machine, None)?;
        let recorder =
            Recorder::create(out, Run { conditions: monitor.conditions.clone(), ..started })?;
        Ok(Self::new(plan, recorder, stop, monitor, Earlier::default(), on_progress))
    }

    pub fn resume(
        plan: &'a Plan,
        claim: Claim,
        mut results: Results,
        on_progress: &'a mut dyn FnMut(&Progress),
    ) -> Result<Self> {
        let (stop, now) =
            (Stop::on_signals()?, humantime::format_rfc3339_seconds(SystemTime::now()));
        results.run.notes.push(format!(
            "The run was resumed at {now}, after {:.0} s of measuring.",
            results.run.seconds
        ));
        resume::prune(&mut results);
        results.run.outcome = Outcome::Running;
        let monitor = Monitor::new(&results.run.machine, Some(results.run.conditions.clone()))?;
        let recorder = Recorder::reopen(claim, &results)?;
        let mut session =
            Self::new(plan, recorder, stop, monitor, Earlier::of(&results), on_progress);
        for (subject, series) in plan.entrants((Suite::Cpu, Method::Default)) {
            if let Some(round) = session.earlier.standing(&series).mean_round() {
                session.forecast.learn(subject, round);
            }
        }
        Ok(session)
    }

    fn new(
        plan: &'a Plan,
        recorder: Recorder,
        stop: Stop,
        monitor: Monitor,
        earlier: Earlier,
        on_progress: &'a mut dyn FnMut(&Progress),
    ) -> Self {
        let progress = Progress {
            suite: Suite::Cpu,
            stage: 0,
            stages: plan.suites.len(),
            percent: 0,
            remaining: Duration::ZERO,
        };
        let (stage, now) = ((Suite::Cpu, Method::Default), Instant::now());
        Self {
            plan,
            recorder,
            stop,
            earlier,
            forecast: Forecast::default(),
            stage,
            told: now,
            saved: now,
            monitor,
            progress,
            on_progress,
        }
    }

    /// A suite that fails as a whole is listed, and leaves the others to run.
    pub fn suite(
        &mut self,
        suite: Suite,
        measure: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.stop.requested() {
            return Ok(());
        }
        let remaining = self.forecast_of(|stage| stage.0 >= suite);
        self.progress = Progress {
            suite,
            stage: self.progress.stage + 1,
            percent: 0,
            remaining,
            ..self.progress
        };
        (self.on_progress)(&self.progress);
        if let Err(error) = measure(self) {
            let reason = format!("{error:#}");
            let failure =
                Failure { suite, algorithm: None, implementation: None, scenario: None, reason };
            self.recorder.run.failures.extend((!self.stop.requested()).then_some(failure));
        }
        self.save()
    }

    /// Calls `measure` for each of the present suite's methods.
    pub fn stages(
        &mut self,
        mut measure: impl FnMut(&mut Self, Method) -> Result<()>,
    ) -> Result<()> {
        for stage in self.stages_of_the_suite() {
            if !self.stop.requested() {
                self.stage = stage;
                measure(self, stage.1)?;
            }
        }
        Ok(())
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }

    fn stages_of_the_suite(&self) -> Vec<Stage> {
        self.plan.stages().into_iter().filter(|it| it.0 == self.progress.suite).collect()
    }

    fn forecast_of(&self, is_wanted: impl Fn(&Stage) -> bool) -> Duration {
        self.plan
            .stages()
            .into_iter()
            .filter(is_wanted)
            .map(|it| self.forecast.stage(self.plan, it))
            .sum()
    }

    /// Called between measurements, never during one. Both figures are the present stage's.
    pub fn advance(&mut self, fraction: f64, left: Duration) -> Result<()> {
        self.monitor.look_now_and_then();
        let stages = self.stages_of_the_suite();
        let done = stages.iter().filter(|&&it| it < self.stage).count();
        let percent = (100.0 * (done as f64 + fraction) / stages.len() as f64) as u8;
        if percent > self.progress.percent || self.told.elapsed() > TELL_EVERY {
            let another_tenth = percent / 10 > self.progress.percent / 10;
            self.progress.percent = percent.max(self.progress.percent);
            self.progress.remaining = left + self.forecast_of(|&it| it > self.stage);
            self.told = Instant::now();
            (self.on_progress)(&self.progress);
            if another_tenth || self.saved.elapsed() > SAVE_EVERY {
                self.save()?;
            }
        }
        Ok(())
    }

    pub fn fail(&mut self, series: &Series, error: &anyhow::Error) -> Result<()> {
        // What the owner cut short has not failed.
        if !self.stop.requested() {
            self.recorder.run.failures.push(series.failure(format!("{error:#}")));
        }
        self.save()
    }

    /// The run gets a copy each time that it is saved.
    pub fn conditions(&mut self) -> &mut Conditions {
        &mut self.monitor.conditions
    }

    pub fn note(&mut self, note: String) {
        if !self.recorder.run.notes.contains(&note) {
            self.recorder.run.notes.push(note);
        }
    }

    pub fn save(&mut self) -> Result<()> {
        let since = std::mem::replace(&mut self.saved, Instant::now()).elapsed().as_secs_f64();
        self.recorder.run.seconds = ((self.recorder.run.seconds + since) * 1000.0).round() / 1000.0;
        self.recorder.run.conditions = self.monitor.conditions.clone();
        self.recorder.save()
    }

    pub fn finish(mut self) -> Result<Run> {
        self.recorder.run.outcome =
            match (self.stop.requested(), self.recorder.run.failures.is_empty()) {
                (true, _) => Outcome::Interrupted,
                (false, true) => Outcome::Complete,
                (false, false) => Outcome::Failed,
            };
        self.save()?;
        Ok(self.recorder.run)
    }
}

/// A run of this plan, here and now, before it has measured anything.
pub fn describe(plan: &Plan) -> Result<Run> {
    let mut versions = tools::versions(plan);
    versions.extend(
        pqiot_algorithms::library_versions()
            .map(|(name, version)| (name.to_owned(), version.to_owned())),
    );
    versions.insert("pqiot".to_owned(), env!("CARGO_PKG_VERSION").to_owned());
    versions.insert("paho".to_owned(), pqiot_clients::paho_version()?);
    Ok(Run {
        format_version: FORMAT_VERSION,
        outcome: Outcome::Running,
        started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        seconds: 0.0,
        machine: machine::describe(),
        versions,
        build: pqiot_algorithms::build_settings()
            .map(|(name, it)| (name.to_owned(), it.to_owned()))
            .into(),
        settings: plan.settings(),
        conditions: Conditions::default(),
        algorithms: plan.algorithms.iter().copied().map(facts).collect::<Result<_>>()?,
        connections: Vec::new(),
        failures: Vec::new(),
        notes: plan.all_notes(),
        written: None,
    })
}

/// What `pqiot algorithms --json` says of it, less what depends on the process.
fn facts(algorithm: &Algorithm) -> Result<AlgorithmFacts> {
    let mut entry = serde_json::to_value(algorithm)?;
    entry["tls_library"] = algorithm.primary().library().into();
    Ok(serde_json::from_value(entry)?)
}

fn under_nohup() -> bool {
    let ignored = machine::field("/proc/self/status", "SigIgn", ':');
    let mask = ignored.and_then(|mask| u64::from_str_radix(&mask, 16).ok());
    mask.is_some_and(|mask| mask & (1 << (SIGHUP - 1)) != 0)
}
