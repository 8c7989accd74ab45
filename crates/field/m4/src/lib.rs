//! What an M4 node's firmware and its host share (see docs/reference/m4.md).
#![no_std]

extern crate alloc;

pub mod checksum;
pub mod identity;
pub mod link;
pub mod slip;

pub use smoltcp;
