//! The functions that OpenSSL's core offers to a provider.

use std::{
    ffi::{c_char, c_int, c_void, CStr},
    mem::transmute,
    path::Path,
    ptr::null,
};

use zeroize::Zeroizing;

use crate::abi::{Dispatch, Param};

/// OSSL_CORE_BIO. Only OpenSSL can make one.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Bio(*mut c_void);

type Text = *const c_char;
type AddObject = unsafe extern "C" fn(*const c_void, Text, Text, Text) -> c_int;
type GetParams = unsafe extern "C" fn(*const c_void, *mut Param) -> c_int;
type Transfer = unsafe extern "C" fn(Bio, *mut u8, usize, &mut usize) -> c_int;

// The OSSL_FUNC ids in core_dispatch.h.
const CORE_GET_PARAMS: c_int = 2;
const CORE_OBJ_ADD_SIGID: c_int = 11;
const CORE_OBJ_CREATE: c_int = 12;
const BIO_READ_EX: c_int = 42;
const BIO_WRITE_EX: c_int = 43;

pub struct Core {
    handle: *const c_void,
    get_params: GetParams,
    add_signature_id: AddObject,
    create_object: AddObject,
    read: Transfer,
    write: Transfer,
}

impl Core {
    /// # Safety
    /// Both are as `OSSL_provider_init` got them.
    pub unsafe fn new(handle: *const c_void, functions: *const Dispatch) -> Option<Self> {
        // SAFETY: the list is terminated, and each number stands for a function of that type.
        unsafe {
            let listed =
                || (0..).map(|index| &*functions.add(index)).take_while(|entry| entry.id != 0);
            let find = |id| listed().find(|entry| entry.id == id).map(|entry| entry.function);
            Some(Self {
                handle,
                get_params: transmute::<*const (), GetParams>(find(CORE_GET_PARAMS)?),
                add_signature_id: transmute::<*const (), AddObject>(find(CORE_OBJ_ADD_SIGID)?),
                create_object: transmute::<*const (), AddObject>(find(CORE_OBJ_CREATE)?),
                read: transmute::<*const (), Transfer>(find(BIO_READ_EX)?),
                write: transmute::<*const (), Transfer>(find(BIO_WRITE_EX)?),
            })
        }
    }

    /// Returns true if the provider was loaded by that name, or from a file of that name.
    pub fn is_loaded_as(&self, wanted: &str) -> bool {
        let mut name = null();
        let mut params = [Param::text_pointer(c"provider-name", &mut name), Param::END];
        // SAFETY: the list is terminated, and an answer is a C string that outlives the provider.
        let name = unsafe {
            (self.get_params)(self.handle, params.as_mut_ptr());
            name.as_ref().map(|_| CStr::from_ptr(name).to_string_lossy())
        };
        name.is_some_and(|name| Path::new(&*name).file_stem() == Some(wanted.as_ref()))
    }

    /// Registers one OID for the key and for its signatures, which have no separate digest.
    pub fn add_signature(&self, oid: &CStr, name: &CStr) -> bool {
        let (oid, name) = (oid.as_ptr(), name.as_ptr());
        // SAFETY: all are C strings, which OpenSSL copies.
        unsafe {
            (self.create_object)(self.handle, oid, name, name) == 1
                && (self.add_signature_id)(self.handle, oid, c"".as_ptr(), oid) == 1
        }
    }

    /// Reads to the end, or up to `limit` bytes.
    pub fn read(&self, from: Bio, limit: usize) -> Zeroizing<Vec<u8>> {
        let (mut bytes, mut filled) = (Zeroizing::new(vec![0; limit]), 0);
        loop {
            let (rest, mut got) = (&mut bytes[filled..], 0);
            // SAFETY: the buffer goes with its length.
            if unsafe { (self.read)(from, rest.as_mut_ptr(), rest.len(), &mut got) } != 1
                || got == 0
            {
                bytes.truncate(filled);
                return bytes;
            }
            filled += got;
        }
    }

    pub fn write(&self, to: Bio, bytes: &[u8]) -> bool {
        let mut written = 0;
        // SAFETY: the bytes go with their length, and are only read.
        let status =
            unsafe { (self.write)(to, bytes.as_ptr().cast_mut(), bytes.len(), &mut written) };
        status == 1 && written == bytes.len()
    }
}
