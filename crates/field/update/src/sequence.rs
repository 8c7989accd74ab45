//! Refuses a bundle that its site has signed before the running release's, since that may bring
//! back a flaw.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{bail, Result};
use pqiot_device::{state_file, Layout};

const MAX_KNOWN: usize = 64;

/// Sequence numbers by version. They are not in updates.json, because release 0.1.0 rewrites that
/// without them.
type Known = BTreeMap<String, u64>;

fn file(layout: &Layout) -> PathBuf {
    layout.identity.join("sequences.json")
}

fn read(layout: &Layout) -> Known {
    state_file::read(&file(layout)).unwrap_or_default()
}

/// Remembers the sequence numbers of those versions.
pub fn record(layout: &Layout, releases: impl IntoIterator<Item = (String, u64)>) -> Result<()> {
    let (before, running) = (read(layout), pqiot_os::release(&layout.root));
    let mut all = Vec::from_iter(before.clone().into_iter().chain(releases));
    all.sort_by_key(|(version, sequence)| (*version == running, *sequence));
    let mut kept = Known::new();
    for (version, sequence) in all.into_iter().rev() {
        if kept.len() < MAX_KNOWN {
            kept.entry(version).or_insert(sequence);
        }
    }
    match kept == before {
        true => Ok(()),
        false => state_file::write(&file(layout), &kept),
    }
}

pub fn check(layout: &Layout, version: &str, sequence: Option<u64>) -> Result<()> {
    const ASK: &str = "--allow-downgrade installs it all the same";
    let running = pqiot_os::release(&layout.root);
    match sequence {
        _ if version == running => Ok(()),
        None => bail!(
            "it has no sequence number, so release 0.1.0 has signed it; sign it again, or {ASK}"
        ),
        Some(sequence) if Some(&sequence) < read(layout).get(&running) => {
            bail!("{version} was signed before {running}, which is running; {ASK}")
        }
        Some(_) => Ok(()),
    }
}
