//! The node's side of the delivery protocol (see docs/field/delivery.md): its queue in flash, its
//! messages, and when it sends them. It touches no hardware, so it is tested on the host.
#![no_std]

extern crate alloc;

mod ack;
mod queue;
mod reading;
mod sender;
mod status;
#[cfg(test)]
mod tests;

pub use ack::Ack;
pub use queue::Queue;
pub use reading::{Id, Now, Reading};
pub use sender::{Round, Sender};
pub use status::{Memory, Problem, Status, OFFLINE};
