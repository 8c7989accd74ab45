//! What is wrong with a client's own files.

use std::{fs, path::Path};

use anyhow::{ensure, Result};
use pqiot_os::read_if_exists;
use pqiot_pki::pem;

use crate::{endpoint::read_pem, Endpoint};

pub fn check_files(endpoint: &Endpoint) -> Result<()> {
    endpoint.ca_file.as_deref().map(|path| read_pem(path, pem::certificates)).transpose()?;
    if let Some(identity) = &endpoint.identity {
        let (certificate, key) =
            (identity.read_certificate()?, read_pem(&identity.key, pem::private_key)?);
        ensure!(
            certificate.public_key().is_ok_and(|public| public.public_eq(&key)),
            "{} is not the key of {}",
            identity.key.display(),
            identity.certificate.display()
        );
    }
    Ok(())
}

/// Names the certificates and keys in a gateway's `dir` that go unused, if it lacks any that it reads.
pub fn misnamed_files(dir: &Path) -> Option<String> {
    const WANTED: [&str; 3] = ["ca.crt", "client.crt", "client.key"];
    const FROM_A_SITE: [&str; 4] = ["benchmark-ca.crt", "crl.pem", "order.key", "signing.crt"];
    const SUFFIXES: [&str; 7] = [".cer", ".crt", ".der", ".key", ".p12", ".pem", ".pfx"];
    const MAX_NAMES: usize = 10;

    let has = |name| dir.join(name).exists();
    if WANTED.into_iter().all(has) {
        return None;
    }
    let is_used = |name: &str| match &*name.to_lowercase() {
        "client.key" => has("client.crt") && has("client.key"),
        lower => WANTED.iter().chain(&FROM_A_SITE).any(|&known| known == lower && has(known)),
    };
    let is_credential = |name: &str| {
        let content = || read_if_exists(&dir.join(name)).ok().flatten().unwrap_or_default();
        SUFFIXES.iter().any(|suffix| name.to_lowercase().ends_with(suffix))
            || String::from_utf8_lossy(&content()).contains("-----BEGIN ")
    };
    let entries = fs::read_dir(dir).ok()?.flatten();
    let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    // macOS leaves a hidden file beside each file.
    let mut found = Vec::from_iter(
        names.filter(|name| !name.starts_with('.') && !is_used(name) && is_credential(name)),
    );
    found.sort();
    found.truncate(MAX_NAMES);
    let folder = dir.file_name()?.to_string_lossy();
    (!found.is_empty()).then(|| {
        format!(
            "the folder {folder} has {}, which pqiot does not use; name the broker's CA ca.crt, this \
             gateway's certificate client.crt, and its private key client.key",
            found.join(", ")
        )
    })
}
