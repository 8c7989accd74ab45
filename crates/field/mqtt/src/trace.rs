//! Paho's trace. It records each of its own calls in a ring that nothing reads, which takes much
//! of the CPU that a message costs.
#![allow(unsafe_code)]

use std::{env, ffi::c_int, sync::Once};

extern "C" {
    fn MQTTAsync_setTraceLevel(level: c_int);
}

// From MQTTAsync.h.
const TRACE_ERROR: c_int = 5;

pub fn disable_unless_requested() {
    static ONCE: Once = Once::new();
    if env::var_os("MQTT_C_CLIENT_TRACE").is_none() {
        // SAFETY: it stores a number, before this process's first session has any thread.
        ONCE.call_once(|| unsafe { MQTTAsync_setTraceLevel(TRACE_ERROR) });
    }
}
