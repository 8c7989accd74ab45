//! Steers and watches the TLS connections that Paho makes in this process.
//!
//! Paho hides its SSL objects. But OpenSSL calls every registered ex-data constructor for each
//! new one, and ours installs an info callback there. That callback sets the group as the
//! handshake starts, and reads what was negotiated as it ends.
#![allow(unsafe_code)]

use std::{
    ffi::{c_char, c_int, c_long, c_void, CStr, CString},
    mem::ManuallyDrop,
    net::TcpStream,
    os::fd::FromRawFd,
    ptr::null_mut,
    sync::{Mutex, MutexGuard, Once, PoisonError},
    time::{Instant, SystemTime},
};

use anyhow::{ensure, Result};
use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::{
    nid::Nid,
    pkey::Id,
    ssl::SslRef,
    x509::{X509Ref, X509VerifyResult, X509},
};
use openssl_sys::{SSL_ctrl, CRYPTO_EX_DATA, SSL};
use pqiot_catalogue::TlsGroup;

use crate::{ticket::Ticket, Traffic};

type OnMessage = unsafe extern "C" fn(c_int, c_int, c_int, *const u8, usize, *mut SSL, *mut c_void);

extern "C" {
    fn SSL_set_info_callback(ssl: *mut SSL, callback: unsafe extern "C" fn(*mut SSL, c_int, c_int));
    fn SSL_set_msg_callback(ssl: *mut SSL, callback: OnMessage);
    fn SSL_get_state(ssl: *const SSL) -> c_int;
    fn SSL_get_fd(ssl: *const SSL) -> c_int;
    fn SSL_alert_desc_string_long(alert: c_int) -> *const c_char;
    fn EVP_PKEY_get0_type_name(key: *const openssl_sys::EVP_PKEY) -> *const c_char;
    fn SSL_get0_group_name(ssl: *mut SSL) -> *const c_char;
}

// From ssl.h.
const CB_HANDSHAKE_START: c_int = 0x10;
const CB_HANDSHAKE_DONE: c_int = 0x20;
const CB_CONNECT_LOOP: c_int = 0x1001;
const CB_CONNECT_EXIT: c_int = 0x1002;
const CB_READ_ALERT: c_int = 0x4004;
const CB_WRITE_ALERT: c_int = 0x4008;
const HANDSHAKE_RECORD: c_int = 22;
const STATE_READ_SERVER_HELLO: c_int = 3;
const CTRL_SET_GROUPS_LIST: c_int = 92;
const CTRL_SET_MIN_PROTO_VERSION: c_int = 123;

const CHACHA_FIRST: &CStr =
    c"TLS_CHACHA20_POLY1305_SHA256:TLS_AES_256_GCM_SHA384:TLS_AES_128_GCM_SHA256";

/// A finished handshake that used the group asked for.
#[derive(Debug, Clone)]
pub struct Handshake {
    /// Before the client makes its key.
    pub started: Instant,
    /// The same moment by the clock that packet captures use.
    pub started_at: SystemTime,
    /// When the client has sent its Finished message.
    pub finished: Instant,
    pub local_port: u16,
    pub group: String,
    pub cipher: String,
    /// The algorithms of the CA, the server and, if it has a certificate, the client.
    pub pki: String,
    pub resumed: bool,
    pub traffic: Traffic,
    /// With the newest ticket that the broker gave, if any.
    pub session: Option<Ticket>,
}

/// What a connection is to do besides offering its group.
#[derive(Default)]
pub struct TlsOptions {
    pub no_delay: bool,
    pub prefers_chacha: bool,
    pub resume: Option<Ticket>,
}

/// What was seen of one connection.
#[derive(Default)]
pub struct HandshakeOutcome {
    /// Why it could not be steered.
    pub problem: Option<String>,
    /// Whether a ServerHello came.
    pub answered: bool,
    /// The broker's, trusted or not.
    pub certificate: Option<X509>,
    pub alert: Option<Alert>,
    pub done: Option<Handshake>,
}

pub struct Alert {
    pub is_ours: bool,
    pub code: u8,
    pub name: String,
    /// On the broker's certificate.
    pub verdict: X509VerifyResult,
}

#[derive(Default)]
struct Watch {
    group: CString,
    manner: TlsOptions,
    traffic: Traffic,
    start: Option<(Instant, SystemTime, u16)>,
    seen: HandshakeOutcome,
}

static WATCH: Mutex<Option<Watch>> = Mutex::new(None);

fn watch() -> MutexGuard<'static, Option<Watch>> {
    WATCH.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has the next connection offer `group` and no other.
pub fn arm(group: TlsGroup, manner: TlsOptions) {
    static INSTALLED: Once = Once::new();
    // SAFETY: the constructor is static, and uses none of the index's own data.
    INSTALLED.call_once(|| unsafe {
        openssl_sys::SSL_get_ex_new_index(0, null_mut(), Some(on_new_connection), None, None);
    });
    let group = CString::new(group.name).expect("catalogue names hold no NUL");
    *watch() = Some(Watch { group, manner, ..Watch::default() });
}

pub fn has_begun() -> bool {
    watch().as_ref().is_some_and(|it| it.start.is_some())
}

/// What became of the connection; nothing if no handshake began.
pub fn outcome() -> Option<HandshakeOutcome> {
    let watch = watch().take()?;
    (watch.start.is_some() || watch.seen.problem.is_some()).then_some(watch.seen)
}

/// By the rule that Paho applies.
pub fn is_for(certificate: &X509Ref, host: &str) -> bool {
    let (certificate, Ok(host)) = (certificate.as_ptr(), CString::new(host)) else { return false };
    // SAFETY: both only read the certificate and the C string.
    unsafe {
        openssl_sys::X509_check_host(certificate, host.as_ptr(), 0, 0, null_mut()) == 1
            || openssl_sys::X509_check_ip_asc(certificate, host.as_ptr(), 0) == 1
    }
}

unsafe extern "C" fn on_new_connection(
    ssl: *mut c_void,
    _: *mut c_void,
    _: *mut CRYPTO_EX_DATA,
    _: c_int,
    _: c_long,
    _: *mut c_void,
) {
    // SAFETY: for this class of ex-data, the parent is the new SSL object.
    unsafe { SSL_set_info_callback(ssl.cast(), on_event) }
}

unsafe extern "C" fn on_event(ssl: *mut SSL, event: c_int, detail: c_int) {
    let now = Instant::now();
    let mut guard = watch();
    let Some(watch) = guard.as_mut() else { return };
    // SAFETY: OpenSSL calls this on the thread that is using the live connection.
    let ssl = unsafe { SslRef::from_ptr(ssl) };
    match event {
        CB_HANDSHAKE_START => match steer(ssl, watch) {
            Ok(port) => watch.start = Some((Instant::now(), SystemTime::now(), port)),
            Err(error) => watch.seen.problem = Some(error.to_string()),
        },
        CB_CONNECT_LOOP => {
            // SAFETY: the connection is live.
            let state = unsafe { SSL_get_state(ssl.as_ptr()) };
            watch.seen.answered |= state == STATE_READ_SERVER_HELLO;
        }
        CB_HANDSHAKE_DONE => {
            watch.seen.certificate = ssl.peer_certificate();
            watch.seen.done = watch.start.map(|(started, started_at, local_port)| Handshake {
                started,
                started_at,
                finished: now,
                local_port,
                // SAFETY: the connection is live, and the name is null or outlives this call.
                group: unsafe { text(SSL_get0_group_name(ssl.as_ptr())) },
                cipher: ssl.current_cipher().map_or("", |cipher| cipher.name()).to_owned(),
                pki: pki(ssl),
                resumed: ssl.session_reused(),
                traffic: watch.traffic,
                session: None,
            });
        }
        // Tickets come after the handshake, and each ends in this.
        CB_CONNECT_EXIT => {
            if let Some(done) = &mut watch.seen.done {
                done.session = ssl.session().map(|it| Ticket(it.to_owned()));
            }
        }
        // Alert 0 is close_notify.
        CB_READ_ALERT | CB_WRITE_ALERT if detail & 0xff != 0 && watch.seen.alert.is_none() => {
            let presented = ssl.peer_cert_chain().and_then(|chain| chain.get(0));
            watch.seen.certificate = presented.map(ToOwned::to_owned);
            watch.seen.alert = Some(Alert {
                is_ours: event == CB_WRITE_ALERT,
                code: detail as u8,
                // SAFETY: it returns a static C string for any number.
                name: unsafe { text(SSL_alert_desc_string_long(detail)) },
                verdict: ssl.verify_result(),
            });
        }
        _ => {}
    }
}

unsafe extern "C" fn on_message(
    _is_ours: c_int,
    _version: c_int,
    record: c_int,
    message: *const u8,
    length: usize,
    _ssl: *mut SSL,
    _argument: *mut c_void,
) {
    if let (HANDSHAKE_RECORD, Some(watch)) = (record, watch().as_mut()) {
        // SAFETY: OpenSSL passes a whole message with its length.
        watch.traffic.count(unsafe { std::slice::from_raw_parts(message, length) });
    }
}

/// Returns the connection's local port.
fn steer(ssl: &SslRef, watch: &Watch) -> Result<u16> {
    // SAFETY: the lists are C strings that OpenSSL only reads. The descriptor is Paho's open
    // socket, which ManuallyDrop keeps us from closing. The session is counted, and not copied.
    let (accepted, socket) = unsafe {
        SSL_set_msg_callback(ssl.as_ptr(), on_message);
        if let Some(Ticket(session)) = &watch.manner.resume {
            openssl_sys::SSL_set_session(ssl.as_ptr(), session.as_ptr());
        }
        if watch.manner.prefers_chacha {
            openssl_sys::SSL_set_ciphersuites(ssl.as_ptr(), CHACHA_FIRST.as_ptr());
        }
        let version = openssl_sys::TLS1_3_VERSION.into();
        let accepted = SSL_ctrl(ssl.as_ptr(), CTRL_SET_MIN_PROTO_VERSION, version, null_mut()) == 1
            && SSL_ctrl(
                ssl.as_ptr(),
                CTRL_SET_GROUPS_LIST,
                0,
                watch.group.as_ptr().cast_mut().cast(),
            ) == 1;
        (accepted, ManuallyDrop::new(TcpStream::from_raw_fd(SSL_get_fd(ssl.as_ptr()))))
    };
    ensure!(accepted, "OpenSSL does not know the group {:?}", watch.group);
    if watch.manner.no_delay {
        socket.set_nodelay(true)?;
    }
    Ok(socket.local_addr()?.port())
}

fn pki(ssl: &SslRef) -> String {
    let chain: Vec<_> = ssl.verified_chain().into_iter().flatten().collect();
    let certificates = [chain.last().copied(), chain.first().copied(), ssl.certificate()];
    let names: Vec<_> = certificates.into_iter().flatten().filter_map(key_algorithm).collect();
    names.join("/")
}

fn key_algorithm(certificate: &X509Ref) -> Option<String> {
    let key = certificate.public_key().ok()?;
    Some(match key.id() {
        Id::RSA => format!("RSA-{}", key.bits()),
        Id::EC => match key.ec_key().ok()?.group().curve_name()? {
            Nid::X9_62_PRIME256V1 | Nid::SECP384R1 | Nid::SECP521R1 => {
                format!("ECDSA-P{}", key.bits())
            }
            curve => format!("ECDSA-{}", curve.short_name().ok()?),
        },
        _ => {
            // SAFETY: the name is null or lives as long as the key.
            let name = unsafe { text(EVP_PKEY_get0_type_name(key.as_ptr())) };
            pqiot_catalogue::find(&name).map_or(name, |it| it.name.to_owned())
        }
    })
}

/// # Safety
/// `pointer` is null or a C string.
unsafe fn text(pointer: *const c_char) -> String {
    match pointer.is_null() {
        true => String::new(),
        // SAFETY: the caller's promise.
        false => unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned(),
    }
}
