//! A Mosquitto plugin that keeps a site's members from using each other's client ids. MQTT lets a
//! client under another's id disconnect it, and take its session.
//!
//! With `use_identity_as_username`, Mosquitto asks no plugin. So this one sets the user name from the
//! certificate itself. The option `sessions` names the file in which it keeps their owners.
#![allow(unsafe_code)]

mod claims;

use std::{
    ffi::{c_char, c_int, c_void, CStr, CString},
    fs,
    path::PathBuf,
    ptr::{null, null_mut},
    slice,
    sync::{Mutex, PoisonError},
};

use foreign_types::ForeignType;
use openssl::x509::X509;
use pqiot_ffi::catch_panic;
use pqiot_os::{replace_file, time::now};
use pqiot_pki::Subject;

use crate::claims::{Claims, Persistence};

const PLUGIN_VERSION: c_int = 5;
// From mosquitto.h and mosquitto_broker.h.
const MOSQ_ERR_SUCCESS: c_int = 0;
const MOSQ_ERR_AUTH: c_int = 11;
const MOSQ_ERR_UNKNOWN: c_int = 13;
const MOSQ_LOG_WARNING: c_int = 4;
const MOSQ_EVT_BASIC_AUTH: c_int = 3;
const MOSQ_EVT_TICK: c_int = 9;
const MOSQ_EVT_DISCONNECT: c_int = 10;
/// How often the sessions that are connected count as used.
const TOUCH_INTERVAL_S: i64 = 3600;

type Callback = unsafe extern "C" fn(c_int, *const Event, *mut c_void) -> c_int;

/// How the events of a login and of a disconnection begin.
#[repr(C)]
struct Event {
    future: *mut c_void,
    client: *mut c_void,
}

#[repr(C)]
struct PluginOption {
    key: *const c_char,
    value: *const c_char,
}

// Mosquitto's program exports these.
extern "C" {
    fn mosquitto_callback_register(
        plugin: *mut c_void,
        event: c_int,
        callback: Callback,
        event_data: *const c_void,
        argument: *mut c_void,
    ) -> c_int;
    fn mosquitto_client_certificate(client: *const c_void) -> *mut openssl_sys::X509;
    fn mosquitto_client_clean_session(client: *const c_void) -> bool;
    fn mosquitto_client_id(client: *const c_void) -> *const c_char;
    fn mosquitto_client_protocol_version(client: *const c_void) -> c_int;
    fn mosquitto_log_printf(level: c_int, format: *const c_char, ...);
    fn mosquitto_set_username(client: *mut c_void, name: *const c_char) -> c_int;
}

struct State {
    file: PathBuf,
    claims: Claims,
    touched: i64,
}

static STATE: Mutex<Option<State>> = Mutex::new(None);

/// Changes the claims, and saves them if the sessions have changed.
fn with_state<T>(change: impl FnOnce(&mut State) -> T) -> Option<T> {
    let mut guard = STATE.lock().unwrap_or_else(PoisonError::into_inner);
    let state = guard.as_mut()?;
    let outcome = change(state);
    if std::mem::take(&mut state.claims.has_changed) {
        let json = serde_json::to_vec(&state.claims.sessions).ok()?;
        // A full disk must not shut members out.
        if let Err(error) = replace_file(&state.file, &json, 0o600) {
            warn(&format!("The sessions' owners are lost at a restart: {error:#}."));
        }
    }
    Some(outcome)
}

fn warn(text: &str) {
    let text = CString::new(text).unwrap_or_default();
    // SAFETY: the format takes one C string.
    unsafe { mosquitto_log_printf(MOSQ_LOG_WARNING, c"%s".as_ptr(), text.as_ptr()) };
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
    options: *const PluginOption,
    count: c_int,
) -> c_int {
    catch_panic(MOSQ_ERR_UNKNOWN, || {
        if count < 1 {
            return MOSQ_ERR_UNKNOWN;
        }
        // SAFETY: Mosquitto passes that many options, each with two C strings.
        let file = unsafe {
            let option = slice::from_raw_parts(options, count as usize)
                .iter()
                .find(|option| CStr::from_ptr(option.key) == c"sessions");
            option.map(|option| PathBuf::from(&*CStr::from_ptr(option.value).to_string_lossy()))
        };
        let Some(file) = file else { return MOSQ_ERR_UNKNOWN };
        let sessions =
            fs::read(&file).map_or(Ok(Default::default()), |json| serde_json::from_slice(&json));
        let sessions = sessions
            .inspect_err(|_| warn("The file of the sessions' owners is damaged, and is ignored."));
        let state = State { file, claims: Claims::new(sessions.unwrap_or_default()), touched: 0 };
        *STATE.lock().unwrap_or_else(PoisonError::into_inner) = Some(state);

        let callbacks: [(c_int, Callback); 3] = [
            (MOSQ_EVT_BASIC_AUTH, on_login),
            (MOSQ_EVT_DISCONNECT, on_disconnect),
            (MOSQ_EVT_TICK, on_tick),
        ];
        // SAFETY: `plugin` is Mosquitto's own handle, and the callbacks stay loaded until it ends.
        let register = |(event, callback)| unsafe {
            mosquitto_callback_register(plugin, event, callback, null(), null_mut())
        };
        callbacks
            .map(register)
            .into_iter()
            .find(|&status| status != MOSQ_ERR_SUCCESS)
            .unwrap_or(MOSQ_ERR_SUCCESS)
    })
}

#[no_mangle]
extern "C" fn mosquitto_plugin_cleanup(_: *mut c_void, _: *mut c_void, _: c_int) -> c_int {
    MOSQ_ERR_SUCCESS
}

unsafe extern "C" fn on_login(_: c_int, event: *const Event, _: *mut c_void) -> c_int {
    // SAFETY: Mosquitto passes the event of a live client.
    catch_panic(None, || unsafe { admit((*event).client) }).unwrap_or(MOSQ_ERR_AUTH)
}

/// Returns None if the client is refused.
///
/// # Safety
/// `client` is a live client of Mosquitto's.
unsafe fn admit(client: *mut c_void) -> Option<c_int> {
    // SAFETY: the id is null or a C string, and the caller owns a reference to any certificate.
    let (id, certificate, persistence) = unsafe {
        let (id, certificate) = (mosquitto_client_id(client), mosquitto_client_certificate(client));
        let certificate = (!certificate.is_null()).then(|| X509::from_ptr(certificate));
        (
            (!id.is_null()).then(|| CStr::from_ptr(id))?,
            certificate?,
            match (
                mosquitto_client_clean_session(client),
                mosquitto_client_protocol_version(client),
            ) {
                (false, _) => Persistence::Yes,
                (true, 5..) => Persistence::Perhaps,
                (true, _) => Persistence::No,
            },
        )
    };
    let (id, subject) = (id.to_str().ok()?, Subject::of(&certificate)?);
    let claimed = with_state(|state| {
        state.claims.connect(client as usize, (id, &subject), persistence, now())
    })?;
    claimed
        .inspect_err(|why| {
            warn(&format!("Refused the client id {id:.100} to {}: {why}.", subject.member))
        })
        .ok()?;
    let name = CString::new(subject.common_name).ok()?;
    // SAFETY: the client is live, and Mosquitto copies the name.
    Some(unsafe { mosquitto_set_username(client, name.as_ptr()) })
}

unsafe extern "C" fn on_disconnect(_: c_int, event: *const Event, _: *mut c_void) -> c_int {
    // SAFETY: Mosquitto passes the event, and only the client's address is used.
    let client = unsafe { (*event).client } as usize;
    catch_panic(None, || with_state(|state| state.claims.disconnect(client, now())));
    MOSQ_ERR_SUCCESS
}

unsafe extern "C" fn on_tick(_: c_int, _: *const Event, _: *mut c_void) -> c_int {
    let touch = |state: &mut State| {
        if (now() - state.touched).abs() >= TOUCH_INTERVAL_S {
            state.touched = now();
            state.claims.touch_all(state.touched);
        }
    };
    catch_panic(None, || with_state(touch));
    MOSQ_ERR_SUCCESS
}
