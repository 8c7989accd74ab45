//! A benchmark run as both sides know it: run.json, and the upload that takes a run from a gateway
//! to the collector (see docs/lab/results.md). Samples and statistics are in `pqiot-results`.

mod checksum;
mod describe;
mod folder;
mod keyword;
mod link;
mod run;
mod scenario;
mod sweep;
mod upload;

pub use checksum::RowChecksum;
pub use describe::{
    busy_percent, busy_warning, gateway_note, handshake_busy_percent, is_emulated, machine_name,
    warnings,
};
pub use folder::{read_file, CAPTURE, CURVES, FILES, REPORT, RUN, SAMPLES, SUMMARY};
pub use link::Link;
pub use run::*;
pub use scenario::{Method, Scenario};
pub use sweep::{Factor, Point, Sweep};
pub use upload::{BenchmarkUpload, Figure};
