//! The readings that the collector has not confirmed: a ring of slots in flash (see docs/reference/m4.md).
//!
//! Each slot has its own checksum, and no page has a header. So a power cut or a
//! bad cell costs only the slot that it hits.

use alloc::vec::Vec;

use embedded_storage::nor_flash::NorFlash;
use pqiot_m4::checksum::CRC;
use serde::{Deserialize, Serialize};

use crate::reading::{Id, Now, Reading};

const VERSION: u8 = 1;
/// A record with its checksum. The word after it is cleared when the reading is confirmed.
const RECORD_BYTES: usize = 44;
const SLOT_BYTES: usize = RECORD_BYTES + 4;
const ERASED: u8 = 0xff;

/// The order of the fields is the stored format.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Record {
    version: u8,
    reading: Reading,
    /// How many readings had been dropped by then.
    dropped: u32,
}

enum Slot {
    Erased,
    /// It is torn or damaged, or another firmware has left it.
    Unusable,
    Waiting(Record),
    Confirmed(Record),
}

pub struct Queue<F> {
    flash: F,
    /// The slot that is written next, and the first that may be waiting.
    next: usize,
    oldest: usize,
    /// The id of the next reading.
    id: Id,
    /// The position of the last reading that was added.
    newest: (u32, u32),
    waiting: u32,
    dropped: u32,
}

#[derive(Debug)]
pub enum Error<E> {
    Flash(E),
    /// A whole page of slots did not keep what was written.
    WornOut,
}

impl<E> From<E> for Error<E> {
    fn from(error: E) -> Self {
        Self::Flash(error)
    }
}

impl<F: NorFlash> Queue<F> {
    const PAGE_SLOTS: usize = F::ERASE_SIZE / SLOT_BYTES;

    /// Starts a new epoch. A board that has no readings in its flash, not even confirmed ones, takes `new_key_id`.
    pub fn open(flash: F, new_key_id: u64) -> Result<Self, F::Error> {
        let id = Id { key_id: new_key_id, epoch: 1, sequence: 0 };
        let mut queue =
            Self { flash, next: 0, oldest: 0, id, newest: (0, 0), waiting: 0, dropped: 0 };
        let mut oldest = (u32::MAX, u32::MAX);
        for slot in 0..queue.slots() {
            let (Record { reading: Reading { id, .. }, dropped, .. }, is_waiting) =
                match queue.read(slot)? {
                    Slot::Waiting(record) => (record, true),
                    Slot::Confirmed(record) => (record, false),
                    Slot::Erased | Slot::Unusable => continue,
                };
            if id.position() > queue.newest {
                (queue.newest, queue.next, queue.dropped) =
                    (id.position(), queue.after_slot(slot), dropped);
                queue.id = Id { epoch: id.epoch + 1, sequence: 0, ..id };
            }
            if is_waiting && id.position() < oldest {
                (oldest, queue.oldest) = (id.position(), slot);
            }
            queue.waiting += u32::from(is_waiting);
        }
        Ok(queue)
    }

    pub fn epoch(&self) -> u32 {
        self.id.epoch
    }

    pub fn waiting(&self) -> u32 {
        self.waiting
    }

    /// Returns how many readings it has ever lost unconfirmed.
    pub fn dropped(&self) -> u32 {
        self.dropped
    }

    pub(crate) fn newest(&self) -> (u32, u32) {
        self.newest
    }

    /// Adds a reading. If the queue is full, the oldest page of readings makes room.
    pub fn push(&mut self, now: Now, temperature: Option<i16>) -> Result<(), Error<F::Error>> {
        let reading = Reading { id: self.id, time: now.time(), temperature };
        self.id.sequence += 1;
        for _ in 0..2 * Self::PAGE_SLOTS {
            let slot = self.next;
            if slot % Self::PAGE_SLOTS == 0 {
                self.erase_page(slot)?;
            }
            self.next = self.after_slot(slot);
            if self.write(slot, Record { version: VERSION, reading, dropped: self.dropped })? {
                self.oldest = if self.waiting == 0 { slot } else { self.oldest };
                (self.waiting, self.newest) = (self.waiting + 1, reading.id.position());
                return Ok(());
            }
        }
        Err(Error::WornOut)
    }

    /// Returns up to `count` waiting readings that come after `position`.
    pub(crate) fn after(
        &mut self,
        position: (u32, u32),
        count: usize,
    ) -> Result<Vec<Reading>, F::Error> {
        let mut readings = Vec::new();
        for slot in self.slots_in_use() {
            match self.read(slot)? {
                _ if readings.len() == count => break,
                Slot::Waiting(Record { reading, .. }) if reading.id.position() > position => {
                    readings.push(reading)
                }
                _ => {}
            }
        }
        Ok(readings)
    }

    /// Marks those readings as confirmed.
    pub(crate) fn release(&mut self, ids: &[Id]) -> Result<(), F::Error> {
        let (last, mut first_kept) = (ids.iter().map(|id| id.position()).max(), None);
        for slot in self.slots_in_use() {
            let Slot::Waiting(Record { reading: Reading { id, .. }, .. }) = self.read(slot)? else {
                continue;
            };
            if ids.contains(&id) {
                self.flash.write(Self::address(slot) + RECORD_BYTES as u32, &[0; 4])?;
                self.waiting = self.waiting.saturating_sub(1);
                continue;
            }
            first_kept.get_or_insert(slot);
            if Some(id.position()) > last {
                break;
            }
        }
        match first_kept {
            Some(slot) => self.oldest = slot,
            // Any that still count as waiting have been damaged since they were written.
            None => self.dropped += core::mem::take(&mut self.waiting),
        }
        Ok(())
    }

    fn erase_page(&mut self, first: usize) -> Result<(), F::Error> {
        let page = first..first + Self::PAGE_SLOTS;
        for slot in page.clone() {
            let is_waiting = u32::from(matches!(self.read(slot)?, Slot::Waiting(_)));
            (self.waiting, self.dropped) =
                (self.waiting.saturating_sub(is_waiting), self.dropped + is_waiting);
        }
        if page.contains(&self.oldest) {
            self.oldest = page.end % self.slots();
        }
        self.flash.erase(Self::address(first), Self::address(first) + F::ERASE_SIZE as u32)
    }

    /// Returns false if the slot is not erased, or does not keep the record.
    fn write(&mut self, slot: usize, record: Record) -> Result<bool, F::Error> {
        if !matches!(self.read(slot)?, Slot::Erased) {
            return Ok(false);
        }
        let mut bytes = [ERASED; RECORD_BYTES];
        postcard::to_slice_crc32(&record, &mut bytes, CRC.digest())
            .expect("the longest record fits");
        self.flash.write(Self::address(slot), &bytes)?;
        Ok(matches!(self.read(slot)?, Slot::Waiting(_)))
    }

    fn read(&mut self, slot: usize) -> Result<Slot, F::Error> {
        let mut bytes = [0; SLOT_BYTES];
        self.flash.read(Self::address(slot), &mut bytes)?;
        let (record, mark) = bytes.split_at(RECORD_BYTES);
        // Only a mark that is wholly cleared counts, since a reading may be sent twice but not lost.
        Ok(match postcard::from_bytes_crc32(record, CRC.digest()) {
            Ok(record @ Record { version: VERSION, .. }) if mark == [0; 4] => {
                Slot::Confirmed(record)
            }
            Ok(record @ Record { version: VERSION, .. }) => Slot::Waiting(record),
            _ if bytes == [ERASED; SLOT_BYTES] => Slot::Erased,
            _ => Slot::Unusable,
        })
    }

    /// Yields the slots from the oldest that may be waiting to the newest.
    fn slots_in_use(&self) -> impl Iterator<Item = usize> {
        let (oldest, slots) = (self.oldest, self.slots());
        let count =
            if self.waiting == 0 { 0 } else { (self.next + slots - oldest - 1) % slots + 1 };
        (oldest..oldest + count).map(move |slot| slot % slots)
    }

    fn slots(&self) -> usize {
        self.flash.capacity() / F::ERASE_SIZE * Self::PAGE_SLOTS
    }

    fn after_slot(&self, slot: usize) -> usize {
        (slot + 1) % self.slots()
    }

    fn address(slot: usize) -> u32 {
        (slot / Self::PAGE_SLOTS * F::ERASE_SIZE + slot % Self::PAGE_SLOTS * SLOT_BYTES) as u32
    }
}
