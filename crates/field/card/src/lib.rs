//! Puts a device's settings and keys onto its boot partition, wherever that is.

mod checks;
mod folder;
mod image;
mod volume;
mod write;

pub use write::{write, Target};
