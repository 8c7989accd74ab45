//! run.json: what was measured, on what, and under which conditions.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    checksum::RowChecksum,
    keyword::keyword,
    link::Link,
    scenario::{Method, Scenario},
    sweep::Sweep,
};

pub const FORMAT_VERSION: u32 = 1;

/// The key in [`Run::versions`] of pqiot's commit, which is written as scripts/commit prints it.
pub const COMMIT_KEY: &str = "pqiot_commit";

keyword!(Suite { Cpu, Memory, Handshake, M4 });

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
    /// Ran to the end, with failures.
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
    /// The user may remove this, to have files accepted whose rows were deleted on purpose.
    pub written: Option<Written>,
}

impl Run {
    pub fn connections_of(&self, algorithm: &str, scenario: &Scenario) -> Option<&Connections> {
        self.connections
            .iter()
            .find(|known| known.algorithm == algorithm && known.scenario == *scenario)
    }

    /// Returns true if its files hold peaks of memory that leave the keys out.
    pub fn recorded_memory_without_keys(&self) -> bool {
        self.settings.suites.contains(&Suite::Memory) && !self.settings.memory_includes_keys
    }

    /// Adds `new`, or replaces the entry of the same algorithm and scenario.
    pub fn set_connections(&mut self, new: Connections) {
        match self
            .connections
            .iter_mut()
            .find(|old| old.algorithm == new.algorithm && old.scenario == new.scenario)
        {
            Some(old) => *old = new,
            None => self.connections.push(new),
        }
    }
}

/// What the run's other files held when this was saved.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Written {
    pub samples: RowChecksum,
    pub curves: RowChecksum,
    /// The capture file's length at the end of the last finished capture.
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
    /// How emulation was detected, if it was.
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
    /// The cap that all series of the scenario `default` share, in place of the one above.
    pub shared_cap_seconds: Option<f64>,
    pub portable: bool,
    /// True if the memory suite ran, and each peak includes the key of its operation.
    #[serde(default)]
    pub memory_includes_keys: bool,
    pub broker: Option<String>,
    pub scenarios: Vec<Method>,
    /// The certificates of the suite's own broker.
    pub pki: Option<String>,
    pub compared_pkis: Vec<String>,
    pub link: Option<Link>,
    pub power_sensor: Option<String>,
    /// How many times the cpu and handshake suites were run, each time with new processes.
    #[serde(default = "once")]
    pub repeats: u32,
    #[serde(default)]
    pub sweeps: Vec<Sweep>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub m4: Option<M4Settings>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct M4Settings {
    /// The firmware for QEMU, or a board's serial port.
    pub target: PathBuf,
    /// Every group is measured under the first, and the first group under each.
    pub pkis: Vec<String>,
}

/// What the m4 suite's firmware says of itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct M4Firmware {
    pub release: String,
    pub board: String,
    /// If it is, the suite has instructions in place of cycles.
    pub emulated: bool,
    pub libraries: String,
    pub compilers: String,
}

fn once() -> u32 {
    1
}

/// What a probe found of a `Link`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Probe {
    pub round_trip_ms: f64,
    pub bits_per_second: f64,
    pub loss_percent: f64,
    /// Whether the kernel took the seed.
    pub seeded: bool,
    /// The ways in which the link differs from what was asked for.
    #[serde(rename = "doubts")]
    pub deviations: Vec<String>,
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
    /// How much they typically took of any core that was wanted between connections.
    pub handshake_preempted_percent: Option<f64>,
    pub clock_synchronised: bool,
    pub link: Option<Probe>,
    /// The link at each point of a sweep, such as `delay=20ms`.
    #[serde(default)]
    pub swept_links: BTreeMap<String, Probe>,
    /// What the board drew at rest, by the power sensor.
    pub idle_milliwatts: Option<f64>,
    /// Absent unless the image's gateway service ran at the same time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gateway: Option<GatewayLoad>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub m4: Option<M4Firmware>,
}

/// What the gateway's service did during a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct GatewayLoad {
    /// The readings that it stored.
    pub readings: u64,
    /// The CPU time that it and its local broker used.
    pub cpu_seconds: f64,
}

impl Conditions {
    /// Yields the probes that found a link not as asked for, each with its point if it was swept.
    pub fn deviating_links(&self) -> impl Iterator<Item = (Option<&str>, &Probe)> {
        let swept = self.swept_links.iter().map(|(point, probe)| (Some(&**point), probe));
        let all = self.link.iter().map(|probe| (None, probe)).chain(swept);
        all.filter(|(_, probe)| !probe.deviations.is_empty())
    }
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
    pub family: String,
    pub kind: String,
    pub status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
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
    /// None for an algorithm of the catalogue.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<ModuleFacts>,
}

/// The user's module that an algorithm came from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModuleFacts {
    /// The digest of its file.
    pub sha256: String,
    /// The processor that it was built for.
    pub target: String,
    pub compiler: String,
    pub flags: String,
    /// The files that were compiled into it.
    pub sources: Vec<String>,
}

impl AlgorithmFacts {
    /// Returns None for a module that was built without a level. Its `nist_level` of 0 must not be
    /// taken for that of a classical algorithm.
    pub fn stated_level(&self) -> Option<u8> {
        (self.module.is_none() || self.nist_level > 0).then_some(self.nist_level)
    }

    /// Returns true if it is post-quantum, with nothing known against it when the run was made.
    pub fn is_sound(&self) -> bool {
        matches!(&*self.status, "standard" | "research") && self.caveat.is_none()
    }
}

/// The link and the TLS parameters of one algorithm's connections in one scenario.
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
    /// The sum of the repeats' `failed`.
    pub failed: u32,
    /// The sum of the repeats' `seconds`.
    pub seconds: f64,
    #[serde(default)]
    pub repeats: Vec<QuotaUse>,
}

/// What one repeat's connections used of their quota, besides their samples.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct QuotaUse {
    /// Attempts that an emulated link or a burst of clients made fail. They have no samples.
    pub failed: u32,
    /// The time that counted against the cap.
    pub seconds: f64,
}

/// The failure of one series or, if it names no algorithm, of a whole suite.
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
        if let Some(scenario) = self.scenario.as_ref().filter(|&named| *named != Scenario::DEFAULT)
        {
            write!(f, ", {scenario}")?;
        }
        write!(f, ": {}", self.reason)
    }
}
