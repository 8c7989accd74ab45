//! A RAUC bundle in the verity format: a squashfs, its hash tree, a signed manifest that holds the
//! tree's root, and the length of that.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek, Write},
    os::unix::fs::FileExt,
    path::Path,
};

use anyhow::{ensure, Context, Result};
use openssl::{sha::sha256, x509::X509};

use crate::{
    cms::{self, Signer},
    verity,
};

/// The largest bundle: a root and a kernel partition, with room to spare.
pub const MAX_BYTES: u64 = 640 << 20;
/// RAUC's own limit.
const MAX_SIGNATURE_BYTES: u64 = 64 << 10;

const SECTION: &str = "[meta.pqiot]\n";
const SEQUENCE: &str = "sequence";

pub struct Bundle {
    /// The board that it is for, in RAUC's terms, such as `pqiot-rpi3`.
    pub compatible: String,
    pub version: String,
    /// What its release keeps of the stored data (see docs/field/updates.md). 0 if it does not say.
    pub data_level: u32,
    /// Its place among the bundles that its site has signed. None if release 0.1.0 has signed it, or no site.
    pub sequence: Option<u64>,
    /// The SHA-256 of the manifest, which covers all that is in the bundle.
    pub digest: String,
    file: File,
    payload_bytes: u64,
    signature: Vec<u8>,
    manifest: String,
}

impl Bundle {
    /// Reads the manifest. Neither the signer nor the content is checked yet.
    pub fn open(path: &Path) -> Result<Self> {
        ensure!(path.metadata()?.is_file(), "it is not a file");
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        ensure!(length <= MAX_BYTES, "it is larger than {} MiB", MAX_BYTES >> 20);
        let bytes_at = |offset, count: u64| {
            let mut bytes = vec![0; count as usize];
            file.read_exact_at(&mut bytes, offset).map(|()| bytes)
        };
        ensure!(length > 12 && bytes_at(0, 4)? == b"hsqs", "it is not an update bundle");
        let signature_bytes = u64::from_be_bytes(bytes_at(length - 8, 8)?[..].try_into()?);
        let payload_bytes = (length - 8)
            .checked_sub(signature_bytes)
            .filter(|_| (1..=MAX_SIGNATURE_BYTES).contains(&signature_bytes));
        let payload_bytes = payload_bytes
            .context("it ends in no signature: it is cut short, or was never signed")?;
        let signature = bytes_at(payload_bytes, signature_bytes)?;
        let manifest = String::from_utf8(cms::unverified_content(&signature)?)?;
        Ok(Self {
            compatible: value(&manifest, "compatible")?.to_owned(),
            version: value(&manifest, "version")?.to_owned(),
            data_level: value(&manifest, "data-level")
                .map_or(Ok(0), str::parse)
                .context("its manifest's data-level is no number")?,
            sequence: value(&manifest, SEQUENCE)
                .ok()
                .map(str::parse)
                .transpose()
                .context("its manifest's sequence is no number")?,
            digest: hex::encode(sha256(manifest.as_bytes())),
            file,
            payload_bytes,
            signature,
            manifest,
        })
    }

    pub fn check_signer(&self, certificate: &X509) -> Result<()> {
        cms::verify(&self.signature, certificate).map(drop)
    }

    /// Reads the whole bundle, and checks it against the hash tree.
    pub fn check_content(&self) -> Result<()> {
        let field = |key| value(&self.manifest, key);
        let (salt, root) =
            (hex::decode(field("verity-salt")?)?, hex::decode(field("verity-hash")?)?);
        let tree_bytes: u64 = field("verity-size")?.parse()?;
        let data_bytes = self
            .payload_bytes
            .checked_sub(tree_bytes)
            .filter(|bytes| bytes % verity::BLOCK as u64 == 0 && root.len() == 32);
        let blocks =
            data_bytes.context("its length is not what its manifest says")? / verity::BLOCK as u64;
        verity::check(
            BufReader::with_capacity(1 << 20, self.payload()?),
            blocks,
            &salt,
            &root,
            tree_bytes,
        )
    }

    /// Returns the root of its hash tree, which stays the same however often it is signed.
    pub fn content_id(&self) -> Result<&str> {
        value(&self.manifest, "verity-hash")
    }

    /// Writes the bundle with `signer`'s signature and that sequence number, in place of its own.
    pub fn write_signed(&self, signer: Signer, sequence: u64, out: &mut dyn Write) -> Result<()> {
        let signature = signer.sign(with_sequence(&self.manifest, sequence).as_bytes())?;
        io::copy(&mut self.payload()?, out)?;
        out.write_all(&signature)?;
        Ok(out.write_all(&(signature.len() as u64).to_be_bytes())?)
    }

    fn payload(&self) -> Result<impl Read + '_> {
        (&self.file).rewind()?;
        Ok((&self.file).take(self.payload_bytes))
    }
}

fn with_sequence(manifest: &str, sequence: u64) -> String {
    let key = format!("{SEQUENCE}=");
    let plain =
        String::from_iter(manifest.split_inclusive('\n').filter(|line| !line.starts_with(&key)));
    let section = format!("{SECTION}{key}{sequence}\n");
    match plain.contains(SECTION) {
        true => plain.replacen(SECTION, &section, 1),
        false => format!("{plain}\n{section}"),
    }
}

fn value<'a>(manifest: &'a str, key: &str) -> Result<&'a str> {
    let found = manifest.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
    found
        .filter(|value| !value.contains(char::is_control))
        .with_context(|| format!("its manifest has no {key}"))
}
