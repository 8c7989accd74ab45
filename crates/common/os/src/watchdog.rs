//! Feeds systemd's watchdog for as long as every thread that has ever beaten goes on beating.

use std::{
    sync::{Mutex, MutexGuard, Once, PoisonError},
    thread::{self, ThreadId},
    time::{Duration, Instant},
};

use sd_notify::NotifyState;

/// Well above the longest that a thread waits for the network.
const PATIENCE: Duration = Duration::from_secs(600);

static BEATS: Mutex<Vec<(ThreadId, Instant)>> = Mutex::new(Vec::new());

fn beats() -> MutexGuard<'static, Vec<(ThreadId, Instant)>> {
    BEATS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The calling thread is alive. Without a watchdog, nothing comes of it.
pub fn heartbeat() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let mut microseconds = 0;
        if sd_notify::watchdog_enabled(false, &mut microseconds) {
            thread::spawn(move || feed(Duration::from_micros(microseconds) / 4));
        }
    });
    let (mut beats, id) = (beats(), thread::current().id());
    beats.retain(|it| it.0 != id);
    beats.push((id, Instant::now()));
}

fn feed(interval: Duration) {
    while beats().iter().all(|(_, last)| last.elapsed() < PATIENCE) {
        // If it fails, systemd restarts the service, which is all that could be done.
        let _ = sd_notify::notify(false, &[NotifyState::Watchdog]);
        thread::sleep(interval);
    }
    println!("a thread has hung, so the watchdog will restart this service");
}
