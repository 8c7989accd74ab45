//! The m4 suite: a Cortex-M4's work, stack, heap, flash and bytes (see docs/lab/m4.md).

mod broker;
mod device;
mod qemu;

use std::time::Instant;

use anyhow::{ensure, Result};
use pqiot_m4_jobs::{Job, Measurement, Traffic};
use pqiot_results::{Metric, Sample, Series};

use self::{
    broker::Broker,
    device::{Device, NoAnswer},
};
use crate::{case::Case, m4_plan::M4Plan, series_state::SeriesState, session::Session};

pub fn measure(session: &mut Session) -> Result<()> {
    let plan = session.plan.m4.as_ref().expect("the plan was checked");
    let (mut device, quota) =
        (Device::start(plan, session.stop.clone())?, M4Plan::quota(session.plan.operations));
    let earlier = session.conditions().m4.get_or_insert(device.firmware.clone());
    ensure!(
        *earlier == device.firmware,
        "the run began with another firmware, or on another board"
    );

    let unfinished = session.unfinished(session.stage(), quota);
    let total = unfinished.len();
    for (done, (case, series, state)) in unfinished.into_iter().enumerate() {
        if let Err(error) =
            measure_series(session, &mut device, case, &series, state, (done, total))
        {
            // A device that has gone would make every other series wait, and fail.
            if error.is::<NoAnswer>() {
                return Err(error);
            }
            session.fail(&series, &error)?;
        }
    }
    Ok(())
}

fn measure_series(
    session: &mut Session,
    device: &mut Device,
    case: Case,
    series: &Series,
    mut state: SeriesState,
    (done, total): (usize, usize),
) -> Result<()> {
    let (algorithm, quota) = (case.algorithm(), M4Plan::quota(session.plan.operations));
    let pki = series.scenario.pki.as_ref().map(|pki| pki.parse()).transpose()?;
    let broker = pki.map(|pki| Broker::start(algorithm, pki)).transpose()?;
    let job = broker.as_ref().map_or(Job::Operations { algorithm: algorithm.name }, Broker::job);
    let count = if device.firmware.emulated { Metric::Instructions } else { Metric::Cycles };
    let estimate = session.forecast.series(session.plan, case, series);
    while state.progress(quota) < 1.0 && !session.stop.requested() {
        let started = Instant::now();
        let measured = device.run(&job, broker.as_ref().map(|broker| broker.address))?;
        let samples = measured.iter().flat_map(|one| samples(series, state.samples, count, one));
        session.recorder.add_samples(&Vec::from_iter(samples))?;
        state.samples += 1;
        state.spend("job", started.elapsed());
        let progress = done as f64 + state.progress(quota);
        session.advance(progress / total as f64, estimate.mul_f64(total as f64 - progress))?;
    }
    Ok(())
}

/// The flash comes last, by which a resumed run knows that the iteration is whole.
fn samples(series: &Series, iteration: u32, count: Metric, measured: &Measurement) -> Vec<Sample> {
    let traffic = measured.traffic.into_iter().flat_map(|Traffic { tls_bytes, link_bytes }| {
        [(Metric::TlsBytes, tls_bytes), (Metric::LinkBytes, link_bytes)]
    });
    let memory = [
        (Metric::StackBytes, measured.stack_bytes),
        (Metric::HeapBytes, measured.heap_bytes),
        (Metric::FlashBytes, measured.flash_bytes),
    ];
    let sizes = traffic.chain(memory).map(|(metric, bytes)| (metric, bytes.into()));
    let all = [(count, measured.count)].into_iter().chain(sizes);
    all.map(|(metric, value)| series.sample(&measured.operation, metric, iteration, value))
        .collect()
}
