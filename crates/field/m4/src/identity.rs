//! A node's keys and settings. They are flashed apart from the firmware, which holds none.

use alloc::vec::Vec;
use core::{fmt, ops::Range};

use serde::{Deserialize, Serialize};

use crate::checksum::CRC;

/// Its place in the flash.
pub const FLASH: Range<u32> = 0xf_8000..0x10_0000;
/// The signatures that the node's firmware has.
pub const SIGNATURES: [&str; 2] = ["ML-DSA-44", "ML-DSA-65"];
const MAGIC: &[u8] = b"PQM4";
const VERSION: u8 = 1;

/// The order of the fields is the stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Identity<'a> {
    pub name: &'a str,
    pub interval_s: u32,
    #[serde(borrow)]
    pub credentials: Credentials<'a>,
}

/// What a TLS connection needs. The certificates are in DER.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Credentials<'a> {
    /// The host name or the address that the broker's certificate must have.
    pub broker: &'a str,
    /// A time that has surely come, in seconds since 1970. The node has no clock of its own.
    pub written: u64,
    pub ca: &'a [u8],
    pub certificate: &'a [u8],
    /// The catalogue's name for the key's algorithm.
    pub algorithm: &'a str,
    /// The private key, in the encoding of its algorithm's specification.
    pub key: &'a [u8],
    /// The serial numbers of the broker's revoked certificates.
    #[serde(borrow)]
    pub revoked: Vec<&'a [u8]>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Error {
    Missing,
    Damaged,
    Version(u8),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const REMEDY: &str = "flash the file that `pqiot site write` makes";
        match self {
            Self::Missing => write!(f, "it has no identity; {REMEDY}"),
            Self::Damaged => write!(f, "its identity is damaged; {REMEDY}"),
            Self::Version(version) => {
                write!(f, "its identity has version {version}; flash a newer firmware")
            }
        }
    }
}

impl<'a> Identity<'a> {
    /// Returns None if it does not fit its place in the flash.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let body = postcard::to_allocvec_crc32(self, CRC.digest()).ok()?;
        Some([MAGIC, &[VERSION], &body].concat()).filter(|bytes| bytes.len() <= FLASH.len())
    }

    /// Ignores whatever follows it in `flash`.
    pub fn from_bytes(flash: &'a [u8]) -> Result<Self, Error> {
        match flash.strip_prefix(MAGIC) {
            Some([VERSION, body @ ..]) => postcard::take_from_bytes_crc32(body, CRC.digest())
                .map(|(identity, _)| identity)
                .map_err(|_| Error::Damaged),
            Some(&[version, ..]) => Err(Error::Version(version)),
            _ => Err(Error::Missing),
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec;

    use super::*;

    /// Version 1, as nodes in the field have it.
    const STORED: &[u8] = b"PQM4\x01\x04barn\x3c\x04host\x80\xa4\xa7\xda\x06\x02CA\x03CRT\
        \x09ML-DSA-65\x03KEY\x01\x02\x40\x01\xb1\x93\xeb\x83";

    fn identity() -> Identity<'static> {
        let credentials = Credentials {
            broker: "host",
            written: 1_800_000_000,
            ca: b"CA",
            certificate: b"CRT",
            algorithm: "ML-DSA-65",
            key: b"KEY",
            revoked: vec![&[0x40, 1]],
        };
        Identity { name: "barn", interval_s: 60, credentials }
    }

    #[test]
    fn the_stored_form_stays_as_it_is() {
        assert_eq!(identity().to_bytes().unwrap(), STORED);
        assert_eq!(Identity::from_bytes(&[STORED, &[0xff; 99]].concat()), Ok(identity()));
    }

    #[test]
    fn no_flipped_bit_goes_unnoticed_and_erased_flash_is_no_identity() {
        for bit in 0..8 * STORED.len() {
            let mut flash = [STORED, &[0xff; 300]].concat();
            flash[bit / 8] ^= 1 << (bit % 8);
            assert!(Identity::from_bytes(&flash).is_err(), "{bit}");
        }
        assert_eq!(Identity::from_bytes(&[0xff; 99]), Err(Error::Missing));
    }
}
