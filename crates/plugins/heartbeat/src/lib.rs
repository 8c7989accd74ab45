//! A Mosquitto plugin that feeds systemd's watchdog from the broker's main loop, which Mosquitto
//! 2.0 does not do itself. Without a watchdog, it does nothing.
#![allow(unsafe_code)]

use std::{
    ffi::{c_int, c_void},
    ptr::{null, null_mut},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use sd_notify::NotifyState;

const PLUGIN_VERSION: c_int = 5;
/// `MOSQ_EVT_TICK`, for each turn of the loop.
const TICK: c_int = 9;
const INTERVAL: Duration = Duration::from_secs(10);

static LAST_FED: Mutex<Option<Instant>> = Mutex::new(None);

type Callback = extern "C" fn(c_int, *mut c_void, *mut c_void) -> c_int;

extern "C" {
    /// Mosquitto's program exports it.
    fn mosquitto_callback_register(
        plugin: *mut c_void,
        event: c_int,
        callback: Callback,
        event_data: *const c_void,
        argument: *mut c_void,
    ) -> c_int;
}

#[no_mangle]
extern "C" fn mosquitto_plugin_version(_count: c_int, _supported: *const c_int) -> c_int {
    PLUGIN_VERSION
}

/// Mosquitto does not start unless it returns 0.
#[no_mangle]
unsafe extern "C" fn mosquitto_plugin_init(
    plugin: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    _: c_int,
) -> c_int {
    if !sd_notify::watchdog_enabled(false, &mut 0) {
        return 0;
    }
    // SAFETY: `plugin` is Mosquitto's own handle, and the callback stays loaded until it ends.
    unsafe { mosquitto_callback_register(plugin, TICK, on_tick, null(), null_mut()) }
}

#[no_mangle]
extern "C" fn mosquitto_plugin_cleanup(_: *mut c_void, _: *mut c_void, _: c_int) -> c_int {
    0
}

extern "C" fn on_tick(_: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    let mut last_fed = LAST_FED.lock().unwrap_or_else(PoisonError::into_inner);
    if last_fed.is_none_or(|it| it.elapsed() >= INTERVAL) {
        // If it fails, systemd restarts the broker, which is all that could be done.
        let _ = sd_notify::notify(false, &[NotifyState::Watchdog]);
        *last_fed = Some(Instant::now());
    }
    0
}
