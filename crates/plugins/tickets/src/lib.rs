//! A Mosquitto plugin that lets no TLS session outlive its client's certificate.
//!
//! OpenSSL checks no certificate when a session is resumed, and gives the client a new ticket each
//! time, so an expired member could stay for ever. Mosquitto shows a plugin no TLS object. But
//! OpenSSL calls every registered ex-data constructor for each new context, and Mosquitto loads
//! its plugins before it makes any.
#![allow(unsafe_code)]

use std::{
    ffi::{c_int, c_long, c_void},
    ptr::{null, null_mut},
};

use openssl_sys::{
    ASN1_TIME_diff, SSL_CTX_get_ex_new_index, SSL_CTX_sess_set_cache_size, SSL_get_session,
    X509_getm_notAfter, CRYPTO_EX_DATA, SSL, SSL_CTX, SSL_SESSION, X509,
};

/// TLS 1.3 allows no ticket more.
const LONGEST_SECONDS: c_long = 7 * DAY;
const DAY: c_long = 86_400;
/// Each holds a parsed certificate, and a member can have as many made as it likes.
const MOST_SESSIONS: c_long = 2048;
const PLUGIN_VERSION: c_int = 5;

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

/// Mosquitto does not start unless it returns 0.
#[no_mangle]
extern "C" fn mosquitto_plugin_init(
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    _: c_int,
) -> c_int {
    // SAFETY: the constructor uses none of the index's data, and stays loaded until Mosquitto ends.
    let index =
        unsafe { SSL_CTX_get_ex_new_index(0, null_mut(), Some(on_new_context), None, None) };
    (index < 0).into()
}

#[no_mangle]
extern "C" fn mosquitto_plugin_cleanup(_: *mut c_void, _: *mut c_void, _: c_int) -> c_int {
    0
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
    unsafe {
        let context = context.cast();
        SSL_CTX_sess_set_cache_size(context, MOST_SESSIONS);
        SSL_CTX_set_session_ticket_cb(context, on_ticket, null(), null_mut());
    }
}

/// The session's time runs from now.
unsafe extern "C" fn on_ticket(ssl: *mut SSL, _: *mut c_void) -> c_int {
    let (mut days, mut seconds) = (0, 0);
    // SAFETY: a connection that issues a ticket has a session, and a null time stands for now.
    unsafe {
        let session = SSL_get_session(ssl);
        let certificate = SSL_SESSION_get0_peer(session);
        if !certificate.is_null() {
            ASN1_TIME_diff(&mut days, &mut seconds, null(), X509_getm_notAfter(certificate));
        }
        // Less the part of this second that has gone.
        let left = c_long::from(days) * DAY + c_long::from(seconds) - 1;
        SSL_SESSION_set_timeout(session, left.clamp(0, LONGEST_SECONDS));
    }
    1
}
