//! All that differs between the two boards.

#[cfg(feature = "emulated")]
mod mps2;
#[cfg(not(feature = "emulated"))]
mod nrf52840;

#[cfg(feature = "emulated")]
pub use mps2::*;
#[cfg(not(feature = "emulated"))]
pub use nrf52840::*;
