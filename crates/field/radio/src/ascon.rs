//! Ascon-AEAD128 (NIST SP 800-232) with no associated data.
//!
//! The `ascon-aead` crate follows the standard only in releases that Buildroot's Rust cannot
//! compile. So this is the mode alone, over that crate's permutation, and is tested against it.

use std::fmt;

use ascon_core::State;
use subtle::ConstantTimeEq;

pub const TAG_BYTES: usize = 16;
const RATE: usize = 16;
const IV: u64 = 0x0000_1000_808c_0001;

#[derive(Clone, PartialEq, Eq)]
pub struct Key(pub [u8; 16]);

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Key(..)")
    }
}

/// Returns the ciphertext, followed by the tag.
pub fn seal(key: &Key, nonce: &[u8; 16], plaintext: &[u8]) -> Vec<u8> {
    let (mut sealed, tag) = duplex(key, nonce, plaintext, Input::Plaintext);
    sealed.extend(tag);
    sealed
}

/// Returns None if the tag is wrong.
pub fn open(key: &Key, nonce: &[u8; 16], sealed: &[u8]) -> Option<Vec<u8>> {
    let (ciphertext, given) = sealed.split_last_chunk::<TAG_BYTES>()?;
    let (plaintext, tag) = duplex(key, nonce, ciphertext, Input::Ciphertext);
    bool::from(tag.ct_eq(given)).then_some(plaintext)
}

#[derive(PartialEq)]
enum Input {
    Plaintext,
    Ciphertext,
}

fn duplex(key: &Key, nonce: &[u8; 16], input: &[u8], kind: Input) -> (Vec<u8>, [u8; TAG_BYTES]) {
    let ([k0, k1], [n0, n1]) = (words(&key.0), words(nonce));
    let mut state = State::new(IV, k0, k1, n0, n1);
    state.permute_12();
    state[3] ^= k0;
    state[4] ^= k1 ^ (1 << 63);

    let mut output = Vec::with_capacity(input.len() + TAG_BYTES);
    let absorb = |state: &mut State, at: usize, byte: u8| {
        state[at % RATE / 8] ^= u64::from(byte) << (at % 8 * 8);
    };
    for (at, &byte) in input.iter().enumerate() {
        let other = byte ^ state[at % RATE / 8].to_le_bytes()[at % 8];
        output.push(other);
        absorb(&mut state, at, if kind == Input::Plaintext { byte } else { other });
        if at % RATE == RATE - 1 {
            state.permute_8();
        }
    }
    absorb(&mut state, input.len(), 1);

    state[2] ^= k0;
    state[3] ^= k1;
    state.permute_12();
    (output, (u128::from(state[3] ^ k0) | (u128::from(state[4] ^ k1) << 64)).to_le_bytes())
}

fn words(bytes: &[u8; 16]) -> [u64; 2] {
    let both = u128::from_le_bytes(*bytes);
    [both as u64, (both >> 64) as u64]
}
