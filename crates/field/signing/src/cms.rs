//! CMS signatures by ML-DSA, with the content inside.
#![allow(unsafe_code)]

use std::{
    ffi::{c_int, c_uint, c_void},
    ptr::null_mut,
};

use anyhow::{Context, Result};
use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::{
    cms::{CMSOptions, CmsContentInfo},
    error::ErrorStack,
    hash::MessageDigest,
    pkey::{PKeyRef, Private},
    stack::Stack,
    x509::{X509Ref, X509},
};
use openssl_sys::{CMS_ContentInfo, BIO, EVP_MD, EVP_PKEY};

extern "C" {
    fn CMS_add1_signer(
        cms: *mut CMS_ContentInfo,
        certificate: *mut openssl_sys::X509,
        key: *mut EVP_PKEY,
        digest: *const EVP_MD,
        flags: c_uint,
    ) -> *mut c_void;
    fn CMS_final(
        cms: *mut CMS_ContentInfo,
        content: *mut BIO,
        detached: *mut BIO,
        flags: c_uint,
    ) -> c_int;
}

#[derive(Clone, Copy)]
pub struct Signer<'a> {
    pub certificate: &'a X509Ref,
    pub key: &'a PKeyRef<Private>,
}

impl Signer<'_> {
    /// Returns the signed content as DER. `CMS_sign`, which `rauc bundle` uses, cannot be told the
    /// digest that ML-DSA needs.
    pub(crate) fn sign(self, content: &[u8]) -> Result<Vec<u8>> {
        let flags = CMSOptions::BINARY | CMSOptions::NOSMIMECAP | CMSOptions::PARTIAL;
        let cms = CmsContentInfo::sign::<Private>(None, None, None, None, flags)?;
        let length = content.len().try_into()?;
        // SAFETY: all objects are live, and OpenSSL counts its own references to them. The BIO
        // only reads `content`, and is freed before that goes.
        let is_signed = unsafe {
            let (digest, input) = (
                MessageDigest::sha512(),
                openssl_sys::BIO_new_mem_buf(content.as_ptr().cast(), length),
            );
            let signer = CMS_add1_signer(
                cms.as_ptr(),
                self.certificate.as_ptr(),
                self.key.as_ptr(),
                digest.as_ptr(),
                flags.bits(),
            );
            let is_signed = !input.is_null()
                && !signer.is_null()
                && CMS_final(cms.as_ptr(), input, null_mut(), flags.bits()) == 1;
            openssl_sys::BIO_free_all(input);
            is_signed
        };
        anyhow::ensure!(is_signed, "cannot sign: {}", ErrorStack::get());
        Ok(cms.to_der()?)
    }
}

/// Returns the content, if exactly that certificate's key signed it. Dates are not checked, so that
/// a device with a wrong clock can still be repaired.
pub fn verify(der: &[u8], certificate: &X509) -> Result<Vec<u8>> {
    let mut only = Stack::new()?;
    only.push(certificate.clone())?;
    content(der, Some(&only), CMSOptions::NOINTERN)
        .context("it is not signed by this site's signing key")
}

/// Returns the content, without checking who signed it.
pub fn unverified_content(der: &[u8]) -> Result<Vec<u8>> {
    content(der, None, CMSOptions::empty()).context("its signature is damaged")
}

fn content(der: &[u8], signers: Option<&Stack<X509>>, flags: CMSOptions) -> Option<Vec<u8>> {
    let (mut cms, mut content) = (CmsContentInfo::from_der(der).ok()?, Vec::new());
    let flags = flags | CMSOptions::BINARY | CMSOptions::NO_SIGNER_CERT_VERIFY;
    cms.verify(signers.map(|stack| &**stack), None, None, Some(&mut content), flags).ok()?;
    Some(content)
}
