//! The OpenSSL provider module `pqiot`.
//!
//! It offers what the catalogue has and OpenSSL lacks: KEMs as TLS 1.3 groups, and signatures to
//! X.509 and TLS 1.3. A program uses one of these groups only if its `Groups` setting names it,
//! and one of these signatures only if a certificate does.
//!
//! Loaded as `pqiot-liboqs`, it offers only liboqs's implementations of the standards that OpenSSL
//! has too. OpenSSL then reads and writes their keys, and lends them to it.
//!
//! Each `key` is the logic, in safe Rust. The other modules only translate OpenSSL's calling
//! conventions (provider-base(7) and the pages that it leads to), and rely on its promise that it
//! hands back only pointers that it got from us, while they are live.
#![allow(unsafe_code)]

mod abi;
mod group;
mod scheme;
mod upcalls;

use std::{
    ffi::{c_char, c_int, c_void, CStr},
    ptr::null,
};

use abi::{dispatch, AlgorithmEntry, Callback, Dispatch, Param, RawCallback};
use group::Group;
use pqiot_catalogue::{Algorithm, CATALOGUE};
use pqiot_tls::provider::LIBOQS;
use scheme::{decoder, encoder, signature, Scheme};
use upcalls::Core;

/// The tables that OpenSSL reads for as long as the provider is loaded.
struct Provider {
    core: Core,
    is_liboqs: bool,
    groups: Vec<Group>,
    schemes: Vec<Scheme>,
    /// By the number of the operation.
    tables: [(c_int, Vec<AlgorithmEntry>); 5],
}

impl Provider {
    fn new(core: Core) -> Option<Self> {
        const KEYMGMT: c_int = 10;
        const SIGNATURE: c_int = 12;
        const KEM: c_int = 14;
        const ENCODER: c_int = 20;
        const DECODER: c_int = 21;

        let is_liboqs = core.is_loaded_as(LIBOQS);
        let (ours, is_offered): (_, fn(&Algorithm) -> bool) = match is_liboqs {
            true => (c"provider=pqiot-liboqs", |it| it.alternative().is_some()),
            false => (c"provider=pqiot", Algorithm::needs_provider),
        };
        let offered = || CATALOGUE.iter().enumerate().filter(|(_, it)| is_offered(it));
        let groups = Vec::from_iter(offered().filter_map(|(at, it)| Group::new(at, it)));
        let schemes = Vec::from_iter(offered().filter_map(|(at, it)| Scheme::new(at, it)));

        let key_managers = (groups.iter().map(|it| (&it.name, &it.key_manager)))
            .chain(schemes.iter().map(|it| (&it.names, &it.key_manager)))
            .map(|(names, functions)| AlgorithmEntry::new(names, ours, functions));
        let kems =
            groups.iter().map(|it| AlgorithmEntry::new(&it.name, ours, group::kem::FUNCTIONS));
        let for_each_scheme = |variants: &[(&CStr, &[Dispatch])]| {
            let entries = schemes.iter().flat_map(|it| {
                variants
                    .iter()
                    .map(|(kind, functions)| AlgorithmEntry::new(&it.names, kind, functions))
            });
            entries.collect()
        };
        let mut tables: [(_, Vec<_>); 5] = [
            (KEYMGMT, key_managers.collect()),
            (KEM, kems.collect()),
            (SIGNATURE, for_each_scheme(&[(ours, signature::FUNCTIONS)])),
            (ENCODER, for_each_scheme(if is_liboqs { &[] } else { &encoder::ALL })),
            (DECODER, for_each_scheme(if is_liboqs { &[] } else { &decoder::ALL })),
        ];
        tables.iter_mut().for_each(|(_, table)| table.push(AlgorithmEntry::END));
        let registered = is_liboqs || schemes.iter().all(|it| it.register(&core));
        registered.then_some(Self { core, is_liboqs, groups, schemes, tables })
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
unsafe extern "C" fn OSSL_provider_init(
    core: *const c_void,
    core_functions: *const Dispatch,
    functions: &mut *const Dispatch,
    provider: &mut *mut c_void,
) -> c_int {
    // SAFETY: both are OpenSSL's own.
    let Some(made) = unsafe { Core::new(core, core_functions) }.and_then(Provider::new) else {
        return 0;
    };
    *functions = FUNCTIONS.as_ptr();
    *provider = Box::into_raw(Box::new(made)).cast();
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

extern "C" fn get_params(provider: &Provider, request: abi::Request) -> c_int {
    let name = if provider.is_liboqs {
        c"pqiot standards from liboqs"
    } else {
        c"pqiot research algorithms"
    };
    let version = CStr::from_bytes_with_nul(concat!(env!("CARGO_PKG_VERSION"), "\0").as_bytes());
    let answered = request.answer_text(c"name", name)
        && version.is_ok_and(|version| request.answer_text(c"version", version))
        && request.answer_number(c"status", 1);
    answered.into()
}

extern "C" fn query_operation(
    provider: &Provider,
    operation: c_int,
    no_cache: &mut c_int,
) -> *const AlgorithmEntry {
    *no_cache = 0;
    let table = provider.tables.iter().find(|(number, _)| *number == operation);
    table.map_or(null(), |(_, table)| table.as_ptr())
}

unsafe extern "C" fn get_capabilities(
    provider: &Provider,
    capability: *const c_char,
    callback: RawCallback,
    argument: *mut c_void,
) -> c_int {
    let to = Callback(callback, argument);
    // SAFETY: OpenSSL names the capability with a C string.
    match unsafe { CStr::from_ptr(capability) }.to_bytes() {
        b"TLS-GROUP" => provider.groups.iter().all(|it| it.announce(to)).into(),
        b"TLS-SIGALG" => provider.schemes.iter().all(|it| it.announce(to)).into(),
        _ => 1, // not 0, which would make every SSL_CTX_new fail
    }
}
