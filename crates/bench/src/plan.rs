//! What to measure, and how much of it.

use std::time::Duration;

use pqiot_algorithms::{Algorithm, CATALOGUE};
use pqiot_mqtt::Endpoint;
use pqiot_results::{Profile, Settings, Suite};
use pqiot_site::pki::Pki;

use crate::subject::Subject;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadPlan(String);

#[derive(Debug)]
pub struct Plan {
    pub profile: Profile,
    pub suites: Vec<Suite>,
    pub algorithms: Vec<&'static Algorithm>,
    pub portable: bool,
    pub target: Target,
    /// For the report.
    pub notes: Vec<String>,
    pub(crate) operations: Quota,
    pub(crate) connections: Quota,
}

#[derive(Debug)]
pub enum Target {
    /// A Mosquitto of the suite's own, with these certificates.
    Local(Pki),
    Remote(Endpoint),
}

/// So many samples, or fewer if they take longer than the cap.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Quota {
    pub samples: u32,
    pub cap: Option<Duration>,
}

impl Plan {
    pub fn new(profile: Profile) -> Self {
        let quota = |samples, seconds| Quota { samples, cap: Some(Duration::from_secs(seconds)) };
        let (operations, connections) = match profile {
            Profile::Quick => (quota(50, 1), quota(10, 2)),
            Profile::Paper => (quota(1000, 5), quota(1000, 20)),
            Profile::Full => (quota(2000, 60), quota(1000, 180)),
        };
        let wanted = |a: &&Algorithm| profile == Profile::Full || a.tls_group().is_some();
        Self {
            profile,
            suites: vec![Suite::Cpu, Suite::Memory, Suite::Handshake],
            algorithms: CATALOGUE.iter().filter(wanted).collect(),
            portable: false,
            target: Target::Local(Pki::for_benchmarks()),
            notes: Vec::new(),
            operations,
            connections,
        }
    }

    /// Takes exactly this many samples, however long that is.
    pub fn set_iterations(&mut self, samples: u32) {
        self.operations = Quota { samples, cap: None };
        self.connections = self.operations;
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = &'static Algorithm> + '_ {
        self.algorithms.iter().copied().filter(|a| a.tls_group().is_some())
    }

    pub(crate) fn subjects(&self) -> impl Iterator<Item = Subject> + '_ {
        self.algorithms.iter().copied().flat_map(Subject::all_of)
    }

    pub(crate) fn check(&self) -> Result<(), BadPlan> {
        if self.suites == [Suite::Handshake] && self.groups().next().is_none() {
            return Err(BadPlan(
                "the handshake suite measures KEMs, and none is chosen; signatures go in --pki"
                    .to_owned(),
            ));
        }
        Ok(())
    }

    pub(crate) fn settings(&self) -> Settings {
        Settings {
            profile: self.profile,
            suites: self.suites.clone(),
            iterations: self.operations.samples,
            connections: self.connections.samples,
            operation_cap_seconds: self.operations.cap.map(|cap| cap.as_secs_f64()),
            connection_cap_seconds: self.connections.cap.map(|cap| cap.as_secs_f64()),
            portable: self.portable,
            broker: match &self.target {
                Target::Local(_) => None,
                Target::Remote(endpoint) => Some(endpoint.address.to_string()),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The arithmetic of docs/benchmark.md: even if every series ran into its cap, four of the
    /// 15 minutes would be left for valgrind and tshark.
    #[test]
    fn the_paper_profiles_caps_add_up_to_eleven_minutes_at_most() {
        let plan = Plan::new(Profile::Paper);
        let cpu = plan.operations.cap.unwrap() * 3 * plan.subjects().count() as u32;
        let handshake = plan.connections.cap.unwrap() * 2 * plan.groups().count() as u32;
        assert!(cpu + handshake <= Duration::from_secs(11 * 60));
    }
}
