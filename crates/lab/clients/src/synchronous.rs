//! Paho's synchronous C library, which the first paper used. (The `paho-mqtt` crate's
//! "synchronous" client is the asynchronous library with a wait.) It is opened at run time,
//! because the two libraries share symbol names.
#![allow(unsafe_code)]

use std::{
    ffi::{c_char, c_int, c_void, CStr, CString},
    os::unix::ffi::OsStrExt,
    path::Path,
    ptr::{null, null_mut},
    time::Instant,
};

use anyhow::{ensure, Context, Result};
use libloading::Library;
use pqiot_mqtt::Endpoint;

/// MQTTClient_SSLOptions, version 5.
#[repr(C)]
struct SslOptions {
    id: [u8; 4],
    version: c_int,
    trust_store: *const c_char,
    key_store: *const c_char,
    private_key: *const c_char,
    private_key_password: *const c_char,
    cipher_suites: *const c_char,
    check_certificate: c_int,
    ssl_version: c_int,
    check_name: c_int,
    /// From `CApath` to `protos_len`, all unset.
    rest: [usize; 8],
}

/// MQTTClient_connectOptions, version 8.
#[repr(C)]
struct ConnectOptions {
    id: [u8; 4],
    version: c_int,
    keep_alive_seconds: c_int,
    clean_session: c_int,
    reliable: c_int,
    will: *const c_void,
    username: *const c_char,
    password: *const c_char,
    timeout_seconds: c_int,
    retry_seconds: c_int,
    ssl: *const SslOptions,
    /// From `serverURIcount` to `binarypwd`, all unset.
    unset: [usize; 7],
    max_in_flight: c_int,
    clean_start: c_int,
    http: [*const c_void; 3],
}

// The sizes in MQTTClient.h on 64-bit Linux.
const _: () = assert!(size_of::<SslOptions>() == 128 && size_of::<ConnectOptions>() == 152);

type Handle = *mut c_void;
type Create =
    unsafe extern "C" fn(*mut Handle, *const c_char, *const c_char, c_int, *mut c_void) -> c_int;
type Connect = unsafe extern "C" fn(Handle, *mut ConnectOptions) -> c_int;
type Disconnect = unsafe extern "C" fn(Handle, c_int) -> c_int;
type Destroy = unsafe extern "C" fn(*mut Handle);

/// MQTTClient_nameValue
#[repr(C)]
struct NameValue(*const c_char, *const c_char);

const NO_PERSISTENCE: c_int = 1;

pub struct Paho(Library);

impl Paho {
    pub fn open() -> Result<Self> {
        // SAFETY: the library's initialisers only set up its own mutexes.
        let library = unsafe { Library::new("libpaho-mqtt3cs.so.1") };
        Ok(Self(library.context("cannot load Paho's synchronous library")?))
    }

    pub fn version(&self) -> Result<String> {
        // SAFETY: it returns a static list of C strings, ended by a null name.
        unsafe {
            let list = self
                .0
                .get::<unsafe extern "C" fn() -> *const NameValue>(b"MQTTClient_getVersionInfo")?(
            );
            let mut entries =
                (0..).map(|index| &*list.add(index)).take_while(|entry| !entry.0.is_null());
            let entry = entries.find(|entry| CStr::from_ptr(entry.0) == c"Version");
            let version = entry.context("Paho does not tell its version")?.1;
            Ok(CStr::from_ptr(version).to_string_lossy().into_owned())
        }
    }

    /// Connects with Paho's defaults and leaves again. Returns when the call began and ended.
    pub fn visit(&self, endpoint: &Endpoint, client_id: &str) -> Result<(Instant, Instant)> {
        let c_path = |path: &Path| CString::new(path.as_os_str().as_bytes());
        let identity = endpoint.identity.as_ref();
        let ca = endpoint.ca_file.as_deref().map(c_path).transpose()?;
        let certificate = identity.map(|it| c_path(&it.certificate)).transpose()?;
        let key = identity.map(|it| c_path(&it.key)).transpose()?;
        let pointer = |text: &Option<CString>| text.as_deref().map_or(null(), CStr::as_ptr);
        let (uri, client_id) = (CString::new(endpoint.uri())?, CString::new(client_id)?);
        let ssl = SslOptions {
            id: *b"MQTS",
            version: 5,
            trust_store: pointer(&ca),
            key_store: pointer(&certificate),
            private_key: pointer(&key),
            private_key_password: null(),
            cipher_suites: null(),
            check_certificate: 1,
            ssl_version: 0,
            check_name: 1,
            rest: [0; 8],
        };
        let mut options = ConnectOptions {
            id: *b"MQTC",
            version: 8,
            keep_alive_seconds: 60,
            clean_session: 1,
            reliable: 1,
            will: null(),
            username: null(),
            password: null(),
            timeout_seconds: 30,
            retry_seconds: 0,
            ssl: &ssl,
            unset: [0; 7],
            max_in_flight: -1,
            clean_start: 0,
            http: [null(); 3],
        };

        // SAFETY: the signatures are MQTTClient.h's, every string outlives the handle, and
        // the handle is used only between its creation and its destruction.
        unsafe {
            let create = self.0.get::<Create>(b"MQTTClient_create")?;
            let connect = self.0.get::<Connect>(b"MQTTClient_connect")?;
            let disconnect = self.0.get::<Disconnect>(b"MQTTClient_disconnect")?;
            let destroy = self.0.get::<Destroy>(b"MQTTClient_destroy")?;
            let mut handle = null_mut();
            let code =
                create(&mut handle, uri.as_ptr(), client_id.as_ptr(), NO_PERSISTENCE, null_mut());
            ensure!(code == 0, "Paho cannot make a client (code {code})");
            let called = Instant::now();
            let code = connect(handle, &mut options);
            let returned = Instant::now();
            disconnect(handle, 1000);
            destroy(&mut handle);
            ensure!(code == 0, "Paho's code {code}");
            Ok((called, returned))
        }
    }
}
