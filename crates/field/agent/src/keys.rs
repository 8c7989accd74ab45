//! The local broker's certificates and TLS policy.

use std::{fs::DirBuilder, os::unix::fs::DirBuilderExt};

use anyhow::{Context, Result};
use log::info;
use pqiot_catalogue::FIELD_GROUP;
use pqiot_device::Layout;
use pqiot_os::replace_file;
use pqiot_pki::Pki;
use pqiot_tls::policy::{Tickets, TlsPolicy};

const FIELD_PKI: &str = "ML-DSA-65/ML-DSA-65/ML-DSA-65";

pub fn make_keys(layout: &Layout) -> Result<()> {
    let dir = layout.identity.join("local");
    if !dir.join("ca.crt").exists() {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&dir)
            .with_context(|| format!("cannot make {}", dir.display()))?;
        FIELD_PKI.parse::<Pki>()?.write_for_loopback(&dir)?;
        info!("made this gateway's own keys");
    }
    let policy = TlsPolicy {
        groups: &[pqiot_catalogue::find(FIELD_GROUP)?],
        signatures: &[],
        library: Default::default(),
        tickets: Tickets::None,
    };
    replace_file(
        &layout.runtime.join("broker-openssl.cnf"),
        policy.openssl_conf().as_bytes(),
        0o644,
    )
}
