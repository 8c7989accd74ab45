//! The C types of OpenSSL's provider interface. The numbers are those of core_dispatch.h,
//! which OpenSSL keeps stable.

use std::{
    ffi::{c_char, c_int, c_uint, c_void, CStr},
    ptr::{from_ref, null},
    slice,
};

use openssl_sys as _; // links libcrypto

/// OSSL_DISPATCH
#[repr(C)]
pub struct Dispatch(pub c_int, pub *const ());

/// A terminated array of [`Dispatch`].
macro_rules! dispatch {
    ($($id:literal => $function:expr,)*) => {
        [$(Dispatch($id, $function as *const ()),)* Dispatch(0, std::ptr::null())]
    };
}
pub(crate) use dispatch;

/// OSSL_ALGORITHM
#[repr(C)]
pub struct AlgorithmEntry {
    names: *const c_char,
    properties: *const c_char,
    functions: *const Dispatch,
    description: *const c_char,
}

impl AlgorithmEntry {
    pub const END: Self =
        Self { names: null(), properties: null(), functions: null(), description: null() };

    pub fn new(name: &CStr, functions: *const Dispatch) -> Self {
        Self {
            names: name.as_ptr(),
            properties: c"provider=pqiot".as_ptr(),
            functions,
            description: c"research algorithm, for measurement".as_ptr(),
        }
    }
}

pub type Callback = unsafe extern "C" fn(*const Param, *mut c_void) -> c_int;

pub const INTEGER: c_uint = 1;
const UNSIGNED_INTEGER: c_uint = 2;
pub const UTF8_STRING: c_uint = 4;
pub const OCTET_STRING: c_uint = 5;
pub const UTF8_PTR: c_uint = 6;

/// OSSL_PARAM. One that has data borrows it without a lifetime, so keep it to one statement
/// or one short block.
#[repr(C)]
pub struct Param {
    key: *const c_char,
    data_type: c_uint,
    data: *const c_void,
    size: usize,
    return_size: usize,
}

impl Param {
    pub const END: Self = Self { key: null(), data_type: 0, data: null(), size: 0, return_size: 0 };

    pub const fn describe(key: &'static CStr, data_type: c_uint) -> Self {
        Self { key: key.as_ptr(), data_type, return_size: usize::MAX, ..Self::END }
    }

    pub fn text(key: &'static CStr, value: &CStr) -> Self {
        Self {
            data: value.as_ptr().cast(),
            size: value.count_bytes(),
            ..Self::describe(key, UTF8_STRING)
        }
    }

    pub fn signed(key: &'static CStr, value: &i32) -> Self {
        Self { data: from_ref(value).cast(), size: 4, ..Self::describe(key, INTEGER) }
    }

    pub fn unsigned(key: &'static CStr, value: &u32) -> Self {
        Self { data: from_ref(value).cast(), size: 4, ..Self::describe(key, UNSIGNED_INTEGER) }
    }
}

extern "C" {
    fn OSSL_PARAM_locate(list: *mut Param, key: *const c_char) -> *mut Param;
    fn OSSL_PARAM_set_size_t(param: *mut Param, value: usize) -> c_int;
    fn OSSL_PARAM_set_utf8_ptr(param: *mut Param, value: *const c_char) -> c_int;
    fn OSSL_PARAM_set_octet_string(param: *mut Param, value: *const u8, len: usize) -> c_int;
}

/// A terminated list of parameters, or null, that OpenSSL passed in. Only it can make one.
#[repr(transparent)]
pub struct Request(*mut Param);

impl Request {
    fn find(&self, key: &CStr) -> Option<*mut Param> {
        // SAFETY: the list is terminated or null.
        Some(unsafe { OSSL_PARAM_locate(self.0, key.as_ptr()) }).filter(|param| !param.is_null())
    }

    /// Succeeds too if the question was not asked.
    fn answer(&self, key: &CStr, set: impl FnOnce(*mut Param) -> c_int) -> bool {
        self.find(key).is_none_or(|param| set(param) == 1)
    }

    pub fn answer_number(&self, key: &CStr, value: usize) -> bool {
        // SAFETY: the parameter is live, and OpenSSL checks its type and size.
        self.answer(key, |param| unsafe { OSSL_PARAM_set_size_t(param, value) })
    }

    pub fn answer_text(&self, key: &CStr, value: &'static CStr) -> bool {
        // SAFETY: as above, and the text is static.
        self.answer(key, |param| unsafe { OSSL_PARAM_set_utf8_ptr(param, value.as_ptr()) })
    }

    pub fn answer_bytes(&self, key: &CStr, value: &[u8]) -> bool {
        let (bytes, len) = (value.as_ptr(), value.len());
        // SAFETY: as above, and the bytes are copied.
        self.answer(key, |param| unsafe { OSSL_PARAM_set_octet_string(param, bytes, len) })
    }

    /// The bytes given under `key`; empty if it is there with another type.
    pub fn bytes(&self, key: &CStr) -> Option<&[u8]> {
        // SAFETY: the parameter is live, and an octet string has `size` bytes at `data`.
        self.find(key).map(|param| unsafe {
            match &*param {
                given if given.data_type != OCTET_STRING || given.data.is_null() => &[],
                given => slice::from_raw_parts(given.data.cast(), given.size),
            }
        })
    }
}
