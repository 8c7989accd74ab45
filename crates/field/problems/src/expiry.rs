//! Certificates and revocation lists that are near their end.

use std::{fs, path::Path};

use openssl::x509::X509;
use pqiot_device::keys::CRL;
use pqiot_os::time::{rfc3339, DAY};
use pqiot_pki::{RevocationList, Validity};

use crate::{code::Code, problem::Problem};

/// How long before its end a certificate or a revocation list is a problem.
pub const NOTICE_SECONDS: i64 = 90 * DAY;

/// `what` names a certificate that ends at `end`. Times are in seconds since 1970.
pub fn of_certificate(what: &str, end: i64, now: i64) -> Option<Problem> {
    near_end([Code::CertificateExpiring, Code::CertificateExpired], what, end, now)
}

pub fn of_revocation_list(end: i64, now: i64) -> Option<Problem> {
    near_end([Code::RevocationListExpiring; 2], CRL, end, now)
}

fn near_end([before, after]: [Code; 2], what: &str, end: i64, now: i64) -> Option<Problem> {
    let day = &rfc3339(end)[..10];
    match end - now {
        NOTICE_SECONDS.. => None,
        1.. => Some(Problem::new(before, format_args!("{what} expires on {day}"))),
        _ => Some(Problem::new(after, format_args!("{what} expired on {day}")).since(Some(end))),
    }
}

/// When the content of a file ends.
#[derive(Clone, Copy)]
pub enum End {
    Certificate(i64),
    RevocationList(i64),
}

impl End {
    /// Returns None if the file has no date. Whoever needs the file reports what is wrong with it.
    pub fn of(file: &Path) -> Option<Self> {
        let pem = fs::read(file).ok()?;
        if let Ok(list) = RevocationList::from_pem(&pem) {
            return list.next_update().map(Self::RevocationList);
        }
        let certificates = X509::stack_from_pem(&pem).ok()?;
        let end = |certificate: &X509| Some(Validity::of(certificate).ok()?.until);
        let first = certificates.first()?;
        // A file of many authorities may hold old ones that nothing needs.
        let is_root = first.issuer_name().to_der().ok()? == first.subject_name().to_der().ok()?;
        let end = if is_root { certificates.iter().filter_map(end).max() } else { end(first) };
        end.map(Self::Certificate)
    }

    pub fn unix_seconds(self) -> i64 {
        match self {
            Self::Certificate(end) | Self::RevocationList(end) => end,
        }
    }

    pub fn check(self, file: &Path, now: i64) -> Option<Problem> {
        match self {
            Self::Certificate(end) => {
                of_certificate(&file.file_name()?.to_string_lossy(), end, now)
            }
            Self::RevocationList(end) => of_revocation_list(end, now),
        }
    }
}
