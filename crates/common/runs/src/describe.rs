//! What every page and export says about a run.

use crate::run::{GatewayLoad, Outcome, Run};

const BUSY_FROM_PERCENT: f64 = 5.0;

/// Returns true if the processor was emulated, so that no time may be ranked. A link that netem
/// emulates does not count, since its delays are real.
pub fn is_emulated(run: &Run) -> bool {
    run.conditions.emulated || run.machine.emulation.is_some()
}

/// Returns how much of the cpu suite's time other programs took, if that distorts its times.
pub fn busy_percent(run: &Run) -> Option<f64> {
    run.conditions.preempted_percent.filter(|&percent| percent >= BUSY_FROM_PERCENT)
}

/// Returns how much other programs took during the handshake suite, if that distorts its times.
pub fn handshake_busy_percent(run: &Run) -> Option<f64> {
    run.conditions.handshake_preempted_percent.filter(|&percent| percent >= BUSY_FROM_PERCENT)
}

/// Returns the warning of a run whose cpu suite was busy.
pub fn busy_warning(run: &Run) -> Option<String> {
    busy_percent(run).map(|percent| {
        format!(
            "The machine was busy: other programs took {percent}% of the cpu suite's time. \
             Its wall-clock times are too long: the means, and also the medians of longer operations."
        )
    })
}

/// Returns a sentence on what the gateway's service did, if it ran during the run.
pub fn gateway_note(run: &Run) -> Option<String> {
    let GatewayLoad { readings, cpu_seconds } = run.conditions.gateway?;
    let noun = if readings == 1 { "reading" } else { "readings" };
    Some(format!(
        "The gateway's service ran at the same time and stored {readings} sensor {noun}; \
         it and its local broker used {cpu_seconds:.1} s of CPU time in the run's {:.0} s.",
        run.seconds
    ))
}

/// Returns what a reader must know before relying on the run's figures.
pub fn warnings(run: &Run) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Some(sign) = &run.machine.emulation {
        warnings.push(format!("This run was emulated ({sign}). Its times are the emulator's and say nothing about a real board, so none is ranked."));
    }
    if run.conditions.throttled == Some(true) {
        let signs = run.conditions.throttling.join("; ");
        warnings.push(format!("This run was throttled ({signs}). Its times are too long; improve the cooling or the supply, and run it again."));
    }
    warnings.extend(busy_warning(run));
    warnings.extend(handshake_busy_percent(run).map(|percent| {
        format!("No core was free during the handshake suite: other programs took {percent}% of the time. Connections' times include waiting for them, so run it again on an idle machine.")
    }));
    for (point, probe) in run.conditions.deviating_links() {
        let place = point.map(|point| format!(" at {point}")).unwrap_or_default();
        warnings.push(format!("The emulated link{place} was not as asked for: {}. The machine may be too slow or too busy for it.", probe.deviations.join("; ")));
    }
    if run.recorded_memory_without_keys() {
        warnings.push("This run recorded its peaks of memory without the keys, so they are too low in its CSV files and on the fleet page. Its report, advice and comparisons add the keys; for OpenSSL's verify, that is the whole key pair.".to_owned());
    }
    match run.outcome {
        Outcome::Interrupted => warnings.push("This run was interrupted. It shows what was measured until then.".to_owned()),
        Outcome::Running => warnings.push("This run has not finished, or ended without warning. It shows what was measured until then.".to_owned()),
        Outcome::Complete | Outcome::Failed => {}
    }
    warnings
}

/// Returns a short name for the run's machine.
pub fn machine_name(run: &Run) -> String {
    let machine = &run.machine;
    let name = machine.board.as_ref().or(machine.cpu.as_ref()).unwrap_or(&machine.architecture);
    match machine.emulation {
        // The name in the device tree of QEMU's virt machine.
        Some(_) if name == "linux,dummy-virt" => "QEMU's virt machine".to_owned(),
        Some(_) => format!("an emulated {name}"),
        None => name.clone(),
    }
}
