//! Estimates of a handshake's energy and of a battery's life (see docs/lab/energy.md).
//!
//! A `Device` carries its own computation times. None of a run's is ever put in their place.

mod battery;
mod calibration;
mod device;

pub use battery::Battery;
pub use calibration::{Calibration, Errors, Measurement};
pub use device::{Device, Estimate};
