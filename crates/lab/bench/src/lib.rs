//! The benchmark (see docs/lab/benchmark.md).
//!
//! The main process only schedules and records. The algorithms run in worker processes, so that one
//! which crashes or hangs loses its own rows and no others.

mod case;
mod check;
mod conditions;
mod contention;
mod cpu;
mod energy;
mod forecast;
mod gateway_load;
mod handshake;
mod job;
mod link;
mod m4;
mod m4_plan;
mod machine;
mod memory;
mod metadata;
mod modules;
mod mosquitto;
mod namespace;
mod options;
mod plan;
mod profiles;
mod progress;
mod resume;
mod runner;
mod scheduler;
mod self_test;
mod sensor;
mod series_state;
mod session;
mod stage;
mod stop;
mod tools;
mod worker;
mod worker_main;

pub use check::BadPlan;
pub use metadata::set_commit;
pub use modules::Modules;
pub use plan::{Plan, Target};
pub use progress::Progress;
pub use runner::{resume, run};
pub use sensor::Sensor;
pub use worker::WORKER_ARGUMENT;
pub use worker_main::run_worker;
