//! The user's limits, and what decides among the algorithms that meet them.

#[derive(Debug, Clone, Copy, PartialEq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Priority {
    /// The guideline's ranking.
    Balanced,
    Cpu,
    Bytes,
    Memory,
    Latency,
    Level,
}

pub struct Requirements {
    pub memory_bytes: Option<f64>,
    pub connection_bytes: Option<f64>,
    pub latency_ns: Option<f64>,
    pub level: u8,
    pub standardised: bool,
    pub priority: Priority,
}
