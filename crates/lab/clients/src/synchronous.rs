//! Paho's synchronous C library, which Septien-Hernandez et al. (2022) used. (The `paho-mqtt`
//! crate's "synchronous" client is the asynchronous library with a wait.) It is opened at run
//! time, because the two libraries share symbol names.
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
    /// From `CApath` to `ssl_psk_context`, all unset.
    unset: [usize; 5],
    disable_default_trust_store: c_int,
    /// `protos` and `protos_len`, both unset.
    alpn: [usize; 2],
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

    /// Connects with Paho's defaults and disconnects. Returns when the call began and ended.
    ///
    /// `cipher_list` comes from `PahoTls`. Paho is given no CA, which the TLS policy supplies.
    pub fn connect_once(
        &self,
        endpoint: &Endpoint,
        cipher_list: &str,
        client_id: &str,
    ) -> Result<(Instant, Instant)> {
        let c_path = |path: &Path| CString::new(path.as_os_str().as_bytes());
        let identity = endpoint.identity.as_ref();
        let cipher_list = CString::new(cipher_list)?;
        let certificate = identity.map(|identity| c_path(&identity.certificate)).transpose()?;
        let key = identity.map(|identity| c_path(&identity.key)).transpose()?;
        let pointer = |text: &Option<CString>| text.as_deref().map_or(null(), CStr::as_ptr);
        let (uri, client_id) = (CString::new(endpoint.uri())?, CString::new(client_id)?);
        let ssl = SslOptions {
            id: *b"MQTS",
            version: 5,
            trust_store: null(),
            key_store: pointer(&certificate),
            private_key: pointer(&key),
            private_key_password: null(),
            cipher_suites: cipher_list.as_ptr(),
            check_certificate: 1,
            ssl_version: 0,
            check_name: endpoint.has_paho_check_the_name().into(),
            unset: [0; 5],
            disable_default_trust_store: 1,
            alpn: [0; 2],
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

#[cfg(test)]
mod tests {
    use std::{
        sync::{Barrier, LazyLock},
        thread,
    };

    use pqiot_catalogue::TlsGroup;
    use pqiot_mqtt::{connect_with_policy, Handshake, TlsOptions};

    use super::*;
    use crate::test_broker::Broker;

    static PAHO: LazyLock<Paho> = LazyLock::new(|| Paho::open().unwrap());

    /// Connects under a policy, once every party to `registered` has registered its own.
    fn connect(broker: &Broker, name: &'static str, registered: &Barrier) -> Result<Handshake> {
        let (endpoint, group) = (&broker.endpoint, TlsGroup { name, code_point: 0 });
        let connected = connect_with_policy(endpoint, group, TlsOptions::default(), |tls| {
            registered.wait();
            PAHO.connect_once(endpoint, tls.cipher_list(), "test")
        });
        Ok(connected?.1)
    }

    #[test]
    fn a_connection_that_escapes_the_hook_cannot_complete_a_handshake() {
        let broker = Broker::start("X25519MLKEM768:X25519:secp256r1");
        assert!(PAHO.connect_once(&broker.endpoint, "DEFAULT", "test").is_err());
        // Paho tries MQTT 3.1.1, and then 3.1.
        for _ in 0..2 {
            assert!(!broker.next_connection().completed_handshake);
        }
    }

    #[test]
    fn a_policy_that_is_not_applied_or_not_met_sends_no_data() {
        for (name, message) in [
            ("no-such-group", "does not know the group"),
            ("X25519:X25519MLKEM768", "TLS negotiated the group"),
        ] {
            let broker = Broker::start("X25519");
            let error = connect(&broker, name, &Barrier::new(1)).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
            // Paho tries MQTT 3.1.1, and then 3.1.
            for _ in 0..2 {
                assert_eq!(broker.next_connection().data, b"");
            }
        }
    }

    #[test]
    fn concurrent_connections_keep_their_own_groups() {
        let names = ["X25519MLKEM768", "X25519"];
        let (broker, registered) = (&Broker::start(&names.join(":")), &Barrier::new(names.len()));
        thread::scope(|scope| {
            for name in names {
                scope.spawn(move || {
                    let handshake = connect(broker, name, registered).unwrap();
                    assert!(handshake.group.eq_ignore_ascii_case(name));
                    assert!(broker.next_connection().data.ends_with(b"test"));
                });
            }
        });
    }
}
