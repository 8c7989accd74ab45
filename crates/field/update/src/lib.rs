//! A/B updates (see docs/field/updates.md). RAUC writes the slots, and calls `bootloader` to choose
//! one.

mod boot;
mod boot_state;
mod bootloader;
mod data_level;
mod health;
mod install;
mod reboot;
mod revert;
mod status;

pub use boot_state::Slot;
pub use bootloader::bootloader;
pub use data_level::OnLoss;
pub use health::confirm_or_roll_back;
pub use install::{install, install_from_stick};
pub use reboot::reboot;
pub use revert::revert;
pub use status::{Outcome, State, Status};
