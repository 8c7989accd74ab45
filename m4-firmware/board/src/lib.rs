//! The hardware under the firmware: an nRF52840 DK or, with the feature `emulated`, QEMU's mps2-an386.
#![no_std]
#![allow(unsafe_code)]

extern crate alloc;

mod chip;
pub mod clock;
pub mod fault;
pub mod flash;
mod layout;
pub mod memory;
pub mod random;
pub mod serial;

pub use chip::{feed_watchdog, temperature_quarters, NAME};
use cortex_m_rt::exception;

pub const IS_EMULATED: bool = cfg!(feature = "emulated");
pub const RELEASE: &str = match IS_EMULATED {
    true => concat!(env!("CARGO_PKG_VERSION"), "+emulated"),
    false => env!("CARGO_PKG_VERSION"),
};

/// Starts the board. Returns the fault that has restarted it, if one has.
pub fn init() -> Option<fault::Fault> {
    let mut core = cortex_m::Peripherals::take().expect("the board is started once");
    memory::init(&mut core.MPU);
    let fault = fault::take();
    chip::init(&mut core);
    fault
}

pub fn restart() -> ! {
    cortex_m::peripheral::SCB::sys_reset()
}

#[exception]
unsafe fn DefaultHandler(number: i16) {
    match number {
        chip::TICK_INTERRUPT => clock::on_tick(),
        _ => serial::on_interrupt(),
    }
}
