//! The UART. Bytes are received by interrupt, so that none is lost during a signature.

use core::{
    cell::RefCell,
    iter,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use critical_section::Mutex;
use heapless::Deque;
use pqiot_m4::{link, slip};

use crate::{chip, clock};

/// It holds TCP's window with its headers and escapes. TCP sends again what an overflow loses.
static RECEIVED: Mutex<RefCell<Deque<u8, { 2 * link::WINDOW_BYTES }>>> =
    Mutex::new(RefCell::new(Deque::new()));
static HAS_FRAME: AtomicBool = AtomicBool::new(false);
static IS_SENT: AtomicBool = AtomicBool::new(false);

pub(crate) fn on_interrupt() {
    while let Some(byte) = chip::take_received() {
        let _ = critical_section::with(|section| RECEIVED.borrow_ref_mut(section).push_back(byte));
        if byte == slip::END {
            HAS_FRAME.store(true, Relaxed);
        }
    }
    if chip::take_sent() {
        IS_SENT.store(true, Relaxed);
    }
}

/// Moves received bytes into `buffer`, and returns them. Interrupts wait meanwhile, so keep it small.
pub fn read(buffer: &mut [u8]) -> &[u8] {
    let length = critical_section::with(|section| {
        let mut received = RECEIVED.borrow_ref_mut(section);
        let bytes = iter::from_fn(|| received.pop_front());
        buffer.iter_mut().zip(bytes).map(|(place, byte)| *place = byte).count()
    });
    &buffer[..length]
}

pub fn write(bytes: &[u8]) {
    for &byte in bytes {
        chip::send(byte);
        clock::sleep_until(|| IS_SENT.swap(false, Relaxed));
    }
}

/// Sends a line to the gateway's log.
pub fn log(text: &str) {
    write(&link::log_frame(text));
}

/// Sleeps until a frame may have arrived, or for at most a sixteenth of a second.
pub fn wait() {
    clock::sleep_until(|| HAS_FRAME.swap(false, Relaxed) | clock::take_tick());
}
