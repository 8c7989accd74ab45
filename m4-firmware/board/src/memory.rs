//! The stack and the heap, and the peak of each.
//!
//! The stack lies lowest in the RAM, above a region that the MPU forbids. So an overflow faults,
//! however large its frame. The heap is what the statics leave.

use core::{
    alloc::{GlobalAlloc, Layout},
    ops::Range,
    ptr,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use cortex_m::{asm, peripheral::MPU, register::msp};
use embedded_alloc::LlffHeap;

const PAINT: u32 = 0xcccc_cccc;
const GUARD_BYTES: u32 = 1 << 20;

// The linker script defines these.
extern "C" {
    static _stack_end: u8;
    static _stack_start: u8;
    static __sheap: u8;
    static _ram_end: u8;
}

pub(crate) fn stack() -> Range<usize> {
    &raw const _stack_end as usize..&raw const _stack_start as usize
}

fn heap() -> Range<usize> {
    &raw const __sheap as usize..&raw const _ram_end as usize
}

struct Heap {
    inner: LlffHeap,
    peak: AtomicUsize,
}

#[global_allocator]
static HEAP: Heap = Heap { inner: LlffHeap::empty(), peak: AtomicUsize::new(0) };

// SAFETY: it passes each call on to an allocator.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's.
        let block = unsafe { self.inner.alloc(layout) };
        self.peak.fetch_max(self.inner.used(), Relaxed);
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's.
        unsafe { self.inner.dealloc(block, layout) }
    }
}

pub(crate) fn init(mpu: &mut MPU) {
    const NEVER_EXECUTE: u32 = 1 << 28;
    const ENABLE: u32 = 1;
    const DEFAULT_MAP_ELSEWHERE: u32 = 1 << 2;
    // SAFETY: nothing is mapped in the guard region, and nothing else uses the heap's memory.
    unsafe {
        mpu.rnr.write(0);
        mpu.rbar.write(stack().start as u32 - GUARD_BYTES);
        mpu.rasr.write(NEVER_EXECUTE | ((GUARD_BYTES.ilog2() - 1) << 1) | ENABLE);
        mpu.ctrl.write(DEFAULT_MAP_ELSEWHERE | ENABLE);
        HEAP.inner.init(heap().start, heap().len());
    }
    asm::dsb();
    asm::isb();
    reset_peaks();
}

#[derive(Clone, Copy)]
pub struct Bytes {
    pub stack: usize,
    pub heap: usize,
}

pub fn sizes() -> Bytes {
    Bytes { stack: stack().len(), heap: heap().len() }
}

/// Starts the peaks anew, and returns what is in use now.
#[inline(never)]
pub fn reset_peaks() -> Bytes {
    let (pointer, heap) = (msp::read() as usize, HEAP.inner.used());
    let mut word = stack().start;
    while word < pointer {
        // SAFETY: it is below the stack pointer. An interrupt is done with its frame when this goes on.
        unsafe { ptr::write_volatile(word as *mut u32, PAINT) };
        word += 4;
    }
    HEAP.peak.store(heap, Relaxed);
    Bytes { stack: stack().end - pointer, heap }
}

/// The stack's peak is that of the deepest word that was written.
pub fn peaks() -> Bytes {
    // SAFETY: the whole stack was painted or is in use.
    let is_used = |&word: &usize| unsafe { ptr::read_volatile(word as *const u32) } != PAINT;
    let deepest = stack().step_by(4).find(is_used).unwrap_or(stack().end);
    Bytes { stack: stack().end - deepest, heap: HEAP.peak.load(Relaxed) }
}
