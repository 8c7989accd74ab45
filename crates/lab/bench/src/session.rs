//! A run in progress: its recorder, its conditions and its progress reports.

use std::{
    path::Path,
    time::{Duration, Instant, SystemTime},
};

use anyhow::Result;
use pqiot_results::{FolderLock, Recorder, Results, Series};
use pqiot_runs::{Conditions, Failure, Method, Outcome, Run, Suite};

use crate::{
    conditions::Monitor,
    forecast::Forecast,
    metadata::describe,
    plan::Stage,
    resume::{self, ResumedState},
    stop::Stop,
    worker::Launcher,
    Plan, Progress,
};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);
const SAVE_INTERVAL: Duration = Duration::from_secs(60);

pub struct Session<'a> {
    pub plan: &'a Plan,
    pub recorder: Recorder,
    pub stop: Stop,
    pub earlier: ResumedState,
    pub forecast: Forecast,
    stage: Stage,
    reported_at: Instant,
    saved_at: Instant,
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
        Ok(Self::new(plan, recorder, stop, monitor, ResumedState::default(), on_progress))
    }

    pub fn resume(
        plan: &'a Plan,
        lock: FolderLock,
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
        let recorder = Recorder::reopen(lock, &results)?;
        let mut session =
            Self::new(plan, recorder, stop, monitor, ResumedState::of(&results), on_progress);
        for (case, series) in plan.cases((Suite::Cpu, Method::Default)) {
            if let Some(round) = session.earlier.state(&series).mean_round() {
                session.forecast.learn(case, round);
            }
        }
        Ok(session)
    }

    fn new(
        plan: &'a Plan,
        recorder: Recorder,
        stop: Stop,
        monitor: Monitor,
        earlier: ResumedState,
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
            reported_at: now,
            saved_at: now,
            monitor,
            progress,
            on_progress,
        }
    }

    /// Runs one suite. If it fails as a whole, that is recorded, and the other suites still run.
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

    /// Calls `measure` for each of the current suite's methods.
    pub fn stages(
        &mut self,
        mut measure: impl FnMut(&mut Self, Method) -> Result<()>,
    ) -> Result<()> {
        for stage in self.stages_of_current_suite() {
            if !self.stop.requested() {
                self.stage = stage;
                measure(self, stage.1)?;
            }
        }
        Ok(())
    }

    pub fn launcher(&self) -> Launcher {
        Launcher { portable: self.plan.portable, stop: self.stop.clone() }
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }

    fn stages_of_current_suite(&self) -> Vec<Stage> {
        self.plan.stages().into_iter().filter(|stage| stage.0 == self.progress.suite).collect()
    }

    fn forecast_of(&self, is_wanted: impl Fn(&Stage) -> bool) -> Duration {
        self.plan
            .stages()
            .into_iter()
            .filter(is_wanted)
            .map(|stage| self.forecast.stage(self.plan, stage))
            .sum()
    }

    /// Reports the fraction of the current stage that is done, and the time that it still needs.
    /// Call this between measurements, never during one.
    pub fn advance(&mut self, fraction: f64, left: Duration) -> Result<()> {
        self.monitor.sample_if_due();
        let stages = self.stages_of_current_suite();
        let done = stages.iter().filter(|&&stage| stage < self.stage).count();
        let percent = (100.0 * (done as f64 + fraction) / stages.len() as f64) as u8;
        if percent > self.progress.percent || self.reported_at.elapsed() > PROGRESS_INTERVAL {
            let another_tenth = percent / 10 > self.progress.percent / 10;
            self.progress.percent = percent.max(self.progress.percent);
            self.progress.remaining = left + self.forecast_of(|&stage| stage > self.stage);
            self.reported_at = Instant::now();
            (self.on_progress)(&self.progress);
            if another_tenth || self.saved_at.elapsed() > SAVE_INTERVAL {
                self.save()?;
            }
        }
        Ok(())
    }

    /// Repeats the last progress report if one is due, during set-up that adds no samples.
    pub fn keep_alive(&mut self) {
        if self.reported_at.elapsed() > PROGRESS_INTERVAL {
            self.reported_at = Instant::now();
            (self.on_progress)(&self.progress);
        }
    }

    pub fn fail(&mut self, series: &Series, error: &anyhow::Error) -> Result<()> {
        // A series that the user interrupted has not failed.
        if !self.stop.requested() {
            self.recorder.run.failures.push(series.failure(format!("{error:#}")));
        }
        self.save()
    }

    /// Returns the conditions, which `save` copies into the run.
    pub fn conditions(&mut self) -> &mut Conditions {
        &mut self.monitor.conditions
    }

    pub fn note(&mut self, note: String) {
        if !self.recorder.run.notes.contains(&note) {
            self.recorder.run.notes.push(note);
        }
    }

    pub fn save(&mut self) -> Result<()> {
        let since = std::mem::replace(&mut self.saved_at, Instant::now()).elapsed().as_secs_f64();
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
