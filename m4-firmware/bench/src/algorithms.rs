//! The algorithms that can be measured, and the flash that each takes.
#![allow(unsafe_code)]

use alloc::{format, string::String};

use m4_crypto::{
    group::{self, Group},
    kem::{self, Kem},
    signature::{self, Signature},
};

pub static KEMS: [&Kem; 3] = [&kem::ML_KEM_512, &kem::ML_KEM_768, &kem::ML_KEM_1024];
pub static SIGNATURES: [&Signature; 5] = [
    &signature::ML_DSA_44,
    &signature::ML_DSA_65,
    &signature::ML_DSA_87,
    &signature::FALCON_512,
    &signature::FALCON_1024,
];
static GROUPS: [&Group; 4] =
    [&group::X25519MLKEM768, &group::ML_KEM_512, &group::ML_KEM_768, &group::ML_KEM_1024];

extern "C" {
    /// memory.x fills it with the address of each algorithm's code, and with the end of the last.
    static ALGORITHM_BOUNDS: [u32; KEMS.len() + SIGNATURES.len() + 1];
}

/// Returns the code and constants of the named algorithms. Keccak, which they share, is not counted.
pub fn flash_bytes(is_named: impl Fn(&str) -> bool) -> u32 {
    let names = KEMS.iter().map(|kem| kem.name).chain(SIGNATURES.iter().map(|scheme| scheme.name));
    // SAFETY: it is a constant in the flash.
    let sizes = unsafe { &ALGORITHM_BOUNDS }.windows(2).map(|bounds| bounds[1] - bounds[0]);
    names.zip(sizes).filter_map(|(name, size)| is_named(name).then_some(size)).sum()
}

pub fn group(name: &str) -> Result<&'static Group, String> {
    GROUPS.into_iter().find(|group| group.name == name).ok_or_else(|| unknown(name))
}

pub fn signature(name: &str) -> Result<&'static Signature, String> {
    SIGNATURES.into_iter().find(|scheme| scheme.name == name).ok_or_else(|| unknown(name))
}

fn unknown(name: &str) -> String {
    format!("the firmware lacks {name}")
}
