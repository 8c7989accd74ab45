//! What a paper must admit about a run.

use pqiot_results::Metric;
use pqiot_runs::{busy_percent, handshake_busy_percent, is_emulated, Factor, Outcome, Run};

use super::words::{counted, list};
use crate::{clock::Clock, data::Data, m4::M4, page::Section, sections::energy};

/// With more failures, the rest are only counted.
const MAX_NAMED_FAILURES: usize = 10;

pub fn sentences(data: &Data, sections: &[Section]) -> Vec<String> {
    let processor = if M4::is_alone_in(data) { Vec::new() } else { processor(data) };
    let mut sentences = [processor, completeness(data), network(data.run)].concat();
    if data.run.conditions.m4.as_ref().is_some_and(|firmware| firmware.emulated) {
        sentences.push("The Cortex-M4 was emulated, so its figures are instructions, which are fewer than a real one's cycles.".to_owned());
    }
    if data.run.recorded_memory_without_keys() {
        sentences.push(
            "The run recorded peak memory without the keys, whose sizes were added afterwards."
                .to_owned(),
        );
    }
    let times = data.summaries().iter().filter(|summary| summary.of.metric == Metric::Time);
    if times.map(|time| time.repeat_medians.len()).max() == Some(1) {
        sentences.push(
            "The run was not repeated, so its intervals leave out the spread between runs."
                .to_owned(),
        );
    }
    if sections.iter().any(|section| section.id == energy::ID) {
        sentences.push("The energy and battery life of a Cortex-M4 are modelled from published figures, and were not measured.".to_owned());
    }
    let broken = data.algorithms.iter().filter(|facts| facts.status == "broken");
    let broken = list(broken.map(|facts| &facts.name));
    if !broken.is_empty() {
        sentences.push(format!("Published attacks break {broken}."));
    }
    sentences.extend(data.run.notes.iter().cloned());
    sentences
}

fn processor(data: &Data) -> Vec<String> {
    let (run, mut sentences) = (data.run, Vec::new());
    if is_emulated(run) {
        let sign = run.machine.emulation.as_ref().map(|sign| format!(" ({sign})"));
        sentences.push(format!(
            "The processor was emulated{}, so the times say nothing about real hardware and are not ranked.",
            sign.unwrap_or_default()
        ));
    } else if run.machine.virtual_machine {
        sentences.push(
            "The machine was virtual, and may have shared its cores with other guests.".to_owned(),
        );
    }
    if run.conditions.throttled == Some(true) {
        let signs = run.conditions.throttling.join("; ");
        sentences
            .push(format!("The processor was throttled ({signs}), so the times are too long."));
    }
    if let Some(percent) = busy_percent(run) {
        let remedy = match data.clock {
            Clock::Thread => "; operations are therefore compared by the thread's CPU time",
            Clock::Wall => "",
        };
        sentences.push(format!(
            "The machine was busy: other programs took {percent}% of the measuring core's time, \
             which lengthens wall-clock means and the medians of longer operations{remedy}."
        ));
    }
    if let Some(percent) = handshake_busy_percent(run) {
        sentences.push(format!(
            "No core was free during the connections: other programs took {percent}% of the time, \
             which lengthens them."
        ));
    }
    sentences
}

fn completeness(data: &Data) -> Vec<String> {
    let (run, mut sentences) = (data.run, Vec::new());
    if matches!(run.outcome, Outcome::Running | Outcome::Interrupted) {
        sentences.push(
            "The run did not finish, and the results are those measured until it stopped."
                .to_owned(),
        );
    }
    if !data.results.edited.is_empty() {
        let files = list(&data.results.edited);
        sentences.push(format!("The values in {files} were edited or removed after the run."));
    }
    if !run.failures.is_empty() {
        let named = run.failures.iter().take(MAX_NAMED_FAILURES);
        let mut named = Vec::from_iter(
            named.map(|failure| failure.to_string().trim_end_matches('.').to_owned()),
        );
        let more = run.failures.len() - named.len();
        named.extend((more > 0).then(|| format!("and {more} more")));
        let failures = counted(run.failures.len(), "failure");
        sentences.push(format!(
            "The run had {failures} ({}), and a series that failed is left out.",
            named.join("; ")
        ));
    }
    let failed: usize = run.connections.iter().map(|over| over.failed as usize).sum();
    if failed > 0 {
        let attempts = counted(failed, "connection attempt");
        sentences.push(format!("In all, {attempts} failed; times and bytes are those of the connections that succeeded."));
    }
    sentences
}

fn network(run: &Run) -> Vec<String> {
    let (settings, mut sentences) = (&run.settings, Vec::new());
    if run.connections.is_empty() {
        return sentences;
    }
    if settings.broker.is_none() {
        sentences.push("Client and broker shared one machine, and a connection's time includes the computation of both.".to_owned());
    }
    let factors = || settings.sweeps.iter().map(|sweep| sweep.factor);
    if settings.link.is_some() || factors().any(Factor::is_of_link) {
        let link =
            if settings.link.is_some() { "The link" } else { "Where it was swept, the link" };
        sentences
            .push(format!("{link} was emulated, with no radio, scheduling or header compression."));
    }
    for (point, probe) in run.conditions.deviating_links() {
        let link = point.map_or("The link".to_owned(), |point| format!("At {point}, the link"));
        sentences.push(format!("{link} was not as configured: {}.", probe.deviations.join("; ")));
    }
    if factors().next().is_some() {
        sentences.push("A sweep's values were measured one after another, so drift of the machine between them looks like an effect.".to_owned());
    }
    if factors().any(|factor| factor == Factor::Clients) {
        sentences.push("Concurrent clients shared the machine's cores, and the samples of one burst are not independent.".to_owned());
    }
    sentences
}
