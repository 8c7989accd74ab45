//! The cpu suite: the time and cycles of each operation.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use perf_event::{events::Hardware, Builder, Counter};
use pqiot_algorithms::{Algorithm, Workload};
use pqiot_results::{Metric, Scenario, Suite};
use rustix::{
    thread::{sched_setaffinity, CpuSet},
    time::{clock_gettime, ClockId},
};
use serde::{Deserialize, Serialize};

use crate::{
    session::Session,
    subject::Subject,
    turns::{self, Contender},
    worker::{self, Job, Worker},
};

const WARM_UP: Duration = Duration::from_millis(50);
const LONGEST_TURN: Duration = Duration::from_millis(50);
/// A round shorter than this would feel the caches that the previous worker left.
const CACHE_SENSITIVE: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Task {
    cpu: usize,
    count_cycles: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Cost {
    nanoseconds: u64,
    cycles: Option<u64>,
}

/// An algorithm's three operations, each on the output of the one before.
type Round = [Cost; 3];

#[derive(Serialize, Deserialize)]
struct Turn {
    rounds: Vec<Round>,
    took: Duration,
    /// The part of that in which the worker had the core.
    ran: Duration,
}

pub fn measure(session: &mut Session) -> Result<()> {
    let plan = session.plan;
    let task =
        Task { cpu: session.conditions().pinned_cpu, count_cycles: can_count_cycles(session) };
    let start = |subject: Subject| {
        let worker = Worker::start(Worker::command()?, &Job::Cpu(subject, task), session)?;
        Ok(Contender::new(subject, subject.series(Suite::Cpu, Scenario::Default), worker))
    };
    let contenders = plan.subjects().map(start).collect::<Result<_>>()?;
    let contenders = turns::survivors(session, contenders, Contender::greet)?;

    let quota = plan.operations;
    let mut spent = HashMap::<_, [Duration; 3]>::new();
    let (mut took, mut ran) = (Duration::ZERO, Duration::ZERO);
    turns::take_turns(session, contenders, quota, 0.0..1.0, |contender| {
        let wanted = (quota.samples / 10).clamp(1, 10).min(quota.samples - contender.samples);
        let spent = spent.entry(contender.series.clone()).or_default();
        let mut samples = Vec::new();
        let turn: Turn = contender.worker.ask(&wanted)?;
        (took, ran) = (took + turn.took, ran + turn.ran);
        for round in turn.rounds {
            for ((operation, cost), spent) in
                contender.algorithm.operations().into_iter().zip(round).zip(&mut *spent)
            {
                let sample = |metric, value| {
                    contender.series.sample(operation.into(), metric, contender.samples, value)
                };
                samples.push(sample(Metric::Time, cost.nanoseconds));
                samples.extend(cost.cycles.map(|cycles| sample(Metric::Cycles, cycles)));
                *spent += Duration::from_nanos(cost.nanoseconds);
            }
            contender.samples += 1;
        }
        contender.spent = spent.iter().copied().max().unwrap_or_default();
        Ok(samples)
    })?;
    let lost = (!took.is_zero()).then(|| took.saturating_sub(ran).div_duration_f64(took));
    session.conditions().preempted_percent = lost.map(|share| (share * 1000.0).round() / 10.0);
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

/// The worker's side.
pub fn serve(subject: Subject, task: Task) -> Result<()> {
    let mut cpus = CpuSet::new();
    cpus.set(task.cpu);
    sched_setaffinity(None, &cpus).context("cannot pin the process to one CPU")?;
    let mut bench = Bench {
        algorithm: subject.algorithm(),
        workload: subject.workload()?,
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

struct Bench<'a> {
    algorithm: &'a Algorithm,
    workload: Box<dyn Workload>,
    counter: Option<Counter>,
}

impl Bench<'_> {
    /// Returns how long a warm round takes.
    fn warm_up(&mut self) -> Result<Duration> {
        let started = Instant::now();
        self.round()?;
        loop {
            let round_started = Instant::now();
            self.round()?;
            if started.elapsed() > WARM_UP {
                return Ok(round_started.elapsed());
            }
        }
    }

    fn round(&mut self) -> Result<Round> {
        let mut round = Round::default();
        for (operation, cost) in self.algorithm.operations().into_iter().zip(&mut round) {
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
