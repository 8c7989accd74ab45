//! A run in progress: its recorder, its conditions and its progress reports.

use std::{
    collections::HashMap,
    ops::Range,
    path::Path,
    time::{Duration, Instant, SystemTime},
};

use anyhow::Result;
use pqiot_results::{FolderLock, Metric, Recorder, Results, Series};
use pqiot_runs::{Conditions, Failure, Method, Outcome, Run, Scenario, Suite};

use crate::{
    case::Case,
    conditions::Monitor,
    forecast::Forecast,
    gateway_load::GatewayMeter,
    metadata::describe,
    profiles::Quota,
    resume::{self, ResumedState},
    series_state::SeriesState,
    stage::{suites_of, Stage},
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
    /// The round trips of every repeat so far, by algorithm and scenario.
    pub round_trips: HashMap<(String, Scenario), Vec<f64>>,
    stages: Vec<Stage>,
    /// The places in `stages` of the current suite, and of the current stage.
    suite: Range<usize>,
    stage: usize,
    reported_at: Instant,
    saved_at: Instant,
    monitor: Monitor,
    gateway: GatewayMeter,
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
        for (case, series) in plan.cases(&Stage::of(Suite::Cpu, Method::Default)) {
            if let Some(round) = session.earlier.state(&series).mean_round() {
                session.forecast.learn(case, round);
            }
        }
        for sample in
            results.samples.into_iter().filter(|sample| sample.metric == Metric::RoundTrip)
        {
            session
                .round_trips
                .entry((sample.algorithm, sample.scenario))
                .or_default()
                .push(sample.value);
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
        let (stages, now) = (plan.stages(), Instant::now());
        let progress = Progress {
            suite: Suite::Cpu,
            stage: 0,
            stages: suites_of(&stages).count(),
            percent: 0,
            remaining: Duration::ZERO,
        };
        Self {
            plan,
            recorder,
            stop,
            earlier,
            forecast: Forecast::default(),
            round_trips: HashMap::new(),
            stages,
            suite: 0..0,
            stage: 0,
            reported_at: now,
            saved_at: now,
            monitor,
            gateway: GatewayMeter::start("/".as_ref()),
            progress,
            on_progress,
        }
    }

    /// Runs the next suite. If it fails as a whole, that is recorded, and the other suites still run.
    pub fn suite(
        &mut self,
        stages: &[Stage],
        measure: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.stop.requested() {
            return Ok(());
        }
        self.suite = self.suite.end..self.suite.end + stages.len();
        let (suite, remaining) = (stages[0].suite, self.forecast_from(self.suite.start));
        self.progress = Progress {
            suite,
            stage: self.progress.stage + 1,
            percent: 0,
            remaining,
            ..self.progress
        };
        (self.on_progress)(&self.progress);
        if let Err(error) = measure(self) {
            self.fail_suite(&error);
        }
        self.save()
    }

    /// Records a failure that is no one series', once however many repeats have it.
    pub fn fail_suite(&mut self, error: &anyhow::Error) {
        let (suite, reason) = (self.progress.suite, format!("{error:#}"));
        let failures = &mut self.recorder.run.failures;
        let is_known = |known: &Failure| {
            (known.suite, &known.algorithm, &known.reason) == (suite, &None, &reason)
        };
        if !self.stop.requested() && !failures.iter().any(is_known) {
            failures.push(Failure {
                suite,
                algorithm: None,
                implementation: None,
                scenario: None,
                reason,
            });
        }
    }

    /// Calls `measure` for each of `stages`, which are among the current suite's.
    pub fn stages(
        &mut self,
        stages: &[Stage],
        mut measure: impl FnMut(&mut Self, &Stage) -> Result<()>,
    ) -> Result<()> {
        for stage in stages {
            if !self.stop.requested() {
                self.stage = self
                    .suite
                    .clone()
                    .find(|&place| self.stages[place] == *stage)
                    .expect("it is the suite's");
                measure(self, stage)?;
            }
        }
        Ok(())
    }

    pub fn launcher(&self) -> Launcher {
        Launcher { portable: self.plan.portable, stop: self.stop.clone() }
    }

    pub fn stage(&self) -> &Stage {
        &self.stages[self.stage]
    }

    /// Returns the series of `stage` that lack samples, each with what it has. One that failed in
    /// an earlier repeat is left out.
    pub fn unfinished(&self, stage: &Stage, quota: Quota) -> Vec<(Case, Series, SeriesState)> {
        let has_failed = |series: &Series| {
            self.recorder.run.failures.iter().any(|failure| series.is_named_by(failure))
        };
        let cases = self.plan.cases(stage).into_iter().filter(|(_, series)| !has_failed(series));
        let with_states = cases.map(|(case, series)| {
            let state = self.earlier.state(&series);
            (case, series, state)
        });
        with_states.filter(|(_, _, state)| state.progress(quota) < 1.0).collect()
    }

    /// Estimates the time of the stages from `place` on.
    fn forecast_from(&self, place: usize) -> Duration {
        self.stages[place..].iter().map(|stage| self.forecast.stage(self.plan, stage)).sum()
    }

    /// Reports the fraction of the current stage that is done, and the time that it still needs.
    /// Call this between measurements, never during one.
    pub fn advance(&mut self, fraction: f64, left: Duration) -> Result<()> {
        self.monitor.sample_if_due();
        let done = (self.stage - self.suite.start) as f64;
        let percent = (100.0 * (done + fraction) / self.suite.len() as f64) as u8;
        if percent > self.progress.percent || self.reported_at.elapsed() > PROGRESS_INTERVAL {
            let another_tenth = percent / 10 > self.progress.percent / 10;
            self.progress.percent = percent.max(self.progress.percent);
            self.progress.remaining = left + self.forecast_from(self.stage + 1);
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
        self.gateway.add_to(&mut self.monitor.conditions.gateway);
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
