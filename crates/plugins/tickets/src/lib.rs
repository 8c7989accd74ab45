//! A Mosquitto plugin for two TLS settings that neither its configuration nor OpenSSL's has.
//!
//! - No session outlives its client's certificate. OpenSSL checks no certificate when a session is
//!   resumed, and gives the client a new ticket each time, so that client could stay for ever.
//! - The broker sends only what is in its `certfile`. OpenSSL would add the root CA from `cafile`,
//!   which every client has already.
//!
//! Mosquitto shows a plugin no TLS object. But OpenSSL calls every registered ex-data constructor
//! for each new context, and Mosquitto loads its plugins before it makes any.
#![allow(unsafe_code)]

use std::{
    ffi::{c_int, c_long, c_void},
    ptr::{null, null_mut},
};

use openssl_sys::{
    ASN1_TIME_diff, SSL_CTX_get_ex_new_index, SSL_CTX_sess_set_cache_size, SSL_CTX_set_mode,
    SSL_get_session, X509_getm_notAfter, CRYPTO_EX_DATA, SSL, SSL_CTX, SSL_MODE_NO_AUTO_CHAIN,
    SSL_SESSION, X509,
};
use pqiot_ffi::catch_panic;

/// TLS 1.3 allows a ticket no longer lifetime.
const MAX_LIFETIME_SECONDS: c_long = 7 * DAY;
const DAY: c_long = 86_400;
/// Each session holds a parsed certificate, and a client can create any number of them.
const MAX_CACHED_SESSIONS: c_long = 2048;
const PLUGIN_VERSION: c_int = 5;
// From mosquitto.h.
const MOSQ_ERR_SUCCESS: c_int = 0;
const MOSQ_ERR_UNKNOWN: c_int = 13;

type OnTicket = unsafe extern "C" fn(*mut SSL, *mut c_void) -> c_int;

extern "C" {
    fn SSL_CTX_set_session_ticket_cb(
        context: *mut SSL_CTX,
        on_issue: OnTicket,
        on_receipt: *const c_void,
        argument: *mut c_void,
    ) -> c_int;
    fn SSL_SESSION_get0_peer(session: *mut SSL_SESSION) -> *mut X509;
    fn SSL_SESSION_set_timeout(session: *mut SSL_SESSION, seconds: c_long) -> c_long;
}

#[no_mangle]
extern "C" fn mosquitto_plugin_version(_count: c_int, _supported: *const c_int) -> c_int {
    PLUGIN_VERSION
}

/// Mosquitto does not start unless this succeeds.
#[no_mangle]
extern "C" fn mosquitto_plugin_init(
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    _: c_int,
) -> c_int {
    catch_panic(MOSQ_ERR_UNKNOWN, || {
        // SAFETY: the constructor uses none of the index's data, and stays loaded until Mosquitto ends.
        let index =
            unsafe { SSL_CTX_get_ex_new_index(0, null_mut(), Some(on_new_context), None, None) };
        if index < 0 {
            MOSQ_ERR_UNKNOWN
        } else {
            MOSQ_ERR_SUCCESS
        }
    })
}

#[no_mangle]
extern "C" fn mosquitto_plugin_cleanup(_: *mut c_void, _: *mut c_void, _: c_int) -> c_int {
    MOSQ_ERR_SUCCESS
}

unsafe extern "C" fn on_new_context(
    context: *mut c_void,
    _: *mut c_void,
    _: *mut CRYPTO_EX_DATA,
    _: c_int,
    _: c_long,
    _: *mut c_void,
) {
    // SAFETY: for this class of ex-data, the parent is the new context.
    catch_panic((), || unsafe {
        let context = context.cast();
        SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
        SSL_CTX_sess_set_cache_size(context, MAX_CACHED_SESSIONS);
        SSL_CTX_set_session_ticket_cb(context, on_ticket, null(), null_mut());
    });
}

/// Limits a new ticket's lifetime to that of the client's certificate. Returning 0 ends the
/// connection, so a panic issues no ticket.
unsafe extern "C" fn on_ticket(ssl: *mut SSL, _: *mut c_void) -> c_int {
    catch_panic(0, || {
        let (mut days, mut seconds) = (0, 0);
        // SAFETY: a connection that issues a ticket has a session, and a null time stands for now.
        unsafe {
            let session = SSL_get_session(ssl);
            let certificate = SSL_SESSION_get0_peer(session);
            if !certificate.is_null() {
                ASN1_TIME_diff(&mut days, &mut seconds, null(), X509_getm_notAfter(certificate));
            }
            // One second is taken off for the part of the current second that has passed.
            let left = c_long::from(days) * DAY + c_long::from(seconds) - 1;
            SSL_SESSION_set_timeout(session, left.clamp(0, MAX_LIFETIME_SECONDS));
        }
        1
    })
}
