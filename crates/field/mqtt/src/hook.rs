//! Applies each Paho connection's policy from inside OpenSSL, and records its handshake.
//!
//! Paho hides its SSL objects. But OpenSSL calls every registered ex-data constructor for each new
//! one, and ours installs an info callback there. When the handshake starts, that callback looks
//! up the object's tag. It applies the policy registered under the tag, or removes itself if there
//! is none. When the handshake ends, it checks what was negotiated, before Paho can send CONNECT.
#![allow(unsafe_code)]

use std::{
    collections::BTreeMap,
    ffi::{c_int, c_long, c_void},
    ptr::null_mut,
    slice,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    time::Instant,
};

use anyhow::{Context, Result};
use foreign_types::ForeignTypeRef;
use openssl::{
    error::ErrorStack,
    ex_data::Index,
    ssl::{Ssl, SslRef},
};
use openssl_sys::{CRYPTO_EX_DATA, SSL};
use pqiot_ffi::catch_panic;

use crate::{
    handshake::{cipher_names, Alert, HandshakeOutcome, Start},
    policy::{self, Policy},
    tag::Tag,
    Handshake, Ticket, Traffic,
};

type InfoCallback = unsafe extern "C" fn(*mut SSL, c_int, c_int);
type MessageCallback =
    unsafe extern "C" fn(c_int, c_int, c_int, *const u8, usize, *mut SSL, *mut c_void);

extern "C" {
    fn SSL_set_info_callback(ssl: *mut SSL, callback: Option<InfoCallback>);
    fn SSL_set_msg_callback(ssl: *mut SSL, callback: MessageCallback);
    fn SSL_get_state(ssl: *const SSL) -> c_int;
}

// From ssl.h.
const CB_HANDSHAKE_START: c_int = 0x10;
const CB_HANDSHAKE_DONE: c_int = 0x20;
const CB_CONNECT_LOOP: c_int = 0x1001;
const CB_CONNECT_EXIT: c_int = 0x1002;
const CB_READ_ALERT: c_int = 0x4004;
const CB_WRITE_ALERT: c_int = 0x4008;
const HANDSHAKE_RECORD: c_int = 22;
const CERTIFICATE_REQUEST: u8 = 13;
const STATE_READ_SERVER_HELLO: c_int = 3;
const CLOSE_NOTIFY: u8 = 0;

/// It becomes None when the caller stops waiting for the connection.
type SharedAttempt = Arc<Mutex<Option<Attempt>>>;

/// The connections that are being made.
static ATTEMPTS: Mutex<BTreeMap<Tag, SharedAttempt>> = Mutex::new(BTreeMap::new());
/// Where an SSL object holds its attempt. It is None if the hook could not be installed.
static ATTEMPT_INDEX: OnceLock<Option<Index<Ssl, SharedAttempt>>> = OnceLock::new();

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Offers a policy to the connection that carries its tag, until it is dropped.
pub struct Registration {
    tag: Tag,
    attempt: SharedAttempt,
}

impl Registration {
    pub fn new(policy: Policy) -> Result<Self> {
        ATTEMPT_INDEX.get_or_init(install).context("cannot install the TLS hook in OpenSSL")?;
        let (traffic, outcome) = Default::default();
        let attempt = Arc::new(Mutex::new(Some(Attempt { policy, start: None, traffic, outcome })));
        let tag = Tag::unique();
        lock(&ATTEMPTS).insert(tag.clone(), attempt.clone());
        Ok(Self { tag, attempt })
    }

    pub fn tag(&self) -> &Tag {
        &self.tag
    }

    pub fn handshake_started(&self) -> bool {
        lock(&self.attempt).as_ref().is_some_and(|attempt| attempt.start.is_some())
    }

    /// Returns None if the connection never reached the hook.
    pub fn finish(self) -> Option<HandshakeOutcome> {
        let Attempt { start, outcome, .. } = lock(&self.attempt).take()?;
        (start.is_some() || outcome.policy_error.is_some()).then_some(outcome)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        lock(&ATTEMPTS).remove(&self.tag);
    }
}

/// One call of Paho's connect. It has two handshakes if Paho falls back to an older MQTT version.
struct Attempt {
    policy: Policy,
    start: Option<Start>,
    traffic: Traffic,
    outcome: HandshakeOutcome,
}

impl Attempt {
    /// Returns an error if the connection must not go on.
    fn handle(&mut self, ssl: &mut SslRef, event: c_int, detail: c_int) -> Result<()> {
        match event {
            CB_HANDSHAKE_START => {
                let port = self.policy.apply(ssl);
                // An error left in OpenSSL's queue would make Paho take "try again" for a failure.
                ErrorStack::get();
                self.traffic = Traffic::default();
                let port = port?;
                self.policy.options.before_handshake.inspect(|call| call());
                self.start = Some(Start::now(port));
            }
            CB_CONNECT_LOOP => {
                // SAFETY: the connection is live.
                let state = unsafe { SSL_get_state(ssl.as_ptr()) };
                self.outcome.got_server_hello |= state == STATE_READ_SERVER_HELLO;
            }
            CB_HANDSHAKE_DONE => {
                let finished = Instant::now();
                let start = self.start.context("the TLS policy was not applied")?;
                let handshake = Handshake::read(ssl, start, finished, self.traffic);
                self.policy.verify(ssl, &handshake)?;
                self.outcome.certificate = ssl.peer_certificate();
                self.outcome.completed = Some(handshake);
            }
            // Tickets come after the handshake, and this event follows each of them.
            CB_CONNECT_EXIT => {
                if let Some(handshake) = &mut self.outcome.completed {
                    handshake.session = ssl.session().map(|session| Ticket(session.to_owned()));
                }
            }
            CB_READ_ALERT | CB_WRITE_ALERT => {
                let code = detail as u8; // the alert's level is in the byte above
                if code != CLOSE_NOTIFY && self.outcome.alert.is_none() {
                    let presented = ssl.peer_cert_chain().and_then(|chain| chain.get(0));
                    self.outcome.certificate = presented.map(ToOwned::to_owned);
                    self.outcome.alert = Some(Alert::read(ssl, code, event == CB_WRITE_ALERT));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn install() -> Option<Index<Ssl, SharedAttempt>> {
    let index = Ssl::new_ex_index().ok()?;
    // SAFETY: the constructor is static, and uses none of its own index's data.
    let status =
        unsafe { openssl_sys::SSL_get_ex_new_index(0, null_mut(), Some(on_new_ssl), None, None) };
    (status >= 0).then_some(index)
}

/// Ties `ssl` to the attempt that is registered under its tag. Returns None if there is none.
fn attach(ssl: &mut SslRef) -> Option<()> {
    let tag = Tag::from_ciphers(cipher_names(ssl));
    let attempt = lock(&ATTEMPTS).get(&tag)?.clone();
    ssl.set_ex_data((*ATTEMPT_INDEX.get()?)?, attempt);
    // SAFETY: the connection is live, and the callback is static.
    unsafe { SSL_set_msg_callback(ssl.as_ptr(), on_message) };
    Some(())
}

fn attempt_of(ssl: &SslRef) -> Option<SharedAttempt> {
    ssl.ex_data((*ATTEMPT_INDEX.get()?)?).cloned()
}

/// Returns false if the connection must not go on.
fn handle_event(ssl: &mut SslRef, event: c_int, detail: c_int) -> bool {
    if event == CB_HANDSHAKE_START && attach(ssl).is_none() {
        // SAFETY: the connection is live. It is not ours, and gets its context's callback back.
        unsafe { SSL_set_info_callback(ssl.as_ptr(), None) };
    }
    let Some(shared) = attempt_of(ssl) else { return true };
    let mut guard = lock(&shared);
    let Some(attempt) = guard.as_mut() else {
        // The policy is gone, so a handshake that is still under way could not be checked.
        return !matches!(event, CB_HANDSHAKE_START | CB_HANDSHAKE_DONE);
    };
    let Err(error) = attempt.handle(ssl, event, detail) else { return true };
    attempt.outcome.policy_error = Some(error);
    false
}

/// OpenSSL calls this before the object has its context, so the tag cannot be read yet.
unsafe extern "C" fn on_new_ssl(
    ssl: *mut c_void,
    _: *mut c_void,
    _: *mut CRYPTO_EX_DATA,
    _: c_int,
    _: c_long,
    _: *mut c_void,
) {
    // SAFETY: for this class of ex-data, the parent is the new SSL object.
    catch_panic((), || unsafe { SSL_set_info_callback(ssl.cast(), Some(on_event)) });
}

unsafe extern "C" fn on_event(ssl: *mut SSL, event: c_int, detail: c_int) {
    // SAFETY: OpenSSL calls this on the one thread that is using the live connection.
    let ssl = unsafe { SslRef::from_ptr_mut(ssl) };
    if !catch_panic(false, || handle_event(ssl, event, detail)) {
        catch_panic((), || policy::abort(ssl));
    }
}

unsafe extern "C" fn on_message(
    _is_sent: c_int,
    _version: c_int,
    record: c_int,
    message: *const u8,
    length: usize,
    ssl: *mut SSL,
    _argument: *mut c_void,
) {
    if record != HANDSHAKE_RECORD {
        return;
    }
    catch_panic((), || {
        // SAFETY: the connection is live, and OpenSSL passes a whole message with its length.
        let (ssl, message) =
            unsafe { (SslRef::from_ptr(ssl), slice::from_raw_parts(message, length)) };
        let Some(shared) = attempt_of(ssl) else { return };
        if let Some(attempt) = lock(&shared).as_mut() {
            attempt.traffic.count(message);
            attempt.outcome.got_certificate_request |=
                message.first() == Some(&CERTIFICATE_REQUEST);
        };
    });
}
