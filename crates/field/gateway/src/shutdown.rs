//! The request to stop, and waits that it interrupts.

use std::{
    sync::{
        atomic::{AtomicBool, Ordering::Relaxed},
        Arc, Condvar, Mutex, PoisonError,
    },
    time::Duration,
};

use anyhow::Result;
use pqiot_os::watchdog;
use signal_hook::consts::{SIGINT, SIGTERM};

/// All clones refer to the same request.
#[derive(Clone, Default)]
pub struct Shutdown {
    requested: Arc<AtomicBool>,
    signalled: Arc<AtomicBool>,
    wakeup: Arc<(Mutex<()>, Condvar)>,
}

impl Shutdown {
    /// Makes SIGINT and SIGTERM request the shutdown.
    pub fn on_signals() -> Result<Self> {
        let shutdown = Self::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, shutdown.signalled.clone())?;
            signal_hook::flag::register(signal, shutdown.requested.clone())?;
        }
        Ok(shutdown)
    }

    /// Requests the shutdown without a signal, and ends all waits.
    pub fn request(&self) {
        self.requested.store(true, Relaxed);
        self.wake_all();
    }

    pub fn is_signalled(&self) -> bool {
        self.signalled.load(Relaxed)
    }

    /// Every thread calls this often, so it is also the thread's heartbeat for the watchdog.
    pub fn is_requested(&self) -> bool {
        watchdog::heartbeat();
        self.requested.load(Relaxed)
    }

    /// Sleeps for `duration`, or until the shutdown.
    pub fn sleep(&self, duration: Duration) {
        self.wait_until(duration, || false);
    }

    /// Waits for the timeout, the shutdown or `is_done`. Each `wake_all` checks the last two.
    pub fn wait_until(&self, timeout: Duration, is_done: impl Fn() -> bool) {
        let (mutex, condvar) = &*self.wakeup;
        let guard = mutex.lock().unwrap_or_else(PoisonError::into_inner);
        drop(condvar.wait_timeout_while(guard, timeout, |()| !self.is_requested() && !is_done()));
    }

    pub fn wake_all(&self) {
        let (mutex, condvar) = &*self.wakeup;
        // The lock keeps the notification from falling between a thread's check and its wait.
        let _guard = mutex.lock();
        condvar.notify_all();
    }
}
