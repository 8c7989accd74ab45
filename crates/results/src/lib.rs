//! The files of a benchmark run (see docs/results.md), and their statistics.

mod folder;
mod inference;
mod parcel;
mod run;
mod sample;
mod statistics;
mod summary;

pub use folder::{
    replace_file, Recorder, Results, Taken, CAPTURE, CURVES, FILES, REPORT, RUN, SAMPLES, SUMMARY,
};
pub use inference::{PairedTest, Ratio};
pub use parcel::{Figure, Parcel};
pub use run::*;
pub use sample::{CurvePoint, Metric, Sample, Series};
pub use statistics::Statistics;
pub use summary::Summary;
