//! The cpu suite: the time and cycles of each operation.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use perf_event::{events::Hardware, Builder, Counter};
use pqiot_algorithms::{Exchange, Sealing, Workload};
use pqiot_catalogue::Operation;
use pqiot_results::Metric;
use pqiot_runs::Method;
use rustix::{
    thread::{sched_setaffinity, CpuSet},
    time::{clock_gettime, ClockId},
};
use serde::{Deserialize, Serialize};

use crate::{
    session::Session,
    subject::Subject,
    turns::Field,
    worker::{self, Job, Worker},
};

const WARM_UP: Duration = Duration::from_millis(50);
/// One such round is warm-up enough.
const SLOW_ROUND: Duration = Duration::from_millis(500);
const LONGEST_TURN: Duration = Duration::from_millis(50);
/// A round shorter than this would feel the caches that the previous worker left.
const CACHE_SENSITIVE: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Task {
    cpu: usize,
    count_cycles: bool,
    method: Method,
}

impl Task {
    fn operations(self, subject: Subject) -> Vec<Operation> {
        match self.method {
            Method::KemAead => Sealing::OPERATIONS.into(),
            _ => subject.algorithm().operations().into(),
        }
    }

    fn workload(self, subject: Subject) -> Result<Box<dyn Workload>> {
        if self.method != Method::KemAead {
            return subject.workload();
        }
        Ok(Box::new(Sealing::new(Exchange::new(subject.algorithm(), subject.implementation())?)?))
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Cost {
    nanoseconds: u64,
    cycles: Option<u64>,
}

/// The operations, each on the output of the one before.
type Round = Vec<Cost>;

#[derive(Serialize, Deserialize)]
struct Turn {
    rounds: Vec<Round>,
    took: Duration,
    /// The part of that in which the worker had the core.
    ran: Duration,
}

pub fn measure(session: &mut Session, method: Method) -> Result<()> {
    let (cpu, count_cycles) = (session.conditions().pinned_cpu, can_count_cycles(session));
    let (task, quota) = (Task { cpu, count_cycles, method }, session.plan.operations);
    let mut field = Field::enter(session, quota, |session, subject, _| {
        Worker::start(Worker::command()?, &Job::Cpu(subject, task), session)
    })?;

    let (mut took, mut ran) = (Duration::ZERO, Duration::ZERO);
    field.take_turns(session, Duration::MAX, |session, it| {
        let wanted = (quota.samples / 10).clamp(1, 10).min(quota.samples - it.standing.samples);
        let mut samples = Vec::new();
        let turn: Turn = it.worker.ask(&wanted)?;
        (took, ran) = (took + turn.took, ran + turn.ran);
        for round in turn.rounds {
            for (operation, cost) in
                task.operations(it.subject).into_iter().map(<&str>::from).zip(round)
            {
                let sample =
                    |metric, value| it.series.sample(operation, metric, it.standing.samples, value);
                samples.push(sample(Metric::Time, cost.nanoseconds));
                samples.extend(cost.cycles.map(|cycles| sample(Metric::Cycles, cycles)));
                it.standing.spend(operation, Duration::from_nanos(cost.nanoseconds));
            }
            it.standing.samples += 1;
        }
        if let Some(round) = it.standing.mean_round().filter(|_| method == Method::Default) {
            session.forecast.learn(it.subject, round);
        }
        Ok(samples)
    })?;
    // The worst of the run's parts stands for it.
    let lost = (!took.is_zero()).then(|| took.saturating_sub(ran).div_duration_f64(took));
    let worst = &mut session.conditions().preempted_percent;
    *worst = lost
        .map(|share| (share * 1000.0).round() / 10.0)
        .into_iter()
        .chain(*worst)
        .reduce(f64::max);
    Ok(())
}

fn can_count_cycles(session: &mut Session) -> bool {
    let obstacle = match session.conditions().emulated {
        true => Some("an emulator's counter only rescales time".to_owned()),
        false => cycle_counter().err().map(|error| format!("{error:#}")),
    };
    if let Some(obstacle) = &obstacle {
        session.note(format!("Cycles are absent: {obstacle}."));
    }
    obstacle.is_none()
}

/// Counts this thread's cycles in user space.
fn cycle_counter() -> Result<Counter> {
    let opened = Builder::new().kind(Hardware::CPU_CYCLES).build();
    let mut counter = opened.map_err(|error| {
        let why = match error.kind() {
            std::io::ErrorKind::PermissionDenied => {
                "perf events are not allowed (try `sysctl kernel.perf_event_paranoid=2`)"
            }
            _ => "this machine has no cycle counter for perf events",
        };
        anyhow::Error::new(error).context(why)
    })?;
    counter.enable()?;
    Ok(counter)
}

pub fn pin_to(cpu: usize) -> Result<()> {
    let mut cpus = CpuSet::new();
    cpus.set(cpu);
    sched_setaffinity(None, &cpus).context("cannot pin the process to one CPU")
}

/// The worker's side.
pub fn serve(subject: Subject, task: Task) -> Result<()> {
    pin_to(task.cpu)?;
    let mut bench = Bench {
        operations: task.operations(subject),
        workload: task.workload(subject)?,
        counter: task.count_cycles.then(cycle_counter).transpose()?,
    };
    let mut round_takes = None;
    for wanted in worker::requests::<usize>() {
        match round_takes {
            None => round_takes = Some(bench.warm_up()?),
            Some(time) if time < CACHE_SENSITIVE => _ = bench.round()?,
            Some(_) => {}
        }
        let (started, ran_before) = (Instant::now(), time_on_the_core()?);
        let mut rounds = vec![bench.round()?];
        while rounds.len() < wanted && started.elapsed() < LONGEST_TURN {
            rounds.push(bench.round()?);
        }
        let ran = time_on_the_core()? - ran_before;
        worker::reply(&Turn { rounds, took: started.elapsed(), ran })?;
    }
    Ok(())
}

fn time_on_the_core() -> Result<Duration> {
    Ok(clock_gettime(ClockId::ThreadCPUTime).try_into()?)
}

struct Bench {
    operations: Vec<Operation>,
    workload: Box<dyn Workload>,
    counter: Option<Counter>,
}

impl Bench {
    /// Returns how long a warm round takes.
    fn warm_up(&mut self) -> Result<Duration> {
        let started = Instant::now();
        self.round()?;
        if started.elapsed() > SLOW_ROUND {
            return Ok(started.elapsed());
        }
        loop {
            let round_started = Instant::now();
            self.round()?;
            if started.elapsed() > WARM_UP {
                return Ok(round_started.elapsed());
            }
        }
    }

    fn round(&mut self) -> Result<Round> {
        let mut round = vec![Cost::default(); self.operations.len()];
        for (&operation, cost) in self.operations.iter().zip(&mut round) {
            // Reading the counter is a system call, so it stays outside the timed part.
            let before = self.counter.as_mut().map(Counter::read_count_and_time).transpose()?;
            let started = Instant::now();
            let outcome = self.workload.run(operation);
            cost.nanoseconds = started.elapsed().as_nanos() as u64;
            let after = self.counter.as_mut().map(Counter::read_count_and_time).transpose()?;
            outcome?;
            // A counter that the kernel lent elsewhere meanwhile has missed cycles.
            cost.cycles = before.zip(after).and_then(|(before, after)| {
                let unbroken = after.time_enabled - before.time_enabled
                    == after.time_running - before.time_running;
                Some(after.count - before.count).filter(|&cycles| unbroken && cycles > 0)
            });
        }
        self.workload.finish()?;
        Ok(round)
    }
}
