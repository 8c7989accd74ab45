//! Sorts a TLS 1.3 handshake's bytes by what they are for (RFC 8446, section 4).

use serde::{Deserialize, Serialize};

const CLIENT_HELLO: u8 = 1;
const SERVER_HELLO: u8 = 2;
const CERTIFICATE: u8 = 11;
const CERTIFICATE_VERIFY: u8 = 15;
const COMPRESSED_CERTIFICATE: u8 = 25;
const KEY_SHARE: [u8; 2] = [0, 51];

/// Byte counts, summed over both directions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    /// The public key and the ciphertext in the key shares.
    pub key_exchange: u64,
    /// The Certificate messages, with the CA's signatures in them.
    pub certificates: u64,
    /// The CertificateVerify messages.
    pub signatures: u64,
}

impl Traffic {
    /// Takes one handshake message, with its header. The message is untrusted input.
    pub fn count(&mut self, message: &[u8]) {
        let length = message.len() as u64;
        match message.first() {
            Some(&(CLIENT_HELLO | SERVER_HELLO)) => {
                self.key_exchange += key_share(message).map_or(0, |share| share.len() as u64)
            }
            Some(&(CERTIFICATE | COMPRESSED_CERTIFICATE)) => self.certificates += length,
            Some(&CERTIFICATE_VERIFY) => self.signatures += length,
            _ => {}
        }
    }
}

/// Returns the first key share. A pqiot client sends only one.
fn key_share(hello: &[u8]) -> Option<&[u8]> {
    let from_client = hello[0] == CLIENT_HELLO;
    let mut rest = hello.get(4 + 2 + 32..)?; // the header, the version, the random
    vector(&mut rest, 1)?; // the session's id
    match from_client {
        true => _ = (vector(&mut rest, 2)?, vector(&mut rest, 1)?), // ciphers and compressions
        false => rest = rest.get(3..)?,
    }
    let mut extensions = vector(&mut rest, 2)?;
    loop {
        let (kind, mut rest) = extensions.split_first_chunk()?;
        let content = vector(&mut rest, 2)?;
        if *kind == KEY_SHARE {
            return vector(&mut content.get(if from_client { 4 } else { 2 }..)?, 2);
        }
        extensions = rest;
    }
}

/// Takes a vector off the front of `bytes`. Its length prefix is `width` bytes long.
fn vector<'a>(bytes: &mut &'a [u8], width: usize) -> Option<&'a [u8]> {
    let (length, rest) = bytes.split_at_checked(width)?;
    let length = length.iter().fold(0, |sum, &byte| (sum << 8) | usize::from(byte));
    let (content, rest) = rest.split_at_checked(length)?;
    *bytes = rest;
    Some(content)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_counts_only_when_it_is_whole() {
        let extensions = [0, 17, 0, 43, 0, 2, 3, 4, 0, 51, 0, 7, 0, 29, 0, 3, 7, 7, 7];
        let hello = [&[SERVER_HELLO][..], &[0; 37], &[0, 0x13, 1, 0], &extensions].concat();
        for length in 0..=hello.len() {
            let mut traffic = Traffic::default();
            traffic.count(&hello[..length]);
            assert_eq!(traffic.key_exchange, if length == hello.len() { 3 } else { 0 });
        }
    }
}
