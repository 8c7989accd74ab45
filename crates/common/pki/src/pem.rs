//! Parses the certificates and keys that users bring, and says what a file is if it is none.

use anyhow::{anyhow, bail, Error, Result};
use openssl::{
    pkcs12::Pkcs12,
    pkey::{PKey, Private},
    x509::X509,
};

/// Returns at least one certificate.
pub fn certificates(content: &[u8]) -> Result<Vec<X509>> {
    let parsed = X509::stack_from_pem(content).ok().filter(|all| !all.is_empty());
    parsed.ok_or_else(|| what_it_is(content, "a certificate"))
}

pub fn private_key(content: &[u8]) -> Result<PKey<Private>> {
    let has = |text| String::from_utf8_lossy(content).contains(text);
    if has("BEGIN ENCRYPTED PRIVATE KEY") || has("Proc-Type: 4,ENCRYPTED") {
        bail!("it has a passphrase, which a device cannot type; `openssl pkey -in FILE -out NEW` removes it");
    }
    PKey::private_key_from_pem_passphrase(content, b"")
        .map_err(|_| what_it_is(content, "a private key"))
}

fn what_it_is(content: &[u8], wanted: &str) -> Error {
    let text = String::from_utf8_lossy(content);
    let kinds = [
        ("OPENSSH PRIVATE KEY", "an SSH key"),
        ("CERTIFICATE REQUEST", "a request that a CA has yet to sign"),
        ("X509 CRL", "a revocation list"),
        ("PKCS7", "a PKCS #7 bundle, which `openssl pkcs7 -print_certs -in FILE -out NEW` unpacks"),
        ("PUBLIC KEY", "a public key"),
        ("PRIVATE KEY", "a private key"),
        ("CERTIFICATE", "a certificate"),
    ];
    let kind = kinds.iter().find(|(label, _)| text.contains(&format!("{label}-----")));
    match kind.map(|&(_, kind)| kind) {
        Some(kind) if kind == wanted => {
            anyhow!("it is damaged or cut short, its line breaks are lost, or OpenSSL does not know its algorithm")
        }
        Some(kind) => anyhow!("it is not {wanted}, but {kind}"),
        None if text.trim().is_empty() => anyhow!("it is empty"),
        None if text.contains("-\0-\0-\0") => {
            anyhow!("it is saved as UTF-16; save it again as UTF-8")
        }
        None if X509::from_der(content).is_ok() => {
            anyhow!(
                "it is a certificate in DER form; `openssl x509 -in FILE -out NEW` makes it PEM"
            )
        }
        None if PKey::private_key_from_der(content).is_ok() => {
            anyhow!("it is a key in DER form; `openssl pkey -in FILE -out NEW` makes it PEM")
        }
        None if Pkcs12::from_der(content).is_ok() => {
            anyhow!("it is a PKCS #12 bundle; `openssl pkcs12 -in FILE -noenc` prints its certificate and key")
        }
        None => anyhow!("it is not {wanted} in PEM form"),
    }
}

/// Returns an ML-DSA key with only its seed (RFC 9881, section 6), and any other as it is. OpenSSL
/// writes the expanded key too, and Python's `cryptography`, which Home Assistant uses, refuses that.
pub fn seed_only(key_pem: &[u8]) -> Result<Vec<u8>> {
    // In OpenSSL's form, the version and the algorithm's OID are followed by the seed.
    const VERSION_AND_ALGORITHM: std::ops::Range<usize> = 4..20;
    const SEED: std::ops::Range<usize> = 30..62;
    const ML_DSA: [u8; 15] = [2, 1, 0, 0x30, 11, 6, 9, 0x60, 0x86, 0x48, 1, 0x65, 3, 4, 3];

    let key = private_key(key_pem)?;
    let der = key.private_key_to_pkcs8()?;
    let header = der
        .get(VERSION_AND_ALGORITHM)
        .filter(|header| matches!(header.strip_prefix(&ML_DSA), Some([17..=19])));
    let Some((header, seed)) = header.zip(der.get(SEED)) else { return Ok(key_pem.to_vec()) };
    let short = [&[0x30, 52], header, &[4, 34, 0x80, 32], seed].concat();
    anyhow::ensure!(
        PKey::private_key_from_pkcs8(&short).is_ok_and(|parsed| parsed.public_eq(&key)),
        "the key has no seed"
    );
    let text = openssl::base64::encode_block(&short);
    let (first, second) = text.split_at(64);
    Ok(format!("-----BEGIN {0}-----\n{first}\n{second}\n-----END {0}-----\n", "PRIVATE KEY")
        .into_bytes())
}
