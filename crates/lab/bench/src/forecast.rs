//! Estimates how long the stages still to come will take. No result depends on it.

use std::{collections::HashMap, time::Duration};

use pqiot_catalogue::{Algorithm, Kind};
use pqiot_results::Series;
use pqiot_runs::{Factor, Method, Suite};

use crate::{
    case::Case,
    link,
    m4_plan::M4Plan,
    profiles::{Quota, ENERGY_WINDOW},
    stage::Stage,
    Plan,
};

/// The time assumed for a round until the cpu suite has timed it.
const DEFAULT_ROUND: Duration = Duration::from_millis(2);
/// A check, a warm-up and the measurement, each many times slower under massif.
const ROUNDS_UNDER_MASSIF: u32 = 60;
const MASSIF_STARTUP: Duration = Duration::from_secs(1);
const M4_JOB: Duration = Duration::from_millis(500);
const PAHO_POLLING: Duration = Duration::from_millis(100);
/// A connection's share of that, where many wait together.
const OVERLAPPED_POLLING: Duration = Duration::from_millis(10);
/// The bytes of a connection without keys and signatures.
const OTHER_BYTES: usize = 3000;
/// One each for TCP, TLS, MQTT, the close, and the pause after it.
const ROUND_TRIPS: u32 = 5;

#[derive(Default)]
pub struct Forecast {
    rounds: HashMap<Case, Duration>,
}

impl Forecast {
    /// Records `round`, the measured time of the three operations of `case`.
    pub fn learn(&mut self, case: Case, round: Duration) {
        self.rounds.insert(case, round);
    }

    pub fn stage(&self, plan: &Plan, stage: &Stage) -> Duration {
        let cases = plan.cases(stage);
        let sum: Duration =
            cases.iter().map(|(case, series)| self.series(plan, *case, series)).sum();
        let quota = plan.connection_quota(&stage.scenario);
        let shared_cap =
            quota.cap.filter(|_| stage.suite == Suite::Handshake && quota.is_cap_shared);
        shared_cap.map_or(sum, |cap| sum.min(cap))
    }

    pub fn series(&self, plan: &Plan, case: Case, series: &Series) -> Duration {
        let round = self.rounds.get(&case).copied().unwrap_or(DEFAULT_ROUND);
        let within = |quota: Quota, each: Duration| {
            let whole = each * quota.samples;
            quota.cap.map_or(whole, |cap| whole.min(cap.max(each * 3)))
        };
        match (series.suite, series.scenario.method) {
            (Suite::Cpu, Method::Energy) => within(plan.energy_quota(), ENERGY_WINDOW * 3 + round),
            (Suite::Cpu, _) => within(plan.operations, round),
            (Suite::M4, _) => within(M4Plan::quota(plan.operations), M4_JOB),
            (Suite::Memory, _) => MASSIF_STARTUP + round * ROUNDS_UNDER_MASSIF,
            (Suite::Handshake, _) => {
                let pki = plan.pki_of(&series.scenario).into_iter();
                let parties =
                    pki.flat_map(|pki| [pki.ca, pki.server].into_iter().chain(pki.client));
                let keys = bytes(case.algorithm()) + 2 * parties.map(bytes).sum::<usize>();
                let quota = plan.connection_quota(&series.scenario);
                let waits = match plan.link_of(&series.scenario) {
                    Some(emulated) => {
                        let payload = series.scenario.swept(Factor::Payload).unwrap_or(0) as usize;
                        let sent = (OTHER_BYTES + keys + payload) * quota.burst as usize;
                        PAHO_POLLING
                            + link::round_trip(&emulated) * ROUND_TRIPS
                            + link::time_to_send(&emulated, sent)
                    }
                    None if series.scenario.method == Method::AsPublished || quota.burst > 1 => {
                        PAHO_POLLING
                    }
                    None => OVERLAPPED_POLLING,
                };
                within(quota, waits + round * quota.burst)
            }
        }
    }
}

fn bytes(algorithm: &Algorithm) -> usize {
    let (Kind::Kem { ciphertext_bytes: output, .. }
    | Kind::Signature { signature_bytes: output, .. }) = algorithm.kind;
    algorithm.public_key_bytes + output
}
