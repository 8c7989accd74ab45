//! Random numbers: ChaCha20, seeded from the chip's generator. They reach everyone through `getrandom`.

use core::{cell::RefCell, slice};

use critical_section::Mutex;
use rand_chacha::{
    rand_core::{RngCore, SeedableRng},
    ChaCha20Rng,
};

use crate::chip;

/// Among 32 good bytes, fewer distinct values than this come less than once in 2^80 times.
const MIN_DISTINCT_BYTES: usize = 10;

static GENERATOR: Mutex<RefCell<Option<ChaCha20Rng>>> = Mutex::new(RefCell::new(None));

/// Mixes 256 new bits into the generator. Call it before the first use, and before each handshake.
///
/// # Panics
/// If the chip's generator is stuck, since no key may then be made.
pub fn reseed() {
    let mut seed = [0; 32];
    chip::fill_entropy(&mut seed);
    let distinct = (0..seed.len()).filter(|&index| !seed[..index].contains(&seed[index]));
    assert!(distinct.count() >= MIN_DISTINCT_BYTES, "the generator of random numbers is stuck");
    if let Some(mut earlier) = replace(None) {
        seed.iter_mut().for_each(|byte| *byte ^= earlier.next_u32() as u8);
    }
    replace(Some(ChaCha20Rng::from_seed(seed)));
}

/// The generator is taken out while it works, so that interrupts do not wait for it.
fn replace(generator: Option<ChaCha20Rng>) -> Option<ChaCha20Rng> {
    critical_section::with(|section| GENERATOR.replace(section, generator))
}

/// # Safety
/// `bytes` must be valid for writing `length` bytes.
#[no_mangle]
unsafe extern "Rust" fn __getrandom_v03_custom(
    bytes: *mut u8,
    length: usize,
) -> Result<(), getrandom::Error> {
    let mut generator = replace(None).ok_or(getrandom::Error::UNEXPECTED)?;
    // SAFETY: the caller's. The bytes are initialised before a reference to them exists.
    generator.fill_bytes(unsafe {
        bytes.write_bytes(0, length);
        slice::from_raw_parts_mut(bytes, length)
    });
    replace(Some(generator));
    Ok(())
}
