//! A run in progress: where its rows go, who hears of it, and whether it should stop.

use std::{
    path::Path,
    sync::{
        atomic::{AtomicBool, Ordering},
        Arc,
    },
    time::{Instant, SystemTime},
};

use anyhow::Result;
use pqiot_algorithms::Algorithm;
use pqiot_results::{
    AlgorithmFacts, Conditions, Failure, Outcome, Recorder, Run, Series, Suite, FORMAT_VERSION,
};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::{conditions::Monitor, machine, tools, Plan};

#[derive(Debug)]
pub struct Progress {
    pub suite: Suite,
    /// The suite's place in the run, from 1.
    pub stage: usize,
    pub stages: usize,
    /// Of this suite.
    pub percent: u8,
}

/// Set by a signal.
#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    pub fn requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub struct Session<'a> {
    pub plan: &'a Plan,
    pub recorder: Recorder,
    pub stop: Stop,
    started: Instant,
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
        let stop = Stop::default();
        let hangup = (!under_nohup()).then_some(SIGHUP);
        for signal in [SIGINT, SIGTERM].into_iter().chain(hangup) {
            signal_hook::flag::register(signal, stop.0.clone())?;
        }
        let machine = machine::describe();
        let monitor = Monitor::new(&machine)?;
        let mut versions = tools::versions(plan);
        versions
            .extend(pqiot_algorithms::library_versions().map(|(name, it)| (name.to_owned(), it)));
        versions.insert("pqiot".to_owned(), env!("CARGO_PKG_VERSION").to_owned());
        versions.insert("paho".to_owned(), pqiot_mqtt::paho_version()?);
        let run = Run {
            format_version: FORMAT_VERSION,
            outcome: Outcome::Running,
            started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            seconds: 0.0,
            machine,
            versions,
            build: pqiot_algorithms::build_settings()
                .map(|(name, it)| (name.to_owned(), it.to_owned()))
                .into(),
            settings: plan.settings(),
            conditions: monitor.conditions.clone(),
            algorithms: plan.algorithms.iter().copied().map(facts).collect::<Result<_>>()?,
            connections: Vec::new(),
            failures: Vec::new(),
            notes: plan.notes.clone(),
        };
        Ok(Self {
            plan,
            recorder: Recorder::create(out, run)?,
            stop,
            started: Instant::now(),
            monitor,
            progress: Progress {
                suite: Suite::Cpu,
                stage: 0,
                stages: plan.suites.len(),
                percent: 0,
            },
            on_progress,
        })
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
        self.progress =
            Progress { suite, stage: self.progress.stage + 1, percent: 0, ..self.progress };
        (self.on_progress)(&self.progress);
        if let Err(error) = measure(self) {
            self.recorder.run.failures.push(Failure {
                suite,
                algorithm: None,
                implementation: None,
                scenario: None,
                reason: format!("{error:#}"),
            });
        }
        self.save()
    }

    /// Called between measurements, never during one.
    pub fn advance(&mut self, fraction: f64) -> Result<()> {
        self.monitor.look_now_and_then();
        let percent = (fraction * 100.0) as u8;
        if percent > self.progress.percent {
            let another_tenth = percent / 10 > self.progress.percent / 10;
            self.progress.percent = percent;
            (self.on_progress)(&self.progress);
            if another_tenth {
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

    fn save(&mut self) -> Result<()> {
        self.recorder.run.seconds = self.started.elapsed().as_millis() as f64 / 1000.0;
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
