//! Finds and loads pqiot's OpenSSL module, under either of its names.
#![allow(unsafe_code)]

use std::{
    env,
    ffi::{c_char, c_int, c_void, CStr, OsStr},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    ptr::null_mut,
    sync::OnceLock,
};

use openssl::provider::Provider;
use pqiot_catalogue::Library;

use crate::error::{check, Error};

/// The provider's name, under which it offers the algorithms that OpenSSL lacks.
pub const NAME: &str = "pqiot";
/// Its second name, under which it offers liboqs's implementations of standards that OpenSSL has.
pub const LIBOQS: &str = "pqiot-liboqs";
/// The property query that prefers liboqs's implementations.
pub const PREFER_LIBOQS: &CStr = c"?provider=pqiot-liboqs";
const FILE: &str = "pqiot.so";

extern "C" {
    fn EVP_set_default_properties(context: *mut c_void, query: *const c_char) -> c_int;
}

/// Has this process's TLS take ML-KEM and ML-DSA from `library`. It cannot be undone.
pub fn prefer(library: Library) -> Result<(), Error> {
    static LOADED: OnceLock<Provider> = OnceLock::new();
    if library == Library::Openssl || LOADED.get().is_some() {
        return Ok(());
    }
    let provider = open(LIBOQS)?;
    // SAFETY: null is the default context, and the query is a C string.
    check(unsafe { EVP_set_default_properties(null_mut(), PREFER_LIBOQS.as_ptr()) })?;
    LOADED.get_or_init(|| provider);
    Ok(())
}

/// The folder to give OpenSSL as `OPENSSL_MODULES`; none if its built-in one will do.
pub fn folder() -> Option<PathBuf> {
    if let Some(chosen) = env::var_os("OPENSSL_MODULES") {
        return std::path::absolute(chosen).ok();
    }
    let bundled = env::current_exe().ok()?.parent()?.with_file_name("lib/ossl-modules");
    bundled.join(FILE).exists().then_some(bundled)
}

/// Returns the path of a shared object that is installed beside the provider.
pub fn path_of(name: &str) -> PathBuf {
    installed_folder().join(format!("{name}.so"))
}

/// Loads the provider permanently, beside OpenSSL's default provider. A certificate that
/// was parsed before this has no key that the provider could use.
pub fn load() -> Result<(), Error> {
    static LOADED: OnceLock<Provider> = OnceLock::new();
    if LOADED.get().is_none() {
        let provider = open(NAME)?;
        LOADED.get_or_init(|| provider);
    }
    Ok(())
}

fn open(name: &str) -> Result<Provider, Error> {
    // OpenSSL adds the suffix to a bare name, but not to a path.
    let module = folder().map_or(name.into(), |_| path_of(name));
    let provider = module.to_str().and_then(|path| Provider::try_load(None, path, true).ok());
    provider.ok_or(Error::NoProvider(module))
}

/// The folder that has the provider and the modules, even where it is OpenSSL's built-in one.
fn installed_folder() -> PathBuf {
    extern "C" {
        fn OPENSSL_info(what: c_int) -> *const c_char;
    }
    const MODULES_DIR: c_int = 1003;

    let provider = own_file().filter(|file| file.file_name() == Some(FILE.as_ref()));
    let bundled = provider.and_then(|file| Some(file.parent()?.to_owned()));
    // SAFETY: it returns a static C string.
    let built_in = || unsafe { path(OPENSSL_info(MODULES_DIR)) };
    bundled.or_else(folder).or_else(built_in).unwrap_or_default()
}

/// The program or the shared object that this code is in.
fn own_file() -> Option<PathBuf> {
    // SAFETY: all zeros is a valid Dl_info, and dladdr leaves it so or puts a C string there.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(own_file as *const _, &mut found);
        path(found.dli_fname)
    }
}

/// # Safety
/// `text` is null or a C string.
unsafe fn path(text: *const c_char) -> Option<PathBuf> {
    // SAFETY: the caller's promise.
    let bytes = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes())?;
    Some(Path::new(OsStr::from_bytes(bytes)).to_owned())
}
