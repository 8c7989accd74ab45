//! run.json: what was measured, on what, and under which conditions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    keyword::keyword,
    scenario::{Method, Scenario},
    tally::Tally,
};

pub const FORMAT_VERSION: u32 = 1;

keyword!(Suite { Cpu, Memory, Handshake });

keyword!(
    #[derive(Default)]
    Profile {
        Quick,
        #[default]
        Paper,
        Full,
    }
);

keyword!(Outcome {
    /// Still going, or ended without warning.
    Running,
    Complete,
    /// Went to the end, with failures.
    Failed,
    Interrupted,
});

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    pub format_version: u32,
    pub outcome: Outcome,
    /// RFC 3339, by a clock that may not have been set: see `conditions`.
    pub started: String,
    pub seconds: f64,
    pub machine: Machine,
    pub versions: BTreeMap<String, String>,
    /// Compilers and their flags.
    pub build: BTreeMap<String, String>,
    pub settings: Settings,
    pub conditions: Conditions,
    pub algorithms: Vec<AlgorithmFacts>,
    pub connections: Vec<Connections>,
    pub failures: Vec<Failure>,
    pub notes: Vec<String>,
    #[serde(default)]
    pub written: Option<Written>,
}

impl Run {
    pub fn connections_of(&self, algorithm: &str, scenario: &Scenario) -> Option<&Connections> {
        self.connections.iter().find(|it| it.algorithm == algorithm && it.scenario == *scenario)
    }

    /// Adds them, or replaces those of the same algorithm and scenario.
    pub fn set_connections(&mut self, new: Connections) {
        match self
            .connections
            .iter_mut()
            .find(|it| it.algorithm == new.algorithm && it.scenario == new.scenario)
        {
            Some(old) => *old = new,
            None => self.connections.push(new),
        }
    }
}

/// What the run's other files held when this was saved.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Written {
    pub samples: Tally,
    pub curves: Tally,
    /// To the end of the last capture that was finished.
    pub capture_bytes: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub board: Option<String>,
    pub cpu: Option<String>,
    pub architecture: String,
    pub cores: usize,
    pub kernel: String,
    pub os: Option<String>,
    /// The build of the pqiot image, if it ran on one.
    pub image: Option<String>,
    /// The sign that gave an emulator away.
    pub emulation: Option<String>,
    /// Under a hypervisor the code runs at full speed, but may share its core.
    pub virtual_machine: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub profile: Profile,
    pub suites: Vec<Suite>,
    pub iterations: u32,
    pub connections: u32,
    pub operation_cap_seconds: Option<f64>,
    pub connection_cap_seconds: Option<f64>,
    pub portable: bool,
    pub broker: Option<String>,
    #[serde(default)]
    pub scenarios: Vec<Method>,
    /// Of the suite's own broker.
    #[serde(default)]
    pub pki: Option<String>,
    #[serde(default)]
    pub compared_pkis: Vec<String>,
    #[serde(default)]
    pub link: Option<Link>,
    #[serde(default)]
    pub power_sensor: Option<String>,
}

/// An emulated link. Each figure holds in each direction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// As `--link` takes it.
    pub name: String,
    pub bits_per_second: Option<u64>,
    pub delay_ms: f64,
    pub loss_percent: f64,
    pub mtu: u16,
    pub seed: u32,
    /// Where the figures come from.
    pub source: String,
}

/// What a probe found of a `Link`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Probe {
    pub round_trip_ms: f64,
    pub bits_per_second: f64,
    pub loss_percent: f64,
    /// Whether the kernel took the seed.
    pub seeded: bool,
    /// Where it is not what was asked for.
    pub doubts: Vec<String>,
}

/// A field is null where the machine has no sensor for it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Conditions {
    pub emulated: bool,
    pub throttled: Option<bool>,
    /// The signs of throttling that were seen.
    pub throttling: Vec<String>,
    pub governor: Option<String>,
    pub frequency_mhz: Option<Range>,
    pub temperature_celsius: Option<Range>,
    pub pinned_cpu: usize,
    /// How much of the cpu suite's time other programs took from that core.
    pub preempted_percent: Option<f64>,
    pub clock_synchronised: bool,
    #[serde(default)]
    pub link: Option<Probe>,
    /// What the board drew at rest, by the power sensor.
    #[serde(default)]
    pub idle_milliwatts: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Range {
    pub min: f64,
    pub max: f64,
}

/// The catalogue's entry at the time of the run, so that a report needs nothing else.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AlgorithmFacts {
    pub name: String,
    #[serde(default)]
    pub family: String,
    pub kind: String,
    pub status: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
    pub nist_level: u8,
    pub specification: String,
    pub public_key_bytes: usize,
    pub secret_key_bytes: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ciphertext_bytes: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature_bytes: Option<usize>,
    /// The library whose implementation TLS uses.
    pub tls_library: String,
}

impl AlgorithmFacts {
    /// Post-quantum, and with nothing known against it when the run was made.
    pub fn is_sound(&self) -> bool {
        matches!(&*self.status, "standard" | "research") && self.caveat.is_none()
    }
}

/// What one algorithm's connections in one scenario went over.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Connections {
    pub algorithm: String,
    pub scenario: Scenario,
    pub link: String,
    /// The median from SYN to SYN-ACK.
    pub round_trip_ns: Option<f64>,
    /// `CA/SERVER[/CLIENT]`, as seen in the handshake.
    pub pki: String,
    pub group: String,
    pub cipher: String,
    /// Attempts that an emulated link made fail. They have no samples.
    #[serde(default)]
    pub failed: u32,
    /// What they used of the cap.
    #[serde(default)]
    pub seconds: f64,
}

/// Without an algorithm, it is the whole suite's.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Failure {
    pub suite: Suite,
    pub algorithm: Option<String>,
    pub implementation: Option<String>,
    pub scenario: Option<Scenario>,
    pub reason: String,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}", self.suite)?;
        for part in [&self.algorithm, &self.implementation].into_iter().flatten() {
            write!(f, ", {part}")?;
        }
        if let Some(scenario) = self.scenario.as_ref().filter(|&it| *it != Scenario::DEFAULT) {
            write!(f, ", {scenario}")?;
        }
        write!(f, ": {}", self.reason)
    }
}
