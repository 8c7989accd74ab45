//! Boards on USB: finding them, talking to them, and setting them up.

mod backlog;
mod board;
mod flash;
mod port;
mod provision;

pub(crate) use backlog::Window;
pub(crate) use board::{boards, m4_kits};
pub use board::{Board, NO_RADIO};
pub use flash::{flash, Bootloader};
pub(crate) use port::Port;
pub use provision::PluggedNode;
