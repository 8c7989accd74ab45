//! Feeds systemd's watchdog for as long as every thread that has sent a heartbeat keeps doing so.

use std::{
    sync::{Mutex, MutexGuard, Once, PoisonError},
    thread::{self, ThreadId},
    time::{Duration, Instant},
};

use sd_notify::NotifyState;

/// A thread counts as hung after this long, which is well above any wait for the network.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(600);

static HEARTBEATS: Mutex<Vec<(ThreadId, Instant)>> = Mutex::new(Vec::new());

fn heartbeats() -> MutexGuard<'static, Vec<(ThreadId, Instant)>> {
    HEARTBEATS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Records that the calling thread is alive. It has no effect if systemd runs no watchdog.
pub fn heartbeat() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let mut microseconds = 0;
        if sd_notify::watchdog_enabled(false, &mut microseconds) {
            thread::spawn(move || feed(Duration::from_micros(microseconds) / 4));
        }
    });
    let (mut heartbeats, id) = (heartbeats(), thread::current().id());
    heartbeats.retain(|&(thread, _)| thread != id);
    heartbeats.push((id, Instant::now()));
}

fn feed(interval: Duration) {
    while heartbeats().iter().all(|(_, last)| last.elapsed() < HEARTBEAT_TIMEOUT) {
        // If it fails, systemd restarts the service, which is all that could be done.
        let _ = sd_notify::notify(false, &[NotifyState::Watchdog]);
        thread::sleep(interval);
    }
    log::error!("a thread has hung, so the watchdog will restart this service");
}
