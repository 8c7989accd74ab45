//! Finds and loads pqiot's OpenSSL module.

use std::{env, path::PathBuf, sync::OnceLock};

use anyhow::{Context, Result};
use openssl::provider::Provider;

pub const NAME: &str = "pqiot";

/// The folder to give OpenSSL as `OPENSSL_MODULES`; none if its built-in one will do.
pub fn folder() -> Option<PathBuf> {
    if let Some(chosen) = env::var_os("OPENSSL_MODULES") {
        return std::path::absolute(chosen).ok();
    }
    let beside_us = env::current_exe().ok()?.parent()?.with_file_name("lib/ossl-modules");
    beside_us.join(NAME).with_extension("so").exists().then_some(beside_us)
}

/// Loads it into this process for good, beside OpenSSL's default provider.
pub fn load() -> Result<()> {
    static LOADED: OnceLock<Provider> = OnceLock::new();
    if LOADED.get().is_some() {
        return Ok(());
    }
    // OpenSSL adds the suffix to a bare name, but not to a path.
    let module = folder().map_or(NAME.into(), |folder| folder.join(NAME).with_extension("so"));
    let name = module.to_str().context("the path of OpenSSL's modules is not UTF-8")?;
    let provider = Provider::try_load(None, name, true).ok().with_context(|| {
        format!("cannot load the OpenSSL provider {name}; install it, or set OPENSSL_MODULES to its folder")
    })?;
    LOADED.get_or_init(|| provider);
    Ok(())
}
