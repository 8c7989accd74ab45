//! The flash beyond the firmware.

use core::{ptr, slice};

use embedded_storage_async::nor_flash::{
    ErrorType, MultiwriteNorFlash, NorFlash, NorFlashErrorKind, ReadNorFlash,
};

use crate::{
    chip,
    layout::{IDENTITY, PAGE_BYTES, STORAGE},
};

pub fn identity() -> &'static [u8] {
    // SAFETY: that flash is always readable, and the firmware never writes it.
    unsafe { slice::from_raw_parts(IDENTITY.start as *const u8, IDENTITY.len()) }
}

/// The pages of `STORAGE`. An offset is an address.
pub struct Storage;

fn check(start: u32, length: usize, alignment: usize) -> Result<(), NorFlashErrorKind> {
    if !STORAGE.contains(&start) || length > (STORAGE.end - start) as usize {
        return Err(NorFlashErrorKind::OutOfBounds);
    }
    ((start as usize | length) % alignment == 0).then_some(()).ok_or(NorFlashErrorKind::NotAligned)
}

impl ErrorType for Storage {
    type Error = NorFlashErrorKind;
}

impl ReadNorFlash for Storage {
    const READ_SIZE: usize = 1;

    async fn read(&mut self, start: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        check(start, bytes.len(), Self::READ_SIZE)?;
        for (address, byte) in (start..).zip(bytes) {
            // SAFETY: it is in the flash.
            *byte = unsafe { ptr::read_volatile(address as *const u8) };
        }
        Ok(())
    }

    fn capacity(&self) -> usize {
        STORAGE.end as usize
    }
}

impl NorFlash for Storage {
    const WRITE_SIZE: usize = 4;
    const ERASE_SIZE: usize = PAGE_BYTES as usize;

    async fn erase(&mut self, start: u32, end: u32) -> Result<(), Self::Error> {
        check(start, end.wrapping_sub(start) as usize, Self::ERASE_SIZE)?;
        for page in (start..end).step_by(Self::ERASE_SIZE) {
            // SAFETY: it is a page of `STORAGE`, to which no reference exists.
            unsafe { chip::erase_page(page) };
        }
        Ok(())
    }

    async fn write(&mut self, start: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        check(start, bytes.len(), Self::WRITE_SIZE)?;
        for (address, word) in (start..).step_by(4).zip(bytes.chunks_exact(4)) {
            let word = u32::from_le_bytes(word.try_into().expect("it has four bytes"));
            // SAFETY: it is a word of `STORAGE`, to which no reference exists.
            unsafe { chip::write_word(address, word) };
        }
        Ok(())
    }
}

/// The nRF52840 allows two writes of a word between erasures, and the queue needs no more.
impl MultiwriteNorFlash for Storage {}
