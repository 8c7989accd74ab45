//! The OpenSSL provider module `pqiot`.
//!
//! It offers every KEM of the catalogue that OpenSSL lacks as a TLS 1.3 group. Loading it
//! enables nothing: a program uses one of these groups only if its `Groups` setting names it.
//!
//! `key` is the logic, in safe Rust. The other modules only translate OpenSSL's calling
//! conventions (provider-base(7), provider-keymgmt(7), provider-kem(7)), and rely on its
//! promise that it hands back only pointers that it got from us, while they are live.
#![allow(unsafe_code)]

mod abi;
mod kem;
mod key;
mod keymgmt;

use std::{
    ffi::{c_char, c_int, c_void, CStr, CString},
    ptr::null,
};

use abi::{dispatch, AlgorithmEntry, Callback, Dispatch, Param};
use pqiot_algorithms::{Algorithm, CATALOGUE};

/// The tables that OpenSSL reads for as long as the provider is loaded.
struct Provider {
    groups: Vec<Group>,
    key_managers: Vec<AlgorithmEntry>,
    kems: Vec<AlgorithmEntry>,
}

struct Group {
    algorithm: &'static Algorithm,
    name: CString,
    code_point: u32,
    key_manager: Vec<Dispatch>,
}

impl Provider {
    fn new() -> Self {
        let offered = CATALOGUE.iter().enumerate().filter(|(_, a)| a.needs_provider());
        let groups: Vec<Group> = offered
            .filter_map(|(index, algorithm)| {
                let group = algorithm.tls_group()?;
                Some(Group {
                    algorithm,
                    name: CString::new(group.name).ok()?,
                    code_point: group.code_point.into(),
                    key_manager: keymgmt::functions(index),
                })
            })
            .collect();
        let table = |functions: fn(&Group) -> *const Dispatch| {
            let entries =
                groups.iter().map(|group| AlgorithmEntry::new(&group.name, functions(group)));
            entries.chain([AlgorithmEntry::END]).collect()
        };
        Self {
            key_managers: table(|group| group.key_manager.as_ptr()),
            kems: table(|_| kem::FUNCTIONS.as_ptr()),
            groups,
        }
    }
}

const FUNCTIONS: &[Dispatch] = &dispatch![
    1024 => teardown,
    1025 => gettable_params,
    1026 => get_params,
    1027 => query_operation,
    1030 => get_capabilities,
];

/// The entry point that OpenSSL looks for.
#[no_mangle]
extern "C" fn OSSL_provider_init(
    _core: *const c_void,
    _core_functions: *const Dispatch,
    functions: &mut *const Dispatch,
    provider: &mut *mut c_void,
) -> c_int {
    *functions = FUNCTIONS.as_ptr();
    *provider = Box::into_raw(Box::new(Provider::new())).cast();
    1
}

extern "C" fn teardown(_provider: Option<Box<Provider>>) {}

extern "C" fn gettable_params(_provider: &Provider) -> *const Param {
    const LIST: &[Param] = &[
        Param::describe(c"name", abi::UTF8_PTR),
        Param::describe(c"version", abi::UTF8_PTR),
        Param::describe(c"status", abi::INTEGER),
        Param::END,
    ];
    LIST.as_ptr()
}

extern "C" fn get_params(_provider: &Provider, request: abi::Request) -> c_int {
    let version = CStr::from_bytes_with_nul(concat!(env!("CARGO_PKG_VERSION"), "\0").as_bytes());
    let answered = request.answer_text(c"name", c"pqiot research KEMs")
        && version.is_ok_and(|version| request.answer_text(c"version", version))
        && request.answer_number(c"status", 1);
    answered.into()
}

extern "C" fn query_operation(
    provider: &Provider,
    operation: c_int,
    no_cache: &mut c_int,
) -> *const AlgorithmEntry {
    const KEYMGMT: c_int = 10;
    const KEM: c_int = 14;
    *no_cache = 0;
    match operation {
        KEYMGMT => provider.key_managers.as_ptr(),
        KEM => provider.kems.as_ptr(),
        _ => null(),
    }
}

unsafe extern "C" fn get_capabilities(
    provider: &Provider,
    capability: *const c_char,
    callback: Callback,
    argument: *mut c_void,
) -> c_int {
    const TLS_1_3: i32 = 0x0304;
    const NEVER: i32 = -1;
    // SAFETY: OpenSSL names the capability with a C string.
    if unsafe { CStr::from_ptr(capability) } != c"TLS-GROUP" {
        // Not 0: that would make every SSL_CTX_new fail when it asks for signature schemes.
        return 1;
    }
    let announced = provider.groups.iter().all(|group| {
        let security_bits = key::security_bits(group.algorithm);
        let description = [
            Param::text(c"tls-group-name", &group.name),
            Param::text(c"tls-group-name-internal", &group.name),
            Param::text(c"tls-group-alg", &group.name),
            Param::unsigned(c"tls-group-id", &group.code_point),
            Param::unsigned(c"tls-group-sec-bits", &security_bits),
            Param::unsigned(c"tls-group-is-kem", &1),
            Param::signed(c"tls-min-tls", &TLS_1_3),
            Param::signed(c"tls-max-tls", &0),
            Param::signed(c"tls-min-dtls", &NEVER),
            Param::signed(c"tls-max-dtls", &NEVER),
            Param::END,
        ];
        // SAFETY: the list is terminated, and all that it points to outlives the call.
        unsafe { callback(description.as_ptr(), argument) != 0 }
    });
    announced.into()
}
