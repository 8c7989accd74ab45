//! The readings that the collector has not confirmed. They are in flash, and outlast a power cut.

use alloc::vec::Vec;
use core::ops::Range;

use embassy_futures::block_on;
use embedded_storage_async::nor_flash::MultiwriteNorFlash;
use sequential_storage::{
    cache::{NoCache, PagePointerCache},
    erase_all, map, queue, Error,
};
use serde::{Deserialize, Serialize};

use crate::reading::{Id, Now, Reading};

/// The first byte of each stored item.
const VERSION: u8 = 1;
const MAX_ITEM_BYTES: usize = 64;
const COUNTERS_KEY: u8 = 0;

/// The addresses of two separate runs of pages.
pub struct Layout {
    pub readings: Range<u32>,
    pub counters: Range<u32>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Counters {
    key_id: u64,
    epoch: u32,
    dropped: u32,
}

/// `PAGES` is the number of pages that hold readings.
pub struct Queue<F, const PAGES: usize> {
    flash: F,
    layout: Layout,
    cache: PagePointerCache<PAGES>,
    counters: Counters,
    sequence: u32,
    /// The position of the last reading that was added.
    newest: (u32, u32),
    waiting: u32,
    was_damaged: bool,
}

type Result<T, F> =
    core::result::Result<T, Error<<F as embedded_storage_async::nor_flash::ErrorType>::Error>>;

fn encode(item: impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(&(VERSION, item)).expect("it has only numbers")
}

fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    postcard::from_bytes(bytes.strip_prefix(&[VERSION])?).ok()
}

impl<F: MultiwriteNorFlash, const PAGES: usize> Queue<F, PAGES> {
    /// Starts a new epoch. A board that has lost its counters, or never had any, takes `new_key_id`.
    pub fn open(flash: F, layout: Layout, new_key_id: u64) -> Result<Self, F> {
        let counters = Counters { key_id: new_key_id, epoch: 0, dropped: 0 };
        let cache = PagePointerCache::new();
        let mut queue = Self {
            flash,
            layout,
            cache,
            counters,
            sequence: 0,
            newest: (0, 0),
            waiting: 0,
            was_damaged: false,
        };
        let stored = queue.load_counters();
        let (mut waiting, mut newest) = (0, (0, 0));
        let scan = queue.visit(|reading| {
            (waiting, newest) = (waiting + 1, reading.id.position());
            Some(false)
        });
        (queue.waiting, queue.newest) = (waiting, newest);
        queue.counters = stored.unwrap_or(queue.counters);
        match scan {
            Err(Error::Storage { .. }) => scan?,
            Err(_) => queue.erase_readings()?,
            Ok(()) => {}
        }
        // On a board that has never run this firmware, the flash holds whatever ran before.
        queue.was_damaged &= stored.is_some();
        queue.counters.epoch = queue.counters.epoch.max(newest.0) + 1;
        if stored.is_none() {
            block_on(erase_all(&mut queue.flash, queue.layout.counters.clone()))?;
        }
        queue.store_counters().map(|()| queue)
    }

    pub fn epoch(&self) -> u32 {
        self.counters.epoch
    }

    pub fn waiting(&self) -> u32 {
        self.waiting
    }

    /// Returns how many readings it has ever deleted unconfirmed.
    pub fn dropped(&self) -> u32 {
        self.counters.dropped
    }

    /// Returns true if it has had to erase the queue since the start.
    pub fn was_damaged(&self) -> bool {
        self.was_damaged
    }

    /// Adds a reading. If the queue is full, the oldest page of readings makes room.
    pub fn push(&mut self, now: Now, temperature: Option<i16>) -> Result<(), F> {
        let Counters { key_id, epoch, dropped } = self.counters;
        let id = Id { key_id, epoch, sequence: self.sequence };
        let item = encode(Reading { id, time: now.time(), temperature });
        self.sequence += 1;
        loop {
            let Self { flash, layout, cache, .. } = self;
            match block_on(queue::push(flash, layout.readings.clone(), cache, &item, false)) {
                Ok(()) => break,
                Err(Error::FullStorage) if self.drop_oldest()? => {}
                Err(error @ Error::Storage { .. }) => return Err(error),
                Err(_) => self.erase_readings()?,
            }
        }
        (self.waiting, self.newest) = (self.waiting + 1, id.position());
        if self.counters.dropped != dropped {
            self.store_counters()?;
        }
        Ok(())
    }

    pub(crate) fn newest(&self) -> (u32, u32) {
        self.newest
    }

    /// Returns up to `count` readings that come after `position`.
    pub(crate) fn after(&mut self, position: (u32, u32), count: usize) -> Result<Vec<Reading>, F> {
        let mut readings = Vec::new();
        self.visit(|reading| {
            readings.extend((reading.id.position() > position).then_some(*reading));
            (readings.len() < count).then_some(false)
        })?;
        Ok(readings)
    }

    pub(crate) fn release(&mut self, ids: &[Id]) -> Result<(), F> {
        let Some(last) = ids.iter().map(|id| id.position()).max() else { return Ok(()) };
        self.visit(|reading| (reading.id.position() <= last).then(|| ids.contains(&reading.id)))
    }

    /// Shows `judge` each reading, oldest first. True deletes it, and None ends the visit.
    fn visit(&mut self, mut judge: impl FnMut(&Reading) -> Option<bool>) -> Result<(), F> {
        let Self { flash, layout, cache, waiting, .. } = self;
        block_on(async {
            let mut items = queue::iter(flash, layout.readings.clone(), cache).await?;
            let mut buffer = [0; MAX_ITEM_BYTES];
            while let Some(item) = items.next(&mut buffer).await? {
                // An item of a later firmware stays for that firmware.
                match decode(&item).map_or(Some(false), |reading| judge(&reading)) {
                    Some(true) => {
                        item.pop().await?;
                        *waiting = waiting.saturating_sub(1);
                    }
                    Some(false) => {}
                    None => break,
                }
            }
            Ok(())
        })
    }

    /// Returns false if there is none.
    fn drop_oldest(&mut self) -> Result<bool, F> {
        let (Self { flash, layout, cache, .. }, mut buffer) = (&mut *self, [0; MAX_ITEM_BYTES]);
        let oldest = block_on(queue::pop(flash, layout.readings.clone(), cache, &mut buffer))?;
        self.waiting = self.waiting.saturating_sub(1);
        self.counters.dropped += u32::from(oldest.is_some());
        Ok(oldest.is_some())
    }

    /// The last resort, for flash that the library can neither read nor repair.
    fn erase_readings(&mut self) -> Result<(), F> {
        self.counters.dropped += self.waiting;
        (self.cache, self.waiting, self.was_damaged) = (PagePointerCache::new(), 0, true);
        block_on(erase_all(&mut self.flash, self.layout.readings.clone()))
    }

    fn load_counters(&mut self) -> Option<Counters> {
        let (range, mut buffer) = (self.layout.counters.clone(), [0; MAX_ITEM_BYTES]);
        let cache = &mut NoCache::new();
        let item = map::fetch_item(&mut self.flash, range, cache, &mut buffer, &COUNTERS_KEY);
        decode(block_on(item).ok()??)
    }

    fn store_counters(&mut self) -> Result<(), F> {
        let (range, mut buffer) = (self.layout.counters.clone(), [0; MAX_ITEM_BYTES]);
        let (cache, item) = (&mut NoCache::new(), encode(self.counters));
        block_on(map::store_item(
            &mut self.flash,
            range,
            cache,
            &mut buffer,
            &COUNTERS_KEY,
            &&*item,
        ))
    }
}
