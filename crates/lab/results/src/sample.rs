//! The rows of samples.csv and memory-curves.csv.

use anyhow::{ensure, Result};
use pqiot_runs::{Failure, Scenario, Suite};
use serde::{Deserialize, Serialize, Serializer};

use crate::table::Row;

/// One implementation in one suite and scenario: what is measured, and fails, as a unit.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Series {
    pub suite: Suite,
    pub algorithm: String,
    pub implementation: String,
    pub scenario: Scenario,
    pub repeat: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Metric {
    /// By the monotonic clock, so it includes any time that other programs took.
    Time,
    /// What the thread itself used, by the kernel's account.
    CpuTime,
    Cycles,
    PeakMemory,
    TcpTime,
    TlsTime,
    MqttTime,
    /// How long Paho's synchronous connect kept its caller waiting.
    CallTime,
    RoundTrip,
    Packets,
    Bytes,
    /// These four add up to `Bytes`.
    KeyExchangeBytes,
    CertificateBytes,
    SignatureBytes,
    OtherBytes,
    /// From CONNACK to PUBACK.
    PublishTime,
    Energy,
    /// The m4 suite has these in QEMU, and `Cycles` on a board.
    Instructions,
    StackBytes,
    HeapBytes,
    FlashBytes,
    /// Both directions of a connection: TLS's records, and those with TCP, IP and SLIP.
    TlsBytes,
    LinkBytes,
}

impl Metric {
    /// Returns true for a time, and for what grows with one.
    pub fn depends_on_speed(self) -> bool {
        matches!(self.unit(), "ns" | "nJ" | "cycles")
    }

    pub fn unit(self) -> &'static str {
        match self {
            Self::Time
            | Self::CpuTime
            | Self::TcpTime
            | Self::TlsTime
            | Self::MqttTime
            | Self::CallTime
            | Self::PublishTime
            | Self::RoundTrip => "ns",
            Self::Energy => "nJ",
            Self::Cycles => "cycles",
            Self::PeakMemory
            | Self::Bytes
            | Self::KeyExchangeBytes
            | Self::CertificateBytes
            | Self::SignatureBytes
            | Self::OtherBytes
            | Self::StackBytes
            | Self::HeapBytes
            | Self::FlashBytes
            | Self::TlsBytes
            | Self::LinkBytes => "bytes",
            Self::Instructions => "instructions",
            Self::Packets => "packets",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub suite: Suite,
    pub algorithm: String,
    pub implementation: String,
    pub scenario: Scenario,
    pub operation: String,
    pub metric: Metric,
    pub unit: String,
    pub iteration: u32,
    #[serde(serialize_with = "without_point_zero")]
    pub value: f64,
    /// The pass over the suites that it is from. The recorder writes it only for a run with repeats.
    #[serde(default, skip_serializing)]
    pub repeat: u32,
}

fn without_point_zero<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

impl Row for Sample {
    const HEADER: &str =
        "suite,algorithm,implementation,scenario,operation,metric,unit,iteration,value\n";

    fn repeat(&self) -> u32 {
        self.repeat
    }

    fn check(&self) -> Result<()> {
        let unit = self.metric.unit();
        ensure!(self.unit == unit, "the unit is {:?}, not {unit}", self.unit);
        ensure!(self.value.is_finite() && self.value >= 0.0, "{} is not a measurement", self.value);
        Ok(())
    }
}

impl Sample {
    pub fn series(&self) -> (Suite, &str, &str, &Scenario) {
        (self.suite, &self.algorithm, &self.implementation, &self.scenario)
    }

    /// Returns its implementation without the code path, which differs between processors.
    pub fn library(&self) -> &str {
        library_of(&self.implementation)
    }

    /// Returns true if `failure` makes the sample unfit to be summarised, whichever repeat it is from.
    pub fn is_invalidated_by(&self, failure: &Failure) -> bool {
        failure.suite == self.suite
            && failure.algorithm.as_ref() == Some(&self.algorithm)
            && failure.implementation.as_ref() == Some(&self.implementation)
            && failure.scenario.as_ref() == Some(&self.scenario)
    }
}

fn library_of(implementation: &str) -> &str {
    implementation.split('-').next().unwrap_or_default()
}

impl Series {
    /// Returns true if `failure` is of this series, in any repeat and on any code path.
    pub fn is_named_by(&self, failure: &Failure) -> bool {
        failure.suite == self.suite
            && failure.algorithm.as_ref() == Some(&self.algorithm)
            && failure.implementation.as_deref().map(library_of)
                == Some(library_of(&self.implementation))
            && failure.scenario.as_ref() == Some(&self.scenario)
    }

    pub fn sample(&self, operation: &str, metric: Metric, iteration: u32, value: u64) -> Sample {
        Sample {
            suite: self.suite,
            algorithm: self.algorithm.clone(),
            implementation: self.implementation.clone(),
            scenario: self.scenario.clone(),
            operation: operation.to_owned(),
            metric,
            unit: metric.unit().to_owned(),
            iteration,
            value: value as f64,
            repeat: self.repeat,
        }
    }

    pub fn failure(&self, reason: String) -> Failure {
        Failure {
            suite: self.suite,
            algorithm: Some(self.algorithm.clone()),
            implementation: Some(self.implementation.clone()),
            scenario: Some(self.scenario.clone()),
            reason,
        }
    }
}

/// Memory in use at one moment of a whole exchange, net of the harness.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CurvePoint {
    pub algorithm: String,
    pub implementation: String,
    pub operation: String,
    /// massif's clock: bytes allocated and freed since the exchange began.
    pub elapsed_bytes: u64,
    pub memory_bytes: u64,
}

impl Row for CurvePoint {
    const HEADER: &str = "algorithm,implementation,operation,elapsed_bytes,memory_bytes\n";
}
