//! Guesses how long the stages still to come will take. No result depends on it.

use std::{collections::HashMap, time::Duration};

use pqiot_catalogue::{Algorithm, Kind};
use pqiot_results::Series;
use pqiot_runs::{Method, Suite};

use crate::{energy, link, plan::Stage, profiles::Quota, subject::Subject, Plan};

/// Until the cpu suite has timed it.
const USUAL_ROUND: Duration = Duration::from_millis(2);
/// A check, a warm-up and the measurement, each many times slower under massif.
const ROUNDS_UNDER_MASSIF: u32 = 60;
const STARTING_MASSIF: Duration = Duration::from_secs(1);
const PAHOS_WAITS: Duration = Duration::from_millis(100);
/// Of a connection without keys and signatures.
const OTHER_BYTES: usize = 3000;
/// TCP, TLS, MQTT and the closing, and the pause after them.
const ROUND_TRIPS: u32 = 5;

#[derive(Default)]
pub struct Forecast {
    rounds: HashMap<Subject, Duration>,
}

impl Forecast {
    /// `round` is the time of its three operations.
    pub fn learn(&mut self, subject: Subject, round: Duration) {
        self.rounds.insert(subject, round);
    }

    pub fn stage(&self, plan: &Plan, stage: Stage) -> Duration {
        plan.entrants(stage)
            .iter()
            .map(|(subject, series)| self.series(plan, *subject, series))
            .sum()
    }

    pub fn series(&self, plan: &Plan, subject: Subject, series: &Series) -> Duration {
        let round = self.rounds.get(&subject).copied().unwrap_or(USUAL_ROUND);
        let within = |quota: Quota, each: Duration| {
            let whole = each * quota.samples;
            quota.cap.map_or(whole, |cap| whole.min(cap.max(each * 3)))
        };
        match (series.suite, series.scenario.method) {
            (Suite::Cpu, Method::Energy) => within(energy::quota(plan), energy::WINDOW * 3 + round),
            (Suite::Cpu, _) => within(plan.operations, round),
            (Suite::Memory, _) => STARTING_MASSIF + round * ROUNDS_UNDER_MASSIF,
            (Suite::Handshake, _) => {
                let pki = plan.pki_of(series).into_iter();
                let parties = pki.flat_map(|it| [it.ca, it.server].into_iter().chain(it.client));
                let keys = bytes(subject.algorithm()) + 2 * parties.map(bytes).sum::<usize>();
                let on_the_link = plan.link.as_ref().map_or(Duration::ZERO, |it| {
                    link::round_trip(it) * ROUND_TRIPS + link::time_to_send(it, OTHER_BYTES + keys)
                });
                within(plan.connections, PAHOS_WAITS + round + on_the_link)
            }
        }
    }
}

fn bytes(algorithm: &Algorithm) -> usize {
    let (Kind::Kem { ciphertext_bytes: output, .. }
    | Kind::Signature { signature_bytes: output, .. }) = algorithm.kind;
    algorithm.public_key_bytes + output
}
