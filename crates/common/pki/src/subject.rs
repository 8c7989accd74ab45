//! Who a client certificate says that its holder is.

use openssl::{
    nid::Nid,
    x509::{X509NameRef, X509Ref},
};

#[derive(Debug, Clone, PartialEq)]
pub struct Subject {
    /// A broker takes it for the user name. All of a site's subscribers have the same.
    pub common_name: String,
    /// The name in its site, which no other member has, and which a renewal keeps.
    pub member: String,
}

impl Subject {
    /// Returns None if the certificate has no common name.
    pub fn of(certificate: &X509Ref) -> Option<Self> {
        let entry = |nid| {
            let entry = certificate.subject_name().entries_by_nid(nid).next()?;
            String::from_utf8(entry.data().as_slice().to_vec())
                .ok()
                .filter(|text| !text.contains('\0'))
        };
        let common_name = entry(Nid::COMMONNAME)?;
        Some(Self {
            member: entry(Nid::USERID).unwrap_or_else(|| common_name.clone()),
            common_name,
        })
    }
}

/// Returns a distinguished name for a message, such as `CN=pqiot site CA`.
pub fn describe(name: &X509NameRef) -> String {
    let parts = name.entries().map(|entry| {
        let value = String::from_utf8_lossy(entry.data().as_slice());
        format!(
            "{}={:.64}",
            entry.object().nid().short_name().unwrap_or("?"),
            value.replace(char::is_control, "")
        )
    });
    Vec::from_iter(parts.take(8)).join(", ")
}
