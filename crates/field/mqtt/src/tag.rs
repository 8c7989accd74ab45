//! A label that Paho carries from a connection's options to its SSL object.
//!
//! The TLS 1.2 cipher list is the only option that the `paho-mqtt` crate can set, that Paho passes
//! on for every connection, and that OpenSSL lets us read back. (The key's password is passed on
//! only with a client certificate, and the crate cannot set the PSK context.) The policy allows
//! only TLS 1.3, so this list is never sent, and its order is free to number the connections.

use std::sync::atomic::{AtomicUsize, Ordering};

/// They have 479,001,600 orders. Each needs a trusted certificate, so none lets a connection that
/// escaped its policy succeed.
const CIPHERS: [&str; 12] = [
    "ECDHE-ECDSA-AES128-GCM-SHA256",
    "ECDHE-ECDSA-AES128-SHA",
    "ECDHE-ECDSA-AES128-SHA256",
    "ECDHE-ECDSA-AES256-GCM-SHA384",
    "ECDHE-ECDSA-AES256-SHA",
    "ECDHE-ECDSA-AES256-SHA384",
    "ECDHE-RSA-AES128-GCM-SHA256",
    "ECDHE-RSA-AES128-SHA",
    "ECDHE-RSA-AES128-SHA256",
    "ECDHE-RSA-AES256-GCM-SHA384",
    "ECDHE-RSA-AES256-SHA",
    "ECDHE-RSA-AES256-SHA384",
];

/// A cipher list in OpenSSL's syntax.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tag(String);

impl Tag {
    pub fn unique() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self::nth(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    /// Each digit of `number`, in the factorial number system, picks one of the remaining ciphers.
    fn nth(mut number: usize) -> Self {
        let mut ciphers = CIPHERS;
        for place in 0..ciphers.len() {
            let remaining = ciphers.len() - place;
            ciphers.swap(place, place + number % remaining);
            number /= remaining;
        }
        Self(ciphers.join(":"))
    }

    /// Reads the tag from an SSL object's ciphers, among which OpenSSL also lists TLS 1.3's.
    pub fn from_ciphers(names: impl Iterator<Item = String>) -> Self {
        Self(Vec::from_iter(names.filter(|name| !name.starts_with("TLS_"))).join(":"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn different_numbers_give_different_tags() {
        let numbers = (0..5000).chain((1..5000).map(|step| step * 95_803));
        assert_eq!(BTreeSet::from_iter(numbers.map(Tag::nth)).len(), 9999);
    }
}
