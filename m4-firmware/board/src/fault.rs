//! A panic or a fault restarts the chip, and leaves its cause in RAM for the next start.

use alloc::string::String;
use core::{arch::global_asm, fmt::Write, mem::MaybeUninit, panic::PanicInfo};

use cortex_m::peripheral::SCB;

use crate::{chip, memory};

/// Tells a record from what RAM holds after a power cut.
const MAGIC: u32 = 0x7071_6d34;
const MAX_BYTES: usize = 160;
/// What the processor pushes for an exception, with the floating-point registers.
const EXCEPTION_FRAME_BYTES: usize = 104;

/// What went wrong, in words.
pub type Fault = String;

#[repr(C)]
struct Record {
    magic: u32,
    /// It is padded with zeros.
    text: [u8; MAX_BYTES],
}

#[link_section = ".uninit.FAULT"]
static mut RECORD: MaybeUninit<Record> = MaybeUninit::uninit();

fn record() -> *mut Record {
    (&raw mut RECORD).cast()
}

pub(crate) fn take() -> Option<Fault> {
    // SAFETY: any bits are a record, and nothing else runs yet.
    let Record { magic, text } = unsafe {
        let earlier = record().read_volatile();
        record().cast::<u32>().write_volatile(0);
        earlier
    };
    let watchdog = chip::take_watchdog_reset().then(|| "a hang, which the watchdog ended".into());
    (magic == MAGIC)
        .then(|| String::from_utf8_lossy(&text).trim_end_matches('\0').into())
        .or(watchdog)
}

fn restart(cause: core::fmt::Arguments) -> ! {
    let (mut text, mut padded) = (heapless::String::<MAX_BYTES>::new(), [0; MAX_BYTES]);
    // What does not fit is left out.
    let _ = text.write_fmt(cause);
    padded[..text.len()].copy_from_slice(text.as_bytes());
    // SAFETY: nothing else uses the record until the next start.
    unsafe { record().write_volatile(Record { magic: MAGIC, text: padded }) };
    SCB::sys_reset()
}

#[panic_handler]
fn on_panic(info: &PanicInfo) -> ! {
    match info.location() {
        Some(place) => {
            let file = place.file().rsplit('/').next().unwrap_or_default();
            restart(format_args!("a panic at {file}:{}: {}", place.line(), info.message()))
        }
        None => restart(format_args!("a panic: {}", info.message())),
    }
}

// After an overflow there is no stack, so the handler takes the stack's top again.
global_asm!(
    ".section .HardFault.user, \"ax\"",
    ".global HardFault",
    ".type HardFault, %function",
    ".thumb_func",
    "HardFault:",
    "mov r0, sp",
    "ldr r1, =_stack_start",
    "mov sp, r1",
    "bl {}",
    sym on_fault,
);

extern "C" fn on_fault(stack_pointer: usize) -> ! {
    match stack_pointer < memory::stack().start + EXCEPTION_FRAME_BYTES {
        true => restart(format_args!("a stack overflow")),
        false => {
            // SAFETY: the stacked frame is in the stack, and its seventh word is the return address.
            let address = unsafe { (stack_pointer as *const u32).add(6).read_volatile() };
            restart(format_args!("a hard fault at {address:#x}"))
        }
    }
}
