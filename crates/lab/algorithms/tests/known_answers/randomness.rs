//! Feeds chosen bytes to every library in place of random ones. This exists only in the
//! test: no shipped program has such a hook.
#![allow(unsafe_code)]

use std::{cell::RefCell, collections::VecDeque, ffi::c_int, path::Path, slice, sync::Once};

use libloading::Library;
use openssl::{
    hash::{hash_xof, MessageDigest},
    symm::{encrypt, Cipher},
};
use pqiot_catalogue::{Implementation, CATALOGUE};
use pqiot_module_interface::{Entry, Host, Routines, ENTRY};

pub enum Source {
    /// NIST's AES-256 CTR_DRBG without a derivation function, as in its known-answer programs.
    Nist { key: [u8; 32], counter: u128 },
    /// One stream of bytes, however the requests divide it.
    Stream(VecDeque<u8>),
    /// One entry for each request.
    Script(VecDeque<Vec<u8>>),
}

impl Source {
    pub fn nist(seed: &[u8]) -> Self {
        let (mut key, mut counter) = ([0; 32], 0);
        update(&mut key, &mut counter, seed);
        Self::Nist { key, counter }
    }

    /// HQC's known answers come from SHAKE256 instead.
    pub fn hqc(seed: &[u8]) -> Self {
        let mut stream = vec![0; 4096];
        hash_xof(MessageDigest::shake_256(), &[seed, &[1]].concat(), &mut stream).unwrap();
        Self::Stream(stream.into())
    }

    pub fn script(entries: &[&[u8]]) -> Self {
        Self::Script(entries.iter().map(|entry| entry.to_vec()).collect())
    }

    pub fn draw(&mut self, len: usize) -> Vec<u8> {
        match self {
            Self::Nist { key, counter } => {
                let bytes = keystream(key, counter, len);
                update(key, counter, &[0; 48]);
                bytes
            }
            Self::Stream(stream) => stream.drain(..len).collect(),
            // What follows the script is only used for blinding and hedging.
            Self::Script(entries) => entries.pop_front().unwrap_or_else(|| vec![1; len]),
        }
    }
}

fn keystream(key: &[u8; 32], counter: &mut u128, len: usize) -> Vec<u8> {
    let start = counter.wrapping_add(1).to_be_bytes();
    *counter = counter.wrapping_add(len.div_ceil(16) as u128);
    encrypt(Cipher::aes_256_ctr(), key, Some(&start), &vec![0; len]).unwrap()
}

fn update(key: &mut [u8; 32], counter: &mut u128, input: &[u8]) {
    let stream = keystream(key, counter, 48);
    let state: Vec<u8> = stream.iter().zip(input).map(|(a, b)| a ^ b).collect();
    key.copy_from_slice(&state[..32]);
    *counter = u128::from_be_bytes(state[32..].try_into().unwrap());
}

thread_local!(static SOURCE: RefCell<Option<Source>> = const { RefCell::new(None) });

/// Makes `source` this thread's randomness.
pub fn install(source: Source) {
    hook_libraries();
    SOURCE.set(Some(source));
}

unsafe extern "C" fn fill(out: *mut u8, len: usize) {
    let bytes = SOURCE.with_borrow_mut(|source| source.as_mut().unwrap().draw(len));
    // SAFETY: the caller gives room for `len` bytes.
    unsafe { slice::from_raw_parts_mut(out, len) }.copy_from_slice(&bytes);
}

/// A module keeps the first source of randomness that it is given, so this must come before any
/// algorithm is loaded.
pub fn hook_libraries() {
    static HOOKS: Once = Once::new();
    HOOKS.call_once(|| {
        // SAFETY: the hook is static, and fills exactly the buffer that it is given.
        assert_eq!(unsafe { RAND_set_rand_method(&OPENSSL_METHOD) }, 1);
        for implementation in CATALOGUE.iter().flat_map(|algorithm| algorithm.implementations) {
            if let &Implementation::Module(module, _) = implementation {
                hook_module(&pqiot_algorithms::module::path(module));
            }
        }
    });
}

fn hook_module(path: &Path) {
    let host = Host { random_bytes: fill, cpu_features: 0 };
    // SAFETY: the entry's name stands for its type, and the module is never closed.
    unsafe {
        let library = Box::leak(Box::new(Library::new(path).unwrap()));
        let entry = library.get::<Entry>(ENTRY.to_bytes_with_nul()).unwrap();
        assert!(!entry(&host, c"".as_ptr(), c"portable".as_ptr(), &mut Routines::default()));
    }
}

unsafe extern "C" fn fill_for_openssl(out: *mut u8, len: c_int) -> c_int {
    // SAFETY: as for `fill`.
    unsafe { fill(out, len as usize) };
    1
}

/// OpenSSL's RAND_METHOD: seed, bytes, cleanup, add, pseudorand, status.
type RandMethod = [Option<unsafe extern "C" fn(*mut u8, c_int) -> c_int>; 6];
static OPENSSL_METHOD: RandMethod = [None, Some(fill_for_openssl), None, None, None, None];

extern "C" {
    fn RAND_set_rand_method(method: *const RandMethod) -> c_int;
}
