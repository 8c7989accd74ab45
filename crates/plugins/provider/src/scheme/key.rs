//! A signing key, or its public half.

use pqiot_algorithms::Signatures;
use pqiot_catalogue::Algorithm;
use zeroize::Zeroizing;

use super::{der::Layout, Scheme};

#[derive(Clone)]
pub struct Key {
    pub algorithm: &'static Algorithm,
    routines: Signatures,
    pub public_key: Vec<u8>,
    secret_key: Option<Zeroizing<Vec<u8>>>,
}

impl Key {
    pub fn generate(algorithm: &'static Algorithm) -> Option<Self> {
        let routines = Signatures::of(algorithm).ok()?;
        let mut public_key = vec![0; algorithm.public_key_bytes];
        let mut secret_key = Zeroizing::new(vec![0; algorithm.secret_key_bytes]);
        routines.keygen(&mut public_key, &mut secret_key).ok()?;
        Some(Self { algorithm, routines, public_key, secret_key: Some(secret_key) })
    }

    /// Returns a key for `import` to fill.
    pub fn empty(algorithm: &'static Algorithm) -> Option<Self> {
        let routines = Signatures::of(algorithm).ok()?;
        Some(Self { algorithm, routines, public_key: Vec::new(), secret_key: None })
    }

    pub fn import(&mut self, public_key: &[u8], secret_key: Option<&[u8]>) -> bool {
        let fits = public_key.len() == self.algorithm.public_key_bytes
            && secret_key.is_none_or(|key| key.len() == self.algorithm.secret_key_bytes);
        if fits {
            self.public_key = public_key.to_vec();
            self.secret_key = secret_key.map(|key| key.to_vec().into());
        }
        fits
    }

    /// Reads a SubjectPublicKeyInfo or a PrivateKeyInfo, which is untrusted input.
    pub fn decode(Scheme { algorithm, layout, .. }: &Scheme, der: &[u8]) -> Option<Self> {
        let (secret_key, public_key) = match der.strip_prefix(&*layout.pair_header) {
            Some(pair) => {
                let (secret, public) = pair.split_at_checked(algorithm.secret_key_bytes)?;
                (Some(secret), public)
            }
            None => (None, der.strip_prefix(&*layout.public_header)?),
        };
        let mut key = Self::empty(algorithm)?;
        key.import(public_key, secret_key).then_some(key)
    }

    pub fn public_half(&self) -> Self {
        Self { secret_key: None, ..self.clone() }
    }

    pub fn layout(&self) -> Option<Layout> {
        Layout::of(self.algorithm)
    }

    pub fn public_der(&self) -> Option<Vec<u8>> {
        Some([&self.layout()?.public_header[..], &self.public_key].concat())
    }

    pub fn pair_der(&self) -> Option<Zeroizing<Vec<u8>>> {
        let secret_key = self.secret_key.as_ref()?;
        Some([&self.layout()?.pair_header[..], secret_key, &self.public_key].concat().into())
    }

    pub fn secret_key(&self) -> Option<&[u8]> {
        self.secret_key.as_deref().map(Vec::as_slice)
    }

    pub fn has_secret_key(&self) -> bool {
        self.secret_key.is_some()
    }

    pub fn max_signature_bytes(&self) -> usize {
        self.routines.lengths()[2]
    }

    /// Returns the signature's length.
    pub fn sign(&self, message: &[u8], signature: &mut [u8]) -> Option<usize> {
        self.routines.sign(self.secret_key.as_ref()?, message, signature).ok()
    }

    pub fn verify(&self, message: &[u8], signature: &[u8]) -> bool {
        self.routines.verify(&self.public_key, message, signature).unwrap_or(false)
    }
}
