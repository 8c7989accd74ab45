//! What the m4 suite measures, and on what.

use std::{fs, os::unix::fs::FileTypeExt, path::PathBuf, time::Duration};

use anyhow::Result;
use pqiot_catalogue::Algorithm;
use pqiot_pki::Pki;
use pqiot_runs::M4Settings;

use crate::profiles::Quota;

/// What its firmware has. The first of the groups is the node's own.
const GROUPS: [&str; 4] = ["X25519MLKEM768", "ML-KEM-512", "ML-KEM-768", "ML-KEM-1024"];
const SIGNATURES: [&str; 5] = ["ML-DSA-44", "ML-DSA-65", "ML-DSA-87", "Falcon-512", "Falcon-1024"];
/// A site's default, and then those of Schöffel et al. (2022) that have no ECDSA, with ML-DSA-44
/// for Dilithium2. Each has the algorithm of the CA and the server, and then the client's.
const PKIS: [[&str; 2]; 8] = [
    ["ML-DSA-65", "ML-DSA-65"],
    ["ML-DSA-44", "ML-DSA-44"],
    ["ML-DSA-44", "Falcon-512"],
    ["Falcon-512", "ML-DSA-44"],
    ["Falcon-512", "Falcon-512"],
    ["Falcon-1024", "ML-DSA-44"],
    ["Falcon-1024", "Falcon-512"],
    ["ML-DSA-87", "ML-DSA-87"],
];
const MAX_ELF_BYTES: u64 = 64 << 20;
const MAX_SAMPLES: u32 = 200;
/// A sample takes an emulator or a microcontroller far longer than it takes this computer.
const CAP_FACTOR: u32 = 6;

#[derive(Debug)]
pub struct M4Plan {
    pub target: PathBuf,
    pub pkis: Vec<Pki>,
}

impl M4Plan {
    pub const IMPLEMENTATION: &str = "pqclean";

    /// With no `pkis`, it takes its own.
    pub fn new(target: PathBuf, mut pkis: Vec<Pki>) -> Self {
        if pkis.is_empty() {
            let parse =
                |[server, client]: [&str; 2]| format!("{server}/{server}/{client}").parse::<Pki>();
            pkis.extend(PKIS.map(|pki| parse(pki).expect("they are in the catalogue")));
        }
        let mut seen = std::collections::HashSet::new();
        pkis.retain(|pki| seen.insert(pki.to_string()));
        Self { target, pkis }
    }

    pub fn of(settings: &M4Settings) -> Result<Self> {
        let pkis = settings.pkis.iter().map(|pki| pki.parse()).collect::<Result<_>>()?;
        Ok(Self::new(settings.target.clone(), pkis))
    }

    pub fn settings(&self) -> M4Settings {
        M4Settings {
            target: self.target.clone(),
            pkis: self.pkis.iter().map(Pki::to_string).collect(),
        }
    }

    /// Returns every algorithm that its firmware has.
    pub fn algorithms() -> impl Iterator<Item = &'static Algorithm> {
        let names = GROUPS.into_iter().chain(SIGNATURES);
        names.map(|name| pqiot_catalogue::find(name).expect("they are in the catalogue"))
    }

    /// Returns true if the target is a board's port, and false if it is a file for QEMU.
    pub fn is_board(&self) -> bool {
        self.target.metadata().is_ok_and(|file| file.file_type().is_char_device())
    }

    fn is_emulated_firmware(&self) -> bool {
        let is_small =
            self.target.metadata().is_ok_and(|file| file.is_file() && file.len() < MAX_ELF_BYTES);
        let content = is_small.then(|| fs::read(&self.target).ok()).flatten().unwrap_or_default();
        let has = |text: &[u8]| content.windows(text.len()).any(|window| window == text);
        content.starts_with(b"\x7fELF") && has(b"+emulated") && has(b"ALGORITHM_BOUNDS")
    }

    /// Returns each algorithm whose operations are measured, and then each group with each of its PKIs.
    pub fn series(
        &self,
        chosen: &[&'static Algorithm],
    ) -> Vec<(&'static Algorithm, Option<String>)> {
        let is_chosen =
            |known: &&Algorithm| chosen.iter().any(|algorithm| algorithm.name == known.name);
        let known = Vec::from_iter(Self::algorithms().filter(is_chosen));
        let operations = known.iter().filter(|algorithm| algorithm.name != GROUPS[0]);
        let groups = known.iter().filter(|algorithm| algorithm.is_kem()).enumerate();
        let connections = groups.flat_map(|(place, &group)| {
            let pkis = self.pkis.iter().take(if place == 0 { usize::MAX } else { 1 });
            pkis.map(move |pki| (group, Some(pki.to_string())))
        });
        operations.map(|&algorithm| (algorithm, None)).chain(connections).collect()
    }

    /// `operations` is the quota of the cpu suite. An exact number of samples stays as it is.
    pub fn quota(operations: Quota) -> Quota {
        let capped =
            |cap: Duration| Quota::new(operations.samples.min(MAX_SAMPLES), Some(cap * CAP_FACTOR));
        operations.cap.map_or(operations, capped)
    }

    /// Returns why it cannot be carried out, if it cannot.
    pub fn fault(&self, chosen: &[&'static Algorithm]) -> Option<String> {
        let lacks = |pki: &&Pki| {
            pki.client.is_none()
                || pki.algorithms().iter().any(|algorithm| !SIGNATURES.contains(&algorithm.name))
        };
        if !self.target.exists() {
            Some(format!(
                "there is no {}; `make firmware-m4` builds the firmware",
                self.target.display()
            ))
        } else if !self.is_board() && !self.is_emulated_firmware() {
            Some(format!(
                "{} is not m4-bench-emulated.elf, nor a board's serial port",
                self.target.display()
            ))
        } else if let Some(pki) = self.pkis.iter().find(lacks) {
            Some(format!(
                "the m4 suite cannot use {pki}; it needs CA/SERVER/CLIENT, each one of {}",
                SIGNATURES.join(", ")
            ))
        } else if self.series(chosen).is_empty() {
            Some(format!(
                "the m4 suite measures {}, and none is chosen",
                [&GROUPS[..], &SIGNATURES].concat().join(", ")
            ))
        } else {
            None
        }
    }
}
