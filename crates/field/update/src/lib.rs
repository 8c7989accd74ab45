//! A/B updates (see docs/field/updates.md). RAUC writes the slots, and calls `bootloader` to choose
//! one.

mod boot;
mod boot_state;
mod bootloader;
mod data_level;
mod health;
mod history;
mod install;
mod links;
mod reboot;
mod retry;
mod revert;
mod sequence;
mod spare_slot;
mod status;
mod trial;

pub use boot_state::Slot;
pub use bootloader::bootloader;
pub use data_level::OnLoss;
pub use health::confirm_or_roll_back;
pub use history::History;
pub use install::{install, install_from_stick, InstallOptions};
pub use links::Links;
pub use reboot::reboot;
pub use retry::Retry;
pub use revert::{acknowledge_rollback, revert};
pub use sequence::record as record_sequences;
pub use spare_slot::fill_spare_slot;
pub use status::{Outcome, State, Status};
