//! Which slot boots next. It is kept twice, in the bootloader's own format (see
//! docs/field/updates.md).

use std::{
    fs::File,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use crc::{Crc, CRC_32_ISO_HDLC};
use serde::{Deserialize, Serialize};

const CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);
const GRUB_HEADING: &str = "# GRUB Environment Block\n";

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
pub enum Slot {
    A,
    B,
}

impl Slot {
    pub fn other(self) -> Self {
        match self {
            Self::A => Self::B,
            Self::B => Self::A,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct BootState {
    /// The good slots, in the order in which they are tried.
    pub order: Vec<Slot>,
    /// The slot on trial, once for each boot that it has left. The bootloader takes one off.
    pub tries: Vec<Slot>,
}

impl BootState {
    /// Gives the slot two tries, so that one power cut does not fail a good update.
    pub fn put_on_trial(&mut self, slot: Slot) {
        self.tries = vec![slot; if self.order[0] == slot { 0 } else { 2 }];
    }

    pub fn mark_good(&mut self, slot: Slot) {
        self.order.retain(|&other| other != slot);
        self.order.insert(0, slot);
        self.tries.retain(|&other| other != slot);
    }

    /// Leaves only the other slot to boot, even if that was not marked good.
    pub fn mark_bad(&mut self, slot: Slot) {
        self.order = vec![slot.other()];
        self.tries.clear();
    }

    fn variables(&self) -> [String; 3] {
        let try_number =
            |number: usize| self.tries.get(number).map(Slot::to_string).unwrap_or_default();
        let order = Vec::from_iter(self.order.iter().map(Slot::to_string)).join(" ");
        [
            format!("BOOT_ORDER={order}"),
            format!("BOOT_TRY={}", try_number(0)),
            format!("BOOT_RETRY={}", try_number(1)),
        ]
    }

    fn from_variables(text: &str) -> Option<Self> {
        let slots = |name: &str| -> Option<Vec<Slot>> {
            let value = text.split(['\0', '\n']).find_map(|line| line.strip_prefix(name));
            value.unwrap_or_default().split_whitespace().map(|name| name.parse().ok()).collect()
        };
        let order = slots("BOOT_ORDER=").filter(|order| !order.is_empty())?;
        Some(Self { order, tries: [slots("BOOT_TRY=")?, slots("BOOT_RETRY=")?].concat() })
    }
}

/// Where the two copies are.
pub enum Store {
    /// The intact card.
    UBoot(PathBuf),
    /// A partition, on which they are two files that never move.
    Grub(PathBuf),
}

impl Store {
    pub fn in_folder(devices: &Path) -> Self {
        let state = devices.join("state");
        match state.exists() {
            true => Self::Grub(state),
            false => Self::UBoot(devices.join("disk")),
        }
    }

    /// Returns the file, the offsets and the size of a copy.
    fn location(&self) -> (&Path, [u64; 2], usize) {
        match self {
            Self::UBoot(path) => (path, [1 << 20, 2 << 20], 0x4000),
            Self::Grub(path) => (path, [1 << 20, 2 << 20], 1024),
        }
    }

    /// Reads the first intact copy, like the bootloader. With none, `running` is the good slot.
    pub fn read(&self, running: Slot) -> Result<BootState> {
        let (path, offsets, size) = self.location();
        let file = File::open(path)
            .with_context(|| format!("cannot read the boot state in {}", path.display()))?;
        let intact = offsets.into_iter().find_map(|offset| {
            let mut copy = vec![0; size];
            file.read_exact_at(&mut copy, offset).ok()?;
            let text = match self {
                Self::UBoot(_) => copy.strip_prefix(&CRC.checksum(&copy[4..]).to_le_bytes())?,
                Self::Grub(_) => copy.strip_prefix(GRUB_HEADING.as_bytes())?,
            };
            BootState::from_variables(&String::from_utf8_lossy(text))
        });
        Ok(intact.unwrap_or(BootState { order: vec![running], tries: Vec::new() }))
    }

    /// Writes one copy after the other, so that a power cut leaves the old state or the new.
    pub fn write(&self, state: &BootState) -> Result<()> {
        let (path, offsets, size) = self.location();
        let padded =
            |text: String, size, with| [text.as_bytes(), &vec![with; size - text.len()]].concat();
        let copy = match self {
            Self::UBoot(_) => {
                let variables = padded(state.variables().join("\0"), size - 4, 0);
                [&CRC.checksum(&variables).to_le_bytes()[..], &variables].concat()
            }
            Self::Grub(_) => {
                padded(format!("{GRUB_HEADING}{}\n", state.variables().join("\n")), size, b'#')
            }
        };
        let written = File::options().write(true).open(path).and_then(|file| {
            offsets.into_iter().try_for_each(|offset| {
                file.write_all_at(&copy, offset).and_then(|()| file.sync_data())
            })
        });
        written.with_context(|| format!("cannot write the boot state in {}", path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::{Slot::*, *};

    #[test]
    fn each_step_of_an_update_reads_back_and_outlasts_a_torn_copy() {
        for kind in [Store::UBoot, Store::Grub] {
            let file = tempfile::NamedTempFile::new().unwrap();
            let store = kind(file.path().to_owned());
            let mut state = store.read(A).unwrap();
            type Step = fn(&mut BootState, Slot);
            let steps: [(Step, &[Slot], &[Slot]); 3] = [
                (BootState::mark_bad, &[A], &[]),
                (BootState::put_on_trial, &[A], &[B, B]),
                (BootState::mark_good, &[B, A], &[]),
            ];
            for (step, order, tries) in steps {
                step(&mut state, B);
                assert_eq!((&state.order[..], &state.tries[..]), (order, tries));
                store.write(&state).unwrap();
                assert_eq!(store.read(B).unwrap(), state);
                file.as_file().write_all_at(b"torn", store.location().1[0] + 20).unwrap();
                assert_eq!(store.read(B).unwrap(), state);
            }
        }
    }
}
