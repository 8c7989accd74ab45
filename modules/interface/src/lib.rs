//! ../pqiot_module.h in Rust, for pqiot and for the modules. The header documents each item, and
//! tests/chain/test_modules.py holds the two together.

use std::ffi::{c_char, c_int, CStr};

pub const ENTRY: &CStr = c"pqiot_module_2";

pub type Entry = unsafe extern "C" fn(&Host, *const c_char, *const c_char, &mut Routines) -> bool;
pub type RandomBytes = unsafe extern "C" fn(*mut u8, usize);
pub type Keypair = unsafe extern "C" fn(*mut u8, *mut u8) -> c_int;
pub type Encaps = unsafe extern "C" fn(*mut u8, *mut u8, *const u8) -> c_int;
pub type Decaps = unsafe extern "C" fn(*mut u8, *const u8, *const u8) -> c_int;
pub type Sign = unsafe extern "C" fn(*mut u8, *mut usize, *const u8, usize, *const u8) -> c_int;
pub type Verify = unsafe extern "C" fn(*const u8, usize, *const u8, usize, *const u8) -> c_int;

/// The bits of [`Host::cpu_features`].
pub mod cpu {
    pub const ADX: u32 = 1 << 0;
    pub const AES: u32 = 1 << 1;
    pub const AVX: u32 = 1 << 2;
    pub const AVX2: u32 = 1 << 3;
    pub const BMI1: u32 = 1 << 4;
    pub const BMI2: u32 = 1 << 5;
    pub const PCLMULQDQ: u32 = 1 << 6;
    pub const POPCNT: u32 = 1 << 7;
    pub const ARM_AES: u32 = 1 << 8;
    pub const ARM_SHA2: u32 = 1 << 9;
    pub const ARM_NEON: u32 = 1 << 10;
}

#[repr(C)]
pub struct Host {
    pub random_bytes: RandomBytes,
    pub cpu_features: u32,
}

#[repr(C)]
#[derive(Debug, Clone, Copy, Default)]
pub struct Routines {
    pub public_key_bytes: usize,
    pub secret_key_bytes: usize,
    pub output_bytes: usize,
    pub shared_secret_bytes: usize,
    pub keypair: Option<Keypair>,
    pub encaps: Option<Encaps>,
    pub decaps: Option<Decaps>,
    pub sign: Option<Sign>,
    pub verify: Option<Verify>,
}

impl Routines {
    /// Returns the four lengths, in the order of the fields.
    pub fn lengths(&self) -> [usize; 4] {
        [self.public_key_bytes, self.secret_key_bytes, self.output_bytes, self.shared_secret_bytes]
    }
}
