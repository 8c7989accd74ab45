//! QEMU's mps2-an386, which stands in for the nRF52840 in tests and benchmarks.
//!
//! It has no generator of random numbers, no sensor and no watchdog, and its flash is RAM.

use core::ptr;

use cortex_m::{
    interrupt::InterruptNumber,
    peripheral::{syst::SystClkSource, NVIC},
};

use crate::layout;

pub const NAME: &str = "QEMU mps2-an386";
/// SysTick's number.
pub const TICK_INTERRUPT: i16 = -1;
pub const TIMER_MASK: u32 = u32::MAX;
pub const TIMER_HZ: u64 = 25_000_000;
/// With `-icount shift=0`, an instruction takes a nanosecond of the timer's time.
pub const COUNT_SCALE: u64 = 1_000_000_000 / TIMER_HZ;
const TICK_HZ: u64 = 16;

// The registers of the CMSDK's UART and timer.
const UART_DATA: u32 = 0x4000_4000;
const UART_STATE: u32 = 0x4000_4004;
const UART_CONTROL: u32 = 0x4000_4008;
const UART_INTERRUPTS: u32 = 0x4000_400c;
const UART_DIVIDER: u32 = 0x4000_4010;
const TIMER_CONTROL: u32 = 0x4000_0000;
const TIMER_VALUE: u32 = 0x4000_0004;
const TIMER_RELOAD: u32 = 0x4000_0008;
/// The bits for the two directions, in the UART's state and its interrupts.
const TX: u32 = 1;
const RX: u32 = 2;

/// Whoever starts QEMU loads 32 random bytes here, beyond the nRF52840's flash.
const SEED: u32 = 0x10_0000;
/// It outlasts a reset, and is zero when QEMU starts.
const SEEDS_TAKEN: u32 = 0x10_0020;

#[derive(Clone, Copy)]
enum Interrupt {
    Received,
    Sent,
}

// SAFETY: these are the numbers of the first UART's interrupts.
unsafe impl InterruptNumber for Interrupt {
    fn number(self) -> u16 {
        self as u16
    }
}

fn read(address: u32) -> u32 {
    // SAFETY: this module passes only addresses of the machine's registers and memory.
    unsafe { ptr::read_volatile(address as *const u32) }
}

fn write(address: u32, word: u32) {
    // SAFETY: as for `read`, and none of that memory is the program's.
    unsafe { ptr::write_volatile(address as *mut u32, word) }
}

pub fn init(core: &mut cortex_m::Peripherals) {
    write(TIMER_RELOAD, u32::MAX);
    write(TIMER_CONTROL, 1);
    core.SYST.set_clock_source(SystClkSource::Core);
    core.SYST.set_reload((TIMER_HZ / TICK_HZ) as u32 - 1);
    core.SYST.enable_interrupt();
    core.SYST.enable_counter();

    write(UART_DIVIDER, TIMER_HZ as u32 / pqiot_m4::link::BAUD);
    write(UART_CONTROL, 0b1111);
    // QEMU delivers nothing until this has been read once.
    read(UART_DATA);
    // SAFETY: no critical section relies on their being masked.
    unsafe {
        NVIC::unmask(Interrupt::Received);
        NVIC::unmask(Interrupt::Sent);
    }
}

pub fn take_watchdog_reset() -> bool {
    false
}

pub fn feed_watchdog() {}

pub fn acknowledge_tick() {}

pub fn timer() -> u32 {
    !read(TIMER_VALUE)
}

pub fn count() -> u32 {
    timer()
}

pub fn take_received() -> Option<u8> {
    write(UART_INTERRUPTS, RX);
    (read(UART_STATE) & RX != 0).then(|| read(UART_DATA) as u8)
}

/// Returns true once for each byte that has left.
pub fn take_sent() -> bool {
    let sent = read(UART_INTERRUPTS) & TX;
    write(UART_INTERRUPTS, sent);
    sent != 0
}

pub fn send(byte: u8) {
    write(UART_DATA, byte.into());
}

/// Fills `seed` with the one that QEMU was given, changed so that it never repeats.
pub fn fill_entropy(seed: &mut [u8; 32]) {
    let mut words = [0, 4, 8, 12, 16, 20, 24, 28].map(|offset| read(SEED + offset));
    assert!(words != [0; 8], "QEMU was given no seed at {SEED:#x}");
    write(SEEDS_TAKEN, read(SEEDS_TAKEN) + 1);
    words[0] ^= read(SEEDS_TAKEN);
    seed.copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
}

/// Returns a made-up 20 °C.
pub fn temperature_quarters() -> Option<i16> {
    Some(80)
}

/// # Safety
/// The word must be aligned, in the flash, and not in use by the program.
pub unsafe fn write_word(address: u32, word: u32) {
    write(address, read(address) & word);
}

/// # Safety
/// The page must be in the flash, and not in use by the program.
pub unsafe fn erase_page(address: u32) {
    (address..address + layout::PAGE_BYTES).step_by(4).for_each(|word| write(word, u32::MAX));
}
