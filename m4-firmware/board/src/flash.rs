//! The flash beyond the firmware.

use core::{ptr, slice};

use embedded_storage::nor_flash::{
    check_erase, check_read, check_write, ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash,
};

use crate::{
    chip,
    layout::{IDENTITY, PAGE_BYTES, QUEUE},
};

pub fn identity() -> &'static [u8] {
    // SAFETY: that flash is always readable, and the firmware never writes it.
    unsafe { slice::from_raw_parts(IDENTITY.start as *const u8, IDENTITY.len()) }
}

/// The pages of the queue.
pub struct Storage;

impl ErrorType for Storage {
    type Error = NorFlashErrorKind;
}

impl ReadNorFlash for Storage {
    const READ_SIZE: usize = 1;

    fn read(&mut self, start: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        check_read(self, start, bytes.len())?;
        for (address, byte) in (QUEUE.start + start..).zip(bytes) {
            // SAFETY: it is in the flash.
            *byte = unsafe { ptr::read_volatile(address as *const u8) };
        }
        Ok(())
    }

    fn capacity(&self) -> usize {
        QUEUE.len()
    }
}

impl NorFlash for Storage {
    const WRITE_SIZE: usize = 4;
    const ERASE_SIZE: usize = PAGE_BYTES as usize;

    fn erase(&mut self, start: u32, end: u32) -> Result<(), Self::Error> {
        check_erase(self, start, end)?;
        for page in (start..end).step_by(Self::ERASE_SIZE) {
            // SAFETY: it is a page of the queue, to which no reference exists.
            unsafe { chip::erase_page(QUEUE.start + page) };
        }
        Ok(())
    }

    fn write(&mut self, start: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        check_write(self, start, bytes.len())?;
        for (address, word) in (QUEUE.start + start..).step_by(4).zip(bytes.chunks_exact(4)) {
            let word = u32::from_le_bytes(word.try_into().expect("it has four bytes"));
            // SAFETY: it is a word of the queue, to which no reference exists.
            unsafe { chip::write_word(address, word) };
        }
        Ok(())
    }
}
