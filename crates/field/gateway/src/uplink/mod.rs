//! Connects the delivery protocol's `Sender` to the broker, the queue and the clock.
//!
//! `driver` carries out its actions and brings it events. `connection` is one session with the
//! broker, and sends what is no part of that protocol: receipts, Home Assistant's discovery and,
//! through `benchmarks`, the runs.

mod benchmarks;
mod connection;
mod driver;
mod parts;
mod status_message;

use std::{fs, time::Duration};

pub use benchmarks::Benchmarks;
pub use parts::Uplink;
use pqiot_mqtt::SessionCache;
use pqiot_os::replace_file;
use pqiot_problems::Code;

use self::driver::Driver;
use crate::store::Store;

const QUEUE_RETRY_DELAY: Duration = Duration::from_secs(5);

impl Uplink {
    /// Runs until the shutdown.
    pub fn run(self, mut store: Store, mut benchmarks: Benchmarks) {
        self.state.update(|state| state.address = self.broker.address.to_string());
        let mut cache = SessionCache::default();
        cache.tickets = fs::read(&self.ticket_file).unwrap_or_default().into();
        let _ = fs::remove_file(&self.ticket_file);
        while !self.shutdown.is_requested() {
            if let Err(error) = Driver::run(&self, &mut store, &mut benchmarks, &mut cache) {
                self.problems.raise(Code::StorageError, driver::CANNOT_READ, &error);
                self.set_state(None, Some(driver::CANNOT_READ.to_owned()));
                self.shutdown.sleep(QUEUE_RETRY_DELAY);
            }
        }
        if let Some(bytes) = cache.tickets.as_bytes() {
            let saved = replace_file(&self.ticket_file, bytes, 0o600);
            self.problems.track(Code::StorageError, "cannot save the session's ticket", saved);
        }
    }
}
