//! Publishes the queue in batches, and releases the readings that are confirmed.

use anyhow::Result;
use pqiot_mqtt::{Message, Session};
use pqiot_protocol::Reading;

use crate::{clock::Now, collector::Collector, store::Store};

/// Lives as long as one connection to the broker.
pub struct Sender<'a> {
    session: &'a Session,
    /// None when `[broker] collector = false`: a PUBACK then releases the reading.
    pub collector: Option<Collector<'a>>,
    /// A batch that fails is sent again whole. It starts small, so that a poor link makes progress.
    batch_size: usize,
    /// A full batch that the collector may still be storing while the next one is sent.
    in_flight: Option<Batch>,
}

/// Readings that were published together, in the queue's order.
struct Batch {
    positions: Vec<i64>,
    ids: Vec<String>,
}

impl<'a> Sender<'a> {
    pub fn new(session: &'a Session, collector: Option<Collector<'a>>) -> Self {
        Self { session, collector, batch_size: 1, in_flight: None }
    }

    /// Returns false if there was nothing to send or to confirm.
    ///
    /// While the collector is offline, subscribers still get each reading once. When it is back,
    /// everything that it has not confirmed is sent again.
    pub fn send_batch(&mut self, store: &mut Store, now: Now) -> Result<bool> {
        let size = self.batch_size;
        let collector_is_online = self.collector.as_mut().is_some_and(Collector::poll);
        let previous = self.in_flight.take().filter(|_| collector_is_online);
        let readings = if collector_is_online {
            let after = previous.as_ref().and_then(|batch| batch.positions.last().copied());
            store.waiting(after.unwrap_or(0), size, now)?
        } else {
            store.unpublished(size, now)?
        };
        let Some(&(last, _)) = readings.last() else {
            return previous
                .map_or(Ok(false), |batch| self.release_confirmed(store, &batch).map(|_| true));
        };
        self.session
            .publish(&Vec::from_iter(readings.iter().map(|(_, reading)| message(reading))))?;
        self.batch_size = Session::MAX_BATCH.min(2 * size);
        let Some(collector) = &mut self.collector else {
            return store.release(last).map(|()| true);
        };
        store.set_published(last)?;
        if collector_is_online {
            let (positions, ids) = readings
                .iter()
                .map(|(position, reading)| (*position, reading.id.to_string()))
                .unzip();
            let sent = Batch { positions, ids };
            collector.expect_acks(&sent.ids);
            // Releasing a reading releases all before it, so nothing is released beyond a gap.
            if previous.map_or(Ok(true), |batch| self.release_confirmed(store, &batch))? {
                match readings.len() {
                    Session::MAX_BATCH => self.in_flight = Some(sent),
                    _ => _ = self.release_confirmed(store, &sent)?,
                }
            }
        }
        Ok(true)
    }

    /// Releases what the collector confirms in time. Returns true if that was the whole batch.
    fn release_confirmed(&mut self, store: &mut Store, batch: &Batch) -> Result<bool> {
        let Batch { positions, ids } = batch;
        let confirmed =
            self.collector.as_mut().map_or(Ok(0), |collector| collector.wait_for_acks(ids))?;
        if let Some(&position) = positions[..confirmed].last() {
            store.release(position)?;
        }
        if confirmed < ids.len() {
            self.batch_size = 1;
        }
        Ok(confirmed == ids.len())
    }
}

fn message(reading: &Reading) -> Message {
    Message { topic: reading.topic(), payload: reading.to_senml(), retained: false }
}
