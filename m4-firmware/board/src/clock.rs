//! The time since the start, sleep, and the count of the work done while awake.

use core::{
    arch::asm,
    cell::Cell,
    sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
};

use critical_section::Mutex;

use crate::chip;

/// The hardware's counters, extended to 64 bits. Each tick updates them, so none wraps unseen.
static TIMER: Mutex<Cell<u64>> = Mutex::new(Cell::new(0));
static AWAKE: Mutex<Cell<u64>> = Mutex::new(Cell::new(0));
/// The sum of the counts that passed in sleep. It wraps as the counter does.
static ASLEEP: AtomicU32 = AtomicU32::new(0);
static HAS_TICKED: AtomicBool = AtomicBool::new(false);

fn extend(total: &Mutex<Cell<u64>>, read: impl FnOnce() -> u32, mask: u32) -> u64 {
    critical_section::with(|section| {
        let total = total.borrow(section);
        total.set(total.get() + u64::from(read().wrapping_sub(total.get() as u32) & mask));
        total.get()
    })
}

pub fn uptime_ms() -> u64 {
    let ticks = extend(&TIMER, chip::timer, chip::TIMER_MASK);
    ticks / chip::TIMER_HZ * 1000 + ticks % chip::TIMER_HZ * 1000 / chip::TIMER_HZ
}

/// Returns the cycles spent awake or, under QEMU with `-icount shift=0`, the instructions.
pub fn awake_count() -> u64 {
    let read = || chip::count().wrapping_sub(ASLEEP.load(Relaxed));
    extend(&AWAKE, read, u32::MAX) * chip::COUNT_SCALE
}

/// Runs a loop of two instructions that many times, at least once.
pub fn spin(turns: u32) {
    // SAFETY: it only counts a register down.
    unsafe {
        asm!("2:", "subs {0}, #1", "bne 2b", inout(reg) turns.max(1) => _, options(nomem, nostack))
    };
}

pub(crate) fn on_tick() {
    chip::acknowledge_tick();
    extend(&TIMER, chip::timer, chip::TIMER_MASK);
    awake_count();
    HAS_TICKED.store(true, Relaxed);
}

pub(crate) fn take_tick() -> bool {
    HAS_TICKED.swap(false, Relaxed)
}

/// Sleeps until an interrupt has made `is_done` true.
pub(crate) fn sleep_until(mut is_done: impl FnMut() -> bool) {
    let mut sleep_unless_done = || {
        if is_done() {
            return true;
        }
        // A masked interrupt ends the sleep too. Its handler runs after this, and counts as work.
        let before = chip::count();
        cortex_m::asm::wfi();
        ASLEEP
            .store(ASLEEP.load(Relaxed).wrapping_add(chip::count().wrapping_sub(before)), Relaxed);
        false
    };
    while !critical_section::with(|_| sleep_unless_done()) {}
}
