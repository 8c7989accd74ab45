//! Keys in DER, as oqs-provider writes them. A scheme's keys have one length, so each encoding is
//! a fixed header and the key's bytes, and reading one is comparing that header.

use openssl::asn1::Asn1Object;
use pqiot_catalogue::Algorithm;

const BIT_STRING: u8 = 0x03;
const OCTET_STRING: u8 = 0x04;
const OID: u8 = 0x06;
const SEQUENCE: u8 = 0x30;
const VERSION_0: [u8; 3] = [0x02, 1, 0];

pub struct Layout {
    /// AlgorithmIdentifier, with no parameters.
    pub identifier: Vec<u8>,
    /// The header of SubjectPublicKeyInfo.
    pub public_header: Vec<u8>,
    /// The header of PrivateKeyInfo, which the secret key and then the public key follow.
    pub pair_header: Vec<u8>,
}

impl Layout {
    pub fn of(algorithm: &Algorithm) -> Option<Self> {
        let oid = Asn1Object::from_str(algorithm.tls_scheme()?.oid).ok()?;
        let identifier = wrap(SEQUENCE, &wrap(OID, oid.as_slice(), 0), 0);
        let (public, pair) =
            (algorithm.public_key_bytes, algorithm.public_key_bytes + algorithm.secret_key_bytes);
        let bits = wrap(BIT_STRING, &[0], public);
        let octets = wrap(OCTET_STRING, &wrap(OCTET_STRING, &[], pair), pair);
        Some(Self {
            public_header: wrap(SEQUENCE, &[&identifier[..], &bits].concat(), public),
            pair_header: wrap(SEQUENCE, &[&VERSION_0, &identifier[..], &octets].concat(), pair),
            identifier,
        })
    }
}

/// Returns the start of an element whose content is `start` and `more` bytes after it.
fn wrap(tag: u8, start: &[u8], more: usize) -> Vec<u8> {
    let length = u16::try_from(start.len() + more).expect("no signing key has 64 KiB");
    let length = match length.to_be_bytes() {
        [0, short @ ..0x80] => vec![short],
        [0, low] => vec![0x81, low],
        [high, low] => vec![0x82, high, low],
    };
    [&[tag], &length[..], start].concat()
}
