//! The dates in certificates.

use anyhow::Result;
use openssl::{
    asn1::{Asn1Time, Asn1TimeRef},
    x509::X509Ref,
};

/// A certificate's period of validity, in seconds since 1970.
#[derive(Clone, Copy)]
pub struct Validity {
    pub from: i64,
    pub until: i64,
}

impl Validity {
    /// Valid until the end of the year 9999, which RFC 5280 reads as never.
    pub const ALWAYS: Self = Self { from: 0, until: 253_402_300_799 };

    pub fn of(certificate: &X509Ref) -> Result<Self> {
        Ok(Self {
            from: unix_seconds(certificate.not_before())?,
            until: unix_seconds(certificate.not_after())?,
        })
    }
}

pub(crate) fn unix_seconds(time: &Asn1TimeRef) -> Result<i64> {
    let since = Asn1Time::from_unix(0)?.diff(time)?;
    Ok(i64::from(since.days) * 86_400 + i64::from(since.secs))
}
