//! The samples of a benchmark run, their files and their statistics (see docs/lab/results.md).

mod folder;
mod inference;
mod recorder;
mod sample;
mod statistics;
mod summary;
mod table;

pub use folder::Results;
pub use inference::{PairedTest, Ratio};
pub use recorder::{FolderInUse, FolderLock, Recorder};
pub use sample::{CurvePoint, Metric, Sample, Series};
pub use statistics::Statistics;
pub use summary::Summary;
