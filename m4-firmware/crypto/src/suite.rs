//! TLS_CHACHA20_POLY1305_SHA256, from RustCrypto. Without AES hardware it is the cheapest suite.

use alloc::boxed::Box;

use chacha20poly1305::{AeadInPlace, ChaCha20Poly1305, KeyInit, Tag};
use hmac::{Hmac, Mac};
use rustls::{
    crypto::{
        cipher::{
            make_tls13_aad, AeadKey, InboundOpaqueMessage, InboundPlainMessage, Iv,
            MessageDecrypter, MessageEncrypter, Nonce, OutboundOpaqueMessage, OutboundPlainMessage,
            PrefixedPayload, Tls13AeadAlgorithm, UnsupportedOperationError,
        },
        hash, hmac as mac,
        tls13::HkdfUsingHmac,
        CipherSuiteCommon,
    },
    CipherSuite, ConnectionTrafficSecrets, ContentType, Error, ProtocolVersion,
    SupportedCipherSuite, Tls13CipherSuite,
};
use sha2::{Digest, Sha256};

const HASH_BYTES: usize = 32;
const KEY_BYTES: usize = 32;
const TAG_BYTES: usize = 16;

pub static CHACHA20_POLY1305_SHA256: SupportedCipherSuite =
    SupportedCipherSuite::Tls13(&Tls13CipherSuite {
        common: CipherSuiteCommon {
            suite: CipherSuite::TLS13_CHACHA20_POLY1305_SHA256,
            hash_provider: &Suite,
            confidentiality_limit: u64::MAX,
        },
        hkdf_provider: &HkdfUsingHmac(&Suite),
        aead_alg: &Suite,
        quic: None,
    });

struct Suite;
struct Transcript(Sha256);
struct MacKey(Hmac<Sha256>);
struct RecordKey(ChaCha20Poly1305, Iv);

impl hash::Hash for Suite {
    fn start(&self) -> Box<dyn hash::Context> {
        Box::new(Transcript(Sha256::new()))
    }

    fn hash(&self, data: &[u8]) -> hash::Output {
        hash::Output::new(&Sha256::digest(data))
    }

    fn output_len(&self) -> usize {
        HASH_BYTES
    }

    fn algorithm(&self) -> hash::HashAlgorithm {
        hash::HashAlgorithm::SHA256
    }
}

impl hash::Context for Transcript {
    fn fork_finish(&self) -> hash::Output {
        self.fork().finish()
    }

    fn fork(&self) -> Box<dyn hash::Context> {
        Box::new(Self(self.0.clone()))
    }

    fn finish(self: Box<Self>) -> hash::Output {
        hash::Output::new(&self.0.finalize())
    }

    fn update(&mut self, data: &[u8]) {
        self.0.update(data);
    }
}

impl mac::Hmac for Suite {
    fn with_key(&self, key: &[u8]) -> Box<dyn mac::Key> {
        Box::new(MacKey(Mac::new_from_slice(key).expect("HMAC takes a key of any length")))
    }

    fn hash_output_len(&self) -> usize {
        HASH_BYTES
    }
}

impl mac::Key for MacKey {
    fn sign_concat(&self, first: &[u8], middle: &[&[u8]], last: &[u8]) -> mac::Tag {
        let mut state = self.0.clone();
        [first].iter().chain(middle).chain([&last]).for_each(|part| state.update(part));
        mac::Tag::new(&state.finalize().into_bytes())
    }

    fn tag_len(&self) -> usize {
        HASH_BYTES
    }
}

impl RecordKey {
    fn new(key: AeadKey, iv: Iv) -> Box<Self> {
        Box::new(Self(ChaCha20Poly1305::new(key.as_ref().into()), iv))
    }
}

impl Tls13AeadAlgorithm for Suite {
    fn encrypter(&self, key: AeadKey, iv: Iv) -> Box<dyn MessageEncrypter> {
        RecordKey::new(key, iv)
    }

    fn decrypter(&self, key: AeadKey, iv: Iv) -> Box<dyn MessageDecrypter> {
        RecordKey::new(key, iv)
    }

    fn key_len(&self) -> usize {
        KEY_BYTES
    }

    fn extract_keys(
        &self,
        _: AeadKey,
        _: Iv,
    ) -> Result<ConnectionTrafficSecrets, UnsupportedOperationError> {
        Err(UnsupportedOperationError)
    }
}

impl MessageEncrypter for RecordKey {
    fn encrypt(
        &mut self,
        message: OutboundPlainMessage,
        sequence: u64,
    ) -> Result<OutboundOpaqueMessage, Error> {
        let length = self.encrypted_payload_len(message.payload.len());
        let mut payload = PrefixedPayload::with_capacity(length);
        payload.extend_from_chunks(&message.payload);
        payload.extend_from_slice(&message.typ.to_array());
        let (nonce, header) = (Nonce::new(&self.1, sequence).0.into(), make_tls13_aad(length));
        let tag = self.0.encrypt_in_place_detached(&nonce, &header, payload.as_mut());
        payload.extend_from_slice(&tag.map_err(|_| Error::EncryptError)?);
        Ok(OutboundOpaqueMessage::new(
            ContentType::ApplicationData,
            ProtocolVersion::TLSv1_2,
            payload,
        ))
    }

    /// The content's type is encrypted with it.
    fn encrypted_payload_len(&self, length: usize) -> usize {
        length + 1 + TAG_BYTES
    }
}

impl MessageDecrypter for RecordKey {
    fn decrypt<'a>(
        &mut self,
        mut message: InboundOpaqueMessage<'a>,
        sequence: u64,
    ) -> Result<InboundPlainMessage<'a>, Error> {
        let nonce = Nonce::new(&self.1, sequence).0.into();
        let header = make_tls13_aad(message.payload.len());
        let length = message.payload.len().checked_sub(TAG_BYTES).ok_or(Error::DecryptError)?;
        let (text, tag) = message.payload.split_at_mut(length);
        let opened = self.0.decrypt_in_place_detached(&nonce, &header, text, Tag::from_slice(tag));
        opened.map_err(|_| Error::DecryptError)?;
        message.payload.truncate(length);
        message.into_tls13_unpadded_message()
    }
}
