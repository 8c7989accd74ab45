//! A Mosquitto plugin that notifies systemd's watchdog from the broker's main loop, which Mosquitto
//! 2.0 does not do itself. Without a watchdog, it does nothing.
#![allow(unsafe_code)]

use std::{
    ffi::{c_int, c_void},
    ptr::{null, null_mut},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use pqiot_ffi::catch_panic;
use sd_notify::NotifyState;

const PLUGIN_VERSION: c_int = 5;
// From mosquitto.h.
const MOSQ_ERR_SUCCESS: c_int = 0;
const MOSQ_ERR_UNKNOWN: c_int = 13;
/// The event for each iteration of the main loop.
const MOSQ_EVT_TICK: c_int = 9;
const INTERVAL: Duration = Duration::from_secs(10);

static LAST_NOTIFIED: Mutex<Option<Instant>> = Mutex::new(None);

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

/// Mosquitto does not start unless this succeeds.
#[no_mangle]
unsafe extern "C" fn mosquitto_plugin_init(
    plugin: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    _: c_int,
) -> c_int {
    catch_panic(MOSQ_ERR_UNKNOWN, || {
        if !sd_notify::watchdog_enabled(false, &mut 0) {
            return MOSQ_ERR_SUCCESS;
        }
        // SAFETY: `plugin` is Mosquitto's own handle, and the callback stays loaded until it ends.
        unsafe { mosquitto_callback_register(plugin, MOSQ_EVT_TICK, on_tick, null(), null_mut()) }
    })
}

#[no_mangle]
extern "C" fn mosquitto_plugin_cleanup(_: *mut c_void, _: *mut c_void, _: c_int) -> c_int {
    MOSQ_ERR_SUCCESS
}

extern "C" fn on_tick(_: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    catch_panic(MOSQ_ERR_UNKNOWN, || {
        let mut last_notified = LAST_NOTIFIED.lock().unwrap_or_else(PoisonError::into_inner);
        if last_notified.is_none_or(|time| time.elapsed() >= INTERVAL) {
            // If it fails, systemd restarts the broker, which is all that could be done.
            let _ = sd_notify::notify(false, &[NotifyState::Watchdog]);
            *last_notified = Some(Instant::now());
        }
        MOSQ_ERR_SUCCESS
    })
}
